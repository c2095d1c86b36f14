package spec

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func mustParse(t fataler, src string) *List {
	t.Helper()
	list, err := Parse([]byte(src))
	if err != nil {
		t.Fatalf("Parse(%s): %v", src, err)
	}
	return list
}

// outline writes each feature as id:title, with a star if it passes.
func outline(l *List) string {
	var parts []string
	for _, f := range l.Features {
		part := strings.TrimPrefix(f.ID+":"+f.Title, ":")
		if f.Passes {
			part += "*"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " ")
}

var shapes = []struct{ name, src, want string }{
	{"original", `[{"category":"ui","description":"a","steps":["s"],"passes":true},{"description":"b","passes":false}]`, "a* b"},
	{"empty", `[]`, ""},
	{"empty under a key", `{"rules":{"valid_status":["todo","completed"]},"features":[]}`, ""},
	{"empty map", `{"features":{}}`, ""},
	{"stories", `{"userStories":[{"id":"US-001","title":"a","description":"long","acceptanceCriteria":["s"],"passes":true}]}`, "US-001:a*"},
	{"any case", `{"Features":[{"ID":7,"Feature Name":"a","STATUS":"Done"},{"Id":8,"Behavior":"b","Status":"In Progress"}]}`, "7:a* 8:b"},
	{"feature and verification", `[{"feature":"a","verification":"s","state":"passing"},{"desc":"b","complete":false}]`, "a* b"},
	{"tests", `{"tests":[{"id":1,"name":"a","status":"pass"},{"id":2,"name":"b","status":"not_started"}],"total":2,"passing":9}`, "1:a* 2:b"},
	{"ones and zeros", `[{"name":"a","passes":1},{"name":"b","passes":0},{"name":"c","passes":null},{"name":"d","passes":"true"}]`, "a* b c d*"},
	{"phases", `{"phases":[{"name":"P","status":"done","tasks":[{"title":"a","status":"done"}]},{"name":"Q","tasks":[]},{"name":"R","tasks":[{"title":"b"}]}]}`, "a* b"},
	{"epics in milestones", `{"milestones":[{"name":"M","epics":[{"title":"E","stories":[{"title":"a","done":true}]}]}]}`, "a*"},
	{"groups in a bare array", `[{"name":"P","status":"done","features":[{"name":"a","passes":false}]},{"category":"Q","tests":[{"name":"b","passes":true}]}]`, "a b*"},
	{"groups under features", `{"features":[{"category":"C","items":[{"description":"a","passes":true}]}]}`, "a*"},
	{"map by id", `{"features":{"F1":{"name":"a","passes":true},"F2":{"name":"b"},"login":{"passes":false}}}`, "F1:a* F2:b login:login"},
	{"map at the root", `{"project":{"name":"p","status":"active"},"F1":{"name":"a","status":"done"},"F2":{"name":"b"}}`, "F1:a* F2:b"},
	{"map by category", `{"features":{"auth":[{"name":"a","passes":true}],"ui":{"x1":{"name":"b","passes":false}}}}`, "a* x1:b"},
	{"categories by name", `{"categories":{"auth":{"name":"Auth","features":[{"name":"a","passes":true}]},"ui":[{"name":"b","passes":false}]}}`, "a* b"},
	{"sibling arrays", `{"frontend":[{"name":"a","status":"done"}],"authors":[{"name":"x"}],"backend":[{"name":"b","status":"todo"}]}`, "a* b"},
	{"siblings of the list", `{"features":[{"name":"a","passes":true}],"risks":[{"title":"x","status":"open"}],"v2_features":[{"name":"b","status":"todo"}],"polish":[{"name":"c","passes":false}]}`, "a* b c"},
	{"phases that only name features", `{"phases":[{"name":"P","status":"done","features":["1"]}],"features":[{"id":"1","name":"a","passes":false}]}`, "1:a"},
	{"milestones alone", `{"milestones":[{"name":"a","status":"done"}]}`, "a*"},
	{"wrapped", `{"project":{"name":"p","features":[{"name":"a","passes":true}]}}`, "a*"},
	{"no state at all", `{"features":[{"id":"a1","name":"a","description":"long"},{"id":"a2","name":"b"}]}`, "a1:a a2:b"},
	{"nested status", `[{"name":"a","result":{"status":"done","passes":true},"status":"todo"},{"name":"b","status":{"ui":"done"}}]`, "a b"},
	{"nested features", `{"summary":{"features":[{"name":"x","status":"done"}]},"features":[{"name":"a","features":["x","y"],"passes":false}]}`, "a"},
	{"subtasks", `{"tasks":[{"title":"a","status":"todo","tasks":[{"title":"x","status":"done"}],"tests":[{"name":"y","passes":true}]}]}`, "a"},
	{"passes outranks status", `[{"name":"a","status":"done","passes":false},{"name":"b","status":"todo","passes":true}]`, "a b*"},
	{"a date is no state", `[{"name":"a","completed":"2026-01-02","steps":["s"]},{"name":"b","completed":true}]`, "a b*"},
	{"comments among features", `[{"_comment":"x"},"section",{"name":"a","passes":true},null]`, "a*"},
	{"another language", `[{"categoria":"ui","nombre":"el usuario entra","passes":true}]`, "el usuario entra*"},
}

func TestShapes(t *testing.T) {
	for _, c := range shapes {
		t.Run(c.name, func(t *testing.T) {
			list := mustParse(t, c.src)
			if got := outline(list); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			checkEdits(t, list)
		})
	}
}

func TestFields(t *testing.T) {
	got := mustParse(t, `{"phases": [{"name": "Basics", "tasks": [

		{"id": 3.0, "name": " Sign in ", "description": "With a password", "priority": "P1",
		 "blockedBy": [1, "F2", {"id": "F4"}, "none"], "acceptance": ["a\u00e9", ""], "status": "ready_for_qa"}]}]}`).Features[0]
	got.Digest, got.Meaning = "", ""
	want := Feature{ID: "3", Title: "Sign in", Description: "With a password", Steps: []string{"aé"}, Category: "Basics",
		Priority: "P1", DependsOn: []string{"1", "F2", "F4"}, Line: 3}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestSteps(t *testing.T) {
	for src, want := range map[string][]string{
		`"one"`:                             {"one"},
		`"one\r\n\r\ntwo"`:                  {"one", "two"},
		`{"unit":"a","manual":["b","c"]}`:   {"unit: a", "manual: b", "manual: c"},
		`[{"step":1,"action":"a","see":2}]`: {"action: a; see: 2"},
		`[{"text":"a","done":true},"b"]`:    {"a", "b"},
		`[{"get":"/x","status":404}]`:       {"get: /x; status: 404"},
		`[]`:                                nil,
	} {
		if got := mustParse(t, `[{"name":"f","passes":false,"steps":`+src+`}]`).Features[0].Steps; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", src, got, want)
		}
	}
}

func TestOwnIDsAndUnknownStates(t *testing.T) {
	for src, want := range map[string]bool{
		`[{"id":"a","passes":false},{"id":2,"passes":false}]`:     true,
		`[{"id":"a","passes":false},{"id":"A","passes":false}]`:   false,
		`[{"id":"a","passes":false},{"name":"b","passes":false}]`: false,
	} {
		if got := mustParse(t, src).OwnIDs; got != want {
			t.Errorf("%s: OwnIDs is %v", src, got)
		}
	}
	list := mustParse(t, `[{"name":"a","status":"done?"},{"name":"b","status":"blocked"},{"name":"c","status":"done?"},{"name":"d","status":1}]`)
	if list.Passing() != 0 || !slices.Equal(list.UnknownStates, []string{"done?", "1"}) {
		t.Errorf("%d passing, unknown %q", list.Passing(), list.UnknownStates)
	}
}

func TestRefusals(t *testing.T) {
	for src, want := range map[string]string{
		" \n":                                     "line 1, column 1: the file is empty",
		"[\n {\"é\": 1\n  \"b\": 2}]":             "line 3, column 3: broken JSON: a comma is missing",
		"[{\"a\": 1},\n]":                         "line 1, column 10: broken JSON: a trailing comma",
		"[\n// first\n{}]":                        "line 2, column 1: broken JSON: JSON allows no comments",
		"[{\n<<<<<<< HEAD\n}]":                    "line 2, column 1: broken JSON: a merge conflict",
		"[{\"a\": \"b\n}]":                        "line 1, column 10: broken JSON: the line ends inside a value",
		"[{\"a\": \"caf\xe9\"}]":                  "line 1, column 12: broken JSON: the text is not valid UTF-8",
		"[{\"a\": 1},\n":                          "line 1, column 11: broken JSON: the file ends before",
		"[]\n[]":                                  "line 2, column 1: broken JSON: more text follows",
		"\xff\xfe[\x00]":                          "the text is not valid UTF-16",
		`[{"passes":false,"passes":true}]`:        `line 1, column 18: duplicate key: "passes" appears twice`,
		"[" + strings.Repeat("0,", 4*MaxFeatures): "too large: one array",
		`42`:                            "not a feature list",
		`["age","income"]`:              "not a feature list",
		`{"features":["age"]}`:          "not a feature list",
		`{"features":{"beta":true}}`:    "not a feature list",
		`{"a":{"items":[]},"todo":[]}`:  "not a feature list",
		`[{"name":"age","type":"int"}]`: "not a feature list",
		`{"features":[{"name":"beta","description":"d","enabled":true}]}`:    `"enabled" suggests feature flags`,
		`{"features":[{"name":"beta","status":"disabled"}]}`:                 `"disabled" suggests feature flags`,
		strings.Repeat("[", 1<<20):                                           "line 1, column 65: nested too deep",
		"[" + strings.Repeat(`{"passes":0},`, MaxFeatures) + `{"passes":0}]`: "too large: 100001 features",
	} {
		_, err := Parse([]byte(src))
		refusal, ok := errors.AsType[*Error](err)
		if !ok || !strings.Contains(err.Error(), want) || refusal.NotList != strings.HasPrefix(refusal.Why, "not a feature list") {
			t.Errorf("%.60q: got %v, want %q", src, err, want)
		}
	}
}

func TestRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "list.json")
	if _, err := Read(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing file: %v", err)
	}
	if err := errors.Join(os.WriteFile(path, nil, 0o644), os.Truncate(path, MaxBytes+1)); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(path); err == nil || !strings.HasPrefix(err.Error(), "too large: 65 MB") {
		t.Errorf("oversized file: %v", err)
	}
}

