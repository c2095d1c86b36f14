package tools

import (
	"context"

	"example.com/longhaul/internal/harness"
)

type listFailingFeaturesInput struct {
	Category string `json:"category,omitempty"`
	Query    string `json:"query,omitempty" jsonschema_description:"Words that must all occur"`
	ID       string `json:"id,omitempty" jsonschema_description:"Give this one feature in full, passing or not: steps, saved check, pictures"`
	Limit    int    `json:"limit,omitempty" jsonschema_description:"Default 10"`
	Cursor   string `json:"cursor,omitempty" jsonschema_description:"From the last reply"`
	where
}

var listFailingFeatures = tool[listFailingFeaturesInput, harness.ListReply]{
	name:        "list_failing_features",
	description: "Failing features in working order: regressed first, then by priority with dependencies met.",
	effect:      reads,
	core:        true,
	run: func(ctx context.Context, p *harness.Project, in listFailingFeaturesInput) (harness.ListReply, error) {
		return p.List(ctx, harness.ListRequest{Category: in.Category, Query: in.Query, ID: in.ID, Limit: in.Limit, Cursor: in.Cursor})
	},
}
