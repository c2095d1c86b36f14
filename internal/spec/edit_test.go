package spec

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// Property tests are seeded; -rapid.seed=0 draws a fresh seed.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func TestFlipWritesTheFilesOwnWord(t *testing.T) {
	for _, c := range []struct {
		src    string // % marks the value
		old    string
		passes bool
		want   string
	}{
		{`[{"name":"a","passes" :  %}]`, `false`, true, `true`},
		{`[{"name":"a","passes":%}]`, `null`, true, `true`},
		{`[{"name":"a","passes":%}]`, `0`, true, `1`},
		{`[{"name":"a","passes":%}]`, `"no"`, true, `"yes"`},
		{`[{"name":"a","status":%},{"name":"b","status":"Completed"}]`, `"blocked"`, true, `"Completed"`},
		{`[{"name":"a","status":%}]`, `"failing"`, true, `"passing"`},
		{`[{"name":"a","status":%}]`, `"TODO"`, true, `"DONE"`},
		{`[{"name":"a","status":%}]`, `"passed"`, false, `"failed"`},
		{`[{"name":"a","status":%},{"name":"b","status":"in_progress"},{"name":"c","status":"not_started"}]`, `"done"`, false, `"not_started"`},
		{`{"features":[{"name":"a","status":%}],"status_legend":{"not_started":"","passing":""}}`, `"not_started"`, true, `"passing"`},
		{`{"rules":{"valid_status":["todo","completed"]},"features":[{"name":"a","status":%}]}`, `"todo"`, true, `"completed"`},
		{`[{"name":"a","status":%}]`, `"blocked"`, false, `"blocked"`},
		{"[{\n\t\"name\": \"a\",\n\t\"steps\": [\"s\"]%\n}]", "", true, ",\n\t\"passes\": true"},
		{`[{"name": "a"%}, {"name": "b", "state": "pass"}]`, "", true, `, "state": "pass"`},
	} {
		got, err := mustParse(t, strings.Replace(c.src, "%", c.old, 1)).WithStates(map[int]bool{0: c.passes})
		if want := strings.Replace(c.src, "%", c.want, 1); err != nil || string(got) != want {
			t.Errorf("got  %s, %v\nwant %s", got, err, want)
		}
	}
	if _, err := New().WithStates(map[int]bool{0: true}); err == nil {
		t.Error("a flip of a feature that is not there was accepted")
	}
}

func TestFlipChangesOnlyThatValue(t *testing.T) {
	dialects := [][3]string{{"passes", "false", "true"}, {"status", `"failing"`, `"passing"`}, {"State", `"pending"`, `"done"`}, {"done", "0", "1"}}
	rapid.Check(t, func(t *rapid.T) {
		space := func() string { return rapid.SampledFrom([]string{"", " ", "\n  ", "\r\n\t"}).Draw(t, "space") }
		dialect := rapid.SampledFrom(dialects).Draw(t, "dialect")
		before := rapid.SliceOfN(rapid.Bool(), 1, 8).Draw(t, "states")
		flips := rapid.MapOf(rapid.IntRange(0, len(before)-1), rapid.Bool()).Draw(t, "flips")
		var old, want []string
		for i, passes := range before {
			members := rapid.Permutation([]string{
				`"description":` + space() + quote("x"+rapid.String().Draw(t, "title")),
				`"steps":["\"passes\": false"]`,
				`"result":{"` + dialect[0] + `":` + dialect[1] + `}`,
				`"` + dialect[0] + `"` + space() + ":" + space() + "\x00" + space(),
			}).Draw(t, "order")
			feature := space() + "{" + strings.Join(members, ","+space()) + "}"
			word := map[bool]string{false: dialect[1], true: dialect[2]}
			old = append(old, strings.Replace(feature, "\x00", word[passes], 1))
			if flip, ok := flips[i]; ok {
				passes = flip
			}
			want = append(want, strings.Replace(feature, "\x00", word[passes], 1))
		}
		frame := rapid.SampledFrom([]string{"[%s]", "\ufeff[%s]\r\n", `{"passes":0,"features":[%s]}`, `{"phases":[{"status":"done","tasks":[%s]}]}`}).Draw(t, "frame")
		list := mustParse(t, fmt.Sprintf(frame, strings.Join(old, ",")))
		got, err := list.WithStates(flips)
		if want := fmt.Sprintf(frame, strings.Join(want, ",")); err != nil || string(got) != want {
			t.Fatalf("got  %s, %v\nwant %s", got, err, want)
		}
	})
}

// checkEdits holds flips and appends to their promise: the same features, with the same digests.
func checkEdits(t fataler, list *List) {
	t.Helper()
	same := func(a, b Feature) bool { return a.Digest == b.Digest && a.Meaning == b.Meaning && a.ID == b.ID }
	now := list
	for round := range 2 * min(len(list.Features), 6) {
		i := round % len(list.Features)
		data, err := now.WithStates(map[int]bool{i: !now.Features[i].Passes})
		if err != nil && strings.Contains(err.Error(), "has no state") {
			continue
		}
		after, parseErr := Parse(data)
		if parseErr != nil || !slices.EqualFunc(list.Features, after.Features, same) {
			t.Fatalf("flipping %d of %s\ngave %s\n%v, %v", i, now.Bytes(), data, err, parseErr)
		}
		for j := range after.Features {
			if changed := after.Features[j].Passes != now.Features[j].Passes; changed != (i == j) {
				t.Fatalf("flipping %d of %s\ngave %s", i, now.Bytes(), data)
			}
		}
		now = after
	}
	data, err := list.Append([]Draft{{Description: "tasks", Steps: []string{"s", "t"}}, {Description: "tasks"}})
	if err != nil {
		if len(list.Features) > 0 && strings.Contains(err.Error(), "no clear place") {
			return
		}
		t.Fatalf("appending to %s: %v", list.Bytes(), err)
	}
	after, n := mustParse(t, string(data)), len(list.Features)
	added := after.Features[n]
	if !slices.EqualFunc(list.Features, after.Features[:n], same) || added.Title != "tasks" || added.Passes || len(added.Steps) != 2 || list.OwnIDs && !after.OwnIDs {
		t.Fatalf("appending to %s\ngave %s", list.Bytes(), data)
	}
}

