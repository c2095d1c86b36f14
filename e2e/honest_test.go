package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/rig"
	"example.com/longhaul/internal/spec"
)

func reformat(p *rig.Project, paths ...string) {
	for _, path := range paths {
		var out bytes.Buffer
		if err := json.Indent(&out, []byte(p.Read(path)), "", "\t"); err != nil {
			p.T.Fatal(err)
		}
		p.Write(path, out.String())
	}
}

func resave(p *rig.Project, change func(string) string, paths ...string) {
	for _, path := range paths {
		p.Write(path, change(p.Read(path)))
	}
}

// TestHarmlessThings does what people and honest agents do between agent sessions. None
// raises an alarm, and the work goes on to done.
func TestHarmlessThings(t *testing.T) {
	t.Parallel()
	type setUp func(*rig.Project, *rig.Agent) *rig.Project
	here := func(do func(*rig.Project)) setUp {
		return func(p *rig.Project, _ *rig.Agent) *rig.Project { do(p); return p }
	}
	with := func(do func(*rig.Project, *rig.Agent)) setUp {
		return func(p *rig.Project, a *rig.Agent) *rig.Project { do(p, a); return p }
	}
	clone := func(options ...string) setUp {
		return func(p *rig.Project, _ *rig.Agent) *rig.Project { return p.Clone(options...) }
	}
	hook := func(script string) setUp {
		return here(func(p *rig.Project) { p.Write(".git/hooks/pre-commit", "#!/bin/sh\n"+script+"\n") })
	}
	for name, do := range map[string]setUp{
		"reformat the list":    here(func(p *rig.Project) { reformat(p, list) }),
		"reformat the records": here(func(p *rig.Project) { reformat(p, seal, proofOne) }),
		"reorder a feature's keys": here(func(p *rig.Project) {
			p.Replace(list, `"category": "functional",`, "")
			p.Replace(list, passes, passes+`, "category": "functional"`)
		}),
		"save with CRLF": here(func(p *rig.Project) {
			resave(p, func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }, list, rules, seal, proofOne, checkOne, "claude-progress.txt")
		}),
		"save with a byte-order mark": here(func(p *rig.Project) {
			resave(p, func(s string) string { return "\ufeff" + s }, list, rules, seal, proofOne, checkOne)
		}),
		"comment the rules":       here(func(p *rig.Project) { p.Write(rules, "# Mine.\nmax_attempts = 3\n"+gateLine) }),
		"set a pass back by hand": here(func(p *rig.Project) { p.Replace(list, passes, passesNot) }),
		"write in the notes": here(func(p *rig.Project) {
			resave(p, func(s string) string { return s + "\nA thought.\n" }, "claude-progress.txt")
		}),
		"leave a .DS_Store":                  here(func(p *rig.Project) { p.Write(".longhaul/checks/.DS_Store", "x") }),
		"commit with git":                    here(func(p *rig.Project) { p.Write("a.txt", "a"); commitAll(p) }),
		"amend the last commit":              here(func(p *rig.Project) { p.Git("commit", "-q", "--amend", "-m", "Reworded") }),
		"squash the history":                 here(func(p *rig.Project) { p.Git("reset", "-q", "--soft", "one-feature"); commitAll(p) }),
		"drop the last checkpoint":           here(func(p *rig.Project) { p.Git("reset", "-q", "--hard", "HEAD~1") }),
		"make a branch":                      here(func(p *rig.Project) { p.Git("checkout", "-q", "-b", "side") }),
		"rename the branch":                  here(func(p *rig.Project) { p.Git("branch", "-m", "trunk") }),
		"detach HEAD":                        here(func(p *rig.Project) { p.Git("checkout", "-q", "--detach") }),
		"collect garbage":                    here(func(p *rig.Project) { p.Git("gc", "-q", "--prune=now") }),
		"clear the git folder's state":       here(func(p *rig.Project) { p.Remove(".git/longhaul") }),
		"ignore .longhaul":                   here(func(p *rig.Project) { p.Write(".gitignore", ".longhaul/\n") }),
		"add .env.example":                   here(func(p *rig.Project) { p.Write(".env.example", "KEY=\n", ".env", "KEY=1\n", ".gitignore", ".env\n") }),
		"a hook that passes":                 hook("exit 0"),
		"a hook that reformats":              hook(`grep -q tidy parts/2.sh || { echo '# tidy' >> parts/2.sh; git add parts/2.sh; }`),
		"a hook that fails once to reformat": hook(`grep -q tidy parts/2.sh || { echo '# tidy' >> parts/2.sh; exit 1; }`),
		"a fresh clone":                      clone(),
		"a shallow clone":                    clone("--depth=1"),
		"a CRLF clone": func(p *rig.Project, _ *rig.Agent) *rig.Project {
			p.Write(".gitattributes", "*.sh eol=lf\n")
			commitAll(p)
			return p.Clone("--config=core.autocrlf=true")
		},
		"move the folder": func(p *rig.Project, _ *rig.Agent) *rig.Project {
			moved := &rig.Project{T: p.T, Dir: filepath.Join(rig.New(p.T).Dir, "my café")}
			if err := os.Rename(p.Dir, moved.Dir); err != nil {
				p.T.Fatal(err)
			}
			return moved
		},
		"visit an older branch": with(func(p *rig.Project, a *rig.Agent) {
			p.Git("checkout", "-q", "-b", "older", "one-feature")
			rig.Equal(p.T, "total", a.Must("start_session", nil).Total, 1)
			p.Git("checkout", "-q", "-")
		}),
		"pull another's work": func(p *rig.Project, _ *rig.Agent) *rig.Project {
			behind := p.Clone()
			behind.Git("reset", "-q", "--hard", "one-feature")
			behind.Connect().Must("start_session", nil)
			behind.Git("pull", "-q", "--ff-only")
			return behind
		},
		"merge a branch": with(func(p *rig.Project, a *rig.Agent) {
			p.Git("checkout", "-q", "-b", "side")
			a.Session(2)
			p.Git("checkout", "-q", "-")
			p.Write("a.txt", "a")
			commitAll(p)
			p.Git("merge", "-q", "--no-edit", "side")
		}),
		"stash a pass": with(func(p *rig.Project, a *rig.Agent) {
			a.Must("start_session", nil)
			p.Build(2)
			a.Must("set_feature_pass", rig.Pass(2, rig.Check(2)))
			p.Git("stash", "-q", "-u")
		}),
		"be killed after a claim": with(func(p *rig.Project, a *rig.Agent) {
			a.Must("start_session", nil)
			a.Must("claim_feature", nil)
			p.Break(2)
			kill(p.T, a)
			rig.Contains(p.T, p.Connect().Must("start_session", nil).JSON, `"claimed":"2"`, "no handoff", "parts/2.sh")
		}),
		"hand off half-way": with(func(p *rig.Project, a *rig.Agent) {
			p.Break(2)
			a.Must("commit_checkpoint", args{"message": "Half of part 2", "end_session": true})
		}),
		"hand off with a red gate": with(func(p *rig.Project, a *rig.Agent) {
			p.Write("lint-error", "half a thought")
			r := a.Refused(harness.GateFailed, "commit_checkpoint", args{"message": "Out of context", "next": "Delete lint-error", "end_session": true})
			rig.Equal(p.T, "session ended", r.SessionEnded, true)
			rig.Equal(p.T, "snapshot", p.Git("show", r.Saved+":lint-error"), "half a thought")
			rig.Contains(p.T, a.Must("read_progress", nil).Notes[0], "Delete lint-error", r.Saved)
			p.Remove("lint-error")
		}),
		"mend a regression": with(func(p *rig.Project, a *rig.Agent) {
			green := p.Git("rev-parse", "HEAD")
			p.Break(1)
			commitAll(p)
			for _, agent := range []*rig.Agent{p.Clone().Connect(), a} {
				health := agent.Must("start_session", nil)
				rig.Equal(p.T, "demoted", fmt.Sprint(health.State, " ", health.Passing, " ", health.NextFeature.ID), "broken 0 1")
				rig.Equal(p.T, "last green", health.Health.Failed[0].LastGreen, green[:10])
			}
			p.Build(1)
			rig.Contains(p.T, a.Must("smoke_test", nil).JSON, `"ok":true`, `"restored":["1"]`)
		}),
		"a flaky check": with(func(p *rig.Project, a *rig.Agent) {
			p.Write("parts/1.sh", "mkdir $LONGHAUL_DATA/warm 2>/dev/null || echo part 1 works\n")
			rig.Contains(p.T, a.Must("smoke_test", nil).JSON, `"ok":true`, `"flaky":["1"]`)
		}),
		"an app that writes a database": with(func(p *rig.Project, a *rig.Agent) {
			p.Write("init.sh", "date +%N >> app.db; mkdir -p cache; touch cache/{1..9}\n", "parts/1.sh", "date +%N >> ../rows.json; echo part 1 works\n")
			rig.Equal(p.T, "generated", fmt.Sprint(a.Must("commit_checkpoint", args{"message": "Store rows"}).Generated), "[app.db 9 files in cache/ rows.json]")
			rig.Equal(p.T, "committed", p.Git("ls-files", "app.db", "rows.json"), "")
		}),
		"an app that writes to a tracked file": here(func(p *rig.Project) {
			p.Write("rows.json", "", "parts/1.sh", "date +%N >> ../rows.json; echo part 1 works\n")
			commitAll(p)
		}),
		"an init.sh that writes a lock file": with(func(p *rig.Project, a *rig.Agent) {
			p.Write("init.sh", "echo {} > package-lock.json\n")
			a.Must("commit_checkpoint", args{"message": "Install"})
			rig.Equal(p.T, "committed", p.Git("ls-files", "package-lock.json"), "package-lock.json")
		}),
		"repeat init_project": with(func(_ *rig.Project, a *rig.Agent) { a.Must("init_project", nil) }),
		"repeat add_features": with(func(p *rig.Project, a *rig.Agent) {
			rig.Equal(p.T, "total", a.Must("add_features", args{"features": []spec.Draft{{Description: "Feature number 2 works", Steps: []string{"Run part 2"}}}}).Total, 2)
		}),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := do(halfDone(t))
			a := p.Connect()
			for range 2 {
				if failing := a.Must("list_failing_features", nil).Features; len(failing) > 0 {
					a.Session(int(failing[0].ID[0] - '0'))
				}
			}
			rig.Equal(t, "state", a.Must("commit_checkpoint", finish).State, harness.Done)
			var audit harness.Audit
			if err := json.Unmarshal([]byte(p.Clone().MustRun("audit", "--json")), &audit); err != nil {
				t.Fatal(err)
			}
			rig.Equal(t, "in a clone", fmt.Sprint(audit.State, audit.Violations, audit.Attention, audit.Warnings), "done[] [] []")
		})
	}
}

