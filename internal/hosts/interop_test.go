//go:build interop

package hosts_test

import (
	"slices"
	"strings"
	"testing"

	"example.com/longhaul/internal/rig"
	"example.com/longhaul/internal/rig/realhost"
	"example.com/longhaul/tools"
)

const pageServer = `require("http").createServer((_, r) => r.setHeader("content-type", "text/html").end(require("fs").readFileSync("page.html"))).listen(process.env.PORT, "127.0.0.1")`

// website returns an adopted project of two features whose app serves a page.
func website(t *testing.T) *rig.Project {
	p := rig.New(t)
	p.Write("feature_list.json", rig.Features(2), "init.sh", "exec node server.js\n", "page.html", "<h1>Kites</h1>", "server.js", pageServer)
	p.MustRun("init")
	return p
}

func offersEveryTool(t *testing.T, c realhost.Conversation) {
	t.Helper()
	for _, tool := range tools.New(nil, 0).All() {
		if !slices.Contains(c.Tools, realhost.LonghaulPrefix+tool.Tool.Name) {
			t.Errorf("%s is not among %s", tool.Tool.Name, strings.Join(c.Tools, " "))
		}
	}
}

func TestOtherHostsListCallAndSeeAPicture(t *testing.T) {
	for _, c := range []struct {
		name  string
		start func(testing.TB, realhost.Script) *realhost.Host
		args  []string
	}{
		{"codex", realhost.NewCodex, []string{"exec", "--config", `mcp_servers.longhaul.default_tools_approval_mode="approve"`, "Look at the app"}},
		{"gemini", realhost.NewGemini, []string{"--allowed-tools", "mcp_longhaul_*", "--prompt", "Look at the app"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := website(t)
			h := c.start(t, realhost.Play([]realhost.Step{
				realhost.Longhaul("read_progress", nil),
				realhost.Longhaul("try_check", rig.Args{"check": "goto /\nsee Kites", "screenshot": true}),
				realhost.Say("I saw it."),
			}))
			h.Run(t, p.Dir, "longhaul", "install", c.name)
			rig.Contains(t, h.Run(t, p.Dir, c.name, c.args...), "I saw it.")
			seen := h.Conversations()[0]
			offersEveryTool(t, seen)
			rig.Contains(t, seen.Results[0].Text, `"total":2`)
			rig.Contains(t, seen.Results[1].Text, `"ok":true`)
			rig.Equal(t, "picture", seen.Results[1].Picture, true)
		})
	}
}
