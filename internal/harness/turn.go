package harness

import (
	"context"
	"errors"
	"maps"
	"slices"

	"example.com/longhaul/internal/git"
)

const (
	// closing is claimed like a feature, by the agent that is to take a project whose features all pass to done.
	closing = "the last checkpoint"
	// mostReviews is how many passes one of many evaluators takes at a time.
	mostReviews = 10
)

// Reserve readies the work tree for its next agent, and returns the outlook for it. Among
// many agents it shares what the last one left, catches up, and claims the next piece of
// work, for as long as p stays open. In a disposable work tree, code that is left of a
// feature that is no longer its own is saved to a ref and dropped.
func (p *Project) Reserve(ctx context.Context, disposable bool) (Outlook, error) {
	out, err := p.Outlook(ctx)
	if err != nil || !out.Shared || len(out.Violations) > 0 {
		return out, err
	}
	left, err := write(ctx, p, func(o *op) (leftover, error) { return o.clearUp(ctx, disposable) })
	if err == nil && left == leftForCheckpoint {
		err = p.checkpointLeftovers(ctx)
	}
	if err == nil {
		out, err = write(ctx, p, func(o *op) (Outlook, error) { return o.reserveTurn(ctx, left == leftForAgent) })
	}
	if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.Code == SpecTampered {
		return p.Outlook(ctx) // It came with the merge, and an agent can mend it.
	}
	return out, err
}

// leftover is what stands between a work tree and the shared branch.
type leftover int

const (
	leftNothing leftover = iota
	leftForCheckpoint
	leftForAgent
)

// clearUp catches up, and shares what needs no test.
func (o *op) clearUp(ctx context.Context, disposable bool) (leftover, error) {
	if o.roster == nil {
		return leftNothing, nil
	}
	if disposable {
		if err := o.dropStrayWork(ctx); err != nil {
			return 0, err
		}
	}
	tip, err := o.catchUp(ctx, false)
	if _, busy := errors.AsType[*git.BusyError](err); busy {
		return leftForAgent, nil
	} else if err != nil {
		return 0, unreachable(err)
	}
	c, err := o.scan(ctx)
	if err != nil || !c.clean() {
		return leftForAgent, err
	}
	if unshared, err := o.unshared(ctx, tip, c); err != nil || !unshared {
		return leftNothing, err
	}
	all, err := o.p.checkpoints()
	if err != nil {
		return 0, err
	}
	// A checkpoint that could not be shared needs no second test, while nothing else has landed.
	current, err := o.repo.Contains(ctx, o.past.head, tip)
	if tested := c.fingerprint == o.seal.Code || all.on(c.fingerprint, o.evidence()) != nil; err != nil || !current || !tested || len(c.own) > 0 {
		return leftForCheckpoint, err
	}
	if won, err := o.roster.shared.Advance(ctx, tip, o.past.head); err != nil {
		return 0, unreachable(err)
	} else if !won {
		return leftForCheckpoint, nil
	}
	return leftNothing, nil
}

func (o *op) dropStrayWork(ctx context.Context) error {
	c, err := o.scan(ctx)
	if err != nil || len(c.changes) == 0 || o.repo.Busy() != nil {
		return err
	}
	all, err := o.p.checkpoints()
	ongoing := func(id string) bool { return o.byID[id] == nil || !o.byID[id].record.Blocked }
	if err != nil || len(o.unsaved(all)) > 0 || slices.ContainsFunc(o.roster.held(), ongoing) {
		return err
	}
	defer func() { o.code = nil }()
	return o.restoreWork(ctx, RollbackRequest{To: o.past.head, Reason: "Its feature was set aside, or is another agent's now."}, &RollbackReply{})
}

// unshared reports whether the work tree has anything that other agents should get.
func (v *view) unshared(ctx context.Context, tip string, c *code) (bool, error) {
	landed, err := v.repo.Contains(ctx, tip, v.past.head)
	return !c.clean() || v.roster.lands(tip) && (!landed || len(c.own) > 0), err
}

// Release gives up the work tree's claims, unless it has work on them, so that other machines
// need not wait for them to lapse.
func (p *Project) Release(ctx context.Context) error {
	v, _, c, err := p.look(ctx, "")
	if err != nil || len(v.roster.held()) == 0 {
		return err
	}
	tip, err := v.roster.shared.Known(ctx)
	if err != nil {
		return err
	}
	if unshared, err := v.unshared(ctx, tip, c); unshared || err != nil {
		return err
	}
	_, err = v.roster.hold(ctx, false, func(*roster) ([]string, error) { return nil, nil })
	return err
}

// checkpointLeftovers needs no agent. If the rules refuse it, the next agent is told why.
func (p *Project) checkpointLeftovers(ctx context.Context) error {
	brief := Open(p.Dir, p.options) // Its app must be gone before the agent starts one.
	defer brief.Close()
	reply, err := brief.Checkpoint(ctx, Handoff{Message: "Share what the last agent session left", EndSession: true})
	if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.Code.isRule() {
		return nil
	} else if err == nil && reply.Unshared != "" {
		return unreachable(errors.New(reply.Unshared))
	}
	return err
}

func (o *op) reserveTurn(ctx context.Context, stuck bool) (Outlook, error) {
	c, err := o.scan(ctx)
	if err != nil {
		return Outlook{}, err
	}
	if o.roster == nil {
		return o.outlook(o.local, c)
	}
	busy := false
	err = o.reserve(ctx, func(tip string) ([]string, error) {
		if busy, err = o.unshared(ctx, tip, c); err != nil {
			return nil, err
		}
		ids, err := o.nextWork(c)
		if busy {
			ids = append(ids, o.finished()...)
		}
		return ids, err
	})
	if err != nil {
		return Outlook{}, err
	}
	out, err := o.outlook(o.local, c)
	out.ToReview = slices.DeleteFunc(out.ToReview, func(id string) bool { return !o.roster.holds(id) })
	if !busy && !stuck && len(out.Held) == 0 && out.State != Done {
		out.Awaited = append(slices.Sorted(maps.Keys(o.roster.others)), o.roster.finishedElsewhere()...)
	}
	return out, err
}

// nextWork picks what the next agent is to do: a review, a feature, or the last checkpoint.
func (o *op) nextWork(c *code) ([]string, error) {
	st, err := o.status(o.local, c)
	switch {
	case err != nil:
		return nil, err
	case len(st.ToReview) > 0 && len(st.Regressed) == 0 && len(c.changes) == 0:
		return st.ToReview[:min(len(st.ToReview), mostReviews)], nil
	case st.State == Working && len(o.queue())+len(o.toReview()) == 0 && !o.roster.taken(closing):
		return []string{closing}, nil
	}
	return o.nextID(nil), nil
}
