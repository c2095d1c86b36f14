package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/longhaul/internal/browser"
	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/rig"
	"example.com/longhaul/internal/rig/npm"
)

const (
	backlogPackage    = "backlog.md@1.52.0"
	playwrightPackage = "@playwright/mcp@0.0.88"
)

// backlog returns how to start Backlog.md on the tasks of a shape. It runs the native
// program, which starts sooner than the package's Node launcher.
func backlog(t testing.TB, s shape) func() *server {
	program := filepath.Join(npm.Install(t, backlogPackage), "backlog.md-"+npm.Platform, "backlog")
	p := rig.New(t)
	p.Git("init", "-q")
	p.Write("backlog/config.yml", `project_name: "bench"
default_status: "To Do"
statuses: ["To Do", "In Progress", "Done"]
remote_operations: false
check_active_branches: false
task_prefix: "task"
`)
	for n := 1; n <= s.features; n++ {
		status := "To Do"
		if n <= s.proven {
			status = "Done"
		}
		p.Write(fmt.Sprintf("backlog/tasks/task-%d - Feature.md", n), fmt.Sprintf(`---
id: TASK-%[1]d
title: Feature number %[1]d works
status: %[2]s
assignee: []
created_date: '2026-01-01 09:00'
labels: [functional]
dependencies: []
---

## Acceptance Criteria
<!-- AC:BEGIN -->
- [ ] #1 Run part %[1]d and see that it says so
<!-- AC:END -->
`, n, status))
	}
	return func() *server {
		cmd := exec.Command(program, "mcp", "start")
		cmd.Dir = p.Dir
		return spawn(t, cmd)
	}
}

func playwright(t testing.TB) func() *server {
	chromium, err := browser.Find()
	must(t, err)
	args := []string{filepath.Join(npm.Install(t, playwrightPackage), "@playwright", "mcp", "cli.js"), "--headless", "--isolated", "--executable-path", chromium}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	dir := t.TempDir()
	return func() *server {
		cmd := exec.Command("node", args...)
		cmd.Dir = dir
		return spawn(t, cmd)
	}
}

// A contender is a server as a host first meets it.
type contender struct {
	name                string
	start               func() *server
	first               func(*server)
	startup             time.Duration
	memory, definitions int
}

// meet starts longhaul, Backlog.md and Playwright MCP in turn, so that a busy spell slows them alike.
func meet(p *project) []*contender {
	all := []*contender{
		{name: "longhaul", start: p.stdio, first: func(s *server) { s.call("read_progress", nil) }},
		{name: "Backlog.md", start: backlog(p.T, p.shape), first: func(s *server) { listTasks(s) }},
		{name: "Playwright MCP", start: playwright(p.T), first: func(*server) {}},
	}
	var times samples
	for range 2**runs + 1 {
		for _, c := range all {
			s := c.start()
			times.add(c.name, s.startup)
			c.first(s)
			c.startup, c.memory, c.definitions = times.median(c.name), max(c.memory, s.memory()), s.definitions()
			s.close()
		}
	}
	return all
}

func listTasks(s *server) string { return s.call("task_list", rig.Args{"status": "To Do"}) }

// A listing is the time to list what is left to do, and the size of Backlog.md's reply.
type listing struct {
	shape
	ours, theirs time.Duration
	theirBytes   int
}

func compareListing(p *project) listing {
	ours, theirs := p.stdio(), backlog(p.T, p.shape)()
	defer ours.close()
	defer theirs.close()
	l := listing{shape: p.shape, theirBytes: len(listTasks(theirs))}
	if last := fmt.Sprintf("Feature number %d works", p.features); !strings.Contains(listTasks(theirs), last) {
		p.T.Fatalf("Backlog.md does not list %q", last)
	}
	var times samples
	for range 5 * *runs {
		times.add("ours", timed(func() { ours.call("list_failing_features", nil) }))
		times.add("theirs", timed(func() { listTasks(theirs) }))
	}
	l.ours, l.theirs = times.median("ours"), times.median("theirs")
	return l
}

// A cost is what a job took of an agent's context.
type cost struct{ calls, bytes int }

func (c *cost) counting(call caller) caller {
	return func(tool string, args rig.Args) string {
		reply := call(tool, args)
		c.calls, c.bytes = c.calls+1, c.bytes+len(harness.JSON(args))+len(reply)
		return reply
	}
}

const todoPage = `<!doctype html><title>Todos</title><form><input aria-label=Todo><button>Add</button></form><ul></ul><script>
const todos = JSON.parse(localStorage.todos ?? "[]"), box = document.querySelector("input");
const show = todo => document.querySelector("ul").appendChild(document.createElement("li")).append(todo);
todos.forEach(show);
onsubmit = event => { event.preventDefault(); show(box.value); todos.push(box.value); localStorage.todos = JSON.stringify(todos); box.value = ""; };
</script>`

// compareSession counts a whole agent session with a browser proof, and the same eight steps
// alone through Playwright MCP, with selectors known beforehand.
func compareSession(t testing.TB) (ours, theirs cost) {
	p := &project{Project: rig.Sealed(t, 2, "external_app = true")}
	p.Write("public/index.html", "<h1>Nothing yet</h1>")
	app := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(p.Dir, "public"))))
	defer app.Close()
	p.Write(harness.AppPath, fmt.Sprintf("url = %q\n", app.URL))

	s := p.stdio()
	call := ours.counting(s.call)
	call("start_session", rig.Args{"agent": "scripted"})
	call("claim_feature", rig.Args{"check": "step 1\ngoto /\nfill textbox:Todo milk\nclick button:Add\nfill textbox:Todo eggs\nclick button:Add\nreload\nsee milk\nsee eggs"})
	p.Write("public/index.html", todoPage)
	call("set_feature_pass", rig.Args{"id": "1", "passes": true})
	var reply rig.Reply
	if decode(t, call("commit_checkpoint", rig.Args{"message": "Keep todos"}), &reply); reply.Passing != 1 || !reply.SessionEnded {
		t.Fatalf("the agent session did not end with a pass: %+v", reply)
	}
	s.close()

	s = playwright(t)()
	defer s.close()
	call = theirs.counting(s.call)
	call("browser_navigate", rig.Args{"url": app.URL})
	for _, todo := range []string{"milk", "eggs"} {
		call("browser_type", rig.Args{"target": "input", "text": todo})
		call("browser_click", rig.Args{"target": "button"})
	}
	call("browser_navigate", rig.Args{"url": app.URL})
	for _, todo := range []string{"milk", "eggs"} {
		call("browser_wait_for", rig.Args{"text": todo})
	}
	return ours, theirs
}
