// Package hosts plugs longhaul into the programs that run agents: it edits their settings,
// answers their hooks, and diagnoses the set-up.
package hosts

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/text"
)

// The events that Hook answers.
const (
	sessionStart = "SessionStart"
	preToolUse   = "PreToolUse"
	stop         = "Stop"
)

// editTools are Claude Code's tools that write a file.
const editTools = "Edit|MultiEdit|Write|NotebookEdit"

// event is what Claude Code tells a hook.
type event struct {
	Name       string `json:"hook_event_name"`
	Dir        string `json:"cwd"`
	Transcript string `json:"transcript_path"`
	// Continued says that a hook has already kept this turn from stopping.
	Continued bool   `json:"stop_hook_active"`
	Tool      string `json:"tool_name"`
	Input     struct {
		File     string `json:"file_path"`
		Notebook string `json:"notebook_path"`
		Command  string `json:"command"`
	} `json:"tool_input"`
}

type answer struct {
	Decision string   `json:"decision,omitempty"`
	Reason   string   `json:"reason,omitempty"`
	Specific specific `json:"hookSpecificOutput,omitzero"`
}

type specific struct {
	Event    string `json:"hookEventName"`
	Context  string `json:"additionalContext,omitempty"`
	Decision string `json:"permissionDecision,omitempty"`
	Reason   string `json:"permissionDecisionReason,omitempty"`
}

// Hook reads one of Claude Code's events from in, and writes the answer, if there is one, to out.
func Hook(ctx context.Context, in io.Reader, out io.Writer) (err error) {
	// A panic would exit 2, which Claude Code takes as an order to block.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a fault in the hook: %v", cause)
		}
	}()
	var e event
	if err := json.UnmarshalRead(in, &e, jsontext.AllowInvalidUTF8(true)); err != nil {
		return fmt.Errorf("standard input does not hold a hook's event: %w", err)
	}
	a, err := e.answer(ctx)
	if err == nil && a != (answer{}) {
		_, err = fmt.Fprintf(out, "%s\n", harness.JSON(a))
	}
	return err
}

func (e event) answer(ctx context.Context) (answer, error) {
	if e.Name == preToolUse {
		refusal := e.forbidden()
		if refusal == nil {
			return answer{}, nil // Not "allow", which would pass over the user's own permissions.
		}
		return answer{Specific: specific{Event: e.Name, Decision: "deny", Reason: refusal.Why + ". " + refusal.Next}}, nil
	}
	dir, ok := harness.Adopted(e.Dir)
	if !ok {
		return answer{}, nil
	}
	p := harness.Open(dir, harness.Options{Run: os.Getenv(harness.RunVariable)})
	defer p.Close()
	switch {
	case e.Name == sessionStart:
		return answer{Specific: specific{Event: e.Name, Context: briefing(ctx, p)}}, nil
	case e.Name == stop && !e.Continued:
		unsaved, err := p.Unsaved(ctx)
		if unsaved == nil || e.onlyChatting() {
			return answer{}, err
		}
		return answer{Decision: "block", Reason: unsaved.Advice}, unsaved.Reminded()
	}
	return answer{}, nil
}

// forbidden returns why the tool may not run, or nil.
func (e event) forbidden() *harness.Refusal {
	switch {
	case e.Tool == "Bash":
		return newShell(e.Dir).forbidden(e.Input.Command)
	case slices.Contains(strings.Split(editTools, "|"), e.Tool):
		return harness.ForbidEdit(from(e.Dir, cmp.Or(e.Input.File, e.Input.Notebook)), false)
	}
	return nil
}

func briefing(ctx context.Context, p *harness.Project) string {
	const most = 8000 // Claude Code moves a longer text out of the context.
	var facts any
	facts, err := p.Brief(ctx, "", "")
	if err != nil {
		facts = harness.AsRefusal(err)
	}
	return "longhaul keeps this project's feature list, and its tools carry the work from one agent session to the next. " +
		"When you are asked to work on the project, follow `next` in this briefing:\n" + text.Clip(string(harness.JSON(facts)), most)
}

// onlyChatting reports whether the conversation is known to have neither edited a file nor
// worked through longhaul. The unsaved work is then somebody else's.
func (e event) onlyChatting() bool {
	const works = `(start_session|smoke_test|claim_feature|set_feature_pass)`
	transcript, err := os.ReadFile(e.Transcript)
	return err == nil && len(transcript) > 0 &&
		!regexp.MustCompile(`"type":"tool_use","id":"[^"]*","name":"((`+editTools+`|mcp__[^"]*__`+works+`)"|Bash","input":\{"command":"([^"\\]|\\.)*longhaul call `+works+`)`).Match(transcript)
}
