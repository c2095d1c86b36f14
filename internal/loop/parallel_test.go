package loop_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/longhaul/internal/git/gittest"
	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/rig"
	"example.com/longhaul/internal/rig/scripted"
	"example.com/longhaul/internal/rig/wait"
)

var (
	agents   = flag.Int("agents", 4, "how many agents the ManyAgents tests run")
	features = flag.Int("features", 12, "how many features they build")
)

// withRemote returns a sealed project whose origin is a bare repository that has it.
func withRemote(t *testing.T, features int, rules ...string) (p, remote *rig.Project) {
	p, remote = rig.Sealed(t, features, append(rules, `remote = "origin"`)...), &rig.Project{T: t, Dir: gittest.New(t, "--bare")}
	p.Git("remote", "add", "origin", remote.Dir)
	p.Git("push", "-q", "origin", "main")
	return p, remote
}

// finished requires that every feature was built once, and that nothing of it was lost.
func finished(t *testing.T, p *rig.Project, plan scripted.Plan, features int) {
	t.Helper()
	built, notes := deeds(plan, "built"), p.Read("claude-progress.txt")
	rig.Equal(t, "builds", len(built), features)
	rig.Equal(t, "refusals", did(plan, "refused"), "")
	for n := 1; n <= features; n++ {
		id := strconv.Itoa(n)
		rig.Equal(t, "built "+id, slices.Contains(built, id), true)
		rig.Equal(t, "notes on "+id, strings.Count(notes, "Mind part "+id+"."), 1)
		rig.Equal(t, "proof and check of "+id, p.Has(".longhaul/proofs/"+id+".json") && p.Has(".longhaul/checks/"+id+".check"), true)
	}
	rig.Contains(t, p.MustRun("audit", "--json"), `"ok":true`, `"state":"done"`, fmt.Sprintf(`"passing":%d`, features))
	p.MustRun("audit", "--history")
	p.MustRun("verify")
	rig.Equal(t, "uncommitted", p.Git("status", "--porcelain"), "")
}

func TestManyAgentsOnOneMachine(t *testing.T) {
	t.Parallel()
	p, plan := rig.Sealed(t, *features, "replay_seconds = 1"), scripted.Plan{Dir: t.TempDir()}
	elsewhere := gittest.New(t, "--bare")
	p.Git("remote", "add", "origin", elsewhere)
	start(t, p, plan, fmt.Sprint("--parallel=", *agents)).ends(0)
	finished(t, p, plan, *features)
	rig.Equal(t, "agents started", len(deeds(plan, "role")), *features)
	rig.Equal(t, "merge commits", p.Git("rev-list", "--merges", "HEAD"), "")
	rig.Equal(t, "refs left", p.Git("for-each-ref", "--format=%(refname)"), "refs/heads/main")
	rig.Equal(t, "worktrees left", p.Has("../"+filepath.Base(p.Dir)+".agents"), false)
	rig.Equal(t, "pushed without `remote`", gittest.Git(t, elsewhere, "for-each-ref"), "")
}

func TestManyAgentsThroughARemote(t *testing.T) {
	t.Parallel()
	p, remote := withRemote(t, *features, "replay_seconds = 1")
	plan, half := scripted.Plan{Dir: t.TempDir()}, fmt.Sprint("--parallel=", *agents/2)
	here, there := start(t, p, plan, half), start(t, remote.Clone(), plan, half)
	here.ends(0)
	there.ends(0)
	finished(t, remote.Clone(), plan, *features)
	rig.Equal(t, "the owner's checkout", p.Git("rev-parse", "HEAD"), remote.Git("rev-parse", "main"))
	rig.Equal(t, "claims left", remote.Git("ls-tree", "-r", "longhaul/claims"), "")
}

func TestParallelFromAGoalWithReviews(t *testing.T) {
	t.Parallel()
	for _, rules := range []string{`review = "each"`, "review = 'final'\nfeatures_per_session = 0"} {
		t.Run(rules, func(t *testing.T) {
			t.Parallel()
			p, plan := rig.New(t), scripted.Plan{Dir: t.TempDir(), Features: 5, Rules: rules, Quirks: quirks{2: scripted.Reject}}
			start(t, p, plan, "--parallel=3", "A box of parts").ends(0)
			rig.Equal(t, "verdicts", strings.Join(slices.Sorted(slices.Values(deeds(plan, "judged"))), ", "), "1 true, 2 false, 2 true, 3 true, 4 true, 5 true")
			rig.Contains(t, p.MustRun("audit", "--json"), `"state":"done"`)
			p.MustRun("audit", "--history")
		})
	}
}

