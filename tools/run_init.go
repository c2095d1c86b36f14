package tools

import (
	"context"

	"example.com/longhaul/internal/harness"
)

type runInitInput struct {
	Action string `json:"action,omitempty" jsonschema:"enum=start,enum=restart,enum=stop,enum=logs" jsonschema_description:"Default start"`
	Start  string `json:"start,omitempty" jsonschema_description:"Command that runs the server, if init.sh does not. Remembered"`
	URL    string `json:"url,omitempty" jsonschema_description:"The app's URL, if it is not found. Remembered"`
	where
}

var runInit = tool[runInitInput, harness.AppReply]{
	name: "run_init",
	description: "Run init.sh and the app, wait until ready, and give its url. Never start the app yourself: " +
		"tools that need it start it, and restart it when the code has changed.",
	effect:     executes,
	idempotent: true,
	core:       true,
	run: func(ctx context.Context, p *harness.Project, in runInitInput) (harness.AppReply, error) {
		return p.RunApp(ctx, harness.AppRequest{Action: in.Action, Start: in.Start, URL: in.URL})
	},
}
