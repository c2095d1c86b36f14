package loop

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/proc"
	"example.com/longhaul/internal/text"
)

// RoleVariable tells an agent's command which Role it was started in.
const RoleVariable = "LONGHAUL_ROLE"

// agent is one agent process.
type agent struct {
	role        Role
	name, token string

	exit int
	// hung is the limit that it ran into, if it did.
	hung time.Duration
	took time.Duration
	cost float64
	// silent says that it reported no cost.
	silent    bool
	lastWords string
}

func (a *agent) fate() string {
	switch {
	case a.hung > 0:
		return fmt.Sprintf("was ended as hung after %v without a proof or a verdict", a.hung)
	case a.exit != 0:
		return "exited with status " + strconv.Itoa(a.exit)
	}
	return "exited"
}

// runAgent runs one agent until it exits, hangs or ctx ends, and ends all that it started.
func (s *seat) runAgent(ctx context.Context, role Role, out harness.Outlook, budget float64) (*agent, error) {
	a := &agent{role: role, token: rand.Text(), exit: -1, name: strings.ReplaceAll(string(role), "_", " ")}
	j := job{Config: s.Config, role: role, budget: budget, env: s.environ(a), dir: s.project.Dir, cleanUp: func() {}}
	args, err := s.host.command(&j)
	defer j.cleanUp()
	if err != nil {
		return nil, err
	}
	transcript, err := s.files.newTranscript(s.number, role)
	if err != nil {
		return nil, err
	}
	started := time.Now()
	process, err := proc.Start(proc.Command{
		Args: args, Dir: s.project.Dir, Env: j.env, Stdin: strings.NewReader(s.prompt(role, out)), Output: transcript,
	})
	if err != nil {
		transcript.close()
		return nil, usagef("%v", err)
	}
	doing := a.name
	if role == Builder && out.NextFeature != nil {
		doing = label(out.NextFeature)
		s.say("start", "%s", doing)
	} else {
		s.say("start", "%s", a.name)
	}
	s.display.show(s.number, doing)
	err = s.watch(ctx, a, process)
	process.Stop()
	s.display.show(s.number, "")
	a.took = time.Since(started)
	cost, lastWords := transcript.close()
	a.cost, a.silent, a.lastWords = max(cost, 0), cost < 0, lastWords
	if err == nil {
		err = s.noteSetUp(context.WithoutCancel(ctx), role)
	}
	return a, err
}

func label(f *harness.Brief) string {
	return "feature " + text.Line(f.ID, 40) + ": " + text.Line(f.Title, 70)
}

// watch waits for an agent to exit or hang, and keeps the display up to date.
func (s *seat) watch(ctx context.Context, a *agent, process *proc.Process) error {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for proved, lastProof := 0, time.Now(); ; {
		select {
		case <-process.Done():
			a.exit = process.ExitCode()
			return nil
		case <-ctx.Done():
			return nil
		case <-tick.C:
		}
		if err := s.noteSetUp(ctx, a.role); err != nil && ctx.Err() == nil {
			return err
		}
		overdue := func() bool { return s.HungAfter > 0 && time.Since(lastProof) >= s.HungAfter }
		// The agent may have any file half written, so a glance that fails says nothing.
		if g, err := s.project.Glance(ctx); err == nil && g.Run == a.token {
			if n := len(g.Proved) + g.Judged; n > proved {
				proved, lastProof = n, time.Now()
			}
			if g.Claimed != nil {
				s.display.rename(s.number, label(g.Claimed))
			}
			if s.number == 0 {
				s.display.count(g.Passing, g.Total)
			}
		}
		if overdue() {
			a.hung = s.HungAfter
			return nil
		}
	}
}

// noteSetUp remembers an initializer from the moment that there is a place to, so that one
// which is cut short with half its list sealed is followed by another.
func (s *seat) noteSetUp(ctx context.Context, role Role) error {
	if role != Initializer {
		return nil
	}
	if err := s.files.settle(ctx); err != nil {
		return err
	}
	return s.files.setInitializing(true)
}

// environ is the owner's whole environment, which the host needs to log in, and our own variables.
func (s *seat) environ(a *agent) []string {
	env := append(os.Environ(), harness.RunVariable+"="+a.token, RoleVariable+"="+string(a.role), "PWD="+s.project.Dir)
	if found, err := exec.LookPath("longhaul"); err != nil || !disk.Same(found, s.Program) {
		env = append(env, "PATH="+filepath.Dir(s.Program)+string(os.PathListSeparator)+os.Getenv("PATH"))
	}
	if s.port != 0 {
		env = append(env, "PORT="+strconv.Itoa(s.port))
	}
	return env
}

func (s *seat) prompt(role Role, out harness.Outlook) string {
	preface := "Nobody is watching, so ask no questions. Work in " + s.project.Dir + " only." +
		" If you have no longhaul tools, call them from a shell: `longhaul call TOOL 'JSON'`."
	if out.Shared && role == Builder {
		preface += " Other agents are building other features at the same time, and longhaul merges their work into yours." +
			" Keep your changes to shared files small, do not pull, push or switch branch, and have the app listen on $PORT."
	}
	goal := s.Goal
	if _, err := os.Stat(filepath.Join(s.Dir, harness.GoalPath)); err == nil {
		goal = "" // The spec has it in full.
	}
	if role == Initializer && out.State != harness.Uninitialized {
		preface += " An earlier agent was cut short while setting this project up. Before anything else, compare the list with the goal," +
			" and send what it lacks with `add_features`."
	}
	return preface + "\n\n" + s.Prompt(role, goal)
}
