package loop_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/longhaul/internal/git/gittest"
	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/rig"
	"example.com/longhaul/internal/rig/scripted"
	"example.com/longhaul/internal/rig/wait"
)

func worktree(p *rig.Project, branch string) *rig.Project {
	w := rig.New(p.T)
	p.Git("worktree", "add", "-q", "-b", branch, w.Dir)
	return w
}

// pairs runs a test on two agents started by hand: in worktrees, and in clones of a remote.
func pairs(t *testing.T, features int, rules string, test func(t *testing.T, a, b *rig.Project, shared func() *rig.Project)) {
	t.Parallel()
	t.Run("worktrees", func(t *testing.T) {
		t.Parallel()
		p := rig.Sealed(t, features, rules)
		test(t, worktree(p, "a"), worktree(p, "b"), func() *rig.Project {
			p.Git("merge", "-q", "--ff-only", "longhaul/shared/main")
			return p
		})
	})
	t.Run("clones", func(t *testing.T) {
		t.Parallel()
		p, remote := withRemote(t, features, rules)
		test(t, p, remote.Clone(), func() *rig.Project { return remote.Clone() })
	})
}

func offered(a *rig.Agent) string {
	if f := a.Must("start_session", nil).NextFeature; f != nil {
		return f.ID
	}
	return ""
}

func checkpoint(message string) rig.Args { return rig.Args{"message": message} }

func sound(t *testing.T, p *rig.Project, passing int) {
	t.Helper()
	rig.Contains(t, p.MustRun("audit", "--json"), `"ok":true`, fmt.Sprintf(`"passing":%d`, passing))
	p.MustRun("audit", "--history")
	p.MustRun("verify")
}

func TestAgentsByHandGetClaims(t *testing.T) {
	pairs(t, 3, "", func(t *testing.T, pa, pb *rig.Project, shared func() *rig.Project) {
		a, b := pa.Connect(), pb.Connect()
		rig.Equal(t, "offers", offered(a)+offered(b), "12")
		listed := b.Must("list_failing_features", nil).Features
		rig.Equal(t, "listed", listed[0].ID+listed[1].ID+listed[2].ID+listed[2].Status, "231claimed")
		b.Refused(harness.Claimed, "claim_feature", rig.Args{"id": "1"})
		pb.Build(1)
		b.Refused(harness.Claimed, "set_feature_pass", rig.Pass(1, rig.Check(1)))
		pb.Remove("parts")
		a.Session(1)
		rig.Contains(t, b.Refused(harness.Claimed, "claim_feature", rig.Args{"id": "1"}).Why, "has finished")
		b.Session(2)
		rig.Equal(t, "offers", offered(a)+offered(b), "3")
		rig.Contains(t, b.Must("read_progress", nil).Next, "Other agents have all the work")
		rig.Equal(t, "state", a.Session(3).State, harness.Done)
		sound(t, shared(), 3)
	})
}

func TestAKilledAgentsClaimIsFreedAndASlowOnesIsNot(t *testing.T) {
	t.Parallel()
	freedByAKill := func(t *testing.T, a, b *rig.Agent) {
		if err := a.Server.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		wait.Until(t, "the claim being freed", func() bool { return offered(b) == "1" })
		b.Session(1)
	}
	t.Run("worktrees", func(t *testing.T) {
		t.Parallel()
		p := rig.Sealed(t, 1)
		a, b := worktree(p, "a").Connect(), worktree(p, "b").Connect()
		rig.Equal(t, "offers", offered(a)+"/"+offered(b), "1/")
		freedByAKill(t, a, b)
	})
	t.Run("clones", func(t *testing.T) {
		t.Parallel()
		patiently(t, func(lease time.Duration) bool {
			p, remote := withRemote(t, 1)
			p.Env = []string{harness.LeaseVariable + "=" + lease.String()}
			a, b := p.Connect(), remote.Clone().Connect()
			rig.Equal(t, "offer", offered(a), "1")
			lapsed := false
			wait.Until(t, "more heartbeats than one lease holds", func() bool {
				beats := len(strings.Fields(remote.Git("rev-list", "longhaul/claims")))
				lapsed = offered(b) != ""
				return lapsed || beats > 8
			})
			if !lapsed {
				freedByAKill(t, a, b)
			}
			return !lapsed
		})
	})
}

