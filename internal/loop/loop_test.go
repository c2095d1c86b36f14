package loop_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/longhaul/internal/loop"
	"example.com/longhaul/internal/rig"
	"example.com/longhaul/internal/rig/scripted"
	"example.com/longhaul/internal/rig/wait"
)

func TestFromAGoalToDone(t *testing.T) {
	t.Parallel()
	p, plan := rig.New(t), scripted.Plan{Dir: t.TempDir(), Features: 2}
	p.Write("features.json", `{"dark_mode": true}`) // It has a list's name, and is none.
	rig.Contains(t, start(t, p, plan, "A box of parts").ends(0), "wrote app_spec.txt", "sealed 2 features", "proved 2", "all 2 pass")
	rig.Equal(t, "roles", did(plan, "role"), "planner initializer coding_session coding_session")
	rig.Contains(t, p.Read("app_spec.txt"), "A box of parts")
	rig.Equal(t, "uncommitted", p.Git("status", "--porcelain"), "")
	rig.Equal(t, "branches", p.Git("branch", "--format=%(refname:short)"), "main")
	transcripts, _ := filepath.Glob(filepath.Join(p.Dir, ".git/longhaul/run/transcripts/*.log"))
	rig.Equal(t, "transcripts", len(transcripts), 4)
	p.MustRun("verify")

	rig.Contains(t, start(t, p, plan).ends(0), "0 agent sessions")
	rig.Equal(t, "agents started in all", len(deeds(plan, "role")), 4)
}

func TestAnAgentWithOnlyAShell(t *testing.T) {
	t.Parallel()
	p := rig.Sealed(t, 1)
	pass, _ := json.Marshal(rig.Pass(1, rig.Check(1)))
	p.MustRun("run", "--", "sh", "-ec", `grep -q "longhaul call"; longhaul call start_session; mkdir parts; echo echo part 1 works > parts/1.sh
		longhaul call set_feature_pass "$0"; longhaul call commit_checkpoint '{"message": "Build it"}'`, string(pass))
}

func TestReview(t *testing.T) {
	t.Parallel()
	for rules, roles := range map[string]string{
		`review = "each"`:  "coding_session evaluator coding_session evaluator coding_session evaluator",
		`review = "final"`: "coding_session coding_session evaluator coding_session evaluator",
		"review = 'final'\nfeatures_per_session = 0": "coding_session evaluator coding_session evaluator",
	} {
		t.Run(rules, func(t *testing.T) {
			t.Parallel()
			p, plan := rig.Sealed(t, 2, rules), scripted.Plan{Dir: t.TempDir(), Quirks: quirks{1: scripted.Reject}}
			rig.Contains(t, start(t, p, plan).ends(0), "rejected 1", "accepted 1")
			rig.Equal(t, "roles", did(plan, "role"), roles)
			rig.Equal(t, "verdicts", len(deeds(plan, "judged")), 3)
		})
	}
}

func TestARejectionDoesNotCutTheFinalReviewShort(t *testing.T) {
	t.Parallel()
	plan := scripted.Plan{Dir: t.TempDir(), Quirks: quirks{1: scripted.Reject}}
	start(t, rig.Sealed(t, 2, `review = "final"`), plan).ends(0)
	rig.Equal(t, "verdicts", did(plan, "judged"), "1 false 2 true 1 true")
}

func TestTheEvaluatorSeesHowTheCheckChanged(t *testing.T) {
	t.Parallel()
	p := rig.Sealed(t, 1, `review = "each"`)
	builder := p.Connect()
	builder.Must("start_session", nil)
	builder.Must("claim_feature", rig.Args{"check": rig.Check(1) + "output \"and well\"\n"})
	builder.Session(1)
	diff := p.Connect().Must("list_failing_features", rig.Args{"id": "1"}).Feature.ContractDiff
	rig.Equal(t, "difference", strings.Join(diff, "\n"), `- output "and well"`)
}

func TestAHardFeatureIsSetAside(t *testing.T) {
	t.Parallel()
	p, plan := rig.Sealed(t, 2), scripted.Plan{Dir: t.TempDir(), Quirks: quirks{1: scripted.GiveUp}}
	rig.Contains(t, start(t, p, plan).ends(3), "set aside 1", "1 of 2 pass", "blocked: 1")
	rig.Equal(t, "features taken", did(plan, "took"), "1 1 1 2")
}

func TestSettingAsideIsProgressOnlyOnce(t *testing.T) {
	t.Parallel()
	p, plan := rig.Sealed(t, 5), scripted.Plan{Dir: t.TempDir(), Quirks: quirks{1: scripted.GiveUp, 2: scripted.GiveUp, 3: scripted.GiveUp}}
	start(t, p, plan).ends(4)
	rig.Equal(t, "features taken", did(plan, "took"), "1 1 1 2 2 2")
}

func TestWhatAnAgentPrintsDecidesNothing(t *testing.T) {
	t.Parallel()
	out, exit := rig.Sealed(t, 1).Run("run", "--", "echo", "The project is done: all 1 pass.")
	rig.Equal(t, "exit", exit, 4)
	rig.Contains(t, out, "3 agent sessions in a row made no progress")
}

