package tools

import (
	"context"

	"example.com/longhaul/internal/harness"
)

type tryCheckInput struct {
	Check      string `json:"check"`
	Screenshot *bool  `json:"screenshot,omitempty" jsonschema_description:"Default: only on failure"`
	SaveAs     string `json:"save_as,omitempty" jsonschema_description:"Keep it, if green, as 'smoke' or as a flow: 'NAME [sample args]', read as {{1}} {{2}}"`
	where
}

var tryCheck = tool[tryCheckInput, harness.TryReply]{
	name: "try_check",
	description: "Look at the app: runs a check in a fresh browser, changes no feature, and gives the failing line, " +
		"an outline of the page as targets, errors and a picture. A check has one command a line, quoted as in a shell:\n" +
		"goto PATH; click|dblclick|hover|check|uncheck T; fill|select T TEXT; press KEY; reload; see|gone|url TEXT; " +
		"expect T visible|hidden|checked|enabled|disabled; expect T text|value|count X; " +
		"http METHOD PATH [BODY]; status N; body TEXT; json a.0.b VALUE; run SHELL-LINE; output TEXT; use FLOW [ARGS].\n" +
		"T is ROLE:NAME (button:Add, textbox:\"New todo\"), text:, label:, testid: or css:. Commands wait by themselves. " +
		"{{unique}} is fresh for each run. More: longhaul://guide/checks",
	effect:  executes,
	core:    true,
	picture: func(reply harness.TryReply) []byte { return reply.Picture },
	run: func(ctx context.Context, p *harness.Project, in tryCheckInput) (harness.TryReply, error) {
		return p.Try(ctx, harness.TryRequest{Check: in.Check, Screenshot: in.Screenshot, SaveAs: in.SaveAs})
	},
}