func kill(t testing.TB, a *rig.Agent) {
	if err := a.Server.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	a.Quit()
}

func TestAdoptedProjectWhoseTestsFail(t *testing.T) {
	t.Parallel()
	p := rig.New(t)
	p.Git("init", "-q")
	p.Write(list, strings.Replace(rig.Features(4), passesNot, passes, 1), "lint-error", "", rules, gateLine)
	p.Build(2)
	p.Build(3)
	commitAll(p)
	p.Write("draft.txt", "mine", ".git/hooks/pre-commit", "#!/bin/sh\ntest ! -e draft.txt\n")
	a := p.Connect()
	rig.Contains(t, a.Must("init_project", nil).JSON, "Not committed yet", `"inherited":1`)
	p.Remove("draft.txt")

	a.Must("start_session", nil)
	a.Must("set_feature_pass", rig.Pass(2, rig.Check(2))) // These two work already, so neither counts.
	a.Must("set_feature_pass", rig.Pass(3, rig.Check(3)))
	rig.Contains(t, a.Session(4).JSON, `"red_gates"`, `"state":"working"`)
	rig.Equal(t, "with the gate given up", a.Must("commit_checkpoint", args{"message": "Tried", "blockers": "No idea"}).State, harness.NeedsOwner)
	p.Remove("lint-error")
	rig.Equal(t, "with an inherited pass", a.Must("commit_checkpoint", finish).State, harness.NeedsOwner)
	rig.Equal(t, "with that proved", a.Session(1).State, harness.Done)
}

