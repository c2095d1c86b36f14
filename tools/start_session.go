package tools

import (
	"context"

	"example.com/longhaul/internal/harness"
)

type startSessionInput struct {
	Agent string `json:"agent,omitempty" jsonschema_description:"Your model name"`
	where
}

var startSession = tool[startSessionInput, harness.Started]{
	name: "start_session",
	description: "Call first. Gives the state, last handoff and recent commits, starts the app, runs the health check, " +
		"and gives the next feature in full. Resumes interrupted work.",
	effect:     executes,
	idempotent: true,
	core:       true,
	run: func(ctx context.Context, p *harness.Project, in startSessionInput) (harness.Started, error) {
		return p.Start(ctx, in.Agent)
	},
}
