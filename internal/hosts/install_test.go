package hosts_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/tailscale/hujson"
	"pgregory.net/rapid"

	"example.com/longhaul/internal/hosts"
	"example.com/longhaul/internal/rig"
)

// user returns a project, and the home folder of whoever runs longhaul there.
func user(t *testing.T) (p, home *rig.Project) {
	p, home = rig.New(t), rig.New(t)
	p.Env = []string{"HOME=" + home.Dir, "XDG_CONFIG_HOME=" + home.Dir + "/.config", "CODEX_HOME=", "GEMINI_CLI_HOME="}
	return p, home
}

func entries(t *testing.T, p *rig.Project) int {
	all, err := os.ReadDir(p.Dir)
	if err != nil {
		t.Fatal(err)
	}
	return len(all)
}

func TestInstallAndUndoForEachHost(t *testing.T) {
	t.Parallel()
	for _, h := range hosts.All {
		p, home := user(t)
		rig.Contains(t, p.MustRun("install", h.Name, "--dry-run"), "Would create", "longhaul", "serve")
		rig.Equal(t, "files after a dry run", entries(t, p)+entries(t, home), 0)

		var done struct{ Files []struct{ Path string } }
		if err := json.Unmarshal([]byte(p.MustRun("install", h.Name, "--json")), &done); err != nil {
			t.Fatal(err)
		}
		for _, file := range done.Files {
			content, err := os.ReadFile(file.Path)
			rig.Equal(t, "reading", err, nil)
			rig.Equal(t, file.Path+" is in the project", strings.HasPrefix(file.Path, p.Dir), h.Shared())
			rig.Equal(t, file.Path+" has a personal path", strings.Contains(string(content), rig.Program()), !h.Shared())
			rig.Equal(t, file.Path+" names the project", strings.Contains(string(content), p.Dir), h.Name == "claude-desktop")
		}
		rig.Contains(t, p.MustRun("install", h.Name), "Nothing to change")
		rig.Contains(t, p.MustRun("install", h.Name, "--undo"), "Deleted")
		rig.Contains(t, p.MustRun("install", h.Name, "--undo"), "Nothing to undo")
		rig.Equal(t, "files after undoing", entries(t, p), 0)
	}
}

func TestInstallKeepsCommentsAndLayout(t *testing.T) {
	t.Parallel()
	const server = `{"type": "stdio", "command": "longhaul", "args": ["serve", "--root", "${workspaceFolder}"]}`
	for before, after := range map[string]string{
		`{"servers": {"a": {"n": 1.0e2}}}`: `{"servers": {"a": {"n": 1.0e2},"longhaul": ` + server + `}}`,
		"\ufeff// Mine.\r\n{\r\n\t\"servers\": {\r\n\t\t\"a\": {} // Keep.\r\n\t},\r\n}// End": "\ufeff// Mine.\r\n{\r\n\t\"servers\": {\r\n\t\t\"a\": {}, // Keep.\r\n" +
			"\t\t\"longhaul\": {\r\n\t\t\t\"type\": \"stdio\",\r\n\t\t\t\"command\": \"longhaul\",\r\n\t\t\t\"args\": [\r\n\t\t\t\t\"serve\",\r\n\t\t\t\t\"--root\",\r\n" +
			"\t\t\t\t\"${workspaceFolder}\"\r\n\t\t\t]\r\n\t\t}\r\n\t},\r\n}// End",
	} {
		p, _ := user(t)
		p.Write(".vscode/mcp.json", before)
		p.MustRun("install", "vscode")
		rig.Equal(t, "installed", p.Read(".vscode/mcp.json"), after)
		p.MustRun("install", "vscode", "--undo")
		rig.Equal(t, "undone", p.Read(".vscode/mcp.json"), before)
	}
}

