package hosts

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/longhaul/internal/browser"
	"example.com/longhaul/internal/git"
	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/proc"
	"example.com/longhaul/internal/text"
)

// Health is how one part of the set-up stands.
type Health string

// A note is about something that is only not there yet. A problem stops longhaul from working.
const (
	Fine    Health = "ok"
	Note    Health = "note"
	Problem Health = "problem"
)

// Finding is what Diagnose says of one part. All but a fine one have a fix.
type Finding struct {
	Part   string `json:"part"`
	Health Health `json:"health"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Diagnose looks at all that longhaul needs in the folder dir. It writes nothing there.
func Diagnose(ctx context.Context, dir string) []Finding {
	findings := []Finding{gitFinding(ctx, dir), shellFinding(), browserFinding(ctx)}
	project, err := harness.Locate(dir)
	if err != nil {
		findings = append(findings, Finding{"list", Note, "this is not a project's folder", "Run this again in one."})
	} else {
		findings = append(findings, projectFindings(ctx, project)...)
	}
	others := len(findings)
	for _, h := range All {
		if project != "" || !h.NeedsProject() {
			findings = append(findings, h.findings(project)...)
		}
	}
	if len(findings) == others {
		findings = append(findings, Finding{"hosts", Note, "no host's settings name longhaul here",
			"Run `longhaul install HOST`. The plugin, the bundle and `longhaul run` need no settings."})
	}
	return findings
}

func gitFinding(ctx context.Context, dir string) Finding {
	version, err := exec.CommandContext(ctx, "git", "--version").Output()
	if err != nil {
		return Finding{"git", Problem, "git does not run: " + err.Error(), "Install it from https://git-scm.com/downloads."}
	}
	repo, err := git.Open(ctx, dir)
	if err == nil {
		err = repo.Busy()
	}
	if err != nil && !errors.Is(err, git.ErrNoRepo) {
		return refused("git", err)
	}
	if git.CheckIdentity(ctx, dir) != nil {
		return Finding{"git", Problem, "git does not know who is committing", "Run `git config --global user.name NAME` and `git config --global user.email ADDRESS`."}
	}
	return Finding{"git", Fine, strings.TrimSpace(string(version)), ""}
}

func shellFinding() Finding {
	path, err := proc.Shell()
	if err != nil {
		return advised("shell", err)
	}
	return Finding{"shell", Fine, path, ""}
}

func browserFinding(ctx context.Context) Finding {
	path, err := browser.Find()
	if err != nil {
		return advised("browser", err)
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	b, err := browser.Launch(ctx, path)
	if err != nil {
		return Finding{"browser", Problem, text.Line(err.Error(), 400), "Install Chromium or Chrome, or set LONGHAUL_BROWSER to the path of one that starts."}
	}
	b.Close()
	return Finding{"browser", Fine, path + " starts", ""}
}

// advised splits an error of the form "cause: install something".
func advised(part string, err error) Finding {
	cause, fix, _ := strings.Cut(err.Error(), ": install")
	return Finding{part, Problem, cause, "Install" + fix + "."}
}

func refused(part string, err error) Finding {
	refusal := harness.AsRefusal(err)
	fix := strings.NewReplacer("call again", "run this again", "Call init_project with `feature_file` set to", "Run `longhaul init --list PATH` with",
		"Ask the owner to upgrade", "Upgrade", " If you cannot, tell the owner.", "").Replace(refusal.Next)
	return Finding{part, Problem, refusal.Why, fix}
}

func projectFindings(ctx context.Context, project string) []Finding {
	p := harness.Open(project, harness.Options{})
	defer p.Close()
	b, err := p.Brief(ctx, "", "")
	if errors.Is(err, git.ErrNoGit) {
		return nil
	} else if err != nil {
		return []Finding{refused("list", err)}
	}
	if b.List == "" {
		return []Finding{{"list", Note, "this project has no feature list yet", "Ask your agent to plan the project, or run `longhaul init`."}}
	}
	list := Finding{"list", Fine, fmt.Sprintf("%s: %s, %d passing", b.List, text.Count(b.Total, "feature"), b.Passing), ""}
	findings := []Finding{list}
	for _, warning := range b.Warnings {
		findings = append(findings, Finding{"list", Note, warning, "If that is not meant, mend the file. After an edit of a sealed list, run `longhaul amend`."})
	}
	switch {
	case b.State == harness.Uninitialized:
		return append(findings, Finding{"seal", Note, "the list is not sealed yet", "Run `longhaul init`."})
	case len(b.Violations) > 0:
		return append(findings, Finding{"seal", Problem, text.Some(b.Violations, 3),
			"Accept the changes with `longhaul amend`, or restore the files with `longhaul call rollback '{\"what\":\"spec\"}'`."})
	}
	return append(findings, Finding{"seal", Fine, "intact", ""})
}

// findings tells how longhaul stands in the host's settings. It has none if they do not name it.
func (h Host) findings(project string) []Finding {
	path, err := h.file(project)
	if err != nil {
		return nil
	}
	// Broken settings are longhaul's concern only if they mention it.
	mentions := func(path string) bool {
		data, _ := os.ReadFile(path)
		content, _ := text.Decode(data)
		return strings.Contains(content, name)
	}
	if !mentions(path) && (h.hooksFile == "" || !mentions(filepath.Join(project, h.hooksFile))) {
		return nil
	}
	install := "Run `longhaul install " + h.Name + "`."
	present, err := h.Plan(project, true)
	if err != nil {
		return []Finding{{h.Name, Problem, err.Error(), "Mend the file. " + install}}
	}
	var paths, lacking []string
	for _, s := range present {
		if len(s.Edits) > 0 {
			paths = append(paths, s.Path)
		}
	}
	if len(paths) == 0 {
		return nil
	}
	missing, err := h.Plan(project, false)
	if err != nil {
		return []Finding{{h.Name, Problem, err.Error(), "Mend the file. " + install}}
	}
	for _, s := range missing {
		lacking = slices.Concat(lacking, s.Edits)
	}
	if len(lacking) > 0 {
		return []Finding{{h.Name, Problem, "its settings are not up to date; installing would " + text.Some(lacking, 1), install}}
	}
	if advice := PathAdvice(); advice != "" && h.Shared() {
		return []Finding{{h.Name, Problem, "its settings start longhaul from PATH, and it is not there", advice}}
	}
	return []Finding{{h.Name, Fine, strings.Join(paths, ", "), ""}}
}
