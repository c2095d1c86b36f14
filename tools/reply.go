package tools

import (
	"context"
	"encoding/base64"
	"encoding/json"

	"github.com/mark3labs/mcp-go/mcp"

	"example.com/longhaul/internal/harness"
)

func structured(reply []byte) *mcp.CallToolResult {
	return mcp.NewToolResultStructured(json.RawMessage(reply), string(reply))
}

func withPicture(reply, jpeg []byte) *mcp.CallToolResult {
	if jpeg == nil {
		return mcp.NewToolResultText(string(reply))
	}
	return mcp.NewToolResultImage(string(reply), base64.StdEncoding.EncodeToString(jpeg), "image/jpeg")
}

// refusal answers with an error that a model can act on, rather than a protocol error.
func refusal(ctx context.Context, p *harness.Project, err error) *mcp.CallToolResult {
	result := structured(fit(ctx, p, harness.AsRefusal(err)))
	result.IsError = true
	return result
}

// BadArguments is the refusal of a call whose arguments do not fit the tool's schema.
func BadArguments(tool, why string) *mcp.CallToolResult {
	return refusal(context.Background(), nil, harness.Refuse(harness.BadInput, why, "Call "+tool+" again with arguments as its schema gives them."))
}
