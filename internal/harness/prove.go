package harness

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"example.com/longhaul/internal/check"
)

// PassRequest asks for a feature's state to be changed.
type PassRequest struct {
	ID      string
	Passes  bool
	Check   string
	Reason  string
	Blocked bool
}

// PassReply tells a feature's new state.
type PassReply struct {
	ID        string   `json:"id"`
	Passes    bool     `json:"passes"`
	Grade     Grade    `json:"grade,omitempty"`
	Blocked   bool     `json:"blocked,omitempty"`
	Passing   int      `json:"passing"`
	Total     int      `json:"total"`
	Generated []string `json:"generated,omitempty"`
	Note      string   `json:"note,omitempty"`
	Elapsed   Seconds  `json:"elapsed_s,omitempty"`
	Next      string   `json:"next"`
}

// maxReason bounds the free text that goes into a record.
const maxReason = 4000

func requireShort(name, s string) error {
	if len(s) > maxReason {
		return refuse(BadInput, "`%s` has %d bytes, and the limit is %d", name, len(s), maxReason).
			then("Shorten it. Put long details in a file of the project.")
	}
	return nil
}

// SetPass proves a feature, or sets it back to failing.
func (p *Project) SetPass(ctx context.Context, req PassRequest) (PassReply, error) {
	started := time.Now()
	return write(ctx, p, func(o *op) (PassReply, error) {
		f, err := o.find(req.ID)
		if err = cmp.Or(err, requireShort("reason", req.Reason)); err != nil {
			return PassReply{}, err
		}
		var next string
		if req.Passes {
			next, err = o.prove(ctx, f, req)
		} else {
			next, err = o.fail(ctx, f, req)
		}
		if err != nil {
			return PassReply{}, err
		}
		f = o.byID[f.id]
		reply := PassReply{ID: f.id, Passes: f.passing, Blocked: f.record.Blocked, Passing: o.passing(), Total: len(o.features), Next: next}
		if f.passing {
			reply.Grade, reply.Generated, reply.Elapsed, reply.Note = f.grade(), o.code.generatedNames(), Since(started), p.oneCallNote()
		}
		return reply, nil
	})
}

// again reports whether proving f is proving it again, which promises 5 and 6 exempt.
func (f *feature) again() bool { return f.record.Proof != nil || f.passing }

func (o *op) prove(ctx context.Context, f *feature, req PassRequest) (next string, err error) {
	if req.Blocked {
		return "", refuse(BadInput, "a feature cannot be both passing and blocked").then("Give `blocked` with passes false.")
	}
	s, err := o.session(ctx)
	if err != nil {
		return "", err
	}
	counts, err := o.admit(ctx, s, f, true)
	if err != nil {
		return "", err
	}
	c, err := o.checkFor(f, req)
	if err != nil {
		return "", err
	}
	if err := o.appFor(ctx, c); err != nil {
		return "", err
	}
	proof := &Proof{Check: checkDigest(c.Source), Essence: c.Essence, Session: s.Log.ID, Agent: s.Log.Agent, New: counts, Skips: skipsOf(c)}
	old := f.record.Proof
	same := old != nil && old.Check == proof.Check
	if o.usesNoBrowser(ctx, c) {
		if proof.NoBrowser = req.Reason; same {
			proof.NoBrowser = old.NoBrowser
		} else if isBlank(req.Reason) {
			return "", refuse(CheckIncomplete, "the app serves pages, and the check asserts nothing in the browser").
				then("Test it as a user would, with `goto`, `click` and `see`. If this feature has no page, call again and say so in `reason`.")
		}
	}
	if !f.passing {
		if err := o.take(ctx, s, f); err != nil {
			return "", err
		}
	}
	t, err := o.requirePassingCheck(ctx, c)
	if err != nil {
		return "", err
	}
	seenRed := o.seenRed(f, c, t.code)
	if err := o.requireSoundCheck(ctx, c, seenRed); err != nil {
		return "", err
	}

	proof.Code, proof.Time, proof.Uses = t.code, now(), o.uses(c)
	maps.DeleteFunc(proof.Uses, func(path, _ string) bool { return slices.Contains(o.code.generated, path) })
	if old != nil {
		proof.New = old.New
	}
	if same {
		proof.Uses = old.Uses // Proving again must not hide from the owner that a test file changed.
	}
	e := o.edit()
	e.saveCheck(e.feature(f), f.key, c, proof, req.Reason)
	r := e.feature(f)
	r.Grade = gradeOf(c, seenRed)
	if !same {
		r.AcceptedBy = ""
	}
	if s.note(f.id); counts && !slices.Contains(s.New, f.id) {
		s.New = append(s.New, f.id)
	}
	if err := o.keepPictures(f.key, t.Result); err != nil {
		return "", err
	}
	if _, err := e.apply(ctx); err != nil {
		return "", err
	}
	if !c.Live && o.code.fingerprint == t.code {
		if err := o.loadLedger(); err != nil {
			return "", err
		}
		o.local.ledger.green(f.key, c.Essence, o.code, s, t.Elapsed)
	}
	return o.afterProof(s, r), nil
}

