//go:build interop

package hosts_test

import (
	"archive/zip"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"example.com/longhaul/internal/rig"
	"example.com/longhaul/internal/rig/npm"
	"example.com/longhaul/internal/rig/realhost"
)

// fromInstallToProof has Claude Code take an empty folder to a proven feature, with the given longhaul.
func fromInstallToProof(t *testing.T, program string) {
	p := rig.New(t)
	const check = "step 1\ngoto /\nsee Kites"
	h := realhost.NewClaude(t, realhost.Play([]realhost.Step{
		realhost.Write(filepath.Join(p.Dir, "server.js"), pageServer),
		realhost.Write(filepath.Join(p.Dir, "page.html"), "<p>Soon."),
		realhost.Longhaul("init_project", rig.Args{"goal": "A kite shop", "init_script": "exec node server.js\n", "features": []rig.Args{
			{"description": "The page has a heading", "steps": []string{"Open it and see the heading"}},
		}}),
		realhost.Longhaul("start_session", nil),
		realhost.Longhaul("claim_feature", rig.Args{"check": check}),
		realhost.Write(filepath.Join(p.Dir, "page.html"), "<h1>Kites</h1>"),
		realhost.Longhaul("set_feature_pass", rig.Pass(1, check)),
		realhost.Longhaul("commit_checkpoint", rig.Args{"message": "Add the heading"}),
	}))
	h.Link(t, "node", "node")
	h.Link(t, "longhaul", program)
	h.Run(t, p.Dir, "longhaul", "install", "claude-code")
	rig.Contains(t, h.Run(t, p.Dir, "longhaul", "doctor"), "✓ claude-code")
	ask(t, h, p.Dir, "Build a kite shop")
	for _, result := range h.Conversations()[0].Results {
		rig.Equal(t, "an error in "+result.Text, result.IsError, false)
	}
	rig.Contains(t, h.Run(t, p.Dir, "longhaul", "status"), "done", "1 red_green")
	rig.Contains(t, h.Run(t, p.Clone().Dir, "longhaul", "verify"), "0 failed")
}

func TestInstallFromAClone(t *testing.T) {
	source, err := filepath.Abs(checkout)
	if err != nil {
		t.Fatal(err)
	}
	clone, bin := (&rig.Project{T: t, Dir: source}).Clone(), t.TempDir()
	rig.Exec(t, clone.Dir, "make", "install", "GOBIN="+bin)
	clone.Remove("")
	fromInstallToProof(t, filepath.Join(bin, "longhaul"))
}

func TestInstallFromARelease(t *testing.T) {
	dist := rig.New(t)
	rig.Exec(t, checkout, "go", "run", "./scripts/release", "-out", dist.Dir, runtime.GOOS+"/"+runtime.GOARCH)
	rig.Exec(t, dist.Dir, "shasum", "-a", "256", "-c", "checksums.txt")
	name := strings.TrimSuffix(strings.Fields(dist.Read("checksums.txt"))[1], ".tar.gz")

	t.Run("archive", func(t *testing.T) {
		rig.Exec(t, dist.Dir, "tar", "-xzf", name+".tar.gz")
		program := filepath.Join(dist.Dir, name, "longhaul")
		rig.Contains(t, rig.Exec(t, dist.Dir, program, "--version"), "version "+strings.Split(name, "_")[1])
		rig.Contains(t, dist.Read(name+"/THIRD-PARTY-LICENSES"), "= Go =", "mark3labs/mcp-go")
		realhost.NewClaude(t, realhost.Play()).Run(t, dist.Dir, "claude", "plugin", "validate", "--strict", name)
		fromInstallToProof(t, program)
	})
	t.Run("bundle", func(t *testing.T) { startsAsDesktopWould(t, filepath.Join(dist.Dir, name+".mcpb")) })
}

// startsAsDesktopWould unpacks a bundle without its exec bits, and starts its server at the
// root of the disk with next to no environment.
func startsAsDesktopWould(t *testing.T, bundle string) {
	p, unpacked := rig.Sealed(t, 2), rig.New(t)
	unpacked.Dir += "/Claude Extensions"
	archive, err := zip.OpenReader(bundle)
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	var manifest struct {
		Server struct {
			Config struct {
				Command string
				Args    []string
			} `json:"mcp_config"`
		}
	}
	rig.Equal(t, "unpacking", os.CopyFS(unpacked.Dir, archive), nil)
	rig.Equal(t, "chmod", os.Chmod(filepath.Join(unpacked.Dir, "longhaul"), 0o644), nil)
	rig.Exec(t, unpacked.Dir, filepath.Join(npm.Install(t, "@anthropic-ai/mcpb@2.1.2"), ".bin", "mcpb"), "validate", "manifest.json")
	filled := strings.NewReplacer("${__dirname}", unpacked.Dir, "${user_config.project}", p.Dir).Replace(unpacked.Read("manifest.json"))
	rig.Equal(t, "reading the manifest", json.Unmarshal([]byte(filled), &manifest), nil)

	cmd := exec.Command(manifest.Server.Config.Command, manifest.Server.Config.Args...)
	cmd.Dir, cmd.Env = "/", []string{"PATH=/usr/bin:/bin", "HOME=" + t.TempDir()}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "read_progress"})
	if err != nil {
		t.Fatal(err)
	}
	rig.Contains(t, result.Content[0].(*mcp.TextContent).Text, `"total":2`)
}