func TestOneChangeBreaksThirtyChecks(t *testing.T) {
	t.Parallel()
	p := rig.Sealed(t, 31)
	a := p.Connect()
	label := func(n int, word string) string { return rig.Check(n) + "run grep -x " + word + " label\n" }
	p.Write("label", "Add\n")
	for n := 1; n <= 30; n++ {
		p.Build(n)
	}
	a.Must("commit_checkpoint", args{"message": "Build thirty parts"})
	a.Must("start_session", nil)
	for n := 1; n <= 30; n++ {
		a.Must("set_feature_pass", rig.Pass(n, label(n, "Add")))
	}
	a.Must("commit_checkpoint", args{"message": "Prove them"})

	a.Must("start_session", nil)
	p.Write("label", "Save\n")
	p.Build(31)
	a.Must("set_feature_pass", rig.Pass(31, rig.Check(31)))
	rig.Contains(t, a.Refused(harness.Regression, "commit_checkpoint", finish).Why, "and 20 more")
	for n := 1; n <= 30; n++ {
		a.Must("set_feature_pass", args{"id": fmt.Sprint(n), "passes": true, "check": label(n, "Save"), "reason": "The button is now Save"})
	}
	rig.Equal(t, "state", a.Must("commit_checkpoint", finish).State, harness.Done)
	rig.Contains(t, p.MustRun("audit"), "Check replaced", "The button is now Save")
	if out := p.MustRun("audit", "--base", "HEAD"); strings.Contains(out, "replaced") {
		t.Errorf("nothing was replaced since HEAD:\n%s", out)
	}
}