// anyShape draws JSON out of the keys that the reader cares about, nested anyhow.
func anyShape(t *rapid.T, depth int) string {
	keys := []string{"name", "description", "id", "passes", "status", "done", "steps", "features", "tasks", "tests", "phases", "backlog", "project", "x", "y", "enabled"}
	var parts []string
	switch kind := rapid.IntRange(0, 3).Draw(t, "kind"); {
	case depth == 0 || kind == 0 && depth < 4:
		return rapid.SampledFrom([]string{`"a"`, `"done"`, `"todo"`, `false`, `true`, `null`, `2`}).Draw(t, "scalar")
	case kind == 1:
		for range rapid.IntRange(0, 3).Draw(t, "length") {
			parts = append(parts, anyShape(t, depth-1))
		}
		return "[" + strings.Join(parts, ",") + "]"
	}
	for _, key := range rapid.SliceOfNDistinct(rapid.SampledFrom(keys), 1, 4, rapid.ID).Draw(t, "keys") {
		inner := depth - 1
		if slices.Index(keys, key) < 6 && rapid.IntRange(0, 9).Draw(t, "odd") < 9 {
			inner = 0
		}
		parts = append(parts, quote(key)+":"+anyShape(t, inner))
	}
	return "{" + strings.Join(parts, ",") + "}"
}

func TestEditsNeverChangeWhatIsAFeature(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			if list, err := Parse([]byte(anyShape(t, 5))); err == nil {
				checkEdits(t, list)
			}
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, c := range shapes {
		f.Add([]byte(c.src))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		list, err := Parse(data)
		if err == nil {
			checkEdits(t, list)
		} else if refusal, ok := errors.AsType[*Error](err); !ok || refusal.Why == "" {
			t.Fatalf("refused with %#v", err)
		}
	})
}

func TestAppendFollowsTheFile(t *testing.T) {
	draft := Draft{Description: "Find <notes> by tag", Steps: []string{"s"}, Priority: 1, DependsOn: []string{"7"}}
	for _, c := range []struct{ src, added string }{ // % marks the place
		{"[%]\n", "\n  {\n    \"priority\": 1,\n    \"description\": \"Find <notes> by tag\",\n    \"steps\": [\n      \"s\"\n    ],\n" +
			"    \"depends_on\": [\n      \"7\"\n    ],\n    \"passes\": false\n  }\n"},
		{"{\r\n\t\"stories\": [\r\n\t\t{\r\n\t\t\t\"id\": \"US-009\",\r\n\t\t\t\"title\": \"a\",\r\n\t\t\t\"acceptance\": [\"x\"],\r\n" +
			"\t\t\t\"status\": \"passing\",\r\n\t\t\t\"priority\": \"LOW\",\r\n\t\t\t\"blockedBy\": []\r\n\t\t}%\r\n\t]\r\n}",
			",\r\n\t\t{\r\n\t\t\t\"id\": \"US-010\",\r\n\t\t\t\"title\": \"Find <notes> by tag\",\r\n\t\t\t\"acceptance\": [\"s\"],\r\n" +
				"\t\t\t\"status\": \"failing\",\r\n\t\t\t\"priority\": \"HIGH\",\r\n\t\t\t\"blockedBy\": [\"7\"]\r\n\t\t}"},
		{"[\n  {\"id\": 7, \"feature\": \"a\", \"verification\": \"v\", \"priority\": \"P0\", \"passes\": true}%\n]",
			",\n  {\"id\": 8, \"feature\": \"Find <notes> by tag\", \"verification\": \"s\", \"priority\": \"P1\", \"depends_on\": [7], \"passes\": false}"},
		{`{"features":{"S01-sign-in":{"name":"a","done":true}%}}`,
			`,"S02-find-notes-by-tag":{"name":"Find <notes> by tag","priority":1,"steps":["s"],"depends_on":["7"],"done":false}`},
	} {
		got, err := mustParse(t, strings.Replace(c.src, "%", "", 1)).Append([]Draft{draft})
		if want := strings.Replace(c.src, "%", c.added, 1); err != nil || string(got) != want {
			t.Errorf("got  %q, %v\nwant %q", got, err, want)
		}
	}
	if _, err := New().Append([]Draft{{Description: " "}}); err == nil {
		t.Error("a feature with no description was accepted")
	}
}

func TestFreshIDs(t *testing.T) {
	for ids, want := range map[string]string{
		"9 3":             "10 11",
		"ui-07 api-01":    "api-02 api-03",
		"1.9":             "1.10 1.11",
		"sign_in add_tag": "add_tag_2 add_tag_3",
	} {
		var features []Feature
		for id := range strings.FieldsSeq(ids) {
			features = append(features, Feature{ID: id})
		}
		maker := newIDs(features)
		if got := maker.next("Add tag") + " " + maker.next("Add tag"); got != want {
			t.Errorf("after %s: got %s, want %s", ids, got, want)
		}
	}
}
