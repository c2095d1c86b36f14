package e2e

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/rig"
	"example.com/longhaul/internal/spec"
)

// amend runs `longhaul amend` at a terminal, types the answers, and returns the screen.
func amend(p *rig.Project, answers string, flags ...string) string {
	p.T.Helper()
	cmd := p.Command(append([]string{"amend", "--reason", "As I wish"}, flags...)...)
	cmd.Env = append(cmd.Env, "NO_COLOR=1")
	terminal, err := pty.Start(cmd)
	if err != nil {
		p.T.Fatal(err)
	}
	defer terminal.Close()
	if _, err := io.WriteString(terminal, answers); err != nil {
		p.T.Fatal(err)
	}
	screen, _ := io.ReadAll(terminal) // A terminal ends with an error.
	_ = cmd.Wait()                    // The screen tells how it went.
	return string(screen)
}

func states(a *rig.Agent, ids ...string) string {
	var all []string
	for _, id := range ids {
		f := a.Must("list_failing_features", args{"id": id}).Feature
		all = append(all, strings.TrimSpace(fmt.Sprint(f.Title, " ", f.Grade)))
	}
	return strings.Join(all, "; ")
}

func TestAmendKeepsIdsAndProofsWithTheirFeatures(t *testing.T) {
	t.Parallel()
	p := rig.Sealed(t, 4)
	a := p.Connect()
	for n := 1; n <= 3; n++ {
		a.Session(n)
	}
	feature := func(n int, title string, passes bool) string {
		return fmt.Sprintf(`{"category": "functional", "description": %q, "steps": ["Run part %d and see that it says so"], "passes": %v}`, title, n, passes)
	}
	p.Write(rules, "max_attempts = 5", list, "["+strings.Join([]string{
		`{"description": "Something \u001b[2J quite new", "passes": true}`,
		feature(3, "Feature number 3 works", true), feature(1, "Feature number 1 works", true), feature(2, "Feature number 2 works well", true),
	}, ",\n")+"]")

	rig.Contains(t, amend(p, "n\n"), "nothing was changed")
	a.Refused(harness.SpecTampered, "smoke_test", nil)
	screen := amend(p, "y\n")
	rig.Contains(t, screen, `- removed 4`, `+ added 5`, "reworded 2", "loses its pass", "+ Feature number 2 works well", "moved", "max_attempts = 5 (was 3)", "Sealed.")
	if strings.Contains(screen, "\x1b") {
		t.Errorf("an escape code reached the terminal: %q", screen)
	}
	rig.Equal(t, "features", states(a, "1", "2", "3"), "Feature number 1 works green; Feature number 2 works well; Feature number 3 works green")
	rig.Equal(t, "passing", a.Must("start_session", nil).Passing, 2)
	clone := p.Clone()
	rig.Contains(t, clone.MustRun("audit"), "As I wish", `removed feature 4 "Feature number 4 works"`)
	clone.MustRun("audit", "--history")
	rig.Contains(t, amend(p, ""), "Nothing differs")
}

func TestAmendFollowsRenumberedIds(t *testing.T) {
	t.Parallel()
	p := rig.New(t)
	own := func(id, title string, passes bool) string {
		return fmt.Sprintf(`{"id": %s, "description": %q, "steps": ["Run it"], "passes": %v}`, id, title, passes)
	}
	p.Write(list, "["+own("1", "Apples", false)+","+own("2", "Bridges", false)+"]")
	p.MustRun("init")
	a := p.Connect()
	a.Session(1)
	a.Session(2)
	p.Write(list, "["+own("1", "Zebras", false)+","+own("2", "Apples", true)+","+own("3", "Bridges", true)+"]")
	rig.Contains(t, amend(p, "y\n"), "Sealed.")
	rig.Equal(t, "features", states(a, "1", "2", "3"), "Zebras; Apples green; Bridges green")
	rig.Contains(t, a.Must("list_failing_features", args{"id": "2"}).Feature.Check, "1.sh")
	rig.Contains(t, p.Clone().MustRun("verify"), "2 passed")
}

