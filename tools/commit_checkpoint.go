package tools

import (
	"context"

	"example.com/longhaul/internal/harness"
)

type commitCheckpointInput struct {
	Message    string `json:"message" jsonschema_description:"What changed and why; the first line is the commit subject"`
	Next       string `json:"next,omitempty" jsonschema_description:"What the next agent, with no memory, should know"`
	Blockers   string `json:"blockers,omitempty"`
	EndSession bool   `json:"end_session,omitempty" jsonschema_description:"End even without a pass"`
	where
}

var commitCheckpoint = tool[commitCheckpointInput, harness.CheckpointReply]{
	name: "commit_checkpoint",
	description: "Run the gates, replay the saved checks, write the handoff note and commit. Ends the agent session if a feature passed. " +
		"Call it before you stop: even if a gate or check fails, it saves your note and work.",
	effect: executes,
	core:   true,
	run: func(ctx context.Context, p *harness.Project, in commitCheckpointInput) (harness.CheckpointReply, error) {
		return p.Checkpoint(ctx, harness.Handoff{Message: in.Message, Next: in.Next, Blockers: in.Blockers, EndSession: in.EndSession})
	},
}
