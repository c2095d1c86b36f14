package harness

import (
	"context"
	"errors"
	"maps"
	"slices"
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
	due, err := write(ctx, p, func(o *op) (bool, error) { return o.clearUp(ctx, disposable) })
	if err == nil && due {
		err = p.checkpointLeftovers(ctx)
	}
	if err == nil {
		out, err = write(ctx, p, func(o *op) (Outlook, error) { return o.reserveTurn(ctx) })
	}
	if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.Code == SpecTampered {
		return p.Outlook(ctx) // It came with the merge, and an agent can mend it.
	}
	return out, err
}

// clearUp catches up, and reports whether there is something for a checkpoint to share.
func (o *op) clearUp(ctx context.Context, disposable bool) (due bool, err error) {
	c, err := o.scan(ctx)
	if err != nil || o.roster == nil {
		return false, err
	}
	all, err := o.p.checkpoints()
	if err != nil {
		return false, err
	}
	ongoing := o.where(func(f *feature) bool { return o.roster.holds(f.id) && !f.record.Blocked })
	if disposable && len(c.changes) > 0 && len(ongoing)+len(o.unsaved(all)) == 0 {
		if err := o.restoreWork(ctx, RollbackRequest{To: o.past.head, Reason: "Its feature was set aside, or is another agent's now."}, &RollbackReply{}); err != nil {
			return false, err
		}
		o.code = nil
	}
	tip, err := o.catchUp(ctx, false)
	if err != nil {
		return false, unreachable(err)
	}
	if c, err = o.scan(ctx); err != nil || !c.clean() || !o.unshared(tip, c) {
		return false, err
	}
	if all, err = o.p.checkpoints(); err != nil {
		return false, err
	}
	// A checkpoint that could not be shared needs no second test, while nothing else has landed.
	current, err := o.repo.Contains(ctx, o.past.head, tip)
	if tested := c.fingerprint == o.seal.Code || all.on(c.fingerprint, o.evidence()) != nil; err != nil || !current || !tested || len(c.own) > 0 {
		return true, err
	}
	won, err := o.roster.shared.Advance(ctx, tip, o.past.head)
	if err != nil {
		return false, unreachable(err)
	}
	return !won, nil
}

// unshared reports whether a work tree that has caught up with tip has anything that tip lacks.
func (v *view) unshared(tip string, c *code) bool {
	return v.roster.lands(tip) && (v.past.head != tip || len(c.own)+len(c.changes) > 0)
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

func (o *op) reserveTurn(ctx context.Context) (Outlook, error) {
	c, err := o.scan(ctx)
	if err != nil {
		return Outlook{}, err
	}
	if o.roster == nil {
		return o.outlook(o.local, c)
	}
	busy := false
	err = o.reserve(ctx, func(tip string) ([]string, error) {
		behind, err := o.repo.Contains(ctx, tip, o.past.head)
		if busy = !c.clean() || o.roster.lands(tip) && (!behind || len(c.own) > 0); err != nil {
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
	elsewhere := len(o.roster.others) > 0 || slices.Contains(slices.Collect(maps.Values(o.roster.landed)), true)
	out.Waiting = elsewhere && !busy && len(out.Held) == 0 && out.State != Done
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
