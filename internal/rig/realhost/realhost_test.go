//go:build interop

package realhost_test

import (
	"os"
	"path/filepath"
	"testing"

	"example.com/longhaul/internal/rig"
	"example.com/longhaul/internal/rig/realhost"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

func TestEachConversationFollowsItsScript(t *testing.T) {
	p := rig.Sealed(t, 2)
	h := realhost.NewClaude(t, realhost.Play(
		[]realhost.Step{realhost.Write(filepath.Join(p.Dir, "a.txt"), "one"), realhost.Longhaul("read_progress", nil), realhost.Say("First.")},
		[]realhost.Step{realhost.Bash("cat a.txt"), realhost.Say("Second.")},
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
