// Package prompts holds what longhaul tells agents: the server's instructions, and one
// prompt for each role.
package prompts

import (
	"context"
	"embed"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

//go:embed *.md
var files embed.FS

// Prompt is the brief for one role.
type Prompt struct {
	Name        string
	Description string
	// TakesGoal says that the prompt is about a goal, which the caller may give.
	TakesGoal bool
}

// The prompts.
var (
	Planner       = Prompt{"planner", "Turn a goal into an ambitious product spec, app_spec.txt", true}
	Initializer   = Prompt{"initializer", "Turn a goal or app_spec.txt into a sealed feature list and init.sh", true}
	CodingSession = Prompt{"coding_session", "Get your bearings, build and prove one feature, and hand off", false}
	Evaluator     = Prompt{"evaluator", "Judge, as a sceptic, the passes that wait for review", false}
)

// All lists the prompts in the order that a project meets them.
var All = []Prompt{Planner, Initializer, CodingSession, Evaluator}

// Instructions teaches the routine to a model that has been given no prompt.
func Instructions() string { return read("instructions") }

// Text returns the prompt, followed by the goal if it takes one.
func (p Prompt) Text(goal string) string {
	if goal = strings.TrimSpace(goal); goal == "" || !p.TakesGoal {
		return read(p.Name)
	}
	if len(strings.Fields(goal)) == 1 {
		// Claude Code gives a prompt one word for each argument, and shows the model the whole line.
		goal += "\n\nIf the owner typed more than this one word, all of it is the goal."
	}
	return read(p.Name) + "\n## The owner's goal\n\n" + goal + "\n"
}

func read(name string) string {
	data, err := files.ReadFile(name + ".md")
	if err != nil {
		panic(err) // The files are part of the program.
	}
	return string(data)
}

// Add gives s the prompts.
func Add(s *server.MCPServer) {
	for _, p := range All {
		options := []mcp.PromptOption{mcp.WithPromptDescription(p.Description)}
		if p.TakesGoal {
			options = append(options, mcp.WithArgument("goal", mcp.ArgumentDescription("What to build")))
		}
		s.AddPrompt(mcp.NewPrompt(p.Name, options...), func(_ context.Context, req mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			message := mcp.NewPromptMessage(mcp.RoleUser, mcp.NewTextContent(p.Text(req.Params.Arguments["goal"])))
			return mcp.NewGetPromptResult(p.Description, []mcp.PromptMessage{message}), nil
		})
	}
}
