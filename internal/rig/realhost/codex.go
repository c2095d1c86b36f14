package realhost

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"example.com/longhaul/internal/git/gittest"
	"example.com/longhaul/internal/rig/npm"
)

// CodexVersion is the release of Codex that the tests run.
const CodexVersion = "0.177.4"

// NewCodex is NewClaude for Codex, which is codex in Bin. Its settings name the mock as the model's
// provider. Write and Bash are not its tools: it has Use("exec_command", {"cmd": …}).
func NewCodex(t testing.TB, script Script) *Host {
	t.Helper()
	h, api := newHost(t, script, (*mock).openAI)
	h.Link(t, "node", "node")
	h.Link(t, "codex", filepath.Join(npm.Install(t, "@openai/codex@"+CodexVersion), ".bin", "codex"))
	h.Env = append(h.Env, "MOCK_API_KEY=dummy")
	gittest.Write(t, h.Home, ".codex/config.toml", fmt.Sprintf(`model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false

[model_providers.mock]
name = "mock"
base_url = "%s/v1"
env_key = "MOCK_API_KEY"
`, api))
	return h
}

// openAI speaks the Responses API, where each MCP server is a namespace of tools.
func (m *mock) openAI(w http.ResponseWriter, r *http.Request) {
	var req struct {
		Instructions string
		Conversation string `json:"prompt_cache_key"`
		Input        []struct {
			Type            string
			Content, Output blocks
		}
		Tools []struct {
			Name  string
			Tools []struct{ Name string }
		}
	}
	if r.URL.Path != "/v1/responses" || json.NewDecoder(r.Body).Decode(&req) != nil {
		http.NotFound(w, r)
		return
	}
	c := Conversation{Text: req.Instructions, id: req.Conversation}
	for _, tool := range req.Tools {
		if len(tool.Tools) == 0 {
			c.Tools = append(c.Tools, tool.Name)
		}
		for _, inner := range tool.Tools {
			c.Tools = append(c.Tools, tool.Name+"__"+inner.Name)
		}
	}
	for _, item := range req.Input {
		if c.Text += "\n" + item.Content.text(); item.Type == "function_call_output" {
			c.Results = append(c.Results, item.Output.result(false)) // This API has no mark for an error.
		}
	}
	step, id := m.next(c)
	item := `{"type":"message","role":"assistant","id":"msg_` + id + `","content":[{"type":"output_text","text":` + quote(step.Text) + `}]}`
	if step.Tool != "" {
		name := `"name":` + quote(step.Tool)
		if tool, ok := strings.CutPrefix(step.Tool, LonghaulPrefix); ok {
			name = `"namespace":"mcp__longhaul","name":` + quote(tool)
		}
		item = `{"type":"function_call","call_id":"call_` + id + `",` + name + `,"arguments":` + quote(step.arguments()) + `}`
	}
	send(w, [][2]string{
		{"response.created", `,"response":{"id":"resp_` + id + `"}`},
		{"response.output_item.done", `,"item":` + item},
		{"response.completed", `,"response":{"id":"resp_` + id + `","usage":{"input_tokens":100,"output_tokens":10,"total_tokens":110}}`},
	})
}
