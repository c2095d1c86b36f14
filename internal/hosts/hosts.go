package hosts

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"

	"example.com/longhaul/internal/disk"
)

// Host is a program that runs agents.
type Host struct {
	// Name is how the command line names it, and Title how people do.
	Name, Title string
	// Next tells the user what is left to do after installing.
	Next string

	// projectFile is its settings in a project. They are meant to be committed, so they name
	// longhaul without a path. Other hosts have userFile, which is personal.
	projectFile string
	userFile    func() (string, error)
	// key is where the settings list servers.
	key string
	// entry is longhaul's, but for its command.
	entry entry
	// listsRoots says that the host has no working directory, so its entry names the projects.
	listsRoots bool
	hooksFile  string
}

// entry is how a host starts a server.
type entry struct {
	Type    string   `json:"type,omitempty"`
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

// name is longhaul's name, as a program and as a server.
const name = "longhaul"

var (
	serve          = entry{Args: []string{"serve"}}
	serveWorkspace = entry{Type: "stdio", Args: []string{"serve", "--root", "${workspaceFolder}"}}
)

// All lists the hosts that longhaul can be installed in.
var All = []Host{
	{
		Name: "claude-code", Title: "Claude Code", projectFile: ".mcp.json", key: "mcpServers", entry: serve, hooksFile: ".claude/settings.json",
		Next: "Start `claude` in this project's folder, and choose \"Use this MCP server\" when it asks.",
	},
	{
		Name: "claude-desktop", Title: "Claude Desktop", userFile: desktopFile, key: "mcpServers", entry: serve, listsRoots: true,
		Next: "Restart Claude Desktop. To write code it also needs a file tool for this folder, such as its Filesystem extension.",
	},
	{
		Name: "codex", Title: "Codex", userFile: codexFile, key: "mcp_servers", entry: serve,
		Next: "Start `codex` in a project's folder.",
	},
	{
		Name: "gemini", Title: "Gemini CLI", userFile: geminiFile, key: "mcpServers", entry: serve,
		Next: "Start `gemini` in a project's folder, and trust the folder when it asks.",
	},
	{
		Name: "cursor", Title: "Cursor", projectFile: ".cursor/mcp.json", key: "mcpServers", entry: serveWorkspace,
		Next: "Open this project's folder in Cursor, and switch longhaul on in its MCP settings.",
	},
	{
		Name: "vscode", Title: "VS Code", projectFile: ".vscode/mcp.json", key: "servers", entry: serveWorkspace,
		Next: "Open this project's folder in VS Code, and trust the longhaul server when it asks.",
	},
}

// NeedsProject reports whether the host is set up for each project, rather than once for all.
func (h Host) NeedsProject() bool { return h.projectFile != "" || h.listsRoots }

// Shared reports whether the host's settings lie in the project, to be committed.
func (h Host) Shared() bool { return h.projectFile != "" }

func (h Host) file(project string) (string, error) {
	if h.Shared() {
		return filepath.Join(project, h.projectFile), nil
	}
	return h.userFile()
}

func desktopFile() (string, error) {
	const file = "Claude/claude_desktop_config.json"
	if local := os.Getenv("LocalAppData"); local != "" { // The Windows package has a private copy of AppData.
		if found, _ := filepath.Glob(filepath.Join(local, "Packages/Claude_*/LocalCache/Roaming/Claude")); len(found) > 0 {
			return filepath.Join(found[0], "..", file), nil
		}
	}
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, file), err
}

func codexFile() (string, error) {
	home, err := os.UserHomeDir()
	return filepath.Join(cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex")), "config.toml"), err
}

func geminiFile() (string, error) {
	home, err := os.UserHomeDir()
	return filepath.Join(cmp.Or(os.Getenv("GEMINI_CLI_HOME"), home), ".gemini", "settings.json"), err
}

// program returns this program's path. It prefers the one on PATH, which may be a link that
// outlasts an upgrade.
func program() (string, error) {
	self, err := os.Executable()
	if onPath, lookErr := exec.LookPath(name); lookErr == nil && disk.Same(onPath, self) {
		return onPath, nil
	}
	return self, err
}
