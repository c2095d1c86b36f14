package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/text"
)

// A seat is one work tree, in which one agent follows another.
type seat struct {
	*run
	// number is 0 for the owner's own checkout.
	number  int
	project *harness.Project
	port    int
	tally   tally
	// seen is the run's count of advances when this seat last made one.
	seen int
	// planned says that a planner has had its turn.
	planned bool
	// failures counts the failures in a row that were no agent's fault, since failingSince.
	failures     int
	failingSince time.Time
}

func newSeat(r *run, number int, project *harness.Project) *seat {
	return &seat{run: r, number: number, project: project}
}

func (s *seat) say(event, format string, args ...any) {
	s.display.say(s.number, event, format, args...)
}

// work runs agents until something stops it, and returns what did.
func (s *seat) work(ctx context.Context) error {
	for {
		if err := s.turn(ctx); err != nil {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
			defer cancel()
			_ = s.project.Release(ctx) // The claims lapse by themselves.
			return err
		}
	}
}

// greet says what the owner might not expect.
func (s *seat) greet(ctx context.Context) error {
	out, err := s.project.Outlook(ctx)
	if s.display.count(out.Passing, out.Total); s.Goal != "" && out.Total > 0 && !s.files.initializing() {
		s.say("note", "The project has its feature list already, so the goal is not used.")
	} else if spec, _ := disk.Read(filepath.Join(s.Dir, harness.GoalPath)); s.Goal != "" && spec != nil &&
		!slices.Equal(strings.Fields(string(spec)), strings.Fields(s.Goal)) {
		s.say("note", "The goal is not used, since %s is there already.", harness.GoalPath)
	}
	if out.Uncommitted > 0 && s.Parallel > 1 {
		s.say("note", "The agents start from your last commit, without your %s.", text.Count(out.Uncommitted, "uncommitted file"))
	}
	return err
}

// closeLeftSession hands off for an agent that an earlier run, or a person, left at work.
func (s *seat) closeLeftSession(ctx context.Context) error {
	out, err := s.project.Outlook(ctx)
	if err != nil || out.State == harness.Uninitialized || out.State == harness.Done {
		return err
	}
	return s.project.Interrupt(ctx, "The agent session was interrupted, and left no handoff.")
}

// lookAhead returns the outlook for the next agent, with its work claimed.
func (s *seat) lookAhead(ctx context.Context) (harness.Outlook, error) {
	if ctx.Err() != nil { // Even a run that is being stopped should say so if it got done.
		return s.project.Outlook(context.WithoutCancel(ctx))
	}
	return s.project.Reserve(ctx, s.number > 0)
}

// idlePoll is how often a seat with nothing to do looks for news from outside the run.
const idlePoll = 10 * time.Second

// turn starts one agent if there is work for one.
func (s *seat) turn(ctx context.Context) error {
	wake := s.nextEnd()
	before, err := s.lookAhead(ctx)
	if refusal, ok := errors.AsType[*harness.Refusal](err); ok && ctx.Err() == nil {
		switch refusal.Code {
		case harness.Unavailable:
			return cmp.Or(s.backOff(text.Capitalize(refusal.Why)), s.whyWinding())
		case harness.OwnerNeeded:
			return &stop{NeedsOwner, text.Capitalize(refusal.Why) + "."}
		}
	}
	if err != nil {
		return err
	}
	s.display.count(before.Passing, before.Total)
	if len(before.Awaited) > 0 {
		s.failures = 0
		s.display.show(s.number, "waiting for other agents")
		started := time.Now()
		if s.pause(idlePoll, wake); time.Since(started) >= idlePoll && s.beginsToWait() {
			s.say("wait", "Agents outside this run have claimed what is left: %s", text.Some(before.Awaited, 10))
		}
		return s.whyWinding()
	}
	role, err := s.cast(before)
	if err != nil {
		return err
	}
	if s.tally.stalled(before) {
		return &stop{Stalled, fmt.Sprintf("%s in a row made no progress. %d of %d pass. See `longhaul status` and the last transcript.",
			text.Count(s.tally.idle, "agent session"), before.Passing, before.Total)}
	}
	defer s.announce()
	return s.session(ctx, role, before)
}

// cast chooses the next agent's role, or says why there is none.
func (s *seat) cast(out harness.Outlook) (Role, error) {
	hasSpec := slices.Contains(out.Milestones, "planned")
	switch {
	case out.State == harness.Done:
		return "", &stop{Done, fmt.Sprintf("The project is done: all %d pass.", out.Total)}
	case out.State == harness.Uninitialized && !out.HasList && !hasSpec && s.Goal == "":
		return "", usagef("there is no feature list and no %s in %s; give a goal, as a sentence or a file", harness.GoalPath, s.Dir)
	case out.State == harness.Uninitialized && !out.HasList && !hasSpec && !s.planned:
		return Planner, nil
	case out.State == harness.Uninitialized, len(out.Violations) == 0 && (out.Total == 0 || s.number == 0 && s.files.initializing()):
		return Initializer, nil
	case len(out.ToReview) > 0 && len(out.Violations) == 0 && (out.State == harness.NeedsOwner || out.State == harness.Working && out.Uncommitted == 0):
		return Evaluator, nil
	case out.State == harness.NeedsOwner:
		return "", ownerNeeded(out)
	}
	return Builder, nil
}

