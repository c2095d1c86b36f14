package e2e

import (
	"fmt"
	"path/filepath"
	"testing"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/rig"
)

// TestFormatOneOpensWhole reads a finished project that holds each kind of stored file.
func TestFormatOneOpensWhole(t *testing.T) {
	t.Parallel()
	bundle, err := filepath.Abs("testdata/format-1.bundle")
	if err != nil {
		t.Fatal(err)
	}
	p := rig.New(t)
	p.Git("clone", "-q", bundle, ".")
	a := p.Connect()
	briefing := a.Must("read_progress", nil)
	rig.Equal(t, "state", fmt.Sprint(briefing.State, briefing.Grades), "donemap[attested:1 inherited:1 partial:1 red_green:1]")
	rig.Contains(t, p.MustRun("audit"), "As agreed", "It waves", "It now reads the chime")
	rig.Contains(t, p.MustRun("report", "--out", "-"), "It greets by name.", "builder")
	p.MustRun("audit", "--history")
	rig.Contains(t, p.MustRun("verify"), "4 passed, 0 failed")
	rig.Equal(t, "changed by reading", p.Git("status", "--porcelain"), "")

	a.Must("start_session", nil)
	// The grade stays only while the check's essence is worked out as it was.
	rig.Equal(t, "grade", a.Must("set_feature_pass", args{"id": "2", "passes": true}).Grade, harness.RedGreen)
	rig.Equal(t, "state", a.Must("commit_checkpoint", finish).State, harness.Done)
}

func TestANewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	p := rig.Sealed(t, 1)
	p.Write(seal, `{"format": 2, "sum": "of another kind"}`)
	a := p.Connect()
	for _, tool := range []string{"read_progress", "init_project", "smoke_test"} {
		rig.Contains(t, a.Refused(harness.FormatNewer, tool, nil).Next, "upgrade")
	}
}