func TestAmendAttestsAcceptsAndStartsANewList(t *testing.T) {
	t.Parallel()
	p := rig.New(t)
	p.Write(list, strings.Replace(rig.Features(4), passesNot, passes, 1), "README", "")
	p.MustRun("init")
	a := p.Connect()
	a.Must("start_session", nil)
	a.Must("set_feature_pass", rig.Pass(2, "run test -f README\nstep 1\nskip \"needs ears\""))
	for _, id := range []string{"3", "4"} {
		a.Must("set_feature_pass", args{"id": id, "passes": false, "blocked": true, "reason": "needs a key"})
	}
	a.Refused(harness.OwnerNeeded, "add_features", args{"features": []spec.Draft{{Description: "Not wanted"}}})
	rig.Equal(t, "state", a.Must("commit_checkpoint", finish).State, harness.NeedsOwner)

	rig.Contains(t, amend(p, "\n", "--attest", "9"), `no feature has the id "9"`)
	rig.Contains(t, amend(p, "n\ny\n", "--attest", "3", "--unblock", "4", "--accept", "all"), "declined", "attested 3", "unblocked 4", "inherited pass", "partial pass")
	done := a.Session(4)
	rig.Equal(t, "state", done.State, harness.Done)
	rig.Equal(t, "grades", fmt.Sprint(a.Must("read_progress", nil).Grades), "map[attested:1 green:1 inherited:1 partial:1]")

	a.Refused(harness.OwnerNeeded, "add_features", args{"features": []spec.Draft{{Description: "Wanted"}}})
	rig.Contains(t, amend(p, "y\ny\n"), `+ added 5 "Wanted"`)
	rig.Contains(t, amend(p, "y\n", "--new-list"), "archive/1", "not finished")
	rig.Contains(t, p.Read(".longhaul/archive/1/4.check"), "4.sh")
	rig.Contains(t, a.Must("add_features", args{"features": []spec.Draft{{Description: "Version two"}}}).JSON, `"first_id":"6"`, `"total":1`)
	rig.Equal(t, "git status", p.Git("status", "--porcelain"), "")
	p.Clone().MustRun("audit")
}

type owner mcp.ElicitationResponseAction

func (o owner) Elicit(context.Context, mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
	return &mcp.ElicitationResult{ElicitationResponse: mcp.ElicitationResponse{Action: mcp.ElicitationResponseAction(o)}}, nil
}

func TestTheOwnerApprovesAdditionsInTheHost(t *testing.T) {
	t.Parallel()
	for _, era := range []string{mcp.LATEST_PROTOCOL_VERSION, mcp.LATEST_LEGACY_PROTOCOL_VERSION} {
		p, _ := halfDone(t)
		more := args{"features": []spec.Draft{{Description: "More"}}}
		connect := func(answer owner) *rig.Agent {
			return p.ConnectWith([]client.ClientOption{client.WithProtocolVersion(era), client.WithElicitationHandler(answer)})
		}
		connect("cancel").Refused(harness.OwnerNeeded, "add_features", more)
		connect("decline").Refused(harness.OwnerNeeded, "add_features", more)
		a := connect("accept")
		rig.Equal(t, era+": total", a.Must("add_features", more).Total, 3)
		rig.Equal(t, era+": waiting for the owner", len(a.Must("read_progress", nil).ForOwner), 0)
	}
}

func TestReviewHoldsBackDone(t *testing.T) {
	t.Parallel()
	p := rig.Sealed(t, 2, `review = "final"`, "features_per_session = 0")
	builder := p.Connect()
	builder.Must("start_session", nil)
	builder.Must("claim_feature", args{"check": rig.Check(1) + "run test -f docs"})
	builder.Session(1)
	rig.Equal(t, "to review half-way", len(builder.Must("read_progress", nil).ToReview), 0)
	rig.Equal(t, "state", builder.Session(2).State, harness.Working)
	builder.Refused(harness.OwnWork, "review_feature", args{"id": "1", "accept": true})
	builder.Must("commit_checkpoint", args{"message": "Over to review", "end_session": true})

	evaluator := p.Connect()
	rig.Equal(t, "to review", fmt.Sprint(evaluator.Must("start_session", nil).ToReview), "[1 2]")
	rig.Equal(t, "contract", fmt.Sprint(evaluator.Must("list_failing_features", args{"id": "1"}).Feature.ContractDiff), "[- run test -f docs]")
	evaluator.Must("review_feature", args{"id": "2", "accept": true})
	evaluator.Refused(harness.BadInput, "review_feature", args{"id": "1", "accept": false})
	evaluator.Must("review_feature", args{"id": "1", "accept": false, "notes": "The docs are missing"})
	evaluator.Must("commit_checkpoint", args{"message": "Reviewed", "end_session": true})

	rig.Contains(t, builder.Must("start_session", nil).NextFeature.Reason, "The docs are missing")
	builder.Must("set_feature_pass", args{"id": "1", "passes": true})
	builder.Must("commit_checkpoint", args{"message": "Again", "end_session": true})
	evaluator.Must("start_session", nil)
	rig.Equal(t, "state", evaluator.Must("review_feature", args{"id": "1", "accept": true}).State, harness.Done)
}
