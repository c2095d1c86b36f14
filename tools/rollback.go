package tools

import (
	"context"

	"example.com/longhaul/internal/harness"
)

type rollbackInput struct {
	What   string `json:"what" jsonschema:"enum=spec,enum=work" jsonschema_description:"spec: restore the sealed files. work: return the code to the last checkpoint"`
	To     string `json:"to,omitempty" jsonschema_description:"An earlier commit, for work"`
	Reason string `json:"reason,omitempty"`
	where
}

var rollback = tool[rollbackInput, harness.RollbackReply]{
	name:        "rollback",
	description: "Undo. What it replaces is first saved to a git ref.",
	effect:      replaces,
	idempotent:  true,
	run: func(ctx context.Context, p *harness.Project, in rollbackInput) (harness.RollbackReply, error) {
		return p.Rollback(ctx, harness.RollbackRequest{What: in.What, To: in.To, Reason: in.Reason})
	},
}
