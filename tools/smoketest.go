package tools

import (
	"context"

	"example.com/longhaul/internal/harness"
)

type smokeTestInput struct {
	Scope string `json:"scope,omitempty" jsonschema:"enum=sample,enum=all" jsonschema_description:"Default sample: as many as the time budget allows"`
	where
}

var smokeTest = tool[smokeTestInput, harness.HealthReply]{
	name: "smoke_test",
	description: "Health check, needed before new work: starts the app and replays the saved checks. " +
		"On committed code a failure sets its feature back to failing; a mended one passes again.",
	effect:     executes,
	idempotent: true,
	core:       true,
	run: func(ctx context.Context, p *harness.Project, in smokeTestInput) (harness.HealthReply, error) {
		return p.CheckHealth(ctx, in.Scope == "all")
	},
}
