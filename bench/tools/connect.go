package main

import (
	"context"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/rig"
)

// A caller calls a tool that must succeed, and returns the text of its reply.
type caller func(tool string, args rig.Args) string

// A server is an MCP server, longhaul or a peer, behind the same client.
type server struct {
	t       testing.TB
	client  *client.Client
	process *exec.Cmd
	tools   []mcp.Tool
	// startup is the time from spawn to the answer to tools/list.
	startup time.Duration
}

func spawn(t testing.TB, cmd *exec.Cmd) *server {
	s := connect(t, transport.NewStdioWithOptions(cmd.Path, nil, nil,
		transport.WithCommandFunc(func(context.Context, string, []string, []string) (*exec.Cmd, error) { return cmd, nil })))
	s.process = cmd
	return s
}

func (p *project) stdio() *server { return spawn(p.T, p.Command("serve", "--hold=-1s")) }

func (p *project) http() *server {
	url, token := p.ServeHTTP("--hold=-1s")
	over, err := transport.NewStreamableHTTP(url, transport.WithHTTPHeaders(map[string]string{"Authorization": "Bearer " + token}))
	must(p.T, err)
	return connect(p.T, over)
}

func (p *project) commandLine(tool string, args rig.Args) string {
	return strings.TrimSpace(p.MustRun("call", tool, string(harness.JSON(args))))
}

func connect(t testing.TB, over transport.Interface) *server {
	s, ctx := &server{t: t, client: client.NewClient(over)}, context.Background()
	t.Cleanup(s.close)
	s.startup = timed(func() {
		must(t, s.client.Start(ctx))
		// All the servers speak this version, so none spends time on agreeing another.
		_, err := s.client.Initialize(ctx, mcp.InitializeRequest{Params: mcp.InitializeParams{
			ProtocolVersion: "2025-06-18", ClientInfo: mcp.Implementation{Name: "bench", Version: "1"},
		}})
		must(t, err)
		list, err := s.client.ListTools(ctx, mcp.ListToolsRequest{})
		must(t, err)
		s.tools = list.Tools
	})
	return s
}

func (s *server) close() { _ = s.client.Close() } // How a server ends is not measured.

func (s *server) call(tool string, args rig.Args) string {
	result, err := s.client.CallTool(context.Background(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: tool, Arguments: args}})
	must(s.t, err)
	var reply strings.Builder
	for _, content := range result.Content {
		if block, ok := content.(mcp.TextContent); ok {
			reply.WriteString(block.Text)
		}
	}
	if result.IsError {
		s.t.Fatalf("%s %v: %s", tool, args, &reply)
	}
	return reply.String()
}

// memory is the process's resident set, in bytes.
func (s *server) memory() int {
	out, err := exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(s.process.Process.Pid)).Output()
	must(s.t, err)
	kb, err := strconv.Atoi(strings.TrimSpace(string(out)))
	must(s.t, err)
	return kb << 10
}

// definitions is the size of the tools' names, descriptions and input schemas.
func (s *server) definitions() (bytes int) {
	for _, tool := range s.tools {
		bytes += len(tool.Name) + len(tool.Description) + len(harness.JSON(tool.InputSchema))
	}
	return bytes
}
