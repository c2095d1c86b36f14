//go:build interop

package claude_test

import (
	"os"
	"path/filepath"
	"testing"

	"example.com/longhaul/internal/rig"
	"example.com/longhaul/internal/rig/claude"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

func TestEachConversationFollowsItsScript(t *testing.T) {
	p := rig.Sealed(t, 2)
	h := claude.New(t, claude.Play(
		[]claude.Step{claude.Write(filepath.Join(p.Dir, "a.txt"), "one"), claude.Longhaul("read_progress", nil), claude.Say("First.")},
		[]claude.Step{claude.Bash("cat a.txt"), claude.Say("Second.")},
	))
	for _, want := range []string{"First.", "Second."} {
		rig.Contains(t, h.Run(t, p.Dir, "claude", "-p", "Carry on", "--allowedTools", "mcp__longhaul,Write,Bash",
			"--mcp-config", `{"mcpServers":{"longhaul":{"command":"longhaul","args":["serve"]}}}`), want)
	}
	seen := h.Conversations()
	rig.Equal(t, "conversations", len(seen), 2)
	rig.Contains(t, seen[0].Text, "Carry on")
	rig.Contains(t, seen[0].Results[1].Text, `"total":2`)
	rig.Contains(t, seen[1].Results[0].Text, "one")
}
