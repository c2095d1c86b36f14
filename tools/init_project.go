package tools

import (
	"context"

	"example.com/longhaul/internal/harness"
)

type initProjectInput struct {
	Goal        string    `json:"goal,omitempty" jsonschema_description:"What to build, in full; saved as app_spec.txt"`
	Features    []feature `json:"features,omitempty"`
	InitScript  string    `json:"init_script,omitempty" jsonschema_description:"Text of init.sh: installs what is missing, then starts the app on $PORT with its data in $LONGHAUL_DATA"`
	Gates       []string  `json:"gates,omitempty" jsonschema_description:"Test, lint and type-check commands for each checkpoint"`
	FeatureFile string    `json:"feature_file,omitempty" jsonschema_description:"Path of an existing list, if unusual"`
	where
}

var initProject = tool[initProjectInput, harness.InitReply]{
	name: "init_project",
	description: "Once per project: create the feature list, init.sh and notes, or with no arguments adopt existing ones. " +
		"Seals the list, so that only pass states can change, and commits it.",
	effect:     records,
	idempotent: true,
	run: func(ctx context.Context, p *harness.Project, in initProjectInput) (harness.InitReply, error) {
		return p.Init(ctx, harness.InitRequest{
			Goal: in.Goal, Features: drafts(in.Features), InitScript: in.InitScript, Gates: in.Gates, FeatureFile: in.FeatureFile,
		})
	},
}
