package harness

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/longhaul/internal/git"
	"example.com/longhaul/internal/text"
)

// Handoff is what an agent leaves for the next one.
type Handoff struct {
	Message    string
	Next       string
	Blockers   string
	EndSession bool
}

// CheckpointReply tells what a checkpoint committed.
type CheckpointReply struct {
	Commit  string `json:"commit"`
	Number  int    `json:"number"`
	State   State  `json:"state"`
	Passing int    `json:"passing"`
	Total   int    `json:"total"`
	Files   int    `json:"files"`
	// Replayed counts the checks that are green on this code, and NotRun those that the
	// time budget left out.
	Replayed    int       `json:"replayed"`
	NotRun      int       `json:"not_run,omitempty"`
	Restored    []string  `json:"restored,omitempty"`
	Flaky       []string  `json:"flaky,omitempty"`
	Unavailable []Failure `json:"unavailable,omitempty"`
	RedGates    []Failure `json:"red_gates,omitempty"`
	// Generated files were written by the app or a check, and left out.
	Generated []string `json:"generated,omitempty"`
	// Unshared says why other agents do not have the commit.
	Unshared     string  `json:"unshared,omitempty"`
	SessionEnded bool    `json:"session_ended"`
	Note         string  `json:"note,omitempty"`
	Elapsed      Seconds `json:"elapsed_s,omitempty"`
	Next         string  `json:"next"`
}

// Checkpoint runs the gates and the replay, writes the handoff, and commits.
func (p *Project) Checkpoint(ctx context.Context, h Handoff) (CheckpointReply, error) {
	started := time.Now()
	return write(ctx, p, func(o *op) (reply CheckpointReply, err error) {
		if isBlank(h.Message) {
			return reply, refuse(BadInput, "a checkpoint needs a message").then("Say in `message` what changed and why, for an agent with no memory.")
		}
		if err := o.repo.Unfinished(); err != nil {
			// A note written now would be in the way of finishing, or be lost by aborting.
			return reply, refuse(GitBusy, "%v", err).then("Finish or abort what git is doing, then call again: your note was not saved.")
		}
		if err := cmp.Or(requireShort("message", h.Message), requireShort("next", h.Next), requireShort("blockers", h.Blockers),
			p.requireIdentity(ctx), o.repo.Busy()); err != nil {
			return reply, err
		}
		if !o.local.spent(p.options.Run) { // A spent agent may still commit what its refused checkpoint left.
			if _, err := o.session(ctx); err != nil {
				return reply, err
			}
		}
		reply, err = o.landCheckpoint(ctx, h)
		if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.Code.isRule() && refusal.Code != SpecTampered {
			return reply, o.refuseCheckpoint(ctx, h, refusal)
		}
		reply.Elapsed = Since(started)
		return reply, err
	})
}

func (p *Project) requireIdentity(ctx context.Context) error {
	if p.identified.Load() {
		return nil
	}
	err := git.CheckIdentity(ctx, p.Dir)
	p.identified.Store(err == nil)
	return err
}

// refuseCheckpoint keeps the note and the work of a checkpoint that cannot be committed.
func (o *op) refuseCheckpoint(ctx context.Context, h Handoff, refusal *Refusal) (err error) {
	// What takes a moment to mend, such as a line in .gitignore, should not cost a whole agent session.
	slight := refusal.Code == UnsafeCommit || refusal.Code == GitBusy
	if slight && !h.EndSession {
		return refusal
	}
	h.EndSession = h.EndSession && !slight
	if refusal.Saved, err = o.handOff(ctx, h, string(refusal.Code)+": "+text.Line(refusal.Why, 300)); err != nil {
		return err
	}
	if refusal.SessionEnded = h.EndSession; h.EndSession {
		refusal.Next = "Nothing was committed, but your note and work are saved and this agent session has ended. Stop now."
	} else if slight {
		refusal.Next += " Your note and work are saved."
	} else {
		refusal.Next += " Your note and work are saved; to stop here instead, call again with end_session."
	}
	return refusal
}

// checkpoint tests and commits the code. Formatters in gates and hooks may change it on
// the way, and then the changed code is tested in its turn.
func (o *op) checkpoint(ctx context.Context, h Handoff) (CheckpointReply, error) {
	var tested *code
	for range 3 {
		reply, c, err := o.examine(ctx, &tested)
		if err != nil {
			return reply, err
		}
		if o.code.fingerprint != tested.fingerprint {
			continue
		}
		if err := o.requireSafeCommit(ctx); err != nil {
			return reply, err
		}
		if committed, err := o.commitCheckpoint(ctx, h, c, &reply); err != nil || committed {
			return reply, err
		}
	}
	changing := slices.DeleteFunc(slices.Clone(o.code.changes), func(c git.Change) bool { return slices.Contains(tested.changes, c) })
	return CheckpointReply{}, refuse(UnsafeCommit, "these files change each time the app, a check, a gate or a hook runs: %s", text.Some(git.Paths(changing), 8)).
		then("Write such output under $LONGHAUL_DATA, or list it in .gitignore, then call again.")
}

