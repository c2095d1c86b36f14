//go:build interop

package hosts_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"example.com/longhaul/internal/rig"
	"example.com/longhaul/internal/rig/realhost"
	"example.com/longhaul/prompts"
)

const checkout = "../.."

var allowed = []string{"--allowedTools", "mcp__longhaul,mcp__plugin_longhaul_longhaul,Read,Write,Edit,Bash"}

func ask(t *testing.T, h *realhost.Host, dir string, args ...string) string {
	t.Helper()
	return h.Run(t, dir, "claude", append(append([]string{"--print"}, args...), allowed...)...)
}

func TestClaudeCodeCarriesOutASession(t *testing.T) {
	p := rig.Sealed(t, 2)
	list := filepath.Join(p.Dir, "feature_list.json")
	h := realhost.NewClaude(t, realhost.Play([]realhost.Step{
		0: realhost.Longhaul("start_session", nil),
		1: realhost.Use("Read", rig.Args{"file_path": list}),
		2: realhost.Use("Edit", rig.Args{"file_path": list, "old_string": "false", "new_string": "true", "replace_all": true}),
		3: realhost.Bash("sed -i s/false/true/ feature_list.json"),
		4: realhost.Bash("longhaul amend"),
		5: realhost.Write(filepath.Join(p.Dir, "parts/1.sh"), "echo part 1 works\n"),
		6: realhost.Longhaul("set_feature_pass", rig.Pass(1, rig.Check(1))),
		7: realhost.Longhaul("add_features", rig.Args{"features": []rig.Args{{"description": "Dark mode"}}}),
		8: realhost.Say("Leaving early."),
		9: realhost.Longhaul("commit_checkpoint", rig.Args{"message": "Build part 1", "next": "Mind the gap"}),
	}))
	h.Run(t, p.Dir, "longhaul", "install", "claude-code")
	ask(t, h, p.Dir, "Carry on")

	seen := h.Conversations()[0]
	rig.Contains(t, seen.Text, "follow `next` in this briefing", "Feature number 1 works", "no checkpoint has saved that")
	for step, want := range map[int]string{1: "Feature number 2", 2: "set_feature_pass", 3: "sealed", 4: "for the owner", 6: "green", 7: "owner_needed"} {
		rig.Contains(t, seen.Results[step].Text, want)
		rig.Equal(t, "an error in "+seen.Results[step].Text, seen.Results[step].IsError, step != 1 && step != 6)
	}
	rig.Contains(t, p.MustRun("verify"), "0 failed")
	rig.Contains(t, p.MustRun("status"), "1 of 2")
	rig.Equal(t, "git status", p.Git("status", "--porcelain"), "")

	ask(t, h, p.Dir, "And now?")
	rig.Contains(t, h.Conversations()[1].Text, "Mind the gap")
}

func TestClaudeCodeIsBriefedAfterCompactionAndClear(t *testing.T) {
	p := rig.Sealed(t, 3)
	h := realhost.NewClaude(t, realhost.Play())
	h.Run(t, p.Dir, "longhaul", "install", "claude-code")
	// One process takes every prompt, so that no start-up can bring the briefing instead.
	cmd := h.Command(p.Dir, "claude", "--print", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json")
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	defer func() { rig.Equal(t, "ending", cmp.Or(in.Close(), cmd.Wait()), nil) }()
	events := json.NewDecoder(out)
	say := func(prompt string) {
		fmt.Fprintf(in, `{"type":"user","message":{"role":"user","content":%q}}`+"\n", prompt)
		for event := (struct{ Type string }{}); event.Type != "result"; {
			if err := events.Decode(&event); err != nil {
				t.Fatal(err)
			}
		}
	}
	say("Hello there")
	for i, command := range []string{"/compact", "/clear"} {
		p.Connect().Session(i + 1)
		say(command)
		say("And now?")
		all := h.Conversations()
		rig.Contains(t, all[len(all)-1].Text, fmt.Sprintf(`"passing":%d`, i+1))
	}
}

func TestClaudeCodeGetsAllOfAnUnquotedGoal(t *testing.T) {
	p, h := rig.New(t), realhost.NewClaude(t, realhost.Play())
	h.Run(t, p.Dir, "longhaul", "install", "claude-code")
	ask(t, h, p.Dir, "/mcp__longhaul__initializer A kite shop")
	rig.Contains(t, h.Conversations()[0].Text, "A kite shop", "all of it is the goal")
}

func TestClaudeCodeOverHTTP(t *testing.T) {
	url, token := rig.Sealed(t, 2).ServeHTTP()
	h, elsewhere := realhost.NewClaude(t, realhost.Play([]realhost.Step{realhost.Longhaul("read_progress", nil)})), t.TempDir()
	h.Run(t, elsewhere, "claude", "mcp", "add", "--transport", "http", "longhaul", url, "--header", "Authorization: Bearer "+token)
	ask(t, h, elsewhere, "How is it going?")
	rig.Contains(t, h.Conversations()[0].Results[0].Text, `"total":2`)
}

func TestClaudeCodeIsNotNaggedInAChatNorTrapped(t *testing.T) {
	p := rig.Sealed(t, 2)
	h := realhost.NewClaude(t, realhost.Play(
		[]realhost.Step{realhost.Bash("git log"), realhost.Longhaul("read_progress", nil), realhost.Say("All is well.")},
		[]realhost.Step{realhost.Write(filepath.Join(p.Dir, "more.txt"), "More work."), realhost.Say("Leaving."), realhost.Say("Leaving anyway.")},
	))
	h.Run(t, p.Dir, "longhaul", "install", "claude-code")
	other := p.Connect()
	other.Must("start_session", nil)
	other.Must("claim_feature", nil)
	p.Build(1)
	rig.Contains(t, ask(t, h, p.Dir, "How is it going?"), "All is well.")
	rig.Contains(t, ask(t, h, p.Dir, "Finish it"), "Leaving anyway.")
	for _, c := range h.Conversations() {
		rig.Equal(t, "turns", c.Turn, 3)
	}
}

func TestPluginValidatesAndWorksFromASubfolder(t *testing.T) {
	p := rig.Sealed(t, 2)
	p.Write("src/a.txt", "")
	h := realhost.NewClaude(t, realhost.Play([]realhost.Step{
		realhost.Use("mcp__plugin_longhaul_longhaul__read_progress", nil), realhost.Bash("rm ../feature_list.json"),
	}))
	source, err := filepath.Abs(checkout)
	if err != nil {
		t.Fatal(err)
	}
	h.Run(t, source, "claude", "plugin", "validate", "--strict", ".")
	report := h.Run(t, source, "claude", "plugin", "validate", "--strict", ".claude-plugin/plugin.json")
	for _, prompt := range prompts.All {
		rig.Contains(t, report, "longhaul:"+prompt.Name)
	}
	h.Run(t, p.Dir, "claude", "plugin", "marketplace", "add", source)
	h.Run(t, p.Dir, "claude", "plugin", "install", "longhaul@longhaul")
	ask(t, h, filepath.Join(p.Dir, "src"), "/longhaul:planner A kite shop")

	seen := h.Conversations()[0]
	firstLine, _, _ := strings.Cut(prompts.Planner.Text(""), "\n")
	rig.Contains(t, seen.Text, "follow `next` in this briefing", firstLine, "A kite shop")
	rig.Contains(t, seen.Results[0].Text, `"total":2`)
	rig.Contains(t, seen.Results[1].Text, "sealed")
}
