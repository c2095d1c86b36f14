package realhost

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/longhaul/internal/rig/npm"
)

// ClaudeVersion is the release of Claude Code that the tests run.
const ClaudeVersion = "2.1.358"

// NewClaude installs Claude Code if need be, and starts a mock that answers by the script until
// the test ends.
func NewClaude(t testing.TB, script Script) *Host {
	t.Helper()
	h, api := newHost(t, script, (*mock).anthropic)
	modules := npm.Install(t, "@anthropic-ai/claude-code@"+ClaudeVersion)
	h.Link(t, "claude", filepath.Join(modules, "@anthropic-ai", "claude-code-"+npm.Platform, "claude"))
	h.Env = append(h.Env, "ANTHROPIC_API_KEY=dummy", "ANTHROPIC_BASE_URL="+api, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	return h
}

type block struct {
	Type    string `json:"type"`
	Text    string `json:"text"`
	IsError bool   `json:"is_error"`
	Content blocks `json:"content"`
}

// blocks is content, which the API also takes as a bare string.
type blocks []block

func (b *blocks) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*b = blocks{{Type: "text", Text: text}}
		return nil
	}
	return json.Unmarshal(data, (*[]block)(b))
}

func (b blocks) text() string {
	var parts []string
	for _, one := range b {
		if one.Text != "" {
			parts = append(parts, one.Text)
		}
	}
	return strings.Join(parts, "\n")
}

type request struct {
	System   blocks
	Messages []struct{ Content blocks }
	Tools    []struct{ Name string }
	// The user's id includes that of the conversation.
	Metadata struct {
		UserID string `json:"user_id"`
	}
}

func (b blocks) result(isError bool) Result {
	return Result{b.text(), isError, slices.ContainsFunc(b, func(b block) bool { return strings.HasSuffix(b.Type, "image") })}
}

// anthropic speaks the Messages API.
func (m *mock) anthropic(w http.ResponseWriter, r *http.Request) {
	var req request
	if r.URL.Path != "/v1/messages" || json.NewDecoder(r.Body).Decode(&req) != nil {
		http.NotFound(w, r)
		return
	}
	c := Conversation{Text: req.System.text(), id: req.Metadata.UserID}
	for _, tool := range req.Tools {
		c.Tools = append(c.Tools, tool.Name)
	}
	for _, message := range req.Messages {
		c.Text += "\n" + message.Content.text()
		for _, b := range message.Content {
			if b.Type == "tool_result" {
				c.Results = append(c.Results, b.Content.result(b.IsError))
			}
		}
	}
	step, id := m.next(c)
	start, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":`+quote(step.Text)+`}`, "end_turn"
	if step.Tool != "" {
		start = `{"type":"tool_use","id":"toolu_` + id + `","name":` + quote(step.Tool) + `,"input":{}}`
		delta, stop = `{"type":"input_json_delta","partial_json":`+quote(step.arguments())+`}`, "tool_use"
	}
	send(w, [][2]string{
		{"message_start", `,"message":{"id":"msg_` + id + `","type":"message","role":"assistant","model":"mock","content":[],"usage":{"input_tokens":100,"output_tokens":1}}`},
		{"content_block_start", `,"index":0,"content_block":` + start},
		{"content_block_delta", `,"index":0,"delta":` + delta},
		{"content_block_stop", `,"index":0`},
		{"message_delta", `,"delta":{"stop_reason":"` + stop + `"},"usage":{"output_tokens":10}`},
		{"message_stop", ""},
	})
}