func TestTheOwnersUncommittedWorkIsNeverTouched(t *testing.T) {
	t.Parallel()
	p, plan := rig.Sealed(t, 3), scripted.Plan{Dir: t.TempDir(), Quirks: quirks{3: scripted.Hold}}
	gittest.Commit(t, p.Dir, "Add notes", "edited.txt", "old", "staged.txt", "old")
	p.Write("edited.txt", "mine", "staged.txt", "mine", "parts/1.sh", "mine")
	p.Git("add", "staged.txt")
	r := start(t, p, plan, "--parallel=2")
	awaitDeed(t, plan, "took 3")
	p.Write("readme.txt", "Committed while they work")
	p.Git("add", "readme.txt")
	p.Git("commit", "-qm", "Add a readme", "readme.txt")
	look := func() string {
		return p.Git("rev-parse", "HEAD") + p.Git("status", "--porcelain") + p.Git("diff", "HEAD") + p.Read("parts/1.sh")
	}
	before := look()
	plan.Release()
	rig.Contains(t, r.ends(0), "without your 3 uncommitted files", "git merge longhaul/shared/main")
	rig.Equal(t, "the checkout", look(), before)
	rig.Contains(t, before, " M edited.txt\nM  staged.txt\n?? parts/")
	rig.Contains(t, p.MustRun("audit", "--json"), `"ok":true`, "lacks other agents' work on 3 features")

	rig.Contains(t, start(t, p, plan, "--parallel=2").ends(0), "0 agent sessions")
	p.Git("stash", "-qu")
	p.Git("merge", "--ff-only", "longhaul/shared/main")
	finished(t, p, plan, 3)
}

func TestTroubleInOneSeatStopsNoOther(t *testing.T) {
	t.Parallel()
	p, plan := rig.Sealed(t, 4), scripted.Plan{Dir: t.TempDir(), Quirks: quirks{1: scripted.GiveUp, 2: scripted.Crash}}
	rig.Contains(t, start(t, p, plan, "--parallel=2").ends(3), "set aside 1", "3 of 4 pass", "blocked: 1")
	rig.Contains(t, p.Read("claude-progress.txt"), "exited with status 9")
	rig.Equal(t, "attempts", attempts(p, "1"), 3)
	p.MustRun("verify")
}

func TestWorkOnAFeatureThatIsSetAsideIsSavedAndDropped(t *testing.T) {
	t.Parallel()
	p, plan := rig.Sealed(t, 2, "max_attempts = 1"), scripted.Plan{Dir: t.TempDir(), Quirks: quirks{1: scripted.Crash}}
	rig.Contains(t, start(t, p, plan, "--parallel=2").ends(3), "blocked: 1")
	rig.Equal(t, "half-done code landed", p.Has("parts/1.sh"), false)
	saved, _, _ := strings.Cut(p.Git("for-each-ref", "--format=%(refname)", "refs/longhaul/saved"), "\n")
	rig.Contains(t, p.Read("claude-progress.txt"), "exited with status 9", saved)
	rig.Equal(t, "saved", p.Git("show", saved+":parts/1.sh"), "echo half done")
}

func TestAKilledParallelRunIsPickedUp(t *testing.T) {
	t.Parallel()
	p, plan := rig.Sealed(t, 4), scripted.Plan{Dir: t.TempDir(), Quirks: quirks{1: scripted.Hang, 2: scripted.Hang}}
	r := start(t, p, plan, "--parallel=2")
	wait.Until(t, "both agents hanging", func() bool { return len(deeds(plan, "child")) == 2 })
	if err := r.cmd.Process.Signal(os.Kill); err != nil {
		t.Fatal(err)
	}
	r.ends(-1)
	start(t, p, plan, "--parallel=2").ends(0)
	finished(t, p, plan, 4)
	rig.Equal(t, "handoffs", strings.Count(p.Read("claude-progress.txt"), "is still in the work tree"), 2)
}

func TestAFailingHostStopsAParallelRun(t *testing.T) {
	t.Parallel()
	p := rig.Sealed(t, 4)
	out, exit := p.Run("run", "--parallel=2", "--", "true")
	rig.Equal(t, "exit", exit, 4)
	rig.Contains(t, out, "made no progress")
	rig.Equal(t, "attempts", attempts(p, "1"), 0)
}

func TestEachAgentHasItsOwnPort(t *testing.T) {
	t.Parallel()
	self, _ := os.Executable()
	project := func(port, config string) *rig.Project {
		p := rig.Sealed(t, 2)
		gittest.Commit(t, p.Dir, "Add an app", ".longhaul/app.toml", fmt.Sprintf("start = '%s serve %s'\n%s\n", self, port, config))
		return p
	}
	plan := scripted.Plan{Dir: t.TempDir(), Quirks: quirks{1: scripted.Hold, 2: scripted.Hold}}
	p := project("$PORT", `url = "http://localhost:19876"`)
	p.Env = []string{"PORT=19876"}
	r := start(t, p, plan, "--parallel=2")
	awaitDeed(t, plan, "took 1")
	awaitDeed(t, plan, "took 2")
	plan.Release()
	r.ends(0)

	plan = scripted.Plan{Dir: t.TempDir()}
	rig.Contains(t, start(t, project("19877", ""), plan, "--parallel=2").ends(1), "a port of their own", "$PORT")
	rig.Equal(t, "agents started", did(plan, "role"), "")
}

