package harness

import (
	"context"
	"errors"
	"slices"

	"example.com/longhaul/internal/check"
)

// ClaimReply gives the feature to work on.
type ClaimReply struct {
	Feature Detail `json:"feature"`
	// Red tells how the given check fails today.
	Red  string `json:"red,omitempty"`
	Note string `json:"note,omitempty"`
	Next string `json:"next"`
}

// Claim takes the named feature, or the next one. A check given with it is run at once,
// and kept as the agreed meaning of done.
func (p *Project) Claim(ctx context.Context, id, source string) (ClaimReply, error) {
	return write(ctx, p, func(o *op) (reply ClaimReply, err error) {
		s, err := o.session(ctx)
		if err != nil {
			return reply, err
		}
		f, err := o.claim(ctx, func() (*feature, error) {
			f, err := o.pick(s, id)
			if err == nil {
				_, err = o.admit(ctx, s, f, false)
			}
			return f, err
		})
		if err != nil {
			return reply, err
		}
		reply.Next = "Build it, looking with try_check. Then call set_feature_pass with a check that covers each step."
		e := o.edit()
		if !isBlank(source) {
			if e.feature(f).Contract, err = o.agree(ctx, f, source, &reply); err != nil {
				return reply, err
			}
		}
		s.Claimed = f.id
		if f.record.Revision == 0 {
			e.feature(f) // The first record marks the start of work, after which additions need the owner.
		}
		if _, err := e.apply(ctx); err != nil {
			return reply, err
		}
		reply.Feature, reply.Note = o.detail(o.byID[f.id]), p.oneCallNote()
		if !isBlank(source) && reply.Feature.Check == "" {
			reply.Feature.Contract = "" // The agent has just sent it.
		}
		return reply, nil
	})
}

// pick returns the feature that a claim is for.
func (o *op) pick(s *session, id string) (*feature, error) {
	if id != "" {
		f, err := o.find(id)
		if err == nil && f.passing && f.grade() != Inherited {
			err = refuse(BadInput, "feature %s already passes", f.id).then("Call claim_feature with no id for the next one.")
		}
		return f, err
	}
	if f := o.nextFeature(s); f != nil {
		return f, nil
	}
	if len(o.workable()) > 0 {
		return nil, refuse(Claimed, "other agents have all the work that is ready").then("Call commit_checkpoint with end_session, then stop.")
	}
	return nil, refuse(BadInput, "no feature is ready to be worked on").then("Call read_progress for what is left.")
}

// agree runs a claim's check, which should fail on today's code.
func (o *op) agree(ctx context.Context, f *feature, source string, reply *ClaimReply) (*Contract, error) {
	c, err := o.parse(source)
	if err == nil {
		err = o.requireCompleteCheck(f, c)
	}
	if err != nil {
		return nil, err
	}
	contract := &Contract{Check: tidyCheck(source), Essence: c.Essence}
	if old := f.record.Contract; old != nil && old.Essence == c.Essence {
		contract.RedOn = old.RedOn
	}
	reply.Next = "Build it, then call set_feature_pass. With no check given, it runs this one."
	if c.Live {
		return contract, nil
	}
	t, err := o.try(ctx, c, check.Options{})
	switch {
	case err != nil && AsRefusal(err).Code == AppFailed:
		reply.Red = "not run: " + err.Error() // The first feature of all may be the app itself.
	case err != nil:
		return nil, err
	case t.OK:
		reply.Next = "The check passes already. If the feature really works, call set_feature_pass; if not, claim again with a stricter check."
	default:
		contract.RedOn, reply.Red = t.code, whyFailed(t.Result)
	}
	return contract, nil
}

// admit decides whether this agent session may work on f, and whether that counts as a
// new feature. One that is being proved on code that a checkpoint already has does not.
func (o *op) admit(ctx context.Context, s *session, f *feature, proving bool) (counts bool, err error) {
	if f.again() {
		return false, nil
	}
	if err := o.requireHealthy(s); err != nil {
		return false, err
	}
	counts = true
	if proving {
		c, err := o.scan(ctx)
		if err != nil {
			return false, err
		}
		all, err := o.p.checkpoints()
		if err != nil {
			return false, err
		}
		counts = c.fingerprint != o.seal.Code && !slices.ContainsFunc(all, func(cp Checkpoint) bool { return cp.Code == c.fingerprint })
	}
	return counts, o.requireOneFeature(s, f, counts)
}

// claim gets the feature that choose picks for this agent alone. If another one wins it,
// choose is asked again.
func (o *op) claim(ctx context.Context, choose func() (*feature, error)) (f *feature, err error) {
	if o.roster == nil {
		return choose()
	}
	err = o.reserve(ctx, func(string) ([]string, error) {
		if f, err = choose(); err != nil {
			return nil, err
		}
		return append(o.finished(), f.id), o.roster.requireUnclaimed(f)
	})
	if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.Code == Unavailable {
		if f, err := choose(); err == nil && o.roster.holds(f.id) {
			return f, nil // Offline, an agent may still finish what it has.
		}
	}
	return f, err
}

// take makes f the agent session's feature, for a proof. Proving again needs no claim.
func (o *op) take(ctx context.Context, s *session, f *feature) error {
	if !f.again() {
		if _, err := o.claim(ctx, func() (*feature, error) { return f, nil }); err != nil {
			return err
		}
	}
	s.Claimed = f.id
	return nil
}
