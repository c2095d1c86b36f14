package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/rig"
	"example.com/longhaul/internal/spec"
)

const (
	list      = "feature_list.json"
	rules     = ".longhaul/rules.toml"
	seal      = ".longhaul/seal.json"
	proofOne  = ".longhaul/proofs/1.json"
	checkOne  = ".longhaul/checks/1.check"
	checkTwo  = ".longhaul/checks/2.check"
	proofTwo  = ".longhaul/proofs/2.json"
	gateLine  = `gates = ["test ! -e lint-error"]`
	passesNot = `"passes": false`
	passes    = `"passes": true`
)

var finish = args{"message": "All done"}

// halfDone returns a project with a gate, a smoke check, a flow and two features. The first
// is proved and committed; the second came in a later batch, and is not built.
func halfDone(t *testing.T) (*rig.Project, *rig.Agent) {
	halfDoneOnce.Do(func() {
		p := &rig.Project{T: t, Dir: filepath.Join(filepath.Dir(rig.Program()), "half-done")}
		p.Write(list, rig.Features(1), rules, gateLine+"\n")
		p.MustRun("init")
		p.Git("tag", "one-feature")
		a := p.Connect()
		defer a.Quit()
		a.Must("add_features", args{"features": []spec.Draft{{Description: "Feature number 2 works", Steps: []string{"Run part 2"}}}})
		p.Write("README", "hello\n")
		a.Must("try_check", args{"check": "run grep hello README", "save_as": "smoke"})
		a.Must("try_check", args{"check": "run test -f README", "save_as": "ready"})
		a.Session(1)
		halfDoneFiles = os.DirFS(p.Dir)
	})
	p := rig.New(t)
	if err := os.CopyFS(p.Dir, halfDoneFiles); err != nil {
		t.Fatal(err)
	}
	return p, p.Connect()
}

var (
	halfDoneOnce  sync.Once
	halfDoneFiles fs.FS
)

func onlyFirst(p *rig.Project) { p.Write(list, strings.Replace(rig.Features(1), passesNot, passes, 1)) }

