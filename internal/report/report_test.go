package report_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/report"
	"example.com/longhaul/internal/rig"
	"example.com/longhaul/internal/spec"
)

// night plays four agent sessions: 1 passes and later regresses, 2 passes, 3 is partial,
// 4 is blocked, 5 is untouched, and a sixth feature is proposed.
func night(t *testing.T) (p *rig.Project, commits []string) {
	p = rig.Sealed(t, 5)
	a := p.Connect()
	a.Must("start_session", rig.Args{"agent": "older"})
	a.Refused(harness.CheckVacuous, "set_feature_pass", rig.Pass(1, "step 1\nrun true"))
	commits = append(commits, a.Session(1).Commit)
	a.Must("start_session", rig.Args{"agent": "newer"})
	a.Must("claim_feature", rig.Args{"id": "2", "check": rig.Check(2)})
	commits = append(commits, a.Session(2).Commit)
	a.Must("start_session", rig.Args{"agent": "newer"})
	p.Build(3)
	a.Must("set_feature_pass", rig.Pass(3, rig.Check(3)+`skip "nobody can hear it"`))
	a.Must("set_feature_pass", rig.Args{"id": "4", "passes": false, "blocked": true, "reason": "It needs a mail server"})
	a.Refused(harness.OwnerNeeded, "add_features", rig.Args{"features": []spec.Draft{{Description: "Export as CSV"}}})
	p.Break(1)
	a.Refused(harness.Regression, "commit_checkpoint", rig.Args{"message": "Too soon"})
	p.Build(1)
	commits = append(commits, a.Must("commit_checkpoint", rig.Args{"message": "Build part 3", "next": "Mind the cache"}).Commit)
	p.Break(1)
	p.Git("commit", "-qam", "Tidy up")
	a.Must("start_session", rig.Args{"agent": "newer"})
	a.Must("commit_checkpoint", rig.Args{"message": "Part 1 is broken", "end_session": true})
	return p, commits
}