func TestAnAgentWithOnlyAShellKeepsItsClaim(t *testing.T) {
	pairs(t, 2, "", func(t *testing.T, a, b *rig.Project, _ func() *rig.Project) {
		a.MustRun("call", "start_session")
		rig.Equal(t, "offer", offered(b.Connect()), "2")
	})
}

func TestChangesThatFailTogetherDoNotBothLand(t *testing.T) {
	pairs(t, 2, "", func(t *testing.T, pa, pb *rig.Project, shared func() *rig.Project) {
		a, b := pa.Connect(), pb.Connect()
		rig.Equal(t, "offers", offered(a)+offered(b), "12")
		pa.Write("parts/1.sh", "test ! -e 2.flag && echo part 1 works\n")
		pb.Write("parts/2.flag", "")
		pb.Build(2)
		a.Must("set_feature_pass", rig.Pass(1, rig.Check(1)))
		b.Must("set_feature_pass", rig.Pass(2, rig.Check(2)))
		a.Must("commit_checkpoint", checkpoint("One"))
		rig.Contains(t, b.Refused(harness.Regression, "commit_checkpoint", checkpoint("Two")).Why, "now fails", "Other agents' work on 1")
		sound(t, shared(), 1)
		pb.Remove("parts/2.flag")
		rig.Equal(t, "state", b.Must("commit_checkpoint", checkpoint("Two")).State, harness.Done)
		sound(t, shared(), 2)
	})
}

func TestAConflictGoesBackToTheAgent(t *testing.T) {
	for _, committed := range []bool{false, true} {
		t.Run(fmt.Sprint("committed=", committed), func(t *testing.T) {
			pairs(t, 2, "", func(t *testing.T, pa, pb *rig.Project, shared func() *rig.Project) {
				a, b := pa.Connect(), pb.Connect()
				rig.Equal(t, "offers", offered(a)+offered(b), "12")
				pa.Write("menu.txt", "one\n")
				pb.Write("menu.txt", "two\n")
				pb.Build(2)
				b.Must("set_feature_pass", rig.Pass(2, rig.Check(2)))
				if committed {
					gittest.Commit(t, pb.Dir, "My own commit")
				}
				a.Session(1)
				for range 2 {
					rig.Contains(t, b.Refused(harness.GitBusy, "commit_checkpoint", checkpoint("Two")).Why, "menu.txt")
				}
				rig.Contains(t, pb.Read("menu.txt"), "two\n=======\none\n")
				pb.Write("menu.txt", "one\ntwo\n")
				b.Must("commit_checkpoint", checkpoint("Two"))
				p := shared()
				sound(t, p, 2)
				rig.Equal(t, "menu", p.Read("menu.txt"), "one\ntwo\n")
				rig.Equal(t, "commits with markers", p.Git("log", "--format=%s", "-m", "-G^=======", "--", "menu.txt"), "")
				rig.Equal(t, "the agent's commit is kept", strings.Contains(p.Git("log", "--format=%s"), "My own commit"), committed)
			})
		})
	}
}

func TestBothAgentsMayAddFeaturesAndSaveASmokeCheck(t *testing.T) {
	pairs(t, 2, "agent_may_add = true", func(t *testing.T, pa, pb *rig.Project, shared func() *rig.Project) {
		places, agents := []*rig.Project{pa, pb}, []*rig.Agent{pa.Connect(), pb.Connect()}
		for i, a := range agents {
			offered(a)
			places[i].Build(i + 1)
			a.Must("add_features", rig.Args{"features": []rig.Args{{"description": fmt.Sprint("Wish ", i), "steps": []string{"See it"}}}})
			a.Must("try_check", rig.Args{"check": strings.TrimPrefix(rig.Check(i+1), "step 1\n"), "save_as": "smoke"})
			a.Must("set_feature_pass", rig.Pass(i+1, rig.Check(i+1)))
		}
		for _, a := range agents {
			a.Must("commit_checkpoint", checkpoint("Mine"))
		}
		rig.Equal(t, "total", agents[0].Must("start_session", nil).Total, 4)
		p := shared()
		sound(t, p, 2)
		rig.Contains(t, p.Read("feature_list.json"), "Wish 0", "Wish 1")
		rig.Contains(t, p.Read(".longhaul/checks/smoke.check")+p.Read(".longhaul/proofs/smoke.json"), "1.sh", "2.sh")
	})
}

