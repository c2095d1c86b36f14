package tools

import (
	"context"

	"example.com/longhaul/internal/harness"
)

type readProgressInput struct {
	Query  string `json:"query,omitempty" jsonschema_description:"Search all notes"`
	Cursor string `json:"cursor,omitempty" jsonschema_description:"From the last reply, for older notes"`
	where
}

var readProgress = tool[readProgressInput, harness.Briefing]{
	name:        "read_progress",
	description: "Briefing: state, pass counts by grade, next feature, violations, newest notes, recent commits. Runs nothing.",
	effect:      reads,
	core:        true,
	run: func(ctx context.Context, p *harness.Project, in readProgressInput) (harness.Briefing, error) {
		return p.Brief(ctx, in.Query, in.Cursor)
	},
}