// The digests are stored in users' projects: these values must never change.
func TestDigestsAreStable(t *testing.T) {
	f := mustParse(t, `[{"id":1,"name":"a","description":"é","steps":["s",{"do":"t"}],"x":[null,true,1.50],"passes":false}]`).Features[0]
	if got := f.Digest + " " + f.Meaning; got != "be52c24120f54f33a10590aa cdfbad07287cc91adcf9356d" {
		t.Errorf("got %s", got)
	}
}

func TestDigestIgnoresOnlyLayoutAndState(t *testing.T) {
	const src = `[{"n":1.0,"name":"a<b","steps":{"x":"1","y":"2"},"status":"todo"}]`
	base := mustParse(t, src).Features[0]
	for _, c := range []struct {
		src             string
		digest, meaning bool // whether each stays the same
	}{
		{"\ufeff[\r\n {\"status\": \"done\", \"steps\": {\"y\": \"2\", \"x\": \"1\"}, \"n\\u0061me\": \"a\\u003cb\", \"n\": 1}\r\n]", true, true},
		{strings.Replace(src, `,"status":"todo"`, "", 1), true, true},
		{strings.Replace(src, `"n":1.0`, `"n":"1"`, 1), false, true},
		{strings.Replace(src, `"status"`, `"passes":true,"status"`, 1), false, true},
		{strings.Replace(src, `"status"`, `"Status":"done","status"`, 1), false, true},
		{strings.Replace(src, `"status"`, `"verified":true,"status"`, 1), false, true},
		{strings.Replace(src, `,"y":"2"`, "", 1), false, false},
		{strings.Replace(src, `"name"`, `"title":"easier","name"`, 1), false, false},
	} {
		f := mustParse(t, c.src).Features[0]
		if (f.Digest == base.Digest) != c.digest || (f.Meaning == base.Meaning) != c.meaning {
			t.Errorf("%s: same digest %v, same meaning %v", c.src, f.Digest == base.Digest, f.Meaning == base.Meaning)
		}
	}
}