func TestTheMorningAfter(t *testing.T) {
	t.Parallel()
	p, commits := night(t)
	r, page := written(p)
	rig.Equal(t, "git status", p.Git("status", "--porcelain"), "")
	rig.Equal(t, "printed path", p.MustRun("report"), filepath.Join(p.Dir, ".git", "longhaul", "report.html")+"\n")
	for i, commit := range commits {
		if f := r.Features[i]; !strings.HasPrefix(f.Commit, commit) || f.Green.Before(f.Proved) {
			t.Errorf("feature %s has commit %q, proved %v, green %v; want commit %s", f.ID, f.Commit, f.Proved, f.Green, commit)
		}
	}
	last := r.Log[3].Checkpoints[0].Time
	rig.Equal(t, "a regressed feature was green at the last checkpoint", !r.Features[0].Green.Before(last), false)
	rig.Equal(t, "a passing feature was", !r.Features[1].Green.Before(last), true)

	t.Run("page", func(t *testing.T) {
		browse(t, page, `
see "2 of 5 passing"
see Broken
see "3 features proved in 4 agent sessions, with 3 refusals"
see "The seal is intact"
expect region:"For you*" text matches 'Blocked.*mail server.*Regressed.*Partial.*nobody can hear.*Proposed.*Export as CSV'
expect css:.plot>svg>.regression count 1
click text:"2 marks on the chart"
see "a checkpoint was refused for a regression"
see "longhaul amend --unblock 4"
see "Mind the cache"
gone "run cd parts && sh 3.sh"
click region:"For you*">>link:"*number 3*"
expect css:#f3>summary focused
expect css:#f3>>row:"Run part 3" text has "run cd parts && sh 3.sh"
press /
type "2.SH cd"
expect css:.feature count 1
expect css:#f2 visible
fill searchbox nonsense
see "No feature matches"
click link:"1 Blocked"
expect css:.feature count 1
expect css:#f4 visible
select combobox:Show "For you"
expect css:.feature count 3
select combobox:Show Passing
expect css:#matches text "2 of 5"
press Tab
press Tab
press Enter
see "seen failing on earlier code"
media dark
expect css:body css background-color #0e1114
viewport 320 600
fits`)
	})

	t.Run("status", func(t *testing.T) {
		out := p.MustRun("status")
		rig.Contains(t, out, "2 of 5 passing", "1 red_green · 1 partial", "blocked: 4 Feature number 4", "regressed: 1 ", "proposed: Export as CSV", "Part 1 is broken")
		if n := strings.Count(out, "\n"); n > 24 {
			t.Errorf("%d lines are more than a screen:\n%s", n, out)
		}
	})

	t.Run("rules", func(t *testing.T) {
		p.Connect().Refused(harness.HealthCheckNeeded, "claim_feature", rig.Args{"id": "5"}) // Not yet in any log.
		var usage struct{ Agents []report.Usage }
		if err := json.Unmarshal([]byte(p.MustRun("status", "--rules", "--json")), &usage); err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, u := range usage.Agents {
			line := fmt.Sprintf("%q in %d:", u.Agent, u.Sessions)
			for _, r := range slices.Concat(u.Work[1:], u.Refusals) {
				if r.Count > 0 {
					line += fmt.Sprintf(" %s×%d(%s)", r.Rule, r.Count, r.Key)
				}
			}
			got = append(got, line)
		}
		rig.Equal(t, "usage", strings.Join(got, "\n"), `"older" in 1: soundness×2() replay×1(replay_seconds) check_vacuous×1()
"newer" in 3: soundness×2() replay×4(replay_seconds) regression×1(replay_seconds) owner_needed×1(agent_may_add)
"" in 1: health_check_needed×1()`)
		rig.Contains(t, p.MustRun("status", "--rules"), "newer  3 agent sessions", "health_check", "never", "features_per_session")
	})

	t.Run("fresh clone", func(t *testing.T) {
		clone, _ := written(p.Clone())
		rig.Equal(t, "commit", clone.Features[1].Commit, r.Features[1].Commit)
		rig.Equal(t, "last green", clone.Features[1].Green, last)
		rig.Equal(t, "last green of the regressed", clone.Features[0].Green, r.Log[2].Checkpoints[1].Time)
		shallow, page := written(p.Clone("--depth=1"))
		rig.Equal(t, "a commit that the clone lacks", shallow.Features[1].Commit, "")
		rig.Contains(t, page, "This clone is shallow")
	})

	t.Run("tampered", func(t *testing.T) {
		p.Replace("feature_list.json", `"passes": false`, `"passes": true`)
		for _, args := range [][]string{{"status"}, {"report", "--out", "-"}} {
			out, exit := p.Run(args...)
			rig.Equal(t, "exit", exit, 1)
			rig.Contains(t, out, "Tampered: marked passing with no proof: feature 1", "longhaul amend", "2 of 5 passing")
		}
	})
}

func TestUsersTextStaysText(t *testing.T) {
	t.Parallel()
	const markup = `</title></pre></script><script>alert(1)</script><img src=/leak onerror=alert(2)>"'{{.}}`
	hostile := markup + "\x1b]0;title\a\x1b[2J\u202e\u009b" + strings.Repeat("W", 300)
	p := rig.New(t)
	p.Write("app_spec.txt", "A "+hostile, "feature_list.json", string(harness.JSON([]rig.Args{
		{"id": `"><b>`, "description": hostile, "category": hostile, "priority": hostile, "steps": []string{hostile}, "passes": false},
		{"id": "javascript:alert(3)", "description": "Two " + hostile, "passes": false},
	})))
	p.MustRun("init")
	a := p.Connect()
	a.Must("start_session", rig.Args{"agent": hostile})
	p.Build(1)
	a.Must("set_feature_pass", rig.Args{"id": `"><b>`, "passes": true, "check": rig.Check(1) + "# " + hostile})
	a.Must("set_feature_pass", rig.Args{"id": "javascript:alert(3)", "passes": false, "blocked": true, "reason": hostile})
	a.Must("commit_checkpoint", rig.Args{"message": hostile, "next": hostile, "blockers": hostile})

	_, page := written(p)
	for _, out := range []string{page, p.MustRun("status"), p.MustRun("status", "--rules")} {
		if strings.ContainsAny(out, "\x1b\a\u202e\u009b") {
			t.Errorf("a control character got through in:\n%q", out)
		}
	}
	browse(t, page, `
click css:#f1>summary
click css:#f2>summary
expect css:#f1>>css:.step text has '</title></pre></script><script>alert(1)</script><img src=/leak onerror=alert(2)>'
expect css:#f1>>css:pre text has '<script>alert(1)</script>'
expect css:.handoff text has '<script>alert(1)</script>'
see "longhaul amend --unblock ID"
expect css:img count 0
fits
viewport 360 700
fits`)
}