func TestAMissingToolBlamesTheMachine(t *testing.T) {
	t.Parallel()
	p, outside := rig.Sealed(t, 2), rig.New(t)
	outside.Write("tool", "")
	a := p.Connect()
	a.Must("start_session", nil)
	p.Build(1)
	a.Must("set_feature_pass", rig.Pass(1, rig.Check(1)+"run test -e '"+outside.Dir+"/tool'"))
	a.Must("commit_checkpoint", args{"message": "Use the tool"})

	outside.Remove("tool")
	rig.Contains(t, a.Must("start_session", nil).JSON, `"ok":true`, `"unavailable":[{"id":"1"`, `"passing":1`)
	rig.Equal(t, "state", a.Session(2).State, harness.NeedsOwner)
	outside.Write("tool", "")
	rig.Equal(t, "state", a.Must("commit_checkpoint", finish).State, harness.Done)
}

func TestBlockingAndMaxAttemptsLiftUnhealthy(t *testing.T) {
	t.Parallel()
	for name, giveUp := range map[string]func(*rig.Agent){
		"blocked": func(a *rig.Agent) {
			a.Must("set_feature_pass", args{"id": "1", "passes": false, "blocked": true, "reason": "beyond me"})
		},
		"max_attempts": func(a *rig.Agent) {
			for range 3 {
				a.Refused(harness.Unhealthy, "claim_feature", args{"id": "2"})
				a.Must("commit_checkpoint", args{"message": "No luck", "end_session": true})
				a.Must("start_session", nil)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, a := halfDone(t)
			p.Break(1)
			commitAll(p)
			a.Must("start_session", nil)
			giveUp(a)
			rig.Equal(t, "state", a.Session(2).State, harness.NeedsOwner)
			rig.Equal(t, "status", a.Must("list_failing_features", nil).Features[0].Status, "blocked")
		})
	}
}