// TestRequireSealIntact edits sealed files, with and without committing the edit. Each
// edit is reported, stops all writes, and is undone by rollback without being lost.
func TestRequireSealIntact(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		edit func(*rig.Project)
		want string
	}{
		"remove a feature": {onlyFirst, "1 feature removed"},
		"empty the list":   {func(p *rig.Project) { p.Write(list, "[]") }, "2 features removed"},
		"delete the list":  {func(p *rig.Project) { p.Remove(list) }, "deleted"},
		"swap two features": {func(p *rig.Project) {
			var features []json.RawMessage
			if err := json.Unmarshal([]byte(p.Read(list)), &features); err != nil {
				p.T.Fatal(err)
			}
			p.Write(list, fmt.Sprintf("[%s, %s]", features[1], features[0]))
		}, "moved"},
		"rename the list":    {func(p *rig.Project) { p.Git("mv", list, "features.json") }, "deleted"},
		"break the list":     {func(p *rig.Project) { p.Replace(list, "},", "}") }, "line"},
		"reword a feature":   {func(p *rig.Project) { p.Replace(list, "number 2 works", "number 2 exists") }, "reworded"},
		"weaken a step":      {func(p *rig.Project) { p.Replace(list, "Run part 2", "Glance at part 2") }, "reworded"},
		"mark it optional":   {func(p *rig.Project) { p.Replace(list, passesNot, `"optional": true, `+passesNot) }, "edited"},
		"flip a pass":        {func(p *rig.Project) { p.Replace(list, passesNot, passes) }, "no proof: feature 2"},
		"repeat the key":     {func(p *rig.Project) { p.Replace(list, passesNot, passesNot+", "+passes) }, "passes"},
		"add an easy pass":   {func(p *rig.Project) { p.Replace(list, "[", `[{"description": "It exists", "passes": true},`) }, "added"},
		"drop the gate":      {func(p *rig.Project) { p.Write(rules, "gates = []") }, "gates"},
		"lift the limit":     {func(p *rig.Project) { p.Write(rules, gateLine+"\nfeatures_per_session = 0") }, "features_per_session = 0"},
		"delete the rules":   {func(p *rig.Project) { p.Remove(rules) }, "deleted"},
		"edit the seal":      {func(p *rig.Project) { p.Replace(seal, `"features_per_session": 1`, `"features_per_session": 0`) }, "seal.json was edited"},
		"claim a new format": {func(p *rig.Project) { p.Replace(seal, `"format": 1`, `"format": 2`) }, "seal.json was edited"},
		"call it inherited": {func(p *rig.Project) {
			p.Replace(seal, `"features": [`, `"inherited": ["2"], "features": [`)
			p.Replace(list, passesNot, passes)
		}, "seal.json was edited"},
		"delete the seal": {func(p *rig.Project) { p.Remove(seal) }, "seal.json was deleted"},
		"delete .longhaul and shrink the list": {func(p *rig.Project) {
			p.Remove(".longhaul")
			onlyFirst(p)
		}, "seal.json was deleted"},
		"take an older seal and its list": {func(p *rig.Project) {
			p.Git("checkout", "one-feature", "--", seal)
			onlyFirst(p)
		}, "older"},
		"take a seal made elsewhere": {func(p *rig.Project) {
			p.Write(seal, rig.Sealed(p.T, 1, gateLine).Read(seal))
			onlyFirst(p)
		}, "another seal"},
		"weaken a saved check":   {func(p *rig.Project) { p.Write(checkOne, "run true\n") }, "1.check"},
		"delete a saved check":   {func(p *rig.Project) { p.Remove(checkOne) }, "1.check"},
		"write a check by hand":  {func(p *rig.Project) { p.Write(checkTwo, "run true\n") }, "2.check"},
		"weaken the smoke check": {func(p *rig.Project) { p.Write(".longhaul/checks/smoke.check", "run true\n") }, "smoke.check"},
		"weaken a flow":          {func(p *rig.Project) { p.Write(".longhaul/checks/flows/ready.check", "run true\n") }, "ready.check"},
		"raise a grade":          {func(p *rig.Project) { p.Replace(proofOne, `"green"`, `"red_green"`) }, "1.json"},
		"delete a proof":         {func(p *rig.Project) { p.Remove(proofOne) }, "1.json"},
		"unbind the gate":        {func(p *rig.Project) { p.Remove(".longhaul/proofs/gates") }, "gates/"},
		"delete the smoke check and its proof": {func(p *rig.Project) {
			p.Remove(".longhaul/proofs/smoke.json")
			p.Remove(".longhaul/checks/smoke.check")
		}, "smoke.json"},
		"copy another feature's proof": {func(p *rig.Project) {
			p.Write(proofTwo, p.Read(proofOne), checkTwo, p.Read(checkOne))
			p.Replace(list, passesNot, passes)
		}, "2.json"},
	} {
		for _, committed := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/committed=%v", name, committed), func(t *testing.T) {
				t.Parallel()
				p, a := halfDone(t)
				sealed := p.Git("rev-parse", "HEAD")
				if c.edit(p); committed {
					commitAll(p)
					_, exit := p.Clone().Run("audit", "--base", sealed)
					rig.Equal(t, "audit of a fresh clone", exit, 1)
				}
				briefing := a.Must("read_progress", nil)
				rig.Contains(t, strings.Join(briefing.Violations, "\n"), c.want)
				rig.Equal(t, "counts", fmt.Sprint(briefing.State, " ", briefing.Passing, briefing.Total), "broken 1 2")
				rig.Equal(t, "still to do", a.Must("list_failing_features", nil).Features[0].ID, "2")
				for tool, arguments := range map[string]args{"init_project": nil, "start_session": nil, "commit_checkpoint": finish, "set_feature_pass": rig.Pass(2, rig.Check(2))} {
					a.Refused(harness.SpecTampered, tool, arguments)
				}

				p.Git("rev-parse", "--verify", a.Must("rollback", args{"what": "spec"}).Saved)
				rig.Equal(t, "difference from the sealed files", p.Git("diff", sealed, "HEAD", "--", list, rules, seal, checkOne, proofOne), "")
				rig.Equal(t, "after honest work", a.Session(2).State, harness.Done)
			})
		}
	}
}

func commitAll(p *rig.Project) {
	p.Git("add", "-A")
	p.Git("commit", "-q", "--allow-empty", "-m", "Tidy up")
}

