package realhost

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
)

// Step is one thing that the mock model does: call a tool, or say something and stop.
type Step struct {
	Tool  string
	Input any
	Text  string
}

// Use calls a tool by the name that the host gives it, such as Bash.
func Use(tool string, input any) Step { return Step{Tool: tool, Input: input} }

// LonghaulPrefix starts the names of longhaul's tools, in steps and in Conversation.Tools,
// whichever the host.
const LonghaulPrefix = "mcp__longhaul__"

// Longhaul calls a tool of the MCP server named longhaul.
func Longhaul(tool string, args any) Step { return Use(LonghaulPrefix+tool, args) }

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

// Conversation is what the model has seen of one run of its host.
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

// next takes what a request shows of a conversation, and returns its next step, with an id
// for it. A request with no tools is a side job, such as a title.
func (m *mock) next(c Conversation) (step Step, id string) {
	if len(c.Tools) == 0 {
		return Say("Noted."), "aside"
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if c.Number = slices.IndexFunc(m.conversations, func(known Conversation) bool { return known.id == c.id }); c.Number < 0 {
		c.Number, m.conversations = len(m.conversations), append(m.conversations, Conversation{})
	}
	c.Turn = m.conversations[c.Number].Turn
	step = m.script(c)
	c.Turn++
	m.conversations[c.Number] = c
	return step, fmt.Sprintf("%d_%d", c.Number, c.Turn)
}

// arguments is the step's input in JSON.
func (s Step) arguments() string {
	if input := quote(s.Input); input != "null" {
		return input
	}
	return "{}"
}

func quote(v any) string {
	data, _ := json.Marshal(v) // Scripts hold plain data.
	return string(data)
}

// send streams events, each a type and the other members of its object.
func send(w http.ResponseWriter, events [][2]string) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", event[0], event[1])
	}
}
