package harness

import (
	"fmt"
	"slices"

	"example.com/longhaul/internal/git"
	"example.com/longhaul/internal/text"
)

// State is where a project stands.
type State string

// The states.
const (
	Uninitialized State = "uninitialized"
	Working       State = "working"
	Broken        State = "broken"
	NeedsOwner    State = "needs_owner"
	Done          State = "done"
)

// Status is the computed state of a project, and what to do about it.
type Status struct {
	State   State         `json:"state"`
	Total   int           `json:"total"`
	Passing int           `json:"passing"`
	Grades  map[Grade]int `json:"grades"`
	// NextFeature is nil when no feature can be worked on.
	NextFeature *Brief   `json:"next_feature,omitempty"`
	Violations  []string `json:"violations"`
	Regressed   []string `json:"regressed,omitempty"`
	// ToReview holds the passes that an evaluator should look at now.
	ToReview []string `json:"to_review,omitempty"`
	// ForOwner says, a line to a kind, what waits for the owner.
	ForOwner []string `json:"for_owner,omitempty"`
	// Uncommitted counts the changed files of code.
	Uncommitted int    `json:"uncommitted,omitempty"`
	Next        string `json:"next"`
}

// status works out the state. c is nil outside a repository.
func (v *view) status(l local, c *code) (Status, error) {
	st := Status{Total: len(v.features), Grades: map[Grade]int{}, Violations: v.violations, Regressed: idsOf(v.regressed())}
	for _, f := range v.features {
		if f.passing {
			st.Passing++
			st.Grades[f.grade()]++
		}
	}
	next := v.nextFeature(l.Session)
	if next != nil {
		st.NextFeature = new(v.brief(next))
	}
	if !v.sealed || v.repo == nil {
		st.State, st.Next = Uninitialized, "Call init_project with the goal and its features. The `initializer` prompt explains how."
		if v.seal.List != "" {
			st.Next = "Call init_project to adopt " + v.seal.List + " as it is."
		}
		return st, nil
	}
	st.Uncommitted, st.ToReview = len(c.changes), idsOf(v.roster.toJudge(v.toReview(), v.p.options.Run != ""))
	attention, err := v.attention()
	if err != nil {
		return st, err
	}
	st.ForOwner = summarize(attention)
	all, err := v.p.checkpoints()
	if err != nil {
		return st, err
	}

	s := l.mine(v.p.options.Run)
	ailment := v.ailment(s.health())
	switch {
	case len(v.violations) > 0:
		st.State, st.Next = Broken, v.howToMend()
		if v.beyondMending {
			st.State = NeedsOwner
		}
	case st.Total == 0:
		st.State, st.Next = Working, "Call add_features: the list is empty."
	case next == nil && len(v.workable()) > 0:
		if st.State, st.Next = Working, "Other agents have all the work that is ready. Stop now."; !v.committed(c) {
			st.Next = "Other agents have all the work that is ready. Call commit_checkpoint with end_session, then stop."
		}
	case next == nil && len(v.queue()) > 0:
		st.State, st.Next = NeedsOwner, "All that is left is blocked, or waits on what is. Stop, and tell the owner."
		if !v.committed(c) {
			st.Next = "All that is left is blocked, or waits on what is. Call commit_checkpoint with end_session, then stop."
		}
	case ailment != "":
		st.State, st.Next = Broken, text.Capitalize(ailment)+". "+mendAdvice
	case next != nil:
		st.State, st.Next = Working, v.nextStep(l, next, all)
	default:
		st.State, st.Next, err = v.computeDone(l, c, all)
	}
	return st, err
}

// nextStep tells an agent where it is in the routine.
func (v *view) nextStep(l local, next *feature, all checkpoints) string {
	s := l.mine(v.p.options.Run)
	unsaved := slices.DeleteFunc(v.unsaved(all), func(f *feature) bool { return !f.record.Proof.New })
	switch {
	case l.spent(v.p.options.Run):
		return "This agent session has ended. Stop now."
	case s.health() == nil:
		return "Call start_session (or smoke_test) to start the app and check that it still works."
	case len(unsaved) > 0:
		return "Call commit_checkpoint, to commit " + named(idsOf(unsaved), 5) + "."
	case next.passing:
		return "Feature " + next.id + " was never checked. Call set_feature_pass with a check that covers each of its steps."
	case s.Claimed == next.id:
		return "Finish feature " + next.id + ", which is claimed. Then call set_feature_pass with a check that covers each step."
	}
	return "Build feature " + next.id + ", then call set_feature_pass with a check that covers each step. " +
		"For the best grade, first give that check to claim_feature."
}