// requireSafeCommit keeps promise 7's last part: no secret, dependency folder, huge file
// or unresolved conflict is committed.
func (o *op) requireSafeCommit(ctx context.Context) error {
	c, err := o.scan(ctx)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(c.status.Changes, func(change git.Change) bool { return change.Conflicted }); i >= 0 {
		return refuse(GitBusy, "%s has unresolved conflicts", c.status.Changes[i].Path).then("Resolve them and `git add` the file, then call again.")
	}
	if len(c.hazards) > 0 {
		return refuse(UnsafeCommit, "this would commit %s", text.Some(mapped(c.hazards, func(h git.Hazard) string { return h.Path + " (" + h.Why + ")" }), 8)).
			then("Mend that, or list them in .gitignore and unstage any that you staged, then call again. If one belongs in git, the owner can allow it with commit_allow.")
	}
	return nil
}

// examine runs the gates and the replay, and sets tested to the code that they began on.
func (o *op) examine(ctx context.Context, tested **code) (reply CheckpointReply, c Checkpoint, err error) {
	if err := o.requireSafeCommit(ctx); err != nil {
		return reply, c, err
	}
	s, checks := o.local.Session, o.savedChecks()
	// The last feature's checkpoint decides done, so it runs everything.
	last := len(o.where(func(f *feature) bool { return !f.passing && !f.isRegressed() })) == 0
	if last {
		if err := o.distrustReloading(); err != nil {
			return reply, c, err
		}
	}
	if len(checks) > 0 || len(o.seal.Rules.Gates) > 0 {
		if _, err := o.tryApp(ctx, needApp(checks)); err != nil {
			return reply, c, err
		}
	}
	*tested = o.code
	all, err := o.p.checkpoints()
	if err != nil {
		return reply, c, err
	}
	gates, err := o.runGates(ctx, s, all)
	if err != nil || o.code.fingerprint != (*tested).fingerprint {
		return reply, c, err
	}

	settled := all.on(o.code.fingerprint, o.evidence())
	plan := replayPlan{all: last, live: last && (settled == nil || !settled.Complete)}
	plan.must = slices.Concat(s.Unsaved, s.Merged, idsOf(o.unsaved(all)), s.health().failing())
	started := time.Now()
	replayed, err := o.replay(ctx, s, checks, plan)
	if o.local.charge("replay", started); err != nil {
		return reply, c, err
	}
	broken := slices.DeleteFunc(slices.Clone(replayed.Failed), func(f Failure) bool { return o.byID[f.ID] != nil && !o.byID[f.ID].passing })
	if len(broken) > 0 {
		s.Health = cmp.Or(s.Health, &health{})
		s.Health.Failing = failureIDs(broken)
		refusal := refuse(Regression, "%s", nowFailing(failureIDs(broken))).
			then("Mend the code and call again. If the app changed on purpose, call set_feature_pass with a new check and a reason.")
		refusal.Failed, refusal.Log = broken, replayed.Log
		return reply, c, refusal
	}
	if s.Health != nil {
		s.Health.Failing = nil
	}

	reply = CheckpointReply{
		Replayed: replayed.Ran + replayed.Reused - len(replayed.Failed) - len(replayed.Unavailable), NotRun: replayed.NotRun,
		Restored: replayed.Restored, Flaky: replayed.Flaky,
		Unavailable: slices.Concat(replayed.Unavailable, gates.unavailable), RedGates: gates.red,
	}
	c = Checkpoint{Code: (*tested).fingerprint, Evidence: o.evidence(), Unavailable: failureIDs(reply.Unavailable), RedGates: failureIDs(gates.red)}
	c.Full = replayed.NotRun == 0 && len(replayed.Unavailable) == 0
	c.Complete = last && c.Full && len(c.Unavailable) == 0 && len(c.RedGates) == 0
	return reply, c, nil
}

// codeTrailer ends the message of each checkpoint's commit, followed by its fingerprint.
const codeTrailer = "Longhaul-Code: "

