package e2e

import (
	"testing"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/rig"
)

func TestASparseCheckoutIsNoTampering(t *testing.T) {
	t.Parallel()
	for mode, patterns := range map[string][]string{"--cone": {"parts"}, "--no-cone": {"/parts/"}} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			p := rig.Sealed(t, 2)
			p.Connect().Session(1)
			p = p.Clone()
			p.Git(append([]string{"sparse-checkout", "set", mode}, patterns...)...)
			a := p.Connect()
			rig.Contains(t, a.Refused(harness.Unavailable, "read_progress", nil).Why, "sparse checkout")
			rig.Equal(t, "state", a.Session(2).State, harness.Done)
			p.Git("sparse-checkout", "reapply")
			p.MustRun("audit")
			rig.Contains(t, p.Read("claude-progress.txt"), "Build part 1", "Build part 2")
		})
	}
}

func TestAdoptionWidensASparseCheckout(t *testing.T) {
	t.Parallel()
	p := rig.New(t)
	p.Write(list, `[{"description": "One", "passes": false}]`, "far/away", "")
	p.Git("init", "-q")
	commitAll(p)
	p.Git("sparse-checkout", "set", "--cone", "parts")
	p.MustRun("init")
	p.Git("sparse-checkout", "reapply")
	p.MustRun("audit")
	rig.Equal(t, "folders", p.Git("sparse-checkout", "list"), ".longhaul\nparts")
}

func TestTheBriefingTellsOfAnUnfinishedMerge(t *testing.T) {
	t.Parallel()
	p := rig.Sealed(t, 1)
	p.Git("checkout", "-q", "-b", "side")
	p.Write("a.txt", "a")
	commitAll(p)
	p.Git("checkout", "-q", "-")
	p.Git("merge", "--no-ff", "--no-commit", "side")
	a := p.Connect()
	rig.Contains(t, a.Must("start_session", nil).JSON, "middle of a merge")
	rig.Contains(t, a.Refused(harness.GitBusy, "commit_checkpoint", rig.Args{"message": "Stop", "end_session": true}).Next, "not saved")
}

func TestAdoptionSaysWhenItCannotUseTheIds(t *testing.T) {
	t.Parallel()
	p := rig.New(t)
	p.Write(list, `[{"id": 2, "description": "One", "passes": false}, {"id": 2, "description": "Two", "passes": false}]`)
	rig.Contains(t, p.MustRun("init"), "by its position")
}
