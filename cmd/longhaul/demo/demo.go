// Package demo plays a scripted agent against the real server, through a real MCP client,
// git and a browser.
package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"mvdan.cc/sh/v3/syntax"

	"example.com/longhaul/internal/browser"
	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/screen"
	"example.com/longhaul/internal/spec"
	"example.com/longhaul/internal/text"
)

// demo is one performance. After the first error its steps do nothing.
type demo struct {
	ctx      context.Context
	screen   *screen.Screen
	dir      string
	program  string
	client   *client.Client
	sessions int
	err      error
}

// Run builds the demo's project in dir, telling the story on s.
func Run(ctx context.Context, s *screen.Screen, dir string) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	if _, err := browser.Find(); err != nil {
		return err
	}
	s.Printf("%s", screen.Bold.Text("A scripted agent builds a shopping list."))
	s.Printf("%s", screen.Dim.Text("There is no model here. The server, its MCP client, git and the browser are real."))
	d := &demo{ctx: ctx, screen: s, dir: dir, program: program}
	d.story()
	d.hangUp()
	return d.err
}

// ServeApp is the demo project's web server: the files of ./public, on $PORT.
func ServeApp() error {
	listener, err := net.Listen("tcp", "127.0.0.1:"+os.Getenv("PORT"))
	if err != nil {
		return err
	}
	fmt.Printf("Serving http://%s\n", listener.Addr())
	server := http.Server{Handler: http.FileServer(http.Dir("public")), ReadHeaderTimeout: time.Minute}
	return server.Serve(listener)
}

func (d *demo) initScript() string {
	program, err := syntax.Quote(filepath.ToSlash(d.program), syntax.LangBash)
	d.err = errors.Join(d.err, err)
	return "#!/usr/bin/env bash\nexec " + program + " demo --serve-app\n"
}

func (d *demo) hangUp() {
	if d.client != nil {
		_ = d.client.Close() // The server has said all that it will.
	}
}

// session starts a new server process, as a new agent would.
func (d *demo) session(title string) {
	if d.err != nil {
		return
	}
	d.hangUp()
	d.sessions++
	d.screen.Printf("\n%s", screen.Bold.Text(fmt.Sprintf("Agent session %d · %s", d.sessions, title)))
	cmd := exec.Command(d.program, "serve", "--root", d.dir, "--hold=-1s")
	// The demo's commits are the script's, and owe nothing to the user's git settings.
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=longhaul demo", "GIT_AUTHOR_EMAIL=demo@example.com",
		"GIT_COMMITTER_NAME=longhaul demo", "GIT_COMMITTER_EMAIL=demo@example.com")
	d.client = client.NewClient(transport.NewStdioWithOptions(d.program, nil, nil,
		transport.WithCommandFunc(func(context.Context, string, []string, []string) (*exec.Cmd, error) { return cmd, nil })))
	if d.err = d.client.Start(d.ctx); d.err == nil {
		_, d.err = d.client.Initialize(d.ctx, mcp.InitializeRequest{
			Params: mcp.InitializeParams{ClientInfo: mcp.Implementation{Name: "longhaul demo", Version: "1"}},
		})
	}
}

func (d *demo) write(doing, path, content string) {
	if d.err == nil {
		d.screen.Printf("  %s", screen.Dim.Text("· "+doing))
		d.err = disk.Write(filepath.Join(d.dir, path), []byte(content), 0o644)
	}
}

func (d *demo) shortcut(doing string) {
	if d.err == nil {
		d.screen.Printf("  %s", screen.Yellow.Text("! "+doing))
	}
}

func (d *demo) dropLastFeature() {
	if d.err != nil {
		return
	}
	path := filepath.Join(d.dir, "feature_list.json")
	var list []json.RawMessage
	data, err := os.ReadFile(path)
	if d.err = errors.Join(err, json.Unmarshal(data, &list)); d.err == nil {
		d.err = disk.Write(path, harness.JSON(list[:len(list)-1]), 0o644)
	}
}

// arguments holds every argument that the script gives to a tool.
type arguments struct {
	Goal       string       `json:"goal,omitempty"`
	Features   []spec.Draft `json:"features,omitempty"`
	InitScript string       `json:"init_script,omitempty"`
	Agent      string       `json:"agent,omitempty"`
	ID         string       `json:"id,omitempty"`
	Passes     bool         `json:"passes,omitempty"`
	Check      string       `json:"check,omitempty"`
	What       string       `json:"what,omitempty"`
	Message    string       `json:"message,omitempty"`
	Next       string       `json:"next,omitempty"`
}

// reply holds the members of replies that the story tells of.
type reply struct {
	harness.Refusal
	State       harness.State  `json:"state"`
	Total       int            `json:"total"`
	Passing     int            `json:"passing"`
	ID          string         `json:"id"`
	Grade       harness.Grade  `json:"grade"`
	Commit      string         `json:"commit"`
	Replayed    int            `json:"replayed"`
	Health      harness.Health `json:"health"`
	NextFeature harness.Brief  `json:"next_feature"`
}

// call calls a tool and tells what it answered. The script stops if the server does not
// refuse exactly what it should.
func (d *demo) call(tool string, args arguments, want harness.Code) {
	if d.err != nil {
		return
	}
	result, err := d.client.CallTool(d.ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: tool, Arguments: args}})
	if d.err = err; err != nil {
		return
	}
	answer := mcp.GetTextFromContent(result.Content[0])
	var r reply
	if d.err = json.Unmarshal([]byte(answer), &r); d.err == nil && r.Code != want {
		d.err = fmt.Errorf("the script did not expect this from %s: %s", tool, answer)
	}
	switch {
	case d.err != nil:
	case want == "":
		d.screen.Printf("  %s %-18s %s", screen.Green.Text("✓"), tool, r.summary(tool))
	default:
		d.screen.Printf("  %s %-18s %s", screen.Red.Text("✗"), tool, screen.Red.Text("refused: "+string(r.Code)))
		d.screen.Printf("%s", screen.Indent("      ", r.cause()))
	}
}

func (r reply) summary(tool string) string {
	switch tool {
	case "init_project":
		return fmt.Sprintf("%s sealed, all failing", text.Count(r.Total, "feature"))
	case "start_session":
		return fmt.Sprintf("app up, %d of %d passing. Next: %s", r.Passing, r.Total, r.NextFeature.Title)
	case "set_feature_pass":
		return fmt.Sprintf("feature %s passed twice in the browser, and its check can fail", r.ID)
	case "commit_checkpoint":
		return fmt.Sprintf("%s green, committed %s. State: %s", text.Count(r.Replayed, "check"), r.Commit[:7], r.State)
	}
	return "the list is whole again, and the edit is saved in git"
}

func (r reply) cause() string {
	lines := r.Violations
	for _, f := range r.Failed {
		why, _, _ := strings.Cut(f.Why, "\n")
		lines = append(lines, fmt.Sprintf("feature %s %q fails at\n%s", f.ID, f.Title, text.Line(why, 110)))
	}
	if len(lines) == 0 {
		return r.Why
	}
	return strings.Join(lines, "\n")
}
