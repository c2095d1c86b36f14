package check

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

func flowsOf(sources map[string]string) Flows {
	return func(name string) (string, bool) {
		source, ok := sources[name]
		return source, ok
	}
}

var testFlows = flowsOf(map[string]string{
	"login":  "step 9\nuse home\nfill label:User {{1}}\ntimeout 1s\ncleanup\nclick button:Leave",
	"home":   "goto /",
	"loop":   "use loop",
	"broken": "goto /\nclick",
	"double": "use double2 {{1}}{{1}}{{1}}{{1}}{{1}}{{1}}{{1}}{{1}}", "double2": "goto " + strings.Repeat("{{1}}", 1000),
})

func TestParseDescribesACheck(t *testing.T) {
	c, err := Parse(`use login "Ada {{unique}}"
step 1
see Ada
step 2-3
run node "tests/my cart.js" | grep ok && echo $HOME
step 4
skip "needs a phone"
step 5
shot end
cleanup
run rm x`, testFlows)
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(c.Steps, c.Skips, c.Flows, strings.Join(c.Words, ","), len(c.body), len(c.cleanup), c.body[1].line, c.body[2].timeout)
	if want := "[1 2 3] [{4 needs a phone}] [login home]node,tests/my cart.js,grep,ok,echo,rm,x5 2 1 0s"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}

	for source, want := range map[string]string{
		"goto /\nclick button":              "app",
		"goto /\ncleanup\nsee x":            "app",
		"goto /\nsee x":                     "asserts browser app",
		"goto /\nsave x from url":           "app",
		"goto /\nhttp GET /\nstatus 200":    "asserts app",
		"run make":                          "asserts",
		"run curl {{url}}":                  "asserts app",
		"run curl $LONGHAUL_URL\nlive":      "asserts app live",
		"restart":                           "app alone",
		"goto /\nclipboard x":               "asserts browser app alone",
		"alone\nhttp GET /\nsave id user.0": "app alone",
	} {
		c := parse(t, source)
		var flags []string
		for i, set := range []bool{c.Asserts, c.Browser, c.NeedsApp, c.Alone, c.Live} {
			if set {
				flags = append(flags, strings.Fields("asserts browser app alone live")[i])
			}
		}
		if got := strings.Join(flags, " "); got != want {
			t.Errorf("%q is %q, want %q", source, got, want)
		}
	}
}

func TestWordsAreQuotedAsInAShell(t *testing.T) {
	for line, want := range map[string][]string{
		`fill textbox:"New todo" 'a "b"' # why`: {"fill", "textbox:New todo", `a "b"`},
		`a\ b "\d \" \\" $'x\ny\'' "" c#d`:      {"a b", `\d " \`, "x\ny'", "", "c#d"},
		`#12 #fff #face it`:                     {"#12", "#fff"},
		"a\u00a0\tb $5":                         {"a", "b", "$5"},
	} {
		if got, err := splitWords(line); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %q, %v", line, got, err)
		}
	}
}

func TestParseErrorsNameTheLineAndTheWayForward(t *testing.T) {
	for line, why := range map[string]string{
		"expect canvas pixels != x": "save NAME", "sleep 1": "`timeout`", "npm test": "`run`", "Click button:Add": "lower case",
		"click Add": "ROLE:NAME", "click button:Add item": "quotes", "click button:“Add item”": "curly", "click row>>nth:0": "from 1",
		"see it's": "not closed", "see Hello world": "quotes", `see ""`: "empty", "see > 3": "expect T text", "see matches (": "RE2", `see matches '\d*'`: "anything",
		"expect button shiny": "visible|hidden", "expect row count many": "not a number", "press Hello": "not a key", "viewport 0 0": "from 50",
		"see {{name}}": "`save`", "see {{1}}": "argument", "save unique id": "another name", "shot ../x": "plain name",
		"status 200": "`http` line", "output x": "`run` line", "http FETCH /": "GET", "stub GET /api 200": "not succeed",
		"run echo\u00a0hi": "no-break", "run": "run COMMAND", "run echo 'x": "shell cannot read", "run # nothing": "run COMMAND",
		"step one": "step N", "step 3-1": "step N", "step 1-99999999": "step N", "skip why": "under the `step N`", "timeout 5": "unit", "allow all": "allow errors",
		"use nothing": "no flow", "use loop": "uses itself", "use broken": "in flow broken, line 2", "use login": "0 arguments",
		"use double " + strings.Repeat("x", 1000): "over 1 MB", "s\x00e\x00e": "UTF-8",
	} {
		_, err := Parse("goto /\n\n"+line, testFlows)
		var bad *ParseError
		if !errors.As(err, &bad) || bad.Line != 3 || !strings.Contains(bad.Why, why) {
			t.Errorf("%.40q gives %v, want line 3 and %q", line, err, why)
		}
	}
	for source, why := range map[string]string{"# nothing": "no commands", "see x": "`goto` line", strings.Repeat("goto /\n", 6000): "split it"} {
		if _, err := Parse(source, nil); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("%.20q gives %v, want %q", source, err, why)
		}
	}
}