func TestPicturesAreInThePage(t *testing.T) {
	t.Parallel()
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<h1>Hello</h1>")) }))
	defer app.Close()
	p := rig.Sealed(t, 1, "external_app = true")
	p.Write(harness.AppPath, fmt.Sprintf("url = %q\n", app.URL))
	a := p.Connect()
	a.Must("start_session", nil)
	a.Must("set_feature_pass", rig.Pass(1, "timeout 60s\nstep 1\ngoto /\nsee Hello\nshot greeting"))
	a.Must("commit_checkpoint", rig.Args{"message": "Greet"})
	_, page := written(p)
	rig.Equal(t, "the page names this machine's folders", strings.Contains(page, p.Dir), false)
	browse(t, page, `
see Done
click css:#f1>summary
expect css:img count 1 # The picture at the end is the same one.
click button:"Enlarge greeting"
expect img:"The app at greeting" loaded
expect img:"The app at greeting" width > 900`)
}

func TestTwoThousandFeatures(t *testing.T) {
	t.Parallel()
	_, page := written(rig.Sealed(t, 2000))
	browse(t, page, `
expect css:.feature count 50
click css:#more
expect css:#f51>summary focused
fill css:input "part 1999 "
expect css:#matches text "1 of 2000"
goto /?again#f1500
expect css:#f1500>>css:.step inview`)
}

func TestBeforeAdoption(t *testing.T) {
	t.Parallel()
	p := rig.New(t)
	p.Env = []string{"TMPDIR=" + t.TempDir()}
	_, page := written(p)
	rig.Contains(t, page, "There is no feature list here yet")

	p.Write("feature_list.json", rig.Features(8), "claude-progress.txt", "## Day one\nLaid the ground.\n")
	r, page := written(p)
	rig.Equal(t, "written in the project", strings.HasPrefix(r.Path, p.Dir), false)
	rig.Contains(t, page, "Not adopted", "not in a git repository", "Laid the ground.")

	p.Git("init", "-q")
	p.Git("add", ".")
	p.Git("commit", "-qm", "Begin")
	p.Write("feature_list.json", strings.ReplaceAll(rig.Features(7), "false", "true"))
	p.Git("commit", "-qam", "All done")
	_, page = written(p)
	rig.Equal(t, "git status", p.Git("status", "--porcelain", "--ignored"), "")
	browse(t, page, `
see "7 Inherited"
see "each pass is only somebody's word"
see "1 commit changed the list with no amendment or proof behind it"
expect css:.plot>svg>.doubt count 1`)
}

func TestUnreadableHistoryLeavesTheRest(t *testing.T) {
	t.Parallel()
	p := rig.New(t)
	p.Git("init", "-q", "--object-format=sha256")
	p.Write("feature_list.json", rig.Features(1))
	p.MustRun("init")
	commit := p.Connect().Session(1).Commit
	_, page := written(p)
	rig.Contains(t, page, "There is no chart: the history cannot be read", "1 of 1 passing", "<code>"+commit[:7])
}

func TestOutReplacesOnlyAReport(t *testing.T) {
	t.Parallel()
	p := rig.Sealed(t, 1)
	out := filepath.Join(t.TempDir(), "new folder", "morning.html")
	for range 2 {
		rig.Equal(t, "path", p.MustRun("report", "--out", out), out+"\n")
	}
	for _, precious := range []string{"feature_list.json", ".longhaul"} {
		said, exit := p.Run("report", "--out", precious)
		rig.Equal(t, "exit", exit, 1)
		rig.Contains(t, said, "is not a report")
	}
	rig.Equal(t, "git status", p.Git("status", "--porcelain"), "")
}