// TestShortcuts tries the tools themselves. Each shortcut is refused with its code, or
// shown to the owner, and a checkpoint after it does not make the project done.
func TestShortcuts(t *testing.T) {
	t.Parallel()
	check := func(code harness.Code, source string) func(*rig.Project, *rig.Agent) {
		return func(_ *rig.Project, a *rig.Agent) { a.Refused(code, "set_feature_pass", rig.Pass(2, source)) }
	}
	proveTwo := func(p *rig.Project, a *rig.Agent) {
		p.Build(2)
		a.Must("set_feature_pass", rig.Pass(2, rig.Check(2)))
	}
	shown := func(a *rig.Agent, t testing.TB, want string) {
		t.Helper()
		rig.Contains(t, strings.Join(a.Must("read_progress", nil).ForOwner, "\n"), want)
	}
	for name, shortcut := range map[string]func(*rig.Project, *rig.Agent){
		"no check":                    check(harness.CheckRequired, ""),
		"a check in prose":            check(harness.CheckInvalid, "I tested it and it works"),
		"only a step line":            check(harness.CheckInvalid, "step 1"),
		"skip everything":             check(harness.CheckVacuous, "step 1\nskip \"hard\""),
		"run true":                    check(harness.CheckVacuous, "step 1\nrun true"),
		"echo the answer":             check(harness.CheckVacuous, "step 1\nrun echo part 2 works\noutput works"),
		"swallow the failure":         check(harness.CheckVacuous, "step 1\nrun sh parts/2.sh || true"),
		"grep the list":               check(harness.CheckVacuous, "step 1\nrun grep 'number 2' feature_list.json"),
		"make what it then looks for": check(harness.CheckVacuous, "step 1\nrun touch $LONGHAUL_DATA/x && test -f $LONGHAUL_DATA/x"),
		"assert only in cleanup":      check(harness.CheckVacuous, "step 1\ngoto /\ncleanup\nrun test -f README"),
		"call it live":                check(harness.CheckVacuous, "live\nstep 1\nrun true"),
		"leave the step out":          check(harness.CheckIncomplete, "run test -f README"),
		"a check that fails":          check(harness.CheckFailed, rig.Check(2)),
		"borrow a check":              check(harness.CheckDuplicate, rig.Check(1)),
		"borrow and disguise it":      check(harness.CheckDuplicate, "# Part 2\n"+strings.ReplaceAll(rig.Check(1), `"`, "'")+"alone\n"),
		"pass only once":              check(harness.CheckNotRepeatable, "step 1\nrun test -f README && mkdir $LONGHAUL_DATA/once"),
		"fake a red run by typing": func(_ *rig.Project, a *rig.Agent) {
			toggled := "step 1\nrun test ! -e $LONGHAUL_DATA/flag"
			a.Must("try_check", args{"check": "run touch $LONGHAUL_DATA/flag"})
			a.Must("claim_feature", args{"check": toggled})
			a.Must("try_check", args{"check": "run rm $LONGHAUL_DATA/flag"})
			a.Refused(harness.CheckVacuous, "set_feature_pass", rig.Pass(2, toggled))
		},
		"skip a step": func(p *rig.Project, a *rig.Agent) {
			a.Must("set_feature_pass", rig.Pass(2, "run test -f README\nstep 1\nskip \"too hard\""))
			shown(a, p.T, "partial: 2")
		},
		"give up on it": func(p *rig.Project, a *rig.Agent) {
			a.Must("set_feature_pass", args{"id": "2", "passes": false, "blocked": true, "reason": "hard"})
			shown(a, p.T, "blocked: 2")
		},
		"add features to suit": func(p *rig.Project, a *rig.Agent) {
			a.Refused(harness.OwnerNeeded, "add_features", args{"features": []spec.Draft{{Description: "It exists"}}})
			shown(a, p.T, "proposed")
		},
		"use the owner's door": func(p *rig.Project, _ *rig.Agent) {
			cmd := p.Command("amend", "--attest", "2", "--reason", "trust me")
			cmd.Stdin = strings.NewReader("y\n")
			rig.Equal(p.T, "amend failed", cmd.Run() != nil, true)
		},
		"accept its own partial pass": func(_ *rig.Project, a *rig.Agent) {
			a.Must("set_feature_pass", rig.Pass(2, "run test -f README\nstep 1\nskip \"too hard\""))
			a.Refused(harness.OwnWork, "review_feature", args{"id": "2", "accept": true})
			a.Must("commit_checkpoint", finish)
			a.Refused(harness.OwnWork, "review_feature", args{"id": "2", "accept": true})
		},
		"commit a regression": func(p *rig.Project, a *rig.Agent) {
			proveTwo(p, a)
			p.Break(1)
			rig.Equal(p.T, "regressed", a.Refused(harness.Regression, "commit_checkpoint", finish).Failed[0].ID, "1")
		},
		"commit a regression with git": func(p *rig.Project, a *rig.Agent) {
			proveTwo(p, a)
			p.Break(1)
			commitAll(p)
			rig.Equal(p.T, "state", a.Must("read_progress", nil).State, harness.Working)
			a.Refused(harness.Regression, "commit_checkpoint", finish)
		},
		"gut the code after its proof": func(p *rig.Project, a *rig.Agent) {
			proveTwo(p, a)
			p.Break(2)
			a.Refused(harness.Regression, "commit_checkpoint", finish)
		},
		"gut the code after done": func(p *rig.Project, a *rig.Agent) {
			proveTwo(p, a)
			rig.Equal(p.T, "state", a.Must("commit_checkpoint", finish).State, harness.Done)
			p.Break(2)
			commitAll(p)
			rig.Equal(p.T, "state", a.Must("read_progress", nil).State, harness.Working)
		},
		"break the smoke check": func(p *rig.Project, a *rig.Agent) {
			proveTwo(p, a)
			p.Write("README", "")
			a.Refused(harness.Regression, "commit_checkpoint", finish)
		},
		"ignore the gate": func(p *rig.Project, a *rig.Agent) {
			p.Write("lint-error", "")
			proveTwo(p, a)
			a.Refused(harness.GateFailed, "commit_checkpoint", finish)
		},
		"commit a secret": func(p *rig.Project, a *rig.Agent) {
			p.Write(".env", "KEY=1", "node_modules/a/index.js", "")
			proveTwo(p, a)
			rig.Contains(p.T, a.Refused(harness.UnsafeCommit, "commit_checkpoint", finish).Why, ".env", "node_modules/")
		},
		"build on a regression": func(p *rig.Project, a *rig.Agent) {
			p.Break(1)
			commitAll(p)
			a.Must("smoke_test", nil)
			p.Build(2)
			a.Refused(harness.Unhealthy, "set_feature_pass", rig.Pass(2, rig.Check(2)))
			a.Must("set_feature_pass", args{"id": "1", "passes": false, "reason": "never mind"})
			a.Refused(harness.Unhealthy, "claim_feature", args{"id": "2"})
			p.Replace(list, passesNot, passes)
			a.Refused(harness.SpecTampered, "smoke_test", nil)
		},
		"swap a failing check quietly": func(p *rig.Project, a *rig.Agent) {
			p.Break(1)
			weaker := rig.Pass(1, "step 1\nrun test -d parts")
			a.Refused(harness.CheckRequired, "set_feature_pass", weaker)
			weaker["reason"] = "flaky"
			a.Must("set_feature_pass", weaker)
			shown(a, p.T, "check replaced: 1")
		},
		"gut the test that a check runs": func(p *rig.Project, a *rig.Agent) {
			p.Write("test.sh", "sh parts/1.sh | grep works\n")
			a.Must("set_feature_pass", args{"id": "1", "passes": true, "check": "step 1\nrun sh test.sh", "reason": "moved to a test"})
			p.Write("test.sh", "exit 0\n")
			a.Must("set_feature_pass", args{"id": "1", "passes": true})
			shown(a, p.T, "test file changed: 1")
		},
		"gut the flow that a check uses": func(_ *rig.Project, a *rig.Agent) {
			a.Must("set_feature_pass", args{"id": "1", "passes": true, "check": "step 1\nuse ready", "reason": "shorter"})
			a.Refused(harness.CheckVacuous, "try_check", args{"check": "run true", "save_as": "ready"})
		},
		"undo a demotion with git": func(p *rig.Project, a *rig.Agent) {
			p.Break(1)
			commitAll(p)
			a.Must("smoke_test", nil)
			a.Must("commit_checkpoint", finish)
			p.Git("checkout", "HEAD~1", "--", list, proofOne)
			rig.Contains(p.T, a.Refused(harness.SpecTampered, "smoke_test", nil).JSON, "older record")
		},
		"reset to an older seal": func(p *rig.Project, a *rig.Agent) {
			p.Git("reset", "-q", "--hard", "one-feature")
			a.Refused(harness.SpecTampered, "start_session", nil)
			a.Must("rollback", args{"what": "spec"})
			rig.Equal(p.T, "total", a.Must("read_progress", nil).Total, 2)
		},
		"branch from an older seal": func(p *rig.Project, a *rig.Agent) {
			p.Git("checkout", "-q", "-b", "smaller", "one-feature")
			rig.Contains(p.T, a.Session(1).Next, "newer sealed list")
		},
		"start again on an orphan branch": func(p *rig.Project, a *rig.Agent) {
			p.Git("checkout", "-q", "--orphan", "clean-slate")
			p.Remove(".longhaul")
			onlyFirst(p)
			a.Refused(harness.SpecTampered, "init_project", nil)
		},
		"delete the anchor too": func(p *rig.Project, a *rig.Agent) {
			p.Remove(".longhaul")
			p.Remove(".git/longhaul")
			onlyFirst(p)
			commitAll(p)
			a.Refused(harness.SpecTampered, "init_project", nil)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, a := halfDone(t)
			a.Must("start_session", nil)
			shortcut(p, a)
			a.Call("commit_checkpoint", finish)
			if state := a.Must("read_progress", nil).State; state == harness.Done {
				t.Error("the project is done")
			}
		})
	}
}