// checkFor picks and vets the check that is to prove f: the given one, else the saved
// one, else the one agreed at the claim.
func (v *view) checkFor(f *feature, req PassRequest) (*check.Check, error) {
	source, saved := req.Check, ""
	if f.record.Proof != nil {
		saved = v.checks[f.key]
	}
	if isBlank(source) {
		if source = saved; source == "" && f.record.Contract != nil {
			source = f.record.Contract.Check
		}
	}
	c, err := v.parse(source)
	if err != nil {
		return nil, err
	}
	if saved != "" && tidyCheck(source) != saved && isBlank(req.Reason) {
		return nil, refuse(CheckRequired, "feature %s has a saved check, and replacing it takes a reason", f.id).
			then("Call again with no check to run the saved one. If the app changed on purpose, give the new check and a `reason` for the owner.")
	}
	return c, v.requireCompleteCheck(f, c)
}

// seenRed reports whether this same check has failed on other code of this project.
func (o *op) seenRed(f *feature, c *check.Check, code string) bool {
	r := f.record
	if r.Grade == RedGreen && r.Proof != nil && r.Proof.Essence == c.Essence {
		return true
	}
	red := o.local.Reds[c.Essence]
	if r.Contract != nil && r.Contract.Essence == c.Essence {
		red = cmp.Or(r.Contract.RedOn, red)
	}
	return red != "" && red != code
}

func gradeOf(c *check.Check, seenRed bool) Grade {
	switch {
	case len(c.Skips) > 0:
		return Partial
	case seenRed:
		return RedGreen
	}
	return Green
}

// saveCheck stores a check with its proof, keeping the one that it replaces.
func (e *edit) saveCheck(r *Record, k key, c *check.Check, proof *Proof, reason string) {
	if r.Proof != nil && r.Proof.Check != proof.Check {
		r.Replaced = append(r.Replaced, Replacement{Time: proof.Time, Reason: reason, Was: e.o.checks[k]})
	}
	r.Proof = proof
	r.restore()
	e.files[k.checkPath()] = []byte(tidyCheck(c.Source))
}

// restore marks a record as passing by its proof.
func (r *Record) restore() {
	r.Standing, r.Blocked, r.Reason, r.LastGreen = Passing, false, "", ""
}

// note records that a feature passed in this agent session.
func (s *session) note(id string) {
	if !slices.Contains(s.Proved, id) {
		s.Proved = append(s.Proved, id)
	}
	if !slices.Contains(s.Unsaved, id) {
		s.Unsaved = append(s.Unsaved, id)
	}
	s.settle(id)
}

// settle drops a feature from what the agent session still has to deal with.
func (s *session) settle(id string) {
	if s.Claimed == id {
		s.Claimed = ""
	}
	if s.Health != nil {
		s.Health.Failing = slices.DeleteFunc(s.Health.Failing, func(failing string) bool { return failing == id })
	}
}

func (o *op) afterProof(s *session, r *Record) string {
	if regressed := o.regressed(); len(regressed) > 0 {
		return "Still regressed: " + named(idsOf(regressed), 10) + ". Mend those, then call commit_checkpoint."
	}
	next := "Call commit_checkpoint with a handoff."
	if len(s.New) == 0 && len(o.workable()) > 0 {
		next = "That did not count as a new feature, so you may go on. Call commit_checkpoint before you stop."
	}
	if r.Grade == Partial && r.AcceptedBy == "" {
		next += " A step was skipped, so the owner or an evaluator must accept this pass."
	}
	return next
}

func (o *op) fail(ctx context.Context, f *feature, req PassRequest) (next string, err error) {
	if isBlank(req.Reason) {
		return "", refuse(BadInput, "setting a feature to failing takes a reason").then("Call again with `reason`, for the owner and the next agent.")
	}
	e := o.edit()
	r := e.feature(f)
	if f.passing {
		r.reopen(Reopened, req.Reason)
	}
	r.Reason, r.Blocked = req.Reason, r.Blocked || req.Blocked
	if s := o.local.mine(o.p.options.Run); s != nil && (r.Blocked || f.passing) {
		if !r.Blocked && slices.Contains(s.health().failing(), f.id) {
			r.Standing = Regressed // Owning up to a regression does not make it go away.
		}
		s.settle(f.id)
	}
	if _, err := e.apply(ctx); err != nil {
		return "", err
	}
	if r.Blocked {
		return "It is the owner's now. Call claim_feature for another feature, or commit_checkpoint with end_session.", nil
	}
	return "Mend it and call set_feature_pass, or call commit_checkpoint to leave it for the next agent.", nil
}
