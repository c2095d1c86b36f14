package tools

import (
	"context"
	"fmt"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/spec"
	"example.com/longhaul/internal/text"
)

type addFeaturesInput struct {
	Features []feature `json:"features"`
	where
}

type feature struct {
	Description string   `json:"description" jsonschema_description:"One small thing a user can do"`
	Steps       []string `json:"steps,omitempty" jsonschema_description:"How a user would test it"`
	Category    string   `json:"category,omitempty"`
	Priority    int      `json:"priority,omitempty" jsonschema_description:"1 is first"`
	DependsOn   []string `json:"depends_on,omitempty" jsonschema_description:"Ids. In a new list, positions from 1"`
	// Passes is taken, and ignored, because agents write features as the file spells them.
	Passes bool `json:"passes,omitempty" jsonschema:"-"`
}

func drafts(features []feature) []spec.Draft {
	out := make([]spec.Draft, len(features))
	for i, f := range features {
		out[i] = spec.Draft{Description: f.Description, Steps: f.Steps, Category: f.Category, Priority: f.Priority, DependsOn: f.DependsOn}
	}
	return out
}

var addFeatures = tool[addFeaturesInput, harness.AddReply]{
	name:        "add_features",
	description: "Append failing features, in batches. Once work has begun the owner must approve.",
	effect:      records,
	idempotent:  true,
	run: func(ctx context.Context, p *harness.Project, in addFeaturesInput) (harness.AddReply, error) {
		req, _ := ctx.Value(requestKey{}).(mcp.CallToolRequest)
		answer := server.ElicitationResponse(req.Params.InputResponses, approval)
		reply, err := p.AddFeatures(ctx, drafts(in.Features), answer != nil && answer.Action == mcp.ElicitationResponseActionAccept)
		if err != nil && answer == nil && harness.AsRefusal(err).Code == harness.OwnerNeeded && canElicit(ctx) {
			err = askOwner(in.Features)
		}
		return reply, err
	},
}

const approval = "approval"

// question is a tool's way of asking the person at the host before it answers.
type question struct{ result *mcp.CallToolResult }

func (*question) Error() string { return "waiting for the owner" }

func askOwner(features []feature) error {
	var message strings.Builder
	fmt.Fprintf(&message, "The agent wants to add %s to the sealed list. Accept?\n", text.Count(len(features), "feature"))
	for _, f := range features {
		fmt.Fprintf(&message, "\n- %s", text.Line(f.Description, 200))
	}
	noFields := struct {
		Type       string   `json:"type"`
		Properties struct{} `json:"properties"`
	}{Type: "object"}
	params := mcp.ElicitationParams{Message: message.String(), RequestedSchema: noFields}
	return &question{server.NewInputRequestBuilder("").Elicit(approval, params).ToolResult()}
}

// canElicit reports whether the client has said that it can show a form.
func canElicit(ctx context.Context) bool {
	var offered *mcp.ElicitationCapability
	if info := server.RequestProtocolInfoFromContext(ctx); info != nil && info.Modern {
		if info.ClientCapabilities != nil {
			offered = info.ClientCapabilities.Elicitation
		}
	} else if session, ok := server.ClientSessionFromContext(ctx).(server.SessionWithClientInfo); ok {
		offered = session.GetClientCapabilities().Elicitation
	}
	return offered != nil && (offered.Form != nil || offered.URL == nil)
}