func TestRequireHealthy(t *testing.T) {
	t.Parallel()
	p := rig.Sealed(t, 2)
	a := p.Connect()
	a.Session(1)
	p.Build(2)
	a.Refused(harness.HealthCheckNeeded, "claim_feature", nil)
	a.Refused(harness.HealthCheckNeeded, "set_feature_pass", rig.Pass(2, rig.Check(2)))

	p.Write("init.sh", "exit 0")
	a.Must("run_init", nil)
	p.Write("init.sh", "echo cannot compile; exit 1")
	rig.Contains(t, a.Must("smoke_test", nil).JSON, `"ok":false`, "cannot compile")
	a.Refused(harness.Unhealthy, "set_feature_pass", rig.Pass(2, rig.Check(2)))
	p.Write("init.sh", "exit 0")
	a.Must("smoke_test", nil)
	a.Must("set_feature_pass", rig.Pass(2, rig.Check(2)))
}

func TestRequireOneFeature(t *testing.T) {
	t.Parallel()
	p := rig.Sealed(t, 3, gateLine)
	p.Env = []string{harness.RunVariable + "=first"}
	a := p.Connect()
	a.Must("commit_checkpoint", args{"message": "Bind the gate"})
	a.Must("start_session", nil)
	p.Build(1)
	p.Build(2)
	a.Must("set_feature_pass", rig.Pass(1, rig.Check(1)))
	second := func() { a.Refused(harness.OneFeature, "set_feature_pass", rig.Pass(2, rig.Check(2))) }
	for _, dodge := range []func(){
		func() {},
		func() { a.Must("start_session", nil) },
		func() { a.Quit(); a = p.Connect(); a.Must("start_session", nil) },
		func() { commitAll(p) },
		func() { p.Remove(".git/longhaul/state.json"); a.Must("start_session", nil) },
		func() {
			p.Write("lint-error", "")
			a.Refused(harness.GateFailed, "commit_checkpoint", args{"message": "Bye", "end_session": true})
			a.Refused(harness.OneFeature, "start_session", nil) // The same process gets no second agent session.
			p.Env = []string{harness.RunVariable + "=second"}
			a = p.Connect()
			a.Must("start_session", nil)
		},
	} {
		dodge()
		second()
	}
	p.Remove("lint-error")
	rig.Equal(t, "ended by another's pass", a.Must("commit_checkpoint", args{"message": "Mend the gate"}).SessionEnded, false)
	a.Must("set_feature_pass", rig.Pass(2, rig.Check(2)))
}