// commitCheckpoint writes the handoff and commits. If a hook changed the code, it takes
// all that back and reports false.
func (o *op) commitCheckpoint(ctx context.Context, h Handoff, c Checkpoint, reply *CheckpointReply) (bool, error) {
	if err := o.reload(ctx); err != nil {
		return false, err
	}
	all, err := o.p.checkpoints()
	if err = cmp.Or(err, o.requireSealIntact()); err != nil {
		return false, err
	}
	s, tested, state := o.local.Session, o.code, JSON(o.local)
	c.Passed = idsOf(o.unsaved(all))
	for _, id := range s.Unsaved {
		if f := o.byID[id]; f != nil && f.passing && !slices.Contains(c.Passed, id) {
			c.Passed = append(c.Passed, id)
		}
	}
	limit := o.seal.Rules.FeaturesPerSession
	h.EndSession = h.EndSession || limit == 1 && len(s.Proved) > 0 || limit > 1 && len(s.New) >= limit
	s.Unsaved = nil
	e := o.edit()
	if err := o.addEntry(e, h, &c); err != nil {
		return false, err
	}
	undo, err := e.apply(ctx)
	if err != nil {
		return false, err
	}

	tell(ctx, "committing", 0, 0)
	message := commitMessage(h.Message, c)
	commit, err := o.commit(ctx, message, git.Paths(tested.changes), slices.Concat(git.Paths(tested.own), e.paths()))
	var fingerprint string
	if err == nil {
		fingerprint, err = o.repo.Fingerprint(context.WithoutCancel(ctx), commit, nil, o.isOwn)
	}
	if err == nil && fingerprint == c.Code {
		err = o.land(ctx, commit)
	}
	if err != nil || fingerprint != c.Code {
		o.local = local{ledger: o.local.ledger}
		return false, cmp.Or(json.Unmarshal(state, &o.local), o.takeBack(ctx, undo, commit, tested, err))
	}
	if err := cmp.Or(o.afterCommit(ctx, commit), o.retireReadNotes()); err != nil {
		return false, err
	}
	o.local.ledger.committed(c.Code, commit)

	o.code = &code{status: git.Status{Head: commit}, fingerprint: c.Code, generated: tested.generated}
	status, err := o.status(o.local, o.code)
	reply.Commit, reply.Number, reply.Files, reply.Generated = commit, c.Number, len(tested.changes), tested.generatedNames()
	reply.State, reply.Passing, reply.Total, reply.Next = status.State, status.Passing, status.Total, status.Next
	if reply.SessionEnded = !s.isOpen(); reply.SessionEnded && status.NextFeature != nil {
		reply.Next = "This agent session has ended. Stop now: the next one starts fresh, with feature " + status.NextFeature.ID + "."
	}
	if len(tested.generated) > 0 {
		reply.Note = "The generated files were left out. If one belongs in git, `git add` it."
	}
	return true, err
}

// takeBack undoes a checkpoint whose commit failed, or holds other code than was tested.
// It returns nil when the thing to do is to test the code again.
func (o *op) takeBack(ctx context.Context, undo batch, commit string, tested *code, cause error) error {
	ctx = context.WithoutCancel(ctx)
	if commit != "" && commit != tested.status.Head {
		if err := o.repo.Uncommit(ctx, commit); err != nil {
			return err
		}
	}
	_, err := undo.apply(ctx, o.repo)
	if err = cmp.Or(err, o.reload(ctx)); err != nil {
		return err
	}
	o.code = nil
	if _, err := o.scan(ctx); err != nil {
		return err
	}
	if hook, ok := errors.AsType[*git.HookError](cause); ok {
		if o.code.fingerprint != tested.fingerprint {
			return nil // Some formatting hooks fail once, to show that they changed something.
		}
		refusal := refuse(GateFailed, "git refused the commit: a hook or signing failed").then("Mend what it reports, then call commit_checkpoint again.")
		refusal.Output = text.Tail(hook.Output, 2000)
		return refusal
	}
	return cause
}

func commitMessage(message string, c Checkpoint) string {
	subject, body, _ := strings.Cut(text.Plain(strings.TrimSpace(message)), "\n")
	if len(subject) > 100 {
		subject, body = text.Line(subject, 72), subject+"\n"+body
	}
	parts := []string{subject, strings.TrimSpace(body)}
	if len(c.Passed) > 0 {
		parts = append(parts, "Features proved: "+text.Line(text.Some(c.Passed, 30), 1000))
	}
	parts = append(parts, codeTrailer+c.Code)
	return strings.Join(slices.DeleteFunc(parts, isBlank), "\n\n") + "\n"
}
