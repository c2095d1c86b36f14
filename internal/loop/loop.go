// Package loop is `longhaul run`: it starts a fresh agent process for each agent session
// until the project is done. What to start, and when to stop, it decides from longhaul's
// state alone. Of all that an agent prints it reads only the cost.
package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/text"
)

// Role is the part that an agent is started to play. Its value names its prompt.
type Role string

// The roles.
const (
	Planner     Role = "planner"
	Initializer Role = "initializer"
	Builder     Role = "coding_session"
	Evaluator   Role = "evaluator"
)

// Ending says why a run stopped.
type Ending string

// The endings.
const (
	Done        Ending = "done"
	NeedsOwner  Ending = "needs_owner"
	Stalled     Ending = "stalled"
	OutOfBudget Ending = "out_of_budget"
	Interrupted Ending = "interrupted"
)

// Config describes a run. A limit of zero is no limit.
type Config struct {
	// Dir is the project's folder, and Program the longhaul that agents are to use.
	Dir, Program string
	Goal         string
	Prompt       func(role Role, goal string) string

	// Either Host names a preset, with its Model and more arguments, or Command is the agent.
	Host, Model       string
	HostArgs, Command []string

	Parallel    int
	MaxSessions int
	MaxTime     time.Duration
	MaxCost     float64
	// HungAfter is how long an agent may go without proving a feature.
	HungAfter time.Duration
	// RetryFor is how long a host that fails at once is retried. Zero picks a time by
	// whether the host has worked in this run.
	RetryFor time.Duration

	Output io.Writer
	JSON   bool
}

// UsageError says that a run cannot start as it was asked to.
type UsageError string

func (e UsageError) Error() string { return string(e) }

func usagef(format string, args ...any) error { return UsageError(fmt.Sprintf(format, args...)) }

// stop is an ending with its reason. As an error it unwinds the run.
type stop struct {
	ending Ending
	why    string
}

func (s *stop) Error() string { return s.why }

var errInterrupted = &stop{Interrupted, "Interrupted. Run again to pick up from here."}

// run is what the seats of one run share.
type run struct {
	Config
	owner   *harness.Project
	host    host
	display *display
	files   *files
	// winding ends when no more agents may start. Its cause says why.
	winding  context.Context
	windDown context.CancelCauseFunc

	mu         sync.Mutex
	sessions   int
	cost       float64
	hostWorked bool
	// working counts the agents at work, and granted is what they may still spend.
	working int
	granted float64
	// advances counts the agent sessions that made progress. ended is closed, and replaced,
	// whenever a seat may have freed some work.
	advances int
	// waiting says that the run has said that it waits for others, and started no agent since.
	waiting bool
	ended   chan struct{}
}

// Run starts agents until the project is done or something stops it. Once finish is closed
// it starts no more; when ctx ends it ends those that are at work.
func Run(ctx context.Context, finish <-chan struct{}, c Config) (Ending, error) {
	if os.Getenv(harness.RunVariable) != "" {
		return "", usagef("an agent that `longhaul run` started cannot start another run")
	}
	if c.Parallel < 1 || c.Parallel > harness.MostAgents || c.MaxSessions < 0 || min(c.MaxTime, c.HungAfter, c.RetryFor) < 0 || !(c.MaxCost >= 0) {
		return "", usagef("--parallel takes 1 to %d, and no limit can be negative", harness.MostAgents)
	}
	r := &run{Config: c, owner: harness.Open(c.Dir, harness.Options{Starting: true}), ended: make(chan struct{})}
	defer r.owner.Close()
	var err error
	if r.host, err = chooseHost(c); err != nil {
		return "", err
	}
	r.files = &files{project: r.owner}
	defer r.files.close()
	r.display = newDisplay(c)
	defer r.display.close()

	if c.MaxTime > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeoutCause(ctx, c.MaxTime, &stop{OutOfBudget, fmt.Sprintf("The limit of %v is reached.", c.MaxTime)})
		defer cancel()
	}
	r.winding, r.windDown = context.WithCancelCause(ctx)
	defer r.windDown(nil)
	go func() {
		select {
		case <-finish:
			r.display.say(0, "interrupt", "Stopping once the agents at work have finished. Ctrl-C again stops them now.")
			r.windDown(errInterrupted)
		case <-r.winding.Done():
		}
	}()
	return r.conclude(r.work(ctx))
}

