package harness

import (
	"cmp"
	"context"
	"fmt"

	"example.com/longhaul/internal/text"
)

// ReviewReply tells what a verdict did.
type ReviewReply struct {
	ID       string   `json:"id"`
	Passes   bool     `json:"passes"`
	Blocked  bool     `json:"blocked,omitempty"`
	State    State    `json:"state"`
	ToReview []string `json:"to_review,omitempty"`
	Commit   string   `json:"commit,omitempty"`
	Note     string   `json:"note,omitempty"`
	Next     string   `json:"next"`
}

// Review records an evaluator's verdict on a pass. A rejection reopens the feature.
func (p *Project) Review(ctx context.Context, id string, accept bool, notes string) (ReviewReply, error) {
	return write(ctx, p, func(o *op) (reply ReviewReply, err error) {
		f, err := o.find(id)
		if err = cmp.Or(err, requireShort("notes", notes), p.requireIdentity(ctx), o.repo.Busy()); err != nil {
			return reply, err
		}
		if err := o.requireReviewable(f, accept, notes); err != nil {
			return reply, err
		}
		s, err := o.session(ctx)
		if err != nil {
			return reply, err
		}
		e := o.edit()
		r := e.feature(f)
		verdict := Verdict{Time: now(), Accept: accept, Notes: notes, Session: s.Log.ID, Agent: s.Log.Agent}
		if r.Proof != nil {
			verdict.Check = r.Proof.Check
		}
		r.Verdicts = append(r.Verdicts, verdict)
		word := "Accept"
		if accept {
			r.AcceptedBy = cmp.Or(r.AcceptedBy, byEvaluator)
		} else {
			word = "Reject"
			r.reopen(Reopened, "rejected by the evaluator: "+notes)
			r.failAttempt(o.seal.Rules.MaxAttempts)
		}
		if _, err := e.apply(ctx); err != nil {
			return reply, err
		}
		message := fmt.Sprintf("%s feature %s\n\n%s\n", word, text.Line(f.id, 60), text.Plain(notes))
		if reply.Commit, reply.Note, err = o.commitOwn(ctx, message); err != nil {
			return reply, err
		}
		c, err := o.scan(ctx)
		if err != nil {
			return reply, err
		}
		st, err := o.status(o.local, c)
		reply.ID, reply.Passes, reply.Blocked, reply.State, reply.ToReview = f.id, accept, r.Blocked, st.State, st.ToReview
		if reply.Next = "Nothing else waits for review. Call commit_checkpoint with end_session, then stop."; len(st.ToReview) > 0 {
			reply.Next = "Review feature " + st.ToReview[0] + ": list_failing_features gives it in full by id."
		}
		return reply, err
	})
}

func (o *op) requireReviewable(f *feature, accept bool, notes string) error {
	last := o.local.Session
	switch {
	case !f.passing:
		return refuse(BadInput, "feature %s does not pass, so there is nothing to review", f.id).then("Call read_progress: `to_review` lists what waits.")
	case f.grade() == Attested:
		return refuse(OwnerNeeded, "the owner vouched for feature %s", f.id).then("Put your doubts in a handoff's `blockers`.")
	case !accept && isBlank(notes):
		return refuse(BadInput, "a rejection takes notes").then("Say in `notes` what you did, what you saw, and what the steps ask for.")
	case accept && !f.proved():
		return refuse(CheckRequired, "feature %s has never been checked", f.id).then("Prove it with set_feature_pass, or leave it to the owner.")
	case f.proved() && last != nil && last.Log.ID == f.record.Proof.Session && (o.p.options.Run == "" || o.p.options.Run == last.Run):
		return refuse(OwnWork, "this agent session proved feature %s", f.id).then("Call commit_checkpoint and stop. An evaluator with a fresh context reviews it.")
	}
	return nil
}

// judgedIn returns the features whose latest verdict an agent session gave.
func (v *view) judgedIn(s *session) []*feature {
	return v.where(func(f *feature) bool {
		n := len(f.record.Verdicts)
		return n > 0 && f.record.Verdicts[n-1].Session == s.Log.ID
	})
}
