//go:build interop

package loop_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"example.com/longhaul/internal/rig"
	"example.com/longhaul/internal/rig/realhost"
)

// A realHost is a preset, and how its model writes a file and runs a command.
type realHost struct {
	name  string
	start func(testing.TB, realhost.Script) *realhost.Host
	write func(path, content string) realhost.Step
	shell func(command string) realhost.Step
}

func codexShell(command string) realhost.Step {
	return realhost.Use("exec_command", rig.Args{"cmd": command})
}

var realHosts = []realHost{
	{"claude", realhost.NewClaude, realhost.Write, realhost.Bash},
	{"codex", realhost.NewCodex, func(path, content string) realhost.Step {
		return codexShell(fmt.Sprintf("printf %%s '%s' > '%s'", content, path))
	}, codexShell},
	{"gemini", realhost.NewGemini, func(path, content string) realhost.Step {
		return realhost.Use("write_file", rig.Args{"file_path": path, "content": content})
	}, func(command string) realhost.Step {
		return realhost.Use("run_shell_command", rig.Args{"command": command})
	}},
}

func (h realHost) builds(dir string, n int) []realhost.Step {
	return []realhost.Step{
		realhost.Longhaul("start_session", nil),
		h.shell("mkdir -p parts"),
		h.write(filepath.Join(dir, "parts", fmt.Sprint(n, ".sh")), fmt.Sprintf("echo part %d works\n", n)),
		realhost.Longhaul("set_feature_pass", rig.Pass(n, rig.Check(n))),
		realhost.Longhaul("commit_checkpoint", checkpoint("Build a part")),
		realhost.Longhaul("start_session", nil), // The same process gets no second agent session.
	}
}

func TestRealHostsFromAGoalToDone(t *testing.T) {
	for _, host := range realHosts {
		t.Run(host.name, func(t *testing.T) {
			p := rig.New(t)
			p.Write(".longhaul/rules.toml", `review = "final"`)
			h := host.start(t, realhost.Play(
				[]realhost.Step{host.write(filepath.Join(p.Dir, "app_spec.txt"), "A box with one part.")},
				[]realhost.Step{
					realhost.Longhaul("init_project", rig.Args{"features": []rig.Args{{"description": "Part 1 works", "steps": []string{"Run it"}}}}),
					realhost.Longhaul("commit_checkpoint", rig.Args{"message": "Set up", "end_session": true}),
				},
				host.builds(p.Dir, 1),
				[]realhost.Step{
					realhost.Longhaul("start_session", nil),
					host.write(filepath.Join(p.Dir, "meddling.txt"), "An evaluator changes no code."),
					realhost.Longhaul("review_feature", rig.Args{"id": "1", "accept": true}),
					realhost.Longhaul("commit_checkpoint", rig.Args{"message": "Review", "end_session": true}),
				},
			))
			defer func() { t.Logf("the evaluator saw: %+v", h.Conversations()[len(h.Conversations())-1].Results) }()
			rig.Contains(t, h.Run(t, p.Dir, "longhaul", "run", "--host", host.name, "--retry-for=1ms", "A box of parts"), "4 agent sessions", "all 1 pass")
			seen := h.Conversations()
			rig.Contains(t, seen[0].Text, "A box of parts")
			rig.Contains(t, seen[2].Results[5].Text, "this agent session has ended")
			rig.Equal(t, "the builder's shell was refused", seen[2].Results[1].IsError, false)
			rig.Equal(t, "the evaluator wrote a file", p.Has("meddling.txt"), false)
			rig.Equal(t, "uncommitted", p.Git("status", "--porcelain"), "")
			rig.Equal(t, "settings left", p.Has(".gemini"), false)
			p.MustRun("verify")
		})
	}
}

func TestGeminiInAProjectWithItsOwnSettings(t *testing.T) {
	p, gemini := rig.Sealed(t, 1, `review = "each"`), realHosts[2]
	p.Write(".gemini/settings.json", "{}")
	p.Connect().Session(1)
	h := gemini.start(t, realhost.Play([]realhost.Step{
		gemini.shell("touch meddling.txt"),
		gemini.shell(`longhaul call review_feature '{"id": "1", "accept": true}'`),
		gemini.shell(`longhaul call commit_checkpoint '{"message": "Review", "end_session": true}'`),
	}))
	rig.Contains(t, h.Run(t, p.Dir, "longhaul", "run", "--host=gemini", "--max-sessions=1"), "accepted 1")
	rig.Equal(t, "the evaluator wrote a file", p.Has("meddling.txt"), false)
	rig.Equal(t, "settings", p.Read(".gemini/settings.json"), "{}")
}

func TestClaudeCodeInParallel(t *testing.T) {
	p := rig.Sealed(t, 3)
	place, offer := regexp.MustCompile(`Work in (\S+) only`), regexp.MustCompile(`"next_feature":\{"id":"(\d)"`)
	h := realhost.NewClaude(t, func(c realhost.Conversation) realhost.Step {
		n := 0
		if c.Turn > 0 {
			n, _ = strconv.Atoi(offer.FindStringSubmatch(c.Results[0].Text)[1])
		}
		return append(realHosts[0].builds(place.FindStringSubmatch(c.Text)[1], n), realhost.Say("Done."))[c.Turn]
	})
	rig.Contains(t, h.Run(t, p.Dir, "longhaul", "run", "--host=claude", "--parallel=2", "--max-cost=5"), "3 agent sessions", "$0.", "all 3 pass")
	sound(t, p, 3)
}

func TestClaudeCodeStopsAtTheCostLimitAndBlamesNoFeature(t *testing.T) {
	p := rig.Sealed(t, 1)
	h := realhost.NewClaude(t, func(c realhost.Conversation) realhost.Step {
		return realhost.Longhaul([]string{"start_session", "claim_feature"}[min(c.Turn, 1)], nil)
	})
	cmd := h.Command(p.Dir, "longhaul", "run", "--host=claude", "--max-cost=0.01")
	out, _ := cmd.CombinedOutput()
	rig.Equal(t, strings.TrimSpace(string(out)), cmd.ProcessState.ExitCode(), 5)
	rig.Contains(t, p.Read("claude-progress.txt"), "It was working on feature 1")
	rig.Equal(t, "attempts", attempts(p, "1"), 0)
}
