package tools

import (
	"context"

	"example.com/longhaul/internal/harness"
)

type reviewFeatureInput struct {
	ID     string `json:"id"`
	Accept bool   `json:"accept"`
	Notes  string `json:"notes,omitempty" jsonschema_description:"What you did and saw; needed to reject"`
	where
}

var reviewFeature = tool[reviewFeatureInput, harness.ReviewReply]{
	name:        "review_feature",
	description: "An evaluator's verdict on a pass from another agent session. A rejection reopens the feature.",
	effect:      records,
	run: func(ctx context.Context, p *harness.Project, in reviewFeatureInput) (harness.ReviewReply, error) {
		return p.Review(ctx, in.ID, in.Accept, in.Notes)
	},
}