// session runs one agent, and takes stock.
func (s *seat) session(ctx context.Context, role Role, before harness.Outlook) error {
	budget, err := s.admit()
	if err != nil {
		return err
	}
	a, err := s.runAgent(ctx, role, before, budget)
	if err != nil {
		return err
	}
	stopped := ctx.Err() != nil || budget > 0 && a.cost >= budget && a.exit != 0
	ctx = context.WithoutCancel(ctx)
	glance, err := s.project.Glance(ctx)
	if err != nil {
		return err
	}
	opened := glance.Run == a.token
	switch {
	case opened && stopped:
		err = s.project.Interrupt(ctx, "The run was stopped before the agent had finished.")
	case opened:
		err = s.project.Abandon(ctx, "The agent "+a.fate()+", and left no handoff.")
	}
	if err != nil {
		return err
	}
	after, err := s.project.Outlook(ctx)
	if err != nil {
		return err
	}
	if after.Shared {
		own := slices.Concat(before.Held, after.Held)
		if opened {
			own = append(own, glance.Proved...)
		}
		before, after = before.About(own), after.About(own)
	}
	failed := a.exit != 0 && a.hung == 0 && !stopped && !opened && len(gained(before.Milestones, after.Milestones)) == 0
	if s.account(a.cost, budget, failed); failed {
		return s.backOff(fmt.Sprintf("The host exited with status %d before doing anything: %s", a.exit, a.lastWords))
	}
	if s.failures = 0; a.exit == 0 {
		s.planned = true
		if err := s.files.setInitializing(false); err != nil {
			return err
		}
	}
	if s.tally.count(before, after); s.tally.idle == 0 {
		s.seen = s.advance()
	}
	s.display.count(after.Passing, after.Total)
	s.say("end", "%s", s.describe(a, before, after, stopped))
	if budget > 0 && a.silent && a.exit == 0 {
		s.windDown(&stop{OutOfBudget, "The agent reported no cost, so --max-cost cannot be kept. Use --max-sessions or --max-time."})
	}
	return nil
}

// backOff waits before another try, for longer each time, or gives up.
func (s *seat) backOff(why string) error {
	if s.failures == 0 {
		s.failingSince = time.Now()
	}
	left := s.patience() - time.Since(s.failingSince)
	if left <= 0 {
		return &stop{Stalled, "Giving up after " + text.Count(s.failures+1, "failure") + " in a row. " + why}
	}
	wait := min(time.Second<<min(s.failures, 10), 15*time.Minute, left.Truncate(time.Second)+time.Second)
	s.failures++
	s.say("retry", "Trying again in %v. %s", wait, why)
	s.display.show(s.number, "waiting to try again")
	s.pause(wait, nil)
	return nil
}

func (s *seat) describe(a *agent, before, after harness.Outlook, stopped bool) string {
	var parts []string
	tell := func(verb string, ids []string) {
		if len(ids) > 0 {
			parts = append(parts, verb+" "+text.Some(ids, 5))
		}
	}
	switch a.role {
	case Planner:
		if slices.Contains(after.Milestones, "planned") {
			parts = append(parts, "wrote "+harness.GoalPath)
		}
	case Initializer:
		if after.State != harness.Uninitialized {
			parts = append(parts, "sealed "+text.Count(after.Total, "feature"))
		}
	case Evaluator:
		tell("accepted", gained(before.Accepted, after.Accepted))
		tell("rejected", gained(after.Proved, before.ToReview))
	case Builder:
		tell("proved", gained(before.Proved, after.Proved))
	}
	tell("set aside", gained(before.SetAside, after.SetAside))
	if len(parts) == 0 {
		parts = []string{"no progress"}
	}
	if stopped {
		parts = append(parts, "was stopped")
	} else if a.exit != 0 {
		parts = append(parts, a.fate())
	}
	line := fmt.Sprintf("%s: %s (%s", a.name, strings.Join(parts, ", "), clock(a.took))
	if a.cost > 0 {
		line += fmt.Sprintf(", $%.2f", a.cost)
	}
	if line += ")"; after.Total > 0 {
		line += fmt.Sprintf(", %d of %d pass", after.Passing, after.Total)
	}
	return line
}