func TestUndoGivesBackEveryByte(t *testing.T) {
	t.Parallel()
	p := rig.New(t)
	files := []string{".mcp.json", ".claude/settings.json"}
	rapid.Check(t, func(rt *rapid.T) {
		newline := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(rt, "newline")
		// Each ~ is a place for space or a comment, and each ? for a trailing comma.
		layout := func(shape string) string {
			var out strings.Builder
			for _, c := range shape {
				choices := map[rune][]string{'~': {"", "", " ", "\n", "\n\t", "\n\n  ", " // a, }\n", "/* b\n */ "}, '?': {"", ","}}[c]
				if choices == nil {
					choices = []string{string(c)}
				}
				out.WriteString(rapid.SampledFrom(choices).Draw(rt, "piece"))
			}
			return strings.ReplaceAll(out.String(), "\n", newline)
		}
		before := []string{
			layout(rapid.SampledFrom([]string{`~{~"x"~:~1~?~}~`, `~{~"mcpServers":~{~"a":{~}~?~}~,~"x":[~]?~}~`}).Draw(rt, "servers")),
			layout(rapid.SampledFrom([]string{`{~"model":"m"~?~}`, `{~"hooks":~{~"Stop":~[~{"hooks":[{"command":"say"}]}~?~]~?~}~}`}).Draw(rt, "hooks")),
		}
		p.Write(files[0], before[0], files[1], before[1])
		for _, step := range []struct {
			undo  bool
			edits int
		}{{false, 4}, {false, 0}, {true, 4}} {
			plan, err := hosts.All[0].Plan(p.Dir, step.undo)
			if err != nil || len(plan[0].Edits)+len(plan[1].Edits) != step.edits || plan[0].Save() != nil || plan[1].Save() != nil {
				rt.Fatalf("%+v: %v\n%s\n%s", step, err, p.Read(files[0]), p.Read(files[1]))
			}
		}
		if after := []string{p.Read(files[0]), p.Read(files[1])}; !reflect.DeepEqual(after, before) {
			rt.Fatalf("got %q, want %q", after, before)
		}
	})
}

func TestUndoKeepsWhatWasAddedSince(t *testing.T) {
	t.Parallel()
	p, _ := user(t)
	p.Write(".mcp.json", "{\"mcpServers\": { // Ours.\n\"longhaul\": {\"command\": \"longhaul\"}, \"b\": {}}}",
		".claude/settings.json", `{"hooks": {"Stop": [{"hooks": [{"command": "/opt/longhaul hook"}, {"command": "say"}]}]}}`)
	p.MustRun("install", "claude-code", "--undo")
	for file, want := range map[string]string{".mcp.json": `{"mcpServers":{"b":{}}}`, ".claude/settings.json": `{"hooks":{"Stop":[{"hooks":[{"command":"say"}]}]}}`} {
		got, err := hujson.Minimize([]byte(p.Read(file)))
		rig.Equal(t, "parsing", err, nil)
		rig.Equal(t, file, string(got), want)
	}
	rig.Contains(t, p.Read(".mcp.json"), "// Ours.")
}

func TestInstallInTOML(t *testing.T) {
	t.Parallel()
	const file, other = ".codex/config.toml", "# Mine.\nnote = '''\n[mcp_servers.longhaul]\n'''\n\n[mcp_servers.a]\ncommand = \"a\" # Keep."
	for _, before := range []string{other, other + "\n", other + "\n\n", "# Mixed.\r\n" + other + "\n", "\ufeff" + strings.ReplaceAll(other+"\n", "\n", "\r\n")} {
		p, home := user(t)
		home.Write(file, before)
		p.MustRun("install", "codex")
		added, kept := strings.CutPrefix(home.Read(file), before)
		rig.Equal(t, "kept", kept, true)
		rig.Equal(t, "added", strings.Join(strings.Fields(added), " "), `[mcp_servers.longhaul] command = "`+rig.Program()+`" args = ["serve"]`)
		p.MustRun("install", "codex", "--undo")
		rig.Equal(t, "undone", home.Read(file), before)
	}

	p, home := user(t)
	moved := "[mcp_servers.\"longhaul\"]\ncommand = '/gone/longhaul' # Mine.\nargs = [\n  \"serve\", \"--hold=9s\",\n]\n[mcp_servers.longhaul.env]\nA = \"1\"\n# About b.\n[b]\n"
	home.Write(file, moved)
	p.MustRun("install", "codex")
	rig.Equal(t, "with the program moved", home.Read(file), strings.Replace(moved, "'/gone/longhaul'", `"`+rig.Program()+`"`, 1))
	p.MustRun("install", "codex", "--undo")
	rig.Equal(t, "undone", home.Read(file), "# About b.\n[b]\n")
}

