package e2e

import (
	"context"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/rig"
	"example.com/longhaul/internal/spec"
)

type args = rig.Args

// guestbook returns a new project whose three features are a heading, signing and an API.
func guestbook(t *testing.T) *rig.Project {
	p := rig.New(t)
	a := p.Connect()
	defer a.Quit()
	a.Must("init_project", args{"goal": "A guestbook.", "init_script": guestbookScript(t), "gates": []string{"test -s page.html"}, "features": []spec.Draft{
		{Description: "The page has a heading", Steps: []string{"Open it", "See the heading"}},
		{Description: "A guest can sign", Steps: []string{"Sign", "See the name"}, DependsOn: []string{"1"}},
		{Description: "Programs can list the names", Steps: []string{"GET /names gives JSON"}},
	}})
	return p
}

func TestSixToolsTakeAnEmptyFolderToDone(t *testing.T) {
	t.Parallel()
	p := guestbook(t)
	var last rig.Reply
	for i, step := range []struct{ page, check, reason string }{
		{bareGuestbook, titleCheck, ""},
		{signingGuestbook, signCheck, ""},
		{signingGuestbook + "<p>There is an API too.", apiCheck, "it is an API"},
	} {
		a := p.Connect()
		briefing := a.Must("read_progress", nil)
		rig.Equal(t, "state", briefing.State, harness.Working)
		rig.Equal(t, "passing", briefing.Passing, i)
		failing := a.Must("list_failing_features", nil)
		rig.Equal(t, "failing", failing.Total, 3-i)
		if i > 0 {
			rig.Contains(t, briefing.Notes[0], "Mind the gap")
			rig.Contains(t, a.Must("run_init", nil).URL, "http://")
		}
		rig.Equal(t, "healthy", a.Must("smoke_test", nil).OK, i > 0) // At first there is no app to start.
		p.Write("page.html", step.page)
		proved := a.Must("set_feature_pass", args{"id": failing.Features[0].ID, "passes": true, "check": step.check, "reason": step.reason})
		rig.Equal(t, "grade", proved.Grade, harness.Green)
		last = a.Must("commit_checkpoint", args{"message": "Build " + failing.Features[0].Title, "next": "Mind the gap"})
		rig.Equal(t, "session ended", last.SessionEnded, true)
		rig.Equal(t, "commit", last.Commit, p.Git("rev-parse", "HEAD"))
		rig.Equal(t, "git status", p.Git("status", "--porcelain"), "")
		a.Quit()
	}
	rig.Equal(t, "state", last.State, harness.Done)

	clone := p.Clone()
	rig.Contains(t, clone.MustRun("status"), "done", "3 of 3")
	rig.Contains(t, clone.MustRun("audit"), "seal is intact", "it is an API")
	clone.MustRun("audit", "--history")
	rig.Contains(t, clone.MustRun("verify"), "4 passed, 0 failed")
	rig.Equal(t, "git status after reading", clone.Git("status", "--porcelain"), "")
}

func TestBrowserSessionInFourCalls(t *testing.T) {
	t.Parallel()
	p := guestbook(t)
	p.Write("page.html", bareGuestbook)
	a := p.Connect()
	rig.Equal(t, "first steps", len(a.Must("start_session", args{"agent": "model-a"}).NextFeature.Steps), 2)
	a.Refused(harness.DependencyUnmet, "claim_feature", args{"id": "2"})
	a.Refused(harness.CheckIncomplete, "set_feature_pass", rig.Pass(3, apiCheck))
	a.Must("set_feature_pass", rig.Pass(1, titleCheck))
	a.Must("commit_checkpoint", args{"message": "Add the heading"})

	a.Must("start_session", nil)
	rig.Contains(t, a.Must("claim_feature", args{"check": signCheck}).JSON, `"red":"line 3`)
	p.Write("page.html", signingGuestbook)
	rig.Equal(t, "grade", a.Must("set_feature_pass", args{"id": "2", "passes": true}).Grade, harness.RedGreen)
	a.Must("commit_checkpoint", args{"message": "Let guests sign"})
	rig.Equal(t, "pictures", len(a.Must("list_failing_features", args{"id": "2"}).Feature.Pictures), 1)
}