func TestEssence(t *testing.T) {
	const plain = "goto /\nsee Hi\nexpect row count 2\nrun echo hi"
	// Projects store this digest.
	if got := parse(t, plain).Essence; got != "bae683404cca1b051946f9d5" {
		t.Errorf("the essence has changed to %s", got)
	}
	for source, same := range map[string]bool{
		"\uFEFF# why\r\nstep 1\r\n  use  home \r\nsee 'Hi' # there\r\nshot a\r\nalone\r\nlive\r\nexpect row count = 2\r\nsee Hi\r\ntimeout 1m\r\nrun  echo \"hi\" # x\r\n": true,
		strings.Replace(plain, "Hi", "Ho", 1):         false,
		strings.Replace(plain, "see", "gone", 1):      false,
		strings.Replace(plain, "row", "cell", 1):      false,
		strings.Replace(plain, "count", "count >", 1): false,
		plain + "\nsee Hi":                            false,
		plain + "\nrun echo hi":                       true,
		plain + "\nrun echo ho":                       false,
	} {
		c, err := Parse(source, testFlows)
		if err != nil || (c.Essence == parse(t, plain).Essence) != same {
			t.Errorf("%q: want the same essence: %v; error: %v", source, same, err)
		}
	}
}

func TestSections(t *testing.T) {
	got := fmt.Sprint(Sections("goto /\nstep 1 # why\n\nsee a\nstep 2-3\nrun it's\ncleanup\nreload"))
	if want := "[{[] [goto /]} {[1] [see a]} {[2 3] [run it's]} {[] [cleanup reload]}]"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		got, op, want string
		holds         bool
	}{
		{"11 items", "has", "1 item", false}, {"11 items, 1 item", "has", "1 item", true}, {"10 failed", "has", "0 failed", false}, {"Ran 12", "has", "Ran 1", false},
		{"cafe\u0301\u00a0noir", "has", "café noir", true}, {"3\u202fPM", "lacks", "3 PM", false},
		{"$5.99", "has", "$5", false}, {"2.5 kg", "has", "5 kg", false}, {"$5.00", "has", "$5", true}, {"It is 5.", "has", "5", true}, {"[1,2]", "has", "2", true},
		{"-$5.50", "<", "-5", true}, {"1,204", ">", "1000", true}, {"1,5", ">", "1", false}, {"2 of 9", ">", "1", false}, {"none", "<", "1", false}, {"3", "<", "3", false},
		{"http://a/posts/3/edit", "at", "/edit", true}, {"http://a/posts/31", "at", "/posts/3", false}, {"http://a/login?next=/admin", "at", "/admin", false},
		{"http://a/#/done", "at", "/done", true}, {"http://a/#/done", "at", "/", false}, {"http://a/x", "at", "/", false}, {"http://a/?q=a%20b", "at", "q=a b", true},
	} {
		if m := (match{c.op, c.want}); m.holds(c.got) != c.holds {
			t.Errorf("%q should %v: want %v", c.got, m, c.holds)
		}
	}
}

var guideExamples = regexp.MustCompile("(?s)\n\n```\n(.*?)```")

func TestGuide(t *testing.T) {
	for _, example := range guideExamples.FindAllStringSubmatch(Guide, -1) {
		parse(t, example[1])
	}
	if doc, err := os.ReadFile("../../docs/checks.md"); err != nil || string(doc) != Guide {
		t.Errorf("docs/checks.md is stale (%v): run go generate ./internal/check", err)
	}
	if len(Summary) >= 1100 {
		t.Errorf("the summary has %d bytes", len(Summary))
	}
}

// FuzzParse holds that any text gives a check or an error on one of its lines, that line endings change
// nothing, and that whatever parses can be filled in and compared.
func FuzzParse(f *testing.F) {
	for _, example := range guideExamples.FindAllStringSubmatch(Guide, -1) {
		f.Add(example[1])
	}
	for _, usage := range regexp.MustCompile("`([a-z]+ [^`\n]*)`").FindAllStringSubmatch(Guide, -1) {
		f.Add("goto /\nhttp GET /\nrun x $(y '{{url}}') \"{{unique}}\"\nstep 1\n" + usage[1])
	}
	f.Add("use login a\nuse double b")
	f.Fuzz(func(t *testing.T, source string) {
		c, err := Parse(source, testFlows)
		if err != nil {
			var bad *ParseError
			if !errors.As(err, &bad) || bad.Line < 1 || bad.Line > len(sourceLines(source)) || bad.Why == "" {
				t.Fatalf("bad error %#v", err)
			}
			return
		}
		again, err := Parse("\n"+strings.Join(sourceLines(source), " \r\n"), testFlows)
		if err != nil || again.Essence != c.Essence {
			t.Fatalf("line endings matter: %v", err)
		}
		Sections(source)
		r := newRun(c, Env{URL: "http://localhost"}, Options{})
		for i := range c.body {
			if filled, err := r.expand(&c.body[i]); err == nil && filled.match.op != "" {
				filled.match.holdsJSON("1")
			}
		}
	})
}