func TestWorktreesGoOnceTheOwnerHasMerged(t *testing.T) {
	t.Parallel()
	p, plan := rig.Sealed(t, 1), scripted.Plan{Dir: t.TempDir()}
	p.Write("draft.txt", "mine")
	rig.Contains(t, start(t, p, plan, "--parallel=2").ends(0), "git merge")
	p.Remove("draft.txt")
	p.Git("merge", "-q", "longhaul/shared/main")
	start(t, p, plan, "--parallel=2").ends(0)
	rig.Equal(t, "branches", p.Git("branch", "--format=%(refname:short)"), "main")
	rig.Equal(t, "work trees", strings.Count(p.Git("worktree", "list", "--porcelain"), "HEAD "), 1)
}

func TestParallelOnUnusualCheckouts(t *testing.T) {
	t.Parallel()
	p, plan := rig.Sealed(t, 4), scripted.Plan{Dir: t.TempDir()}
	p.Git("config", "core.autocrlf", "true")
	p.Git("switch", "-qc", "topic/one")
	p.Git("branch", "longhaul")
	gittest.Commit(t, p.Dir, "Ignore too much", ".gitignore", ".longhaul/\nclaude-progress.txt\n")
	start(t, p, plan, "--parallel=2").ends(0)
	finished(t, p.Clone(), plan, 4)
}

func TestARunWaitsForAnAgentStartedByHand(t *testing.T) {
	t.Parallel()
	p, remote := withRemote(t, 3)
	byHand, plan := remote.Clone().Connect(), scripted.Plan{Dir: t.TempDir()}
	rig.Equal(t, "offer", offered(byHand), "1")
	start(t, p, plan, "--max-sessions=1").ends(5)
	rig.Equal(t, "claims", remote.Git("ls-tree", "-r", "--name-only", "longhaul/claims"), "current_tasks/1.lock")
	r := start(t, p, plan)
	r.says("have claimed what is left: 1")
	byHand.Session(1)
	r.ends(0)
	rig.Equal(t, "built", did(plan, "built"), "2 3")
}

func TestARemoteThatRefusesPushesLosesNothing(t *testing.T) {
	t.Parallel()
	p, remote := withRemote(t, 1)
	plan := scripted.Plan{Dir: t.TempDir()}
	remote.Write("hooks/update", "#!/bin/sh\necho main is protected\ntest $1 != refs/heads/main\n")
	rig.Contains(t, start(t, p, plan, "--retry-for=1ms").ends(4), "main is protected")
	remote.Remove("hooks/update")
	rig.Contains(t, start(t, p, plan).ends(0), "0 agent sessions")
	finished(t, remote.Clone(), plan, 1)
}

func TestTheOwnerMayAmendWhileAgentsWork(t *testing.T) {
	t.Parallel()
	p, plan := rig.Sealed(t, 3), scripted.Plan{Dir: t.TempDir(), Quirks: quirks{3: scripted.Hold}}
	r := start(t, p, plan, "--parallel=2")
	r.says("proved 1")
	r.says("proved 2")
	p.Write("feature_list.json", strings.Replace(rig.Features(4), "number 1 works", "number 1 really works", 1))
	owner, request := harness.Open(p.Dir, harness.Options{OneCall: true}), harness.AmendRequest{Reason: "I want more"}
	shown, err := owner.PlanAmend(t.Context(), request)
	if err == nil {
		_, err = owner.Amend(t.Context(), request, shown)
	}
	if owner.Close(); err != nil {
		t.Fatal(err)
	}
	plan.Release()
	r.ends(0)
	rig.Equal(t, "built", strings.Join(slices.Sorted(slices.Values(deeds(plan, "built"))), " "), "1 1 2 3 4")
	sound(t, p, 4)
}

func TestSettingUpNeverCommitsTheOwnersEdits(t *testing.T) {
	t.Parallel()
	p, plan := &rig.Project{T: t, Dir: gittest.New(t)}, scripted.Plan{Dir: t.TempDir()}
	gittest.Commit(t, p.Dir, "Start", "feature_list.json", rig.Features(2), "edited.txt", "old")
	p.Write("edited.txt", "mine")
	rig.Contains(t, start(t, p, plan, "--parallel=2").ends(1), "your changes to edited.txt")
	rig.Equal(t, "agents started", did(plan, "role"), "")
}

func TestProgressCountsOtherAgentsWork(t *testing.T) {
	t.Parallel()
	plan := scripted.Plan{Dir: t.TempDir(), Quirks: quirks{1: scripted.Hang}}
	r := start(t, rig.Sealed(t, 2), plan, "--parallel=2")
	r.says("proved 2")
	r.interrupt()
	r.says("Ctrl-C again")
	r.interrupt()
	_, last, _ := strings.Cut(r.ends(130), "was stopped")
	rig.Contains(t, last, "1 of 2 pass")
}
