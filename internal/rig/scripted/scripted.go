// Package scripted is an agent with no model, for `longhaul run` to start in tests and
// benchmarks. It plays every role over MCP, on the features of rig.Features.
package scripted

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/rig"
)

// A Quirk is what the agent does in place of simply building a feature.
type Quirk string

// The quirks.
const (
	// GiveUp leaves broken work and a handoff, every time.
	GiveUp Quirk = "give up"
	// Hang starts a child, leaves some work, and never ends. It does so once.
	Hang Quirk = "hang"
	// Crash leaves some work and exits with status 9, once.
	Crash Quirk = "crash"
	// Hold waits for Plan.Release.
	Hold Quirk = "hold"
	// Reject makes the evaluator turn the feature down, once.
	Reject Quirk = "reject"
)

// Plan says how the agents of one run behave.
type Plan struct {
	// Dir is a folder for what the agents tell the test, and one another.
	Dir string
	// Features is how many the initializer lists, and Rules what it puts in rules.toml.
	Features int
	Rules    string
	// Work is how long each feature takes.
	Work   time.Duration
	Quirks map[int]Quirk
	// Outages is how many starts fail at once, as under a rate limit.
	Outages int
	// Cost is what each agent reports to have spent.
	Cost float64
}

const marker = "scripted-agent"

// Command returns the agent's command line. The running program must call Main first of all.
func (p Plan) Command() []string {
	self, _ := os.Executable() // Without it, the run says that it cannot start the agent.
	plan, _ := json.Marshal(p) // It is plain data.
	return []string{self, marker, string(plan)}
}

// Journal returns what the agents have done so far, a line to a deed.
func (p Plan) Journal() []string {
	data, _ := os.ReadFile(filepath.Join(p.Dir, "journal")) // No file, no deeds.
	return strings.FieldsFunc(string(data), func(c rune) bool { return c == '\n' })
}

// Release lets agents that Hold go on.
func (p Plan) Release() { p.first("release") }

// Main is the agent, if this process was started as one. Otherwise it returns.
func Main() {
	if len(os.Args) != 3 || os.Args[1] != marker {
		return
	}
	var a agent
	err := json.Unmarshal([]byte(os.Args[2]), &a.Plan)
	if err == nil {
		err = a.play(os.Getenv("LONGHAUL_ROLE"))
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	fmt.Printf(`{"type":"result","total_cost_usd":%v}`+"\n", a.Cost)
	os.Exit(0)
}

type agent struct {
	Plan
	client *client.Client
}

// first reports whether no agent has asked about name before.
func (p Plan) first(name string) bool { return os.Mkdir(filepath.Join(p.Dir, name), 0o755) == nil }

func (a *agent) tell(format string, args ...any) {
	f, err := os.OpenFile(filepath.Join(a.Dir, "journal"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		panic(err)
	}
	defer f.Close()
	fmt.Fprintf(f, format+"\n", args...)
}

// call gives a refusal as an error.
func (a *agent) call(tool string, args rig.Args) (reply rig.Reply, err error) {
	for reply.Running = true; reply.Running; {
		if reply, err = rig.Call(context.Background(), a.client, tool, args); err != nil {
			return reply, err
		}
	}
	if fmt.Println(tool, reply.JSON); reply.Refused != "" {
		a.tell("refused %s: %s", tool, reply.JSON)
		return reply, errors.New(reply.Why)
	}
	return reply, nil
}

func (a *agent) play(role string) error {
	for i := range a.Outages {
		if a.first("outage " + strconv.Itoa(i)) {
			return errors.New("429: too many requests")
		}
	}
	prompt, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	if a.tell("role %s", role); role == "planner" {
		_, goal, _ := strings.Cut(string(prompt), "## The owner's goal")
		return os.WriteFile(harness.GoalPath, []byte("A spec for: "+strings.TrimSpace(goal)+"\n"), 0o644)
	}
	if a.client, err = client.NewStdioMCPClient("longhaul", nil, "serve"); err != nil {
		return err
	}
	defer a.client.Close()
	if _, err := a.client.Initialize(context.Background(), mcp.InitializeRequest{}); err != nil {
		return err
	}
	if role == "initializer" {
		return a.initialize()
	}
	started, err := a.call("start_session", rig.Args{"agent": "scripted"})
	if err != nil {
		return err
	}
	if role == "evaluator" {
		return a.evaluate(started.ToReview)
	}
	return a.build(started)
}

func (a *agent) initialize() error {
	err := errors.Join(write("feature_list.json", rig.Features(a.Features)), write(harness.RulesPath, a.Rules+"\n"))
	if err == nil {
		_, err = a.call("init_project", nil)
	}
	if err == nil {
		_, err = a.call("commit_checkpoint", rig.Args{"message": "Set up", "end_session": true})
	}
	return err
}

func (a *agent) evaluate(waiting []string) error {
	for len(waiting) > 0 {
		n, _ := strconv.Atoi(waiting[0])
		accept := a.Quirks[n] != Reject || !a.first("rejected "+waiting[0])
		reply, err := a.call("review_feature", rig.Args{"id": waiting[0], "accept": accept, "notes": "I tried it."})
		if err != nil {
			return err
		}
		a.tell("judged %d %v", n, accept)
		waiting = reply.ToReview
	}
	_, err := a.call("commit_checkpoint", rig.Args{"message": "Review", "end_session": true})
	return err
}

// build takes features until its agent session ends, or none is left.
func (a *agent) build(reply rig.Reply) (err error) {
	for reply.NextFeature != nil {
		if reply, err = a.call("claim_feature", nil); err != nil {
			break
		}
		n, _ := strconv.Atoi(reply.Feature.ID)
		if reply, err = a.feature(n); err != nil || reply.SessionEnded {
			return err
		}
		if reply, err = a.call("read_progress", nil); err != nil {
			return err
		}
	}
	_, err = a.call("commit_checkpoint", rig.Args{"message": "Nothing more to build", "end_session": true})
	return err
}

func (a *agent) feature(n int) (rig.Reply, error) {
	a.tell("took %d", n)
	part, quirk := fmt.Sprintf("parts/%d.sh", n), a.Quirks[n]
	if quirk == GiveUp || slices.Contains([]Quirk{Hang, Crash}, quirk) && a.first("quirk "+strconv.Itoa(n)) {
		if err := write(part, "echo half done\n"); err != nil {
			return rig.Reply{}, err
		}
		return a.fail(quirk)
	}
	for quirk == Hold && !exists(filepath.Join(a.Dir, "release")) {
		time.Sleep(20 * time.Millisecond)
	}
	time.Sleep(a.Work)
	if err := write(part, fmt.Sprintf("echo part %d works\n", n)); err != nil {
		return rig.Reply{}, err
	}
	if reply, err := a.call("set_feature_pass", rig.Pass(n, rig.Check(n))); err != nil {
		return reply, err
	}
	a.tell("built %d", n)
	return a.call("commit_checkpoint", rig.Args{"message": fmt.Sprintf("Build part %d", n), "next": fmt.Sprintf("Mind part %d.", n)})
}

func (a *agent) fail(quirk Quirk) (rig.Reply, error) {
	switch quirk {
	case Crash:
		os.Exit(9)
	case Hang:
		child := exec.Command("sleep", "3600")
		if err := child.Start(); err != nil {
			return rig.Reply{}, err
		}
		a.tell("child %d", child.Process.Pid)
		return rig.Reply{}, child.Wait()
	}
	return a.call("commit_checkpoint", rig.Args{"message": "Could not do it", "end_session": true})
}

func write(path, content string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