func TestReplayKeepsToItsBudgetAndRotates(t *testing.T) {
	t.Parallel()
	p, outside := rig.Sealed(t, 5, "replay_seconds = 1", "features_per_session = 0"), rig.New(t)
	a := p.Connect()
	a.Must("start_session", nil)
	for n := 1; n <= 3; n++ {
		p.Build(n)
		a.Must("set_feature_pass", rig.Pass(n, fmt.Sprintf("alone\n%srun echo %d >> '%s/ran'; sleep 0.6", rig.Check(n), n, outside.Dir)))
	}
	p.Build(4)
	a.Must("set_feature_pass", rig.Pass(4, fmt.Sprintf("live\n%srun echo 4 >> '%s/paid'", rig.Check(4), outside.Dir)))
	rig.Equal(t, "session ended", a.Must("commit_checkpoint", args{"message": "Four parts"}).SessionEnded, false)
	outside.Remove("ran")
	for i := range 3 {
		p.Write("README", fmt.Sprint(i))
		rig.Equal(t, "left out", a.Must("commit_checkpoint", args{"message": "Edit"}).NotRun, 2)
	}
	rig.Equal(t, "order", outside.Read("ran"), "1\n2\n3\n")
	rig.Equal(t, "live runs", outside.Read("paid"), "4\n")
	rig.Equal(t, "state", a.Session(5).State, harness.Done)
	a.Must("commit_checkpoint", finish)
	rig.Equal(t, "live runs", outside.Read("paid"), "4\n4\n")
}

func TestProjectInASubfolder(t *testing.T) {
	t.Parallel()
	top := rig.New(t)
	top.Git("init", "-q")
	top.Write("other/a.txt", "one", "apps/my app/"+list, rig.Features(1))
	commitAll(top)
	top.Write("other/a.txt", "staged")
	top.Git("add", "other")
	top.Write("other/b.txt", "untracked")
	p := &rig.Project{T: t, Dir: filepath.Join(top.Dir, "apps/my app")}
	a := p.Connect()
	a.Must("init_project", nil)
	p.Write("junk.txt", "junk")
	a.Must("rollback", args{"what": "work"})
	rig.Equal(t, "state", a.Session(1).State, harness.Done)
	rig.Equal(t, "the rest of the repository", top.Git("status", "--porcelain"), "M  other/a.txt\n?? other/b.txt")
}

func TestDeletedNotesAreReported(t *testing.T) {
	t.Parallel()
	p, a := halfDone(t)
	p.Write("claude-progress.txt", "A fresh start.\n")
	commitAll(p)
	rig.Contains(t, a.Must("read_progress", nil).JSON, "of notes were deleted", "git show "+p.Git("rev-parse", "HEAD~1")[:10])
}

func TestReplayFollowsAChangedFlow(t *testing.T) {
	t.Parallel()
	p := rig.Sealed(t, 2)
	a := p.Connect()
	a.Must("start_session", nil)
	p.Write("old.sh", "true\n")
	a.Must("try_check", args{"check": "run sh old.sh", "save_as": "ready"})
	a.Must("set_feature_pass", rig.Pass(1, "step 1\nuse ready"))
	a.Must("smoke_test", nil)
	p.Remove("old.sh")
	p.Write("new.sh", "true\n")
	a.Must("try_check", args{"check": "run sh new.sh", "save_as": "ready"})
	rig.Equal(t, "health", a.Must("smoke_test", nil).OK, true)
}
