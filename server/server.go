// Package server assembles longhaul's MCP server, for the longhaul program and for any
// other Go program that wants to serve or script it.
package server

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	mcpserver "github.com/mark3labs/mcp-go/server"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/prompts"
	"example.com/longhaul/resources"
	"example.com/longhaul/tools"
)

// version is set by release builds.
var version string

// Version returns longhaul's version.
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "0.0.0-dev"
}

// DefaultHold is how long a call waits before it answers that it is still running. It is
// below the shortest timeout of any known host.
const DefaultHold = 45 * time.Second

// Options configure a server. The zero value serves the project that holds the working
// directory.
type Options struct {
	// Roots are the folders in and under which projects may lie. The first is the
	// default project.
	Roots []string
	// Hold replaces DefaultHold. If it is negative, calls wait until they finish.
	Hold time.Duration
	// OneCall says that the server will be closed after a single call, and the app with
	// it, so that replies can say so.
	OneCall bool
}

// Server is a longhaul MCP server. Close it to stop the apps and browsers that it started.
type Server struct {
	mcp      *mcpserver.MCPServer
	tools    *tools.Set
	projects *projects
	calls    atomic.Int64
	// open ends when the server is closed.
	open context.Context
	shut context.CancelFunc
}

// New returns a server. It starts nothing until a tool is called.
func New(options Options) (*Server, error) {
	projects, err := newProjects(options)
	if err != nil {
		return nil, err
	}
	if options.Hold == 0 {
		options.Hold = DefaultHold
	}
	hooks := &mcpserver.Hooks{}
	hooks.AddBeforeCallTool(func(_ context.Context, _ any, req *mcp.CallToolRequest) { tools.TidyArguments(req) })
	hooks.AddAfterCallTool(rewordValidation)
	s := &Server{projects: projects, tools: tools.New(projects.find, options.Hold)}
	s.open, s.shut = context.WithCancel(context.Background())
	s.mcp = mcpserver.NewMCPServer("longhaul", Version(),
		mcpserver.WithInstructions(prompts.Instructions()),
		mcpserver.WithToolCapabilities(false),
		mcpserver.WithPromptCapabilities(false),
		mcpserver.WithResourceCapabilities(false, false),
		mcpserver.WithInputSchemaValidation(),
		mcpserver.WithResourceRecovery(),
		mcpserver.WithHooks(hooks),
	)
	s.mcp.AddTools(s.tools.All()...)
	prompts.Add(s.mcp)
	resources.Add(s.mcp, func() (*harness.Project, error) { return projects.find("") })
	return s, nil
}

// rewordValidation gives the library's own complaint about arguments the form of a refusal.
func rewordValidation(_ context.Context, _ any, req *mcp.CallToolRequest, answer any) {
	result, ok := answer.(*mcp.CallToolResult)
	if ok && result != nil && result.IsError && result.StructuredContent == nil && len(result.Content) > 0 {
		why := strings.TrimPrefix(mcp.GetTextFromContent(result.Content[0]), "input schema validation failed: ")
		*result = *tools.BadArguments(req.Params.Name, strings.ReplaceAll(why, "<root>: ", ""))
	}
}

// MCP returns the underlying server, for use with mcp-go's transports and in-process client.
func (s *Server) MCP() *mcpserver.MCPServer { return s.mcp }

// ServeStdio speaks MCP over in and out until in ends or ctx does.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	// Calls that wait for the project's lock must leave room for the read-only tools.
	stdio := mcpserver.NewStdioServer(s.mcp)
	mcpserver.WithWorkerPoolSize(32)(stdio)
	if err := stdio.Listen(ctx, in, out); err != nil && ctx.Err() == nil {
		return err
	}
	return nil
}

// Reply is a tool's answer.
type Reply struct {
	// JSON is the reply's object. For a refusal it has refused, why and next.
	JSON    json.RawMessage
	Refused bool
}

// Call calls a tool as a client would. Arguments is anything that marshals to a JSON
// object, or nil. The error is for a tool that does not exist.
func (s *Server) Call(ctx context.Context, tool string, arguments any) (Reply, error) {
	request, err := json.Marshal(mcp.JSONRPCRequest{
		JSONRPC: mcp.JSONRPC_VERSION, ID: mcp.NewRequestId(s.calls.Add(1)),
		Request: mcp.Request{Method: string(mcp.MethodToolsCall)}, Params: mcp.CallToolParams{Name: tool, Arguments: arguments},
	})
	if err != nil {
		return Reply{}, err
	}
	switch answer := s.mcp.HandleMessage(ctx, request).(type) {
	case mcp.JSONRPCResponse:
		if result, ok := answer.Result.(*mcp.CallToolResult); ok && len(result.Content) > 0 {
			return Reply{JSON: json.RawMessage(mcp.GetTextFromContent(result.Content[0])), Refused: result.IsError}, nil
		}
	case mcp.JSONRPCError:
		return Reply{}, fmt.Errorf("calling %s: %s", tool, answer.Error.Message)
	}
	return Reply{}, fmt.Errorf("calling %s: no reply", tool)
}

// Close stops running calls, then the apps and browsers.
func (s *Server) Close() {
	s.shut()
	s.tools.Close()
	s.projects.close()
}
