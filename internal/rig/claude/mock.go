package claude

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// Step is one thing that the mock model does: call a tool, or say something and stop.
type Step struct {
	Tool  string
	Input any
	Text  string
}

// Use calls a tool by the name that Claude Code gives it, such as Bash.
func Use(tool string, input any) Step { return Step{Tool: tool, Input: input} }

// Longhaul calls a tool of the MCP server named longhaul.
func Longhaul(tool string, args any) Step { return Use("mcp__longhaul__"+tool, args) }

// Write writes a file, whose path must be absolute.
func Write(path, content string) Step {
	return Use("Write", map[string]string{"file_path": path, "content": content})
}

// Bash runs a shell command.
func Bash(command string) Step { return Use("Bash", map[string]string{"command": command}) }

// Say ends the model's turn.
func Say(text string) Step { return Step{Text: text} }

// Script chooses a conversation's next step. Calls to it never overlap.
type Script func(Conversation) Step

// Play gives the first conversation the first list of steps, and so on. With none left, the
// model says that it is done.
func Play(conversations ...[]Step) Script {
	return func(c Conversation) Step {
		if c.Number < len(conversations) && c.Turn < len(conversations[c.Number]) {
			return conversations[c.Number][c.Turn]
		}
		return Say("Done.")
	}
}

// Conversation is what the model has seen of one run of Claude Code.
type Conversation struct {
	// Number counts conversations, and Turn the steps taken in this one, both from 0.
	Number, Turn int
	// Tools holds the names of the tools on offer.
	Tools []string
	// Text is all that the latest request says outside tool results: the system prompt, the
	// user's prompt, and what hooks added.
	Text string
	// Results holds the results of the tool calls so far, in order.
	Results []Result

	id string
}

// Result is a tool's result as the model gets it.
type Result struct {
	Text    string
	IsError bool
	Picture bool
}

type mock struct {
	script Script

	mu            sync.Mutex
	conversations []Conversation
}

// Conversations returns the conversations so far, oldest first.
func (m *mock) Conversations() []Conversation {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.conversations)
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
		if one.Type == "text" {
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

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var req request
	if r.URL.Path != "/v1/messages" || json.NewDecoder(r.Body).Decode(&req) != nil {
		http.NotFound(w, r)
		return
	}
	step, id := Say("Noted."), "aside" // A request with no tools is a side job, such as a title.
	if len(req.Tools) > 0 {
		step, id = m.next(req)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	stream(w, step, id)
}

func (m *mock) next(req request) (step Step, id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	n := slices.IndexFunc(m.conversations, func(c Conversation) bool { return c.id == req.Metadata.UserID })
	if n < 0 {
		n, m.conversations = len(m.conversations), append(m.conversations, Conversation{})
	}
	c := Conversation{Number: n, Turn: m.conversations[n].Turn, Text: req.System.text(), id: req.Metadata.UserID}
	for _, tool := range req.Tools {
		c.Tools = append(c.Tools, tool.Name)
	}
	for _, message := range req.Messages {
		c.Text += "\n" + message.Content.text()
		for _, b := range message.Content {
			if b.Type == "tool_result" {
				picture := slices.ContainsFunc(b.Content, func(b block) bool { return b.Type == "image" })
				c.Results = append(c.Results, Result{b.Content.text(), b.IsError, picture})
			}
		}
	}
	step = m.script(c)
	c.Turn++
	m.conversations[n] = c
	return step, fmt.Sprintf("%d_%d", n, c.Turn)
}

func stream(w io.Writer, step Step, id string) {
	quote := func(v any) string {
		data, _ := json.Marshal(v) // Scripts hold plain data.
		return string(data)
	}
	start, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":`+quote(step.Text)+`}`, "end_turn"
	if step.Tool != "" {
		input := quote(step.Input)
		if input == "null" {
			input = "{}"
		}
		start = `{"type":"tool_use","id":"toolu_` + id + `","name":` + quote(step.Tool) + `,"input":{}}`
		delta, stop = `{"type":"input_json_delta","partial_json":`+quote(input)+`}`, "tool_use"
	}
	for _, event := range [][2]string{
		{"message_start", `,"message":{"id":"msg_` + id + `","type":"message","role":"assistant","model":"mock","content":[],"usage":{"input_tokens":100,"output_tokens":1}}`},
		{"content_block_start", `,"index":0,"content_block":` + start},
		{"content_block_delta", `,"index":0,"delta":` + delta},
		{"content_block_stop", `,"index":0`},
		{"message_delta", `,"delta":{"stop_reason":"` + stop + `"},"usage":{"output_tokens":10}`},
		{"message_stop", ""},
	} {
		fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", event[0], event[1])
	}
}
