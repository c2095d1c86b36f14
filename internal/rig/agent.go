package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strconv"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"example.com/longhaul/internal/harness"
)

// Agent is an MCP client of its own `longhaul serve` process.
type Agent struct {
	*client.Client
	// Server is the server's process.
	Server *exec.Cmd
	p      *Project
}

// Connect starts a server in the project, with the given flags. It ends with the test.
func (p *Project) Connect(flags ...string) *Agent {
	p.T.Helper()
	return p.ConnectWith(nil, flags...)
}

// ConnectWith is Connect for a client with options.
func (p *Project) ConnectWith(options []client.ClientOption, flags ...string) *Agent {
	p.T.Helper()
	a := &Agent{p: p, Server: p.Command(append([]string{"serve"}, flags...)...)}
	stdio := transport.NewStdioWithOptions(program, nil, nil,
		transport.WithCommandFunc(func(context.Context, string, []string, []string) (*exec.Cmd, error) { return a.Server, nil }))
	a.Client = client.NewClient(stdio, options...)
	err := a.Start(context.Background())
	if err == nil {
		p.T.Cleanup(a.Quit)
		_, err = a.Initialize(context.Background(), mcp.InitializeRequest{Params: mcp.InitializeParams{ClientInfo: mcp.Implementation{Name: "test", Version: "1"}}})
	}
	if err != nil {
		p.T.Fatal(err)
	}
	return a
}

// Quit closes the connection and waits for the server to end.
func (a *Agent) Quit() { _ = a.Close() }

// Args is a tool's arguments, by name.
type Args map[string]any

// Reply holds the members of every tool's reply that tests look at.
type Reply struct {
	// JSON is the whole reply, and Picture says that one came with it.
	JSON    string `json:"-"`
	Picture bool   `json:"-"`

	Refused      harness.Code          `json:"refused"`
	Why          string                `json:"why"`
	Next         string                `json:"next"`
	Running      bool                  `json:"running"`
	OK           bool                  `json:"ok"`
	Line         int                   `json:"line"`
	State        harness.State         `json:"state"`
	Total        int                   `json:"total"`
	Passing      int                   `json:"passing"`
	Grade        harness.Grade         `json:"grade"`
	Grades       map[harness.Grade]int `json:"grades"`
	Violations   []string              `json:"violations"`
	ForOwner     []string              `json:"for_owner"`
	ToReview     []string              `json:"to_review"`
	NextFeature  *harness.Detail       `json:"next_feature"`
	Feature      *harness.Detail       `json:"feature"`
	Features     []harness.Brief       `json:"features"`
	Health       harness.Health        `json:"health"`
	Failed       []harness.Failure     `json:"failed"`
	NotRun       int                   `json:"not_run"`
	Notes        []string              `json:"notes"`
	Cursor       string                `json:"cursor"`
	URL          string                `json:"url"`
	Commit       string                `json:"commit"`
	Saved        string                `json:"saved"`
	Generated    []string              `json:"generated"`
	SessionEnded bool                  `json:"session_ended"`
}

// Try calls a tool. It gives an error for a failure of the connection, and for a reply
// that breaks the reply format.
func (a *Agent) Try(ctx context.Context, tool string, args Args) (Reply, error) {
	return Call(ctx, a.Client, tool, args)
}

// Call is Try for a client that belongs to no test.
func Call(ctx context.Context, c *client.Client, tool string, args Args) (Reply, error) {
	result, err := c.CallTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: tool, Arguments: args}})
	if err != nil {
		return Reply{}, err
	}
	r := Reply{JSON: mcp.GetTextFromContent(result.Content[0]), Picture: len(result.Content) > 1}
	if err := json.Unmarshal([]byte(r.JSON), &r); err != nil {
		return r, fmt.Errorf("%w in %s", err, r.JSON)
	}
	if r.Next == "" || len(r.JSON) > 4096 || result.IsError != (r.Refused != "") || result.IsError && r.Why == "" {
		return r, fmt.Errorf("a reply of %d bytes breaks the format: %s", len(r.JSON), r.JSON)
	}
	return r, nil
}

// Call calls a tool, which may refuse.
func (a *Agent) Call(tool string, args Args) Reply {
	a.p.T.Helper()
	r, err := a.Try(context.Background(), tool, args)
	if err != nil {
		a.p.T.Fatalf("%s: %v", tool, err)
	}
	return r
}

// Must calls a tool that must not refuse.
func (a *Agent) Must(tool string, args Args) Reply {
	a.p.T.Helper()
	return a.Refused("", tool, args)
}

// Refused calls a tool that must refuse with this code.
func (a *Agent) Refused(code harness.Code, tool string, args Args) Reply {
	a.p.T.Helper()
	r := a.Call(tool, args)
	if r.Refused != code {
		a.p.T.Fatalf("%s %v: want the refusal %q, got %s", tool, args, code, r.JSON)
	}
	return r
}

// Pass is the arguments that prove feature n with a check.
func Pass(n int, check string) Args {
	return Args{"id": strconv.Itoa(n), "passes": true, "check": check}
}

// Session is a whole honest agent session that builds feature n of Features. It returns
// the checkpoint's reply.
func (a *Agent) Session(n int) Reply {
	a.p.T.Helper()
	a.Must("start_session", nil)
	a.p.Build(n)
	a.Must("set_feature_pass", Pass(n, Check(n)))
	return a.Must("commit_checkpoint", Args{"message": fmt.Sprintf("Build part %d", n)})
}