func TestAMergeSparesIgnoredFiles(t *testing.T) {
	pairs(t, 2, "", func(t *testing.T, pa, pb *rig.Project, _ func() *rig.Project) {
		a, b := pa.Connect(), pb.Connect()
		rig.Equal(t, "offers", offered(a)+offered(b), "12")
		pa.Write("local.txt", "theirs")
		pb.Write(".gitignore", "local.txt\n", "local.txt", "mine")
		a.Session(1)
		rig.Contains(t, b.Refused(harness.GitBusy, "commit_checkpoint", checkpoint("Two")).Why, "would overwrite local.txt")
		rig.Equal(t, "the ignored file", pb.Read("local.txt"), "mine")
	})
}

func TestALostRaceIsRunAgainOnTheMergedCode(t *testing.T) {
	t.Parallel()
	p, remote := withRemote(t, 2)
	rival := remote.Clone()
	gittest.Commit(t, rival.Dir, "Get in first", "rival.txt", "first")
	p.Write(".git/hooks/pre-commit", fmt.Sprintf("#!/bin/sh\nenv -u GIT_INDEX_FILE git -C '%s' push -q origin main\n", rival.Dir))
	p.Connect().Session(1)
	rig.Equal(t, "history", remote.Git("log", "-2", "--format=%s", "main"), "Build part 1\nGet in first")
	rig.Equal(t, "notes", strings.Count(p.Read("claude-progress.txt"), "Build part 1"), 1)
	sound(t, p, 1)
}

func TestOfflineAnAgentFinishesWhatItHas(t *testing.T) {
	t.Parallel()
	p, remote := withRemote(t, 2)
	a := p.Connect()
	offered(a)
	p.Git("remote", "set-url", "origin", remote.Dir+"-gone")
	rig.Contains(t, a.Session(1).JSON, "other agents do not have it yet")
	rig.Contains(t, a.Must("start_session", nil).JSON, "may lack other agents' work")
	a.Refused(harness.Unavailable, "claim_feature", nil)
	p.Git("remote", "set-url", "origin", remote.Dir)
	a.Session(2)
	sound(t, remote.Clone(), 2)
}

// spy puts a git on the project's PATH that runs a line of shell, and then the real one.
func spy(t *testing.T, p *rig.Project, line string) {
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	bin := t.TempDir()
	gittest.Write(t, bin, "git", fmt.Sprintf("#!/bin/sh\n%s\nexec '%s' \"$@\"\n", line, git))
	p.Env = []string{"PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH")}
}

func TestAProjectThatWorksAlonePaysNothing(t *testing.T) {
	t.Parallel()
	p, log := rig.Sealed(t, 1), filepath.Join(t.TempDir(), "log")
	spy(t, p, fmt.Sprintf(`echo "$*" >> '%s'`, log))
	p.Connect().Session(1)
	calls := gittest.Read(t, filepath.Dir(log), "log")
	rig.Contains(t, calls, "commit")
	for _, word := range []string{"longhaul.share", "claims", "refs/longhaul", "fast-import", "fetch", "worktree "} {
		rig.Equal(t, word, strings.Contains(calls, word), false)
	}
	rig.Equal(t, "refs", p.Git("for-each-ref", "--format=%(refname)"), "refs/heads/main")
}

func TestAWorktreeCanKeepToItself(t *testing.T) {
	t.Parallel()
	p := rig.Sealed(t, 1)
	p.Git("config", "longhaul.share", "false")
	worktree(p, "a").Connect().Session(1)
	rig.Equal(t, "refs", p.Git("for-each-ref", "--format=%(refname)"), "refs/heads/a\nrefs/heads/main")
}

