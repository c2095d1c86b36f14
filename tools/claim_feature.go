package tools

import (
	"context"

	"example.com/longhaul/internal/harness"
)

type claimFeatureInput struct {
	ID    string `json:"id,omitempty" jsonschema_description:"Default: the next one"`
	Check string `json:"check,omitempty" jsonschema_description:"Run now, and should fail. It is the agreed meaning of done, and earns the best grade"`
	where
}

var claimFeature = tool[claimFeatureInput, harness.ClaimReply]{
	name:        "claim_feature",
	description: "Take a feature before building it, and get it in full.",
	effect:      executes,
	idempotent:  true,
	core:        true,
	run: func(ctx context.Context, p *harness.Project, in claimFeatureInput) (harness.ClaimReply, error) {
		return p.Claim(ctx, in.ID, in.Check)
	},
}