// committed reports whether git has the code and the records. Notes may wait.
func (v *view) committed(c *code) bool {
	return c.clean() && !slices.ContainsFunc(c.own, func(change git.Change) bool {
		return change.Path != v.seal.Notes && !inDir(change.Path, sessionsDir) && !inDir(change.Path, proposalsDir)
	})
}

// computeDone keeps promise 8, for a project whose features all pass: it is done when a
// committed checkpoint saw every gate and check green on this code, and every pass is
// one that somebody stands behind.
func (v *view) computeDone(l local, c *code, all checkpoints) (State, string, error) {
	last := all.on(c.fingerprint, v.evidence())
	if last == nil || !v.committed(c) || !last.Complete && len(last.Unavailable)+len(last.RedGates) == 0 {
		return Working, "Every feature is marked passing. Call commit_checkpoint, which replays all checks on this code.", nil
	}
	if len(last.RedGates) > 0 {
		why := "These gates have never been green: " + text.Some(last.RedGates, 5) + ". "
		if last.Blockers != "" {
			return NeedsOwner, why + "Stop, and tell the owner.", nil
		}
		return Working, why + "Make them pass and call commit_checkpoint. If you cannot, say why in its `blockers`.", nil
	}
	err := l.loadLedger(v.repo)
	if unavailable := append(v.unavailable(l.ledger), last.Unavailable...); len(unavailable) > 0 {
		slices.Sort(unavailable)
		return NeedsOwner, "These were green on this code and now fail, so this machine lacks something: " +
			text.Some(slices.Compact(unavailable), 5) + ". Once that is mended, call commit_checkpoint.", err
	}
	if waiting := v.toReview(); len(waiting) > 0 {
		return Working, fmt.Sprintf("Stop building. An evaluator, in another agent session, must call review_feature on %s.", named(idsOf(waiting), 10)), err
	}
	if unproved := v.where((*feature).needsAccepting); len(unproved) > 0 {
		return NeedsOwner, "These passes are partial or inherited: " + text.Some(idsOf(unproved), 10) +
			". Prove them in full with set_feature_pass, or the owner accepts them with `longhaul amend --accept`.", err
	}
	for _, a := range otherAnchors(v.repo, v.past.branch) {
		if slices.Contains(a.Lineage[1:], v.seal.Sum) {
			return NeedsOwner, "Branch " + a.Branch + " has a newer sealed list than this one. Merge it, or stop and tell the owner.", err
		}
	}
	return Done, "The project is done. Stop.", err
}

func (f *feature) needsAccepting() bool {
	return f.passing && (f.grade() == Partial || f.grade() == Inherited) && f.record.AcceptedBy == ""
}

// unavailable lists the checks in force that this machine cannot get green.
func (v *view) unavailable(l ledger) []string {
	ids := idsOf(v.where(func(f *feature) bool { return f.proved() && l[f.key] != nil && l[f.key].Unavailable }))
	if t := l[smokeKey]; t != nil && t.Unavailable {
		ids = append(ids, string(smokeKey))
	}
	return ids
}

// toReview returns the passes that the rules want an evaluator's word on by now.
func (v *view) toReview() []*feature {
	// A rejection does not cut the final review short.
	unbuilt := func(f *feature) bool { return len(f.record.Verdicts) == 0 || f.isRegressed() }
	if review := v.seal.Rules.Review; review == ReviewOff || review == ReviewFinal && slices.ContainsFunc(v.workable(), unbuilt) {
		return nil
	}
	return v.where(func(f *feature) bool { return f.proved() && !f.record.reviewed() && f.record.AcceptedBy != byOwner })
}
