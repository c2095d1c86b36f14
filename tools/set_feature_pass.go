package tools

import (
	"context"

	"example.com/longhaul/internal/harness"
)

type setFeaturePassInput struct {
	ID      string `json:"id"`
	Passes  bool   `json:"passes"`
	Check   string `json:"check,omitempty" jsonschema_description:"As for try_check. Default: the saved or claimed one"`
	Reason  string `json:"reason,omitempty" jsonschema_description:"Needed for false, to replace a saved check, or to use no browser on an app with pages"`
	Blocked bool   `json:"blocked,omitempty" jsonschema_description:"With false: hand it to the owner"`
	where
}

var setFeaturePass = tool[setFeaturePassInput, harness.PassReply]{
	name: "set_feature_pass",
	description: "The only way to mark a feature. For true, longhaul runs the check twice, makes sure that it can fail, and saves it for replay. " +
		"Put a line `step N` (or N-M) before the lines for each written step, or `skip \"why\"` under one that no machine can check. " +
		"Put {{unique}} in data that it creates.",
	effect: executes,
	core:   true,
	run: func(ctx context.Context, p *harness.Project, in setFeaturePassInput) (harness.PassReply, error) {
		return p.SetPass(ctx, harness.PassRequest{ID: in.ID, Passes: in.Passes, Check: in.Check, Reason: in.Reason, Blocked: in.Blocked})
	},
}
