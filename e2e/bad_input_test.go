package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/rig"
	"example.com/longhaul/internal/spec"
)

func TestBadInputNamesTheCauseAndChangesNothing(t *testing.T) {
	t.Parallel()
	p := rig.Sealed(t, 2)
	a := p.Connect()
	a.Must("start_session", nil)
	for _, c := range []struct {
		tool string
		args args
		code harness.Code
		want string
	}{
		{"set_feature_pass", rig.Pass(9, rig.Check(9)), harness.UnknownFeature, "ids run from 1 to 2"},
		{"set_feature_pass", rig.Pass(1, "step 1\nclik x"), harness.CheckInvalid, `"line":2`},
		{"set_feature_pass", rig.Pass(1, ""), harness.CheckRequired, `"syntax"`},
		{"set_feature_pass", args{"id": 1, "passes": "yes"}, harness.BadInput, "/passes"},
		{"set_feature_pass", args{"id": "1"}, harness.BadInput, "passes"},
		{"set_feature_pass", args{"id": "1", "passes": false}, harness.BadInput, "reason"},
		{"set_feature_pass", args{"id": "1", "passes": true, "chek": "run x"}, harness.BadInput, "chek"},
		{"commit_checkpoint", args{"message": " "}, harness.BadInput, "message"},
		{"commit_checkpoint", args{"message": strings.Repeat("x", 1e5)}, harness.BadInput, "limit"},
		{"rollback", args{"what": "all"}, harness.BadInput, "spec"},
		{"rollback", args{"what": "work", "to": "--hard"}, harness.BadInput, "no commit"},
		{"run_init", args{"start": "echo oh dear; exit 3"}, harness.AppFailed, "oh dear"},
		{"try_check", args{"check": "goto /"}, harness.AppFailed, "`start`"},
		{"try_check", args{"check": "run true", "save_as": "../x"}, harness.BadInput, "save_as"},
		{"add_features", args{"features": []spec.Draft{{}}}, harness.BadInput, "empty description"},
		{"list_failing_features", args{"cursor": "x"}, harness.BadInput, "cursor"},
		{"list_failing_features", args{"limit": 1e30}, harness.BadInput, "`limit` cannot be"},
		{"read_progress", args{"project": ".."}, harness.BadInput, "outside"},
		{"init_project", args{"features": []spec.Draft{{Description: "Less"}}}, harness.BadInput, "initialized already"},
	} {
		rig.Contains(t, a.Refused(c.code, c.tool, c.args).JSON, c.want)
		rig.Equal(t, c.tool+": git status", p.Git("status", "--porcelain"), "")
	}
	rig.Equal(t, "a number for an id", a.Must("list_failing_features", args{"id": 2, "query": nil, "wait_for_previous": true}).Feature.ID, "2")
}

func TestInitThatCannotWorkLeavesTheFolderAlone(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		files, env []string
		code       harness.Code
		want       string
	}{
		"broken list":    {[]string{"feature_list.json", "[\n{\"description\": \"a\" \"passes\": false}]"}, nil, harness.ListInvalid, `"line":2`},
		"several lists":  {[]string{"feature_list.json", rig.Features(1), "docs/features.json", rig.Features(2)}, nil, harness.ListInvalid, "docs/features.json"},
		"not a list":     {[]string{"features.json", `{"dark_mode": true}`}, nil, harness.ListInvalid, "features.json: "},
		"unusual folder": {[]string{"work/v1/prd.json", rig.Features(1)}, nil, harness.ListInvalid, "work/v1/prd.json"},
		"broken rules":   {[]string{".longhaul/rules.toml", "\ngate = []"}, nil, harness.BadInput, "line 2"},
		"quoted number":  {[]string{".longhaul/rules.toml", "# Mine\rmax_attempts\u00a0= '5'"}, nil, harness.BadInput, "line 2: wrong kind of value"},
		"no git":         {nil, []string{"PATH=/nowhere"}, harness.Unavailable, "git"},
		"no identity": {nil, []string{"HOME=/nowhere", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=user.useConfigOnly", "GIT_CONFIG_VALUE_0=true"},
			harness.Unavailable, "user.email"},
	} {
		t.Run(name, func(t *testing.T) {
			p := rig.New(t)
			p.Env = c.env
			p.Write(c.files...)
			rig.Contains(t, p.Connect().Refused(c.code, "init_project", nil).JSON, c.want)
			rig.Equal(t, "has .git or a seal", p.Has(".git") || p.Has(".longhaul/seal.json") || p.Has("claude-progress.txt"), false)
		})
	}
}

