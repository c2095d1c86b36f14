package loop

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/harness"
)

// job is one agent to be started.
type job struct {
	Config
	role Role
	// budget is what it may spend, or 0.
	budget float64
	env    []string
	dir    string
	// cleanUp is called once the agent has ended.
	cleanUp func()
}

// A host is a way to start an agent. A preset wires longhaul in for that process alone, and
// grants the tools that the role needs. It leaves the host's permission system and sandbox on.
type host struct {
	program     string
	args        func(*job) ([]string, error)
	install     string
	reportsCost bool
}

var presets = map[string]host{
	"claude": {args: claudeArgs, install: "@anthropic-ai/claude-code", reportsCost: true},
	"codex":  {args: codexArgs, install: "@openai/codex"},
	"gemini": {args: geminiArgs, install: "@google/gemini-cli"},
}

// Hosts returns the names of the presets.
func Hosts() []string { return slices.Sorted(maps.Keys(presets)) }

func chooseHost(c Config) (host, error) {
	if (c.Host == "") == (len(c.Command) == 0) {
		return host{}, usagef("name the agent, either with --host (%s) or with its command after --", strings.Join(Hosts(), ", "))
	}
	if c.Host == "" {
		if c.Model != "" || len(c.HostArgs) > 0 {
			return host{}, usagef("--model and --host-arg go with --host; give a command its own arguments")
		}
		// Agents start in the project's folder or in a worktree, where a relative path means something else.
		program, err := exec.LookPath(c.Command[0])
		if err == nil {
			program, err = filepath.Abs(program)
		}
		if err != nil {
			return host{}, usagef("cannot run the agent: %v", err)
		}
		return host{program: program, args: func(*job) ([]string, error) { return c.Command[1:], nil }}, nil
	}
	name := strings.TrimSuffix(c.Host, "-code") // As `longhaul install` spells it.
	h, ok := presets[name]
	switch {
	case !ok:
		return h, usagef("there is no host %q; the hosts are %s, and any other agent's command goes after --", c.Host, strings.Join(Hosts(), ", "))
	case c.MaxCost > 0 && !h.reportsCost:
		return h, usagef("%s does not report cost, so --max-cost cannot be kept; use --max-sessions or --max-time", name)
	}
	h.program = name
	return h, nil
}

// command returns the agent's command line.
func (h host) command(j *job) ([]string, error) {
	if _, err := exec.LookPath(h.program); err != nil && h.install != "" {
		return nil, usagef("%s is not on PATH; `npm install -g %s` installs it", h.program, h.install)
	}
	args, err := h.args(j)
	if j.Model != "" {
		args = append(args, "--model", j.Model)
	}
	return slices.Concat([]string{h.program}, args, j.HostArgs), err
}

type mcpServer struct {
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env,omitempty"`
}

type mcpConfig struct {
	Servers map[string]mcpServer `json:"mcpServers"`
}

func (j *job) server() mcpServer { return mcpServer{Command: j.Program, Args: []string{"serve"}} }

// variables returns the names in the agent's environment. Hosts that withhold it from MCP
// servers are told to pass them all on: longhaul itself keeps keys from the project's code.
func (j *job) variables() []string {
	var names []string
	for _, entry := range j.env {
		name, _, _ := strings.Cut(entry, "=")
		if name != "" && !strings.ContainsFunc(name, func(c rune) bool {
			return c != '_' && (c < '0' || c > '9') && (c < 'a' || c > 'z') && (c < 'A' || c > 'Z')
		}) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func claudeArgs(j *job) ([]string, error) {
	config := mcpConfig{map[string]mcpServer{"longhaul": j.server()}}
	args := []string{"--print", "--output-format", "stream-json", "--verbose", "--mcp-config", string(harness.JSON(config)), "--strict-mcp-config"}
	// Reading and editing are granted inside the project only. Pictures lie in the git directory.
	switch j.role {
	case Planner:
		args = append(args, "--permission-mode", "acceptEdits")
	case Evaluator:
		args = append(args, "--allowedTools", "mcp__longhaul,Read(//**/longhaul/**/*.jpg)")
	default:
		args = append(args, "--permission-mode", "acceptEdits", "--allowedTools", "mcp__longhaul,Bash")
	}
	if j.budget > 0 {
		args = append(args, "--max-budget-usd", strconv.FormatFloat(j.budget, 'f', 4, 64))
	}
	return args, nil
}

func codexArgs(j *job) ([]string, error) {
	sandbox := "workspace-write"
	if j.role == Evaluator {
		sandbox = "read-only"
	}
	args := []string{"exec", "--json", "--skip-git-repo-check", "--sandbox", sandbox}
	// A JSON string, or an array of them, is also TOML.
	for _, setting := range []string{
		"command=" + string(harness.JSON(j.Program)), `args=["serve"]`, "env_vars=" + string(harness.JSON(j.variables())),
		`default_tools_approval_mode="approve"`, "required=true",
	} {
		args = append(args, "--config", "mcp_servers.longhaul."+setting)
	}
	return args, nil
}

func geminiArgs(j *job) ([]string, error) {
	args := []string{"--output-format", "stream-json"}
	switch j.role {
	case Planner:
		return append(args, "--approval-mode", "auto_edit"), nil
	case Evaluator:
		args = append(args, "--allowed-tools", "mcp_longhaul_*,run_shell_command(longhaul call)")
	default:
		args = append(args, "--approval-mode", "auto_edit", "--allowed-tools", "mcp_longhaul_*,run_shell_command")
	}
	return args, lendGeminiSettings(j)
}

// lendGeminiSettings gives the project a .gemini folder, which git ignores, while the agent runs:
// Gemini CLI takes no server on its command line. A project that has one of its own keeps it,
// and the agent uses `longhaul call` unless longhaul is installed.
func lendGeminiSettings(j *job) error {
	const mark = "# longhaul run removes this folder when its agent ends.\n*\n"
	dir := filepath.Join(j.dir, ".gemini")
	ignore, settings := filepath.Join(dir, ".gitignore"), filepath.Join(dir, "settings.json")
	if left, _ := disk.Read(ignore); string(left) != mark && os.Mkdir(dir, 0o755) != nil {
		return nil
	}
	j.cleanUp = func() {
		for _, path := range []string{settings, ignore, dir} {
			_ = os.Remove(path) // What stays is reused.
		}
	}
	server := j.server()
	server.Env = map[string]string{}
	for _, name := range j.variables() {
		server.Env[name] = "$" + name
	}
	return errors.Join(os.WriteFile(ignore, []byte(mark), 0o644),
		os.WriteFile(settings, harness.JSON(mcpConfig{map[string]mcpServer{"longhaul": server}}), 0o600))
}