func TestEncodingsSurviveAFlip(t *testing.T) {
	const src = "[\r\n  {\"name\": \"é😀\", \"passes\": %v}\r\n]"
	for _, encode := range []func(string) (string, error){
		unicode.UTF8BOM.NewEncoder().String,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String,
		unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String,
	} {
		before, _ := encode(fmt.Sprintf(src, false))
		want, _ := encode(fmt.Sprintf(src, true))
		list := mustParse(t, before)
		got, err := list.WithStates(map[int]bool{0: true})
		if err != nil || string(got) != want || outline(list) != "é😀" {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestFind(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"Feature-List.json":              `[]`,
		"features.json":                  `["age"]`,
		"docs/feature_list.json":         `[{"broken"`,
		"scripts/ralph/prd.json":         `{"userStories":[{"title":"a","passes":false}]}`,
		"node_modules/feature_list.json": `[]`,
	} {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	want := []string{"Feature-List.json", "docs/feature_list.json", "scripts/ralph/prd.json"}
	if got := Find(dir); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func sample(n int) *List {
	drafts := make([]Draft, n)
	for i := range drafts {
		drafts[i] = Draft{Category: "functional", Description: fmt.Sprintf("A user can open report %d and see its totals", i), Steps: []string{
			"Sign in as an ordinary user", fmt.Sprintf("Open report %d from the menu", i), "Check that the totals match the rows",
		}}
	}
	data, _ := New().Append(drafts)
	list, _ := Parse(data)
	return list
}

func BenchmarkParse(b *testing.B) {
	for _, n := range []int{200, 20_000, MaxFeatures} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			data := sample(n).Bytes()
			b.SetBytes(int64(len(data)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Parse(data); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