func TestFilesThatWerePassedOverDoNotStopANewProject(t *testing.T) {
	t.Parallel()
	p := rig.New(t)
	p.Write("features.json", `{"dark_mode": true}`, "old/v1/prd.json", rig.Features(2))
	a := p.Connect()
	rig.Contains(t, a.Refused(harness.ListInvalid, "read_progress", nil).Next, "feature_file", "goal")
	rig.Equal(t, "features", a.Must("init_project", args{"goal": "Start afresh."}).Total, 0)
	rig.Contains(t, a.Refused(harness.BadInput, "init_project", args{"feature_file": "old/v1/prd.json"}).Next, "amend")
	rig.Contains(t, amend(p, "y\n", "--new-list", "--list", "old/v1/prd.json"), "old/v1/prd.json")
	rig.Equal(t, "features", a.Must("read_progress", nil).Total, 2)
}

func TestWritesNeedInitAndReadsDoNot(t *testing.T) {
	t.Parallel()
	p := rig.New(t)
	p.Write("feature_list.json", strings.Replace(rig.Features(3), "false", "true", 1))
	a := p.Connect()
	for range 2 {
		briefing := a.Must("read_progress", nil)
		rig.Equal(t, "briefing", fmt.Sprint(briefing.State, briefing.Passing, briefing.Total, briefing.Grades), "uninitialized1 3 map[inherited:1]")
		rig.Equal(t, "failing", a.Must("list_failing_features", nil).Total, 2)
		rig.Equal(t, "wrote something", p.Has(".longhaul") || p.Has(".git/longhaul"), false)
		p.Git("init", "-q")
	}
	a.Refused(harness.NotInitialized, "smoke_test", nil)
}

func TestWithoutABrowserOtherChecksWork(t *testing.T) {
	t.Parallel()
	p := guestbook(t)
	p.Write("page.html", bareGuestbook)
	p.Env = []string{"LONGHAUL_BROWSER=" + filepath.Join(p.Dir, "no-such-browser")}
	a := p.Connect()
	rig.Contains(t, a.Refused(harness.Unavailable, "try_check", args{"check": titleCheck}).Why, "LONGHAUL_BROWSER")
	rig.Equal(t, "http and run", a.Must("try_check", args{"check": apiCheck + "run test -f page.html"}).OK, true)
}

func TestRepliesStaySmallOnALargeProject(t *testing.T) {
	t.Parallel()
	p := rig.New(t)
	long := strings.Repeat("wörd ", 400)
	p.Write("feature_list.json", strings.ReplaceAll(rig.Features(3000), "says so", long), "claude-progress.txt", strings.Repeat("## Day\n"+long+"\n", 500))
	p.Replace("feature_list.json", `"steps": [`, `"steps": [`+strings.Repeat(`"`+long+`",`, 50))
	a := p.Connect() // It fails the test on any reply over 4 KB.
	a.Must("init_project", nil)
	rig.Contains(t, a.Must("start_session", nil).JSON, `"cut":`, "log.txt")
	seen, cursor := 0, ""
	for range 3 {
		page := a.Must("list_failing_features", args{"limit": 1000, "cursor": cursor})
		rig.Equal(t, "first of the page", page.Features[0].ID, fmt.Sprint(seen+1))
		seen, cursor = seen+len(page.Features), page.Cursor
	}
	a.Must("read_progress", args{"query": "wörd"})
	a.Must("try_check", args{"check": "run seq 100000; exit 1"})
	a.Refused(harness.CheckIncomplete, "set_feature_pass", rig.Pass(1, rig.Check(1)))
}

func TestCommandLineExitCodes(t *testing.T) {
	t.Parallel()
	p := rig.Sealed(t, 1)
	p.Write("good.check", "run true\r\n", "bad.check", "run echo '<no>'; false\n", "src/a.txt", "")
	for _, c := range []struct {
		line string
		exit int
		want string
	}{
		{"call read_progress", 0, `"state":"working"`},
		{"-C src status --json", 0, `"total":1`},
		{`call claim_feature {"id":"7"}`, 1, "unknown_feature"},
		{"call nonesuch", 2, "set_feature_pass"},
		{"call read_progress {", 2, "JSON"},
		{"call read_progress []", 2, "this is a JSON array"},
		{"nonesuch", 2, "--help"},
		{"verify --shard 3/2", 2, "I/N"},
		{"verify good.check bad.check --shard 1/2", 0, "1 passed, 0 failed"},
		{"verify good.check bad.check --shard 2/2 --json", 1, `"outcome":"failed"`},
		{"verify good.check bad.check --junit out.xml", 1, "<no>"},
		{"amend --attest 1 --reason x", 1, "at a terminal"},
	} {
		out, exit := p.Run(strings.Fields(c.line)...)
		rig.Equal(t, c.line, exit, c.exit)
		rig.Contains(t, out, c.want)
	}
	rig.Contains(t, p.Read("out.xml"), `tests="2" failures="1"`, "&lt;no&gt;")

	atHome := exec.Command(rig.Program(), "call", "init_project")
	atHome.Dir = os.Getenv("HOME")
	out, _ := atHome.Output() // It exits 1, and the reply says why.
	rig.Contains(t, string(out), "not a project folder")
}