// work always returns an error: a *stop, unless something went wrong.
func (r *run) work(ctx context.Context) error {
	if err := r.files.settle(ctx); err != nil {
		return err
	}
	first := newSeat(r, 0, r.owner)
	if err := first.greet(ctx); err != nil {
		return err
	}
	if r.Parallel > 1 {
		return r.workInParallel(ctx, first)
	}
	if err := first.closeLeftSession(ctx); err != nil {
		return err
	}
	return first.work(ctx)
}

func (r *run) conclude(err error) (Ending, error) {
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		err = r.whyWinding()
	}
	s, ok := errors.AsType[*stop](err)
	if !ok {
		return "", err
	}
	summary := text.Count(r.sessions, "agent session") + " in " + clock(time.Since(r.display.started))
	if r.cost > 0 {
		summary += fmt.Sprintf(", $%.2f", r.cost)
	}
	if dir := r.files.used(); dir != "" {
		summary += ". Transcripts are in " + dir
	}
	r.display.say(0, "summary", "%s", summary)
	r.display.say(0, string(s.ending), "%s", s.why)
	return s.ending, nil
}

// whyWinding returns why no more agents may start, or nil if they may.
func (r *run) whyWinding() error {
	if cause := context.Cause(r.winding); !errors.Is(cause, context.Canceled) {
		return cause
	}
	return errInterrupted
}

// admit counts one more agent session and returns what it may spend, unless a limit is reached.
func (r *run) admit() (budget float64, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch err := r.whyWinding(); {
	case err != nil:
		return 0, err
	case r.MaxSessions > 0 && r.sessions >= r.MaxSessions:
		return 0, &stop{OutOfBudget, "The limit of " + text.Count(r.MaxSessions, "agent session") + " is reached."}
	case r.MaxCost > 0 && r.cost >= r.MaxCost:
		return 0, &stop{OutOfBudget, fmt.Sprintf("The limit of $%.2f is reached.", r.MaxCost)}
	}
	r.sessions, r.waiting = r.sessions+1, false
	if r.MaxCost > 0 {
		budget = max((r.MaxCost-r.cost-r.granted)/float64(r.Parallel-r.working), 0.0001)
	}
	r.working, r.granted = r.working+1, r.granted+budget
	return budget, nil
}

// account books an agent that has ended. One whose host failed had no agent session.
func (r *run) account(cost, budget float64, hostFailed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.working, r.granted = r.working-1, r.granted-budget
	if r.cost += cost; hostFailed {
		r.sessions--
	} else {
		r.hostWorked = true
	}
	r.display.spent(r.cost)
}

// patience is how long to keep retrying. A host that has never worked is most likely not
// logged in, and its owner still at the keyboard; one that has is most likely rate limited.
func (r *run) patience() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.hostWorked {
		return cmp.Or(r.RetryFor, 6*time.Hour)
	}
	return cmp.Or(r.RetryFor, 30*time.Second)
}

// pause waits, unless the run winds down or wake is closed first.
func (r *run) pause(d time.Duration, wake <-chan struct{}) {
	select {
	case <-wake:
	case <-time.After(d):
	case <-r.winding.Done():
	}
}

func ownerNeeded(out harness.Outlook) *stop {
	lines := append(append([]string{}, out.Violations...), out.ForOwner...)
	if len(out.Violations) == 0 && len(out.SetAside) == 0 {
		lines = append(lines, strings.TrimSuffix(out.Next, "."))
	}
	return &stop{NeedsOwner, fmt.Sprintf("%d of %d pass, and the rest needs you (%s). See `longhaul audit`.", out.Passing, out.Total, strings.Join(lines, "; "))}
}