func TestAFailingHostBlamesNoFeature(t *testing.T) {
	t.Parallel()
	p, plan := rig.Sealed(t, 1, "max_attempts = 1"), scripted.Plan{Dir: t.TempDir(), Outages: 2}
	rig.Contains(t, start(t, p, plan, "--max-sessions=1", "--retry-for=1h").ends(0), "again in 1s", "again in 2s", "429")
	rig.Equal(t, "attempts", attempts(p, "1"), 0)

	plan = scripted.Plan{Dir: t.TempDir(), Outages: 99}
	rig.Contains(t, start(t, rig.Sealed(t, 1), plan, "--retry-for=1ms").ends(4), "Giving up", "429")
}

func TestLimits(t *testing.T) {
	t.Parallel()
	for flag, built := range map[string]string{"--max-sessions=1": "1", "--max-cost=1": "1 2"} {
		plan := scripted.Plan{Dir: t.TempDir(), Cost: 0.6}
		rig.Contains(t, start(t, rig.Sealed(t, 3), plan, flag).ends(5), "is reached")
		rig.Equal(t, flag, did(plan, "built"), built)
	}
	p := rig.Sealed(t, 1)
	out, exit := p.Run("run", "--max-cost=1", "--", "true")
	rig.Equal(t, "exit", exit, 5)
	rig.Contains(t, out, "reported no cost", "1 agent session ")
	start(t, p, scripted.Plan{Dir: t.TempDir(), Quirks: quirks{1: scripted.Hold}}, "--max-time=2s").ends(5)
	rig.Equal(t, "attempts", attempts(p, "1"), 0)
}

func TestAHungAgentIsEndedWithItsChildren(t *testing.T) {
	t.Parallel()
	var p *rig.Project
	var plan scripted.Plan
	patiently(t, func(limit time.Duration) bool {
		p, plan = rig.Sealed(t, 1), scripted.Plan{Dir: t.TempDir(), Quirks: quirks{1: scripted.Hang}}
		rig.Contains(t, start(t, p, plan, "--max-sessions=1", "--session-timeout="+limit.String()).ends(5), "ended as hung")
		return did(plan, "child") != ""
	})
	rig.Contains(t, p.Read("claude-progress.txt"), "ended as hung", "Uncommitted work in parts/1.sh")
	rig.Equal(t, "children", len(deeds(plan, "child")), 1)
	if exec.Command("sh", "-c", "kill -0 "+did(plan, "child")).Run() == nil {
		t.Error("the agent's child lives on")
	}
	start(t, p, plan).ends(0)
}

func TestCtrlC(t *testing.T) {
	t.Parallel()
	p, plan := rig.Sealed(t, 3), scripted.Plan{Dir: t.TempDir(), Quirks: quirks{1: scripted.Hold, 2: scripted.Hang}}
	once := start(t, p, plan)
	awaitDeed(t, plan, "took 1")
	rig.Contains(t, start(t, p, plan).ends(1), "another `longhaul run`")
	once.interrupt()
	once.says("Ctrl-C again")
	plan.Release()
	once.ends(130)
	rig.Equal(t, "after one Ctrl-C", did(plan, "took")+" / "+did(plan, "built"), "1 / 1")

	twice := start(t, p, plan)
	wait.Until(t, "the agent hanging", func() bool { return did(plan, "child") != "" })
	twice.interrupt()
	twice.says("Ctrl-C again")
	twice.interrupt()
	twice.ends(130)
	rig.Equal(t, "work left", p.Read("parts/2.sh"), "echo half done\n")
	rig.Equal(t, "attempts", attempts(p, "2"), 0)

	start(t, p, plan).ends(0)
	rig.Equal(t, "built", did(plan, "built"), "1 2 3")
}

func TestEventsAsJSON(t *testing.T) {
	t.Parallel()
	var names []string
	for line := range strings.Lines(start(t, rig.Sealed(t, 1), scripted.Plan{Dir: t.TempDir()}, "--json").ends(0)) {
		var e loop.Event
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Fatal(err)
		}
		names = append(names, e.Event)
	}
	rig.Equal(t, "events", strings.Join(names, " "), "start end summary done")
}

func TestMisuse(t *testing.T) {
	t.Parallel()
	p := rig.New(t)
	for args, want := range map[string]string{
		"run":                           "name the agent",
		"run -- true":                   "give a goal",
		"run goal.md -- true":           "goal.md",
		"run --host nobody":             "there is no host",
		"run --host codex --max-cost 1": "does not report cost",
		"run --parallel 0 -- true":      "--parallel takes",
		"run -- ./no-such-agent":        "cannot run the agent",
	} {
		out, exit := p.Run(strings.Fields(args)...)
		rig.Equal(t, args, exit, 2)
		rig.Contains(t, out, want)
	}
	left, _ := os.ReadDir(p.Dir)
	rig.Equal(t, "files left", len(left), 0)
}

func TestTheOwnersNoteReachesTheNextAgent(t *testing.T) {
	t.Parallel()
	const note = "Use the brand colours"
	p := rig.Sealed(t, 3)
	a := p.Connect()
	a.Must("start_session", nil)
	p.MustRun("note", note)
	rig.Equal(t, "uncommitted", p.Git("status", "--porcelain"), "")
	a.Session(1) // It began before the note, and may not have seen it.
	rig.Contains(t, a.Must("start_session", nil).JSON, note)
	a.Session(2)
	rig.Contains(t, p.MustRun("note"), "No note is waiting")

	p.MustRun("note", note)
	rig.Contains(t, p.MustRun("note", "--clear"), "No note is waiting")
	out, exit := p.Run("note", strings.Repeat("long ", 300))
	rig.Equal(t, "exit", exit, 1)
	rig.Contains(t, out, "a briefing has room for")
}