func TestInstallLeavesAloneWhatItCannotRead(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ host, file, content, why string }{
		{"claude-code", ".claude/settings.json", "{\n\"a\": 1\n\"b\": 2}", "line 3"},
		{"claude-code", ".claude/settings.json", `{"hooks": {"Stop": {}}}`, "hooks.Stop"},
		{"claude-code", ".claude/settings.json", `{"hooks": {"Stop": null}}`, "hooks.Stop is not an array"},
		{"claude-code", ".mcp.json", `{"mcpServers": {}, "mcpServers": {}}`, "twice"},
		{"cursor", ".cursor/mcp.json", `[]`, "not an object"},
		{"cursor", ".cursor/mcp.json", "\xff\xfe{\x00}\x00", "UTF-8"},
		{"cursor", ".cursor/mcp.json", strings.Repeat(" ", 1<<20+1), "1 MiB"},
		{"codex", "config.toml", "a = 1\nb = \n", "line 2"},
		{"codex", "config.toml", `mcp_servers = { a = { command = "a" } }`, "[mcp_servers.longhaul]"},
	} {
		p, _ := user(t)
		p.Env = append(p.Env, "CODEX_HOME="+p.Dir)
		p.Write(c.file, c.content)
		out, exit := p.Run("install", c.host)
		rig.Equal(t, out, exit, 1)
		rig.Contains(t, out, c.file, c.why, "Nothing was changed")
		rig.Equal(t, "content", p.Read(c.file), c.content)
		rig.Equal(t, "files", entries(t, p), 1)
	}
}

func TestInstallKeepsLinksModesAndTheUsersOwnEntry(t *testing.T) {
	t.Parallel()
	p, home := user(t)
	home.Write("dotfiles/gemini.json", "{}", ".gemini/other", "")
	target := filepath.Join(home.Dir, "dotfiles/gemini.json")
	rig.Equal(t, "linking", os.Symlink(target, filepath.Join(home.Dir, ".gemini/settings.json")), nil)
	rig.Equal(t, "chmod", os.Chmod(target, 0o640), nil)
	p.MustRun("install", "gemini")
	rig.Contains(t, home.Read("dotfiles/gemini.json"), "longhaul")
	p.MustRun("install", "gemini", "--undo")
	rig.Equal(t, "undone", home.Read(".gemini/settings.json"), "{}")
	info, _ := os.Stat(target)
	rig.Equal(t, "mode", info.Mode().Perm(), 0o640)

	p.Write(".cursor/mcp.json", `{"mcpServers": {"longhaul": {"url": "http://localhost:8765/mcp"}}}`)
	rig.Contains(t, p.MustRun("install", "cursor"), "Nothing to change")
}

func TestDesktopServesEachInstalledProject(t *testing.T) {
	t.Parallel()
	first, _ := user(t)
	second := rig.New(t)
	second.Env = first.Env
	first.MustRun("install", "claude-desktop")
	rig.Contains(t, second.MustRun("install", "claude-desktop"), `["serve","--root","`+first.Dir+`","--root","`+second.Dir+`"]`)
	rig.Contains(t, first.MustRun("install", "claude-desktop", "--undo"), `["serve","--root","`+second.Dir+`"]`)
	rig.Contains(t, first.MustRun("install", "claude-desktop", "--undo"), "Nothing to undo")

	first.MustRun("install", "claude-desktop")
	second.Remove("")
	out, _ := first.Run("doctor")
	rig.Contains(t, out, "✗ claude-desktop", "longhaul install claude-desktop")
	rig.Contains(t, first.MustRun("install", "claude-desktop"), `["serve","--root","`+first.Dir+`"]`)
}

func TestDoctorGivesTheFixForEachFault(t *testing.T) {
	t.Parallel()
	p := rig.Sealed(t, 2)
	other, home := user(t)
	home.Write(".gitconfig", "[user]\nname = A\nemail = a@example.com\n")
	p.Env = other.Env
	rig.Contains(t, p.MustRun("doctor"), "✓ git", "✓ shell", "✓ browser", "2 features", "intact", "longhaul install HOST")
	p.MustRun("install", "claude-code")
	rig.Contains(t, p.MustRun("doctor"), "✓ claude-code")

	p.Replace("feature_list.json", "false", "true")
	p.Remove(".claude")
	p.Write(".cursor/mcp.json", `{"longhaul"`, ".vscode/mcp.json", `{"not ours"`)
	home.Write(".gemini/settings.json", `{"mcpServers": {"longhaul": {"command": "/gone/longhaul"}}}`)
	p.Env = append(p.Env, "LONGHAUL_BROWSER=false")
	out, exit := p.Run("doctor")
	rig.Equal(t, "exit", exit, 1)
	rig.Contains(t, out, "✗ browser", "LONGHAUL_BROWSER", "✗ seal", "longhaul amend", "longhaul install claude-code", "not valid JSON", "longhaul install gemini")
	rig.Equal(t, "others' faults", strings.Contains(out, "vscode"), false)

	p.MustRun("install", "claude-code")
	p.Env = append(p.Env, "PATH="+home.Dir)
	out, _ = p.Run("doctor")
	rig.Contains(t, out, "✗ git", "git-scm.com", "Install Chromium", "ln -s "+rig.Program())
}