func TestTryCheckShowsThePageAndSavesFlows(t *testing.T) {
	t.Parallel()
	p := guestbook(t)
	p.Write("page.html", signingGuestbook)
	a := p.Connect()
	look := a.Must("try_check", args{"check": "goto /", "screenshot": true})
	rig.Equal(t, "picture", look.Picture, true)
	rig.Contains(t, look.JSON, "button:Sign", "textbox:Name")

	miss := a.Must("try_check", args{"check": "goto /\nclick button:Sing"})
	rig.Equal(t, "failing line", miss.Line, 2)
	rig.Contains(t, miss.Why, "button:Sign")
	run := miss.JSON[strings.Index(miss.JSON, "/runs/")+1:]
	rig.Contains(t, readResource(t, a, "longhaul://"+run[:strings.Index(run, `"`)]), "button:Sing")

	rig.Contains(t, a.Refused(harness.CheckInvalid, "try_check", args{"check": "goto /\nsee {{1}}", "save_as": "greet"}).Next, `"greet sample"`)
	a.Must("try_check", args{"check": "goto /\nfill textbox:Name {{1}}\nclick button:Sign", "save_as": "sign Ada"})
	rig.Equal(t, "with the flow", a.Must("try_check", args{"check": "use sign Grace\nsee Grace"}).OK, true)
	a.Refused(harness.CheckVacuous, "try_check", args{"check": "goto /\ngone Error", "save_as": "smoke"})
	a.Must("try_check", args{"check": "goto /\nsee Guestbook", "save_as": "smoke"})
	rig.Contains(t, a.Must("smoke_test", nil).JSON, `"ran":1`)
}

func TestAFailedCheckShowsWhatTheAppPrintedMeanwhile(t *testing.T) {
	t.Parallel()
	p := guestbook(t)
	p.Write("page.html", bareGuestbook)
	a := p.Connect()
	a.Must("try_check", args{"check": "http GET /complain?about=before"})
	failed := a.Must("try_check", args{"check": "goto /complain?about=now\ntimeout 1s\nsee Guestbook"})
	rig.Contains(t, failed.JSON, `"app_output":`, "trouble with now")
	rig.Equal(t, "shows earlier output", strings.Contains(failed.JSON, "before"), false)
}

func readResource(t *testing.T, a *rig.Agent, uri string) string {
	t.Helper()
	result, err := a.ReadResource(context.Background(), mcp.ReadResourceRequest{Params: mcp.ReadResourceParams{URI: uri}})
	if err != nil {
		t.Fatalf("%s: %v", uri, err)
	}
	content, _ := mcp.AsTextResourceContents(result.Contents[0])
	return content.Text
}

func TestResourcesAndPrompts(t *testing.T) {
	t.Parallel()
	a := rig.Sealed(t, 2).Connect()
	a.Session(1)
	for uri, want := range map[string]string{
		"longhaul://status":       `"passing":1`,
		"longhaul://features":     "Feature number 2 works",
		"longhaul://features/1":   "sh 1.sh",
		"longhaul://progress":     "Build part 1",
		"longhaul://guide/checks": "{{unique}}",
	} {
		rig.Contains(t, readResource(t, a, uri), want)
	}
	for name, want := range map[string]string{"planner": "A kite shop", "initializer": "A kite shop", "coding_session": "start_session", "evaluator": "review_feature"} {
		result, err := a.GetPrompt(context.Background(), mcp.GetPromptRequest{Params: mcp.GetPromptParams{Name: name, Arguments: map[string]string{"goal": "A kite shop"}}})
		if err != nil {
			t.Fatal(err)
		}
		rig.Contains(t, mcp.GetTextFromContent(result.Messages[0].Content), want)
	}
}

func TestDemo(t *testing.T) {
	t.Parallel()
	p := rig.New(t)
	p.Env = []string{"TMPDIR=" + p.Dir}
	rig.Contains(t, p.MustRun("demo"), "scripted", "refused: spec_tampered", "refused: check_vacuous", "refused: regression", "State: done", "report.html")
}