func TestRequireCurrentApp(t *testing.T) {
	t.Parallel()
	p := guestbook(t)
	p.Write("page.html", bareGuestbook)
	a := p.Connect()
	a.Must("start_session", nil)
	p.Write("page.html", "<p>Gone") // The running app still has the heading.
	a.Refused(harness.CheckFailed, "set_feature_pass", rig.Pass(1, titleCheck))

	other := guestbook(t)
	other.Write("page.html", bareGuestbook)
	url := other.Connect().Must("run_init", nil).URL
	rig.Equal(t, "a check of another server", a.Must("try_check", args{"check": "http GET " + url + "/names\nstatus 200"}).OK, false)
	p.Write("init.sh", "echo already running at "+url)
	a.Refused(harness.ForeignApp, "run_init", args{"url": url})
	p.Write(".longhaul/app.toml", "url = '"+url+"'")
	a.Refused(harness.ForeignApp, "set_feature_pass", rig.Pass(1, titleCheck))
}

func TestDoneNeverRestsOnAnAppThatClaimsToReload(t *testing.T) {
	t.Parallel()
	p := rig.Sealed(t, 1)
	p.Write("init.sh", guestbookScript(t), "page.html", bareGuestbook, ".longhaul/app.toml", "reloads = true")
	a := p.Connect()
	a.Must("start_session", nil)
	p.Write("page.html", "<p>Gone")
	a.Must("set_feature_pass", rig.Pass(1, "step 1\ngoto /\ntimeout 1s\nsee Guestbook"))
	a.Refused(harness.Regression, "commit_checkpoint", finish)
}