func TestACrashWhileLandingLosesNothing(t *testing.T) {
	t.Parallel()
	for _, step := range []string{"merge-tree", "checkout-index", "catch up with", "--refresh", "update-ref -- refs/longhaul/shared", "update-ref -- refs/heads/longhaul/claims"} {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			p := rig.Sealed(t, 2)
			pa, pb := worktree(p, "a"), worktree(p, "b")
			a, b := pa.Connect(), pb.Connect()
			rig.Equal(t, "offers", offered(a)+offered(b), "12")
			pb.Build(2)
			b.Must("set_feature_pass", rig.Pass(2, rig.Check(2)))
			a.Session(1)
			spy(t, pb, fmt.Sprintf(`case "$*" in *'%s'*) kill -9 $PPID; exit 1;; esac`, step))
			_, exit := pb.Run("call", "commit_checkpoint", `{"message": "Two"}`)
			rig.Equal(t, "exit", exit, -1)
			rig.Equal(t, "violations", len(b.Must("read_progress", nil).Violations), 0)
			rig.Equal(t, "state", b.Must("commit_checkpoint", checkpoint("Two")).State, harness.Done)
			p.Git("merge", "-q", "--ff-only", "longhaul/shared/main")
			sound(t, p, 2)
		})
	}
}

func TestAProjectInAFolderOfARepository(t *testing.T) {
	t.Parallel()
	top := &rig.Project{T: t, Dir: gittest.New(t)}
	gittest.Commit(t, top.Dir, "Start", "other.txt", "old", "my app/feature_list.json", rig.Features(3))
	p, plan := &rig.Project{T: t, Dir: filepath.Join(top.Dir, "my app")}, scripted.Plan{Dir: t.TempDir(), Quirks: quirks{3: scripted.Hold}}
	p.MustRun("init")
	r := start(t, p, plan, "--parallel=2")
	awaitDeed(t, plan, "took 3")
	gittest.Commit(t, top.Dir, "Change another project", "other.txt", "new")
	plan.Release()
	r.ends(0)
	finished(t, p, plan, 3)
	rig.Equal(t, "the other project", top.Read("other.txt"), "new")
}

func TestOneAgentMendsARegressionWhileTheOtherWaits(t *testing.T) {
	t.Parallel()
	p := rig.Sealed(t, 2, "max_attempts = 1")
	p.Connect().Session(1)
	p.Break(1)
	gittest.Commit(t, p.Dir, "Break it")
	a, b := worktree(p, "a").Connect(), worktree(p, "b").Connect()
	rig.Equal(t, "offers", offered(a)+offered(b), "1")
	b.Must("commit_checkpoint", rig.Args{"message": "Nothing for me", "end_session": true})
	rig.Equal(t, "attempts", b.Must("list_failing_features", rig.Args{"id": "1"}).Feature.Attempts, 0)
	a.Session(1)
	rig.Equal(t, "offer", offered(b), "2")
	rig.Equal(t, "state", b.Session(2).State, harness.Done)
}

func TestAnAgentInTheOwnersCheckoutIsOneOfTheTeam(t *testing.T) {
	t.Parallel()
	p := rig.Sealed(t, 3)
	a, b := p.Connect(), worktree(p, "b").Connect()
	rig.Equal(t, "offer", offered(a), "1")
	a.Session(1)
	rig.Equal(t, "shared refs", p.Git("for-each-ref", "refs/longhaul"), "")
	rig.Equal(t, "offers", offered(b)+offered(a), "23")
	b.Session(2)
	rig.Equal(t, "state", a.Session(3).State, harness.Done)
	sound(t, p, 3)
}

func TestTamperingOnTheSharedBranchIsFoundAndMended(t *testing.T) {
	t.Parallel()
	p, remote := withRemote(t, 3)
	a, cheat := p.Connect(), remote.Clone()
	offered(a)
	p.Build(1)
	a.Must("set_feature_pass", rig.Pass(1, rig.Check(1)))
	gittest.Commit(t, cheat.Dir, "All done", "feature_list.json", strings.ReplaceAll(rig.Features(3), "false", "true"))
	cheat.Git("push", "-q")
	rig.Contains(t, a.Refused(harness.SpecTampered, "commit_checkpoint", checkpoint("One")).JSON, "no proof: features 2, 3")
	a.Must("rollback", rig.Args{"what": "spec"})
	a.Must("commit_checkpoint", checkpoint("One"))
	rig.Contains(t, remote.Clone().MustRun("audit", "--json"), `"ok":true`, `"passing":1`)
}
