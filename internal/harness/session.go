package harness

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"example.com/longhaul/internal/git"
	"example.com/longhaul/internal/text"
)

// SessionLog is the committed record of one agent session.
type SessionLog struct {
	ID string `json:"id"`
	Signature
	Agent       string       `json:"agent,omitempty"`
	Started     time.Time    `json:"started"`
	Ended       time.Time    `json:"ended,omitzero"`
	Checkpoints []Checkpoint `json:"checkpoints,omitempty"`
	// Rules tells how often each rule fired or ran, and what time that took.
	Rules map[string]Cost `json:"rules,omitempty"`
}

// Cost is how often something happened and how long it took in all.
type Cost struct {
	Count  int   `json:"count"`
	Millis int64 `json:"ms"`
}

// Checkpoint records one handoff. Unless it was refused, its code was committed.
type Checkpoint struct {
	Number   int       `json:"number"`
	Time     time.Time `json:"time"`
	Message  string    `json:"message"`
	Next     string    `json:"next,omitempty"`
	Blockers string    `json:"blockers,omitempty"`
	Refused  string    `json:"refused,omitempty"`
	Passing  int       `json:"passing"`
	Total    int       `json:"total"`
	// Passed holds the features whose proofs were first committed here.
	Passed []string `json:"passed,omitempty"`
	// Code is the fingerprint, and Evidence a digest of the checks and gates in force.
	Code     string `json:"code,omitempty"`
	Evidence string `json:"evidence,omitempty"`
	// Full says that every check but the live ones was green; Complete, that those
	// and the gates were too.
	Full        bool     `json:"full,omitempty"`
	Complete    bool     `json:"complete,omitempty"`
	Unavailable []string `json:"unavailable,omitempty"`
	RedGates    []string `json:"red_gates,omitempty"`
}

func (l *SessionLog) path() string { return sessionsDir + "/" + l.ID + ".json" }

// sessionLogs returns the project's agent sessions, oldest first.
func (p *Project) sessionLogs() ([]*SessionLog, error) {
	return signedFiles(p, &p.cache.sessions, sessionsDir, func(l *SessionLog) time.Time { return l.Started })
}

// checkpoints is every checkpoint that was committed, oldest first.
type checkpoints []Checkpoint

func (p *Project) checkpoints() (checkpoints, error) {
	logs, err := p.sessionLogs()
	all := make(checkpoints, 0, len(logs))
	for _, l := range logs {
		for _, c := range l.Checkpoints {
			if c.Refused == "" {
				all = append(all, c)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Checkpoint) int { return a.Time.Compare(b.Time) })
	return all, err
}

// on returns the latest checkpoint of this code and these checks, or nil.
func (all checkpoints) on(code, evidence string) *Checkpoint {
	for i, c := range slices.Backward(all) {
		if c.Code == code && c.Evidence == evidence {
			return &all[i]
		}
	}
	return nil
}

// unsaved returns the passes that no checkpoint has committed yet. They are worked out
// from committed records, so that no new agent session can shed them.
func (v *view) unsaved(all checkpoints) []*feature {
	saved := map[string]bool{}
	for _, c := range all {
		for _, id := range c.Passed {
			saved[id] = true
		}
	}
	return v.where(func(f *feature) bool { return f.proved() && !saved[f.id] })
}

// local is the work tree's uncommitted state.
type local struct {
	// Session is the open agent session, or else the last one.
	Session *session `json:"session,omitempty"`
	// Rules holds costs that no session log has taken yet.
	Rules map[string]Cost `json:"rules,omitempty"`
	// Reds maps the essence of checks seen failing, app up, to the code that they failed on.
	Reds map[string]string `json:"reds,omitempty"`
	// Generated holds the files that the app or a check wrote, as they left them.
	Generated map[string]stamp `json:"generated,omitempty"`
	// AppWorkedOn is the last code on which the app started.
	AppWorkedOn string `json:"app_worked_on,omitempty"`
	// Conflicts holds the files in which a merge with other agents' work left markers.
	Conflicts []string `json:"conflicts,omitempty"`

	ledger ledger // It has a file of its own, and is nil until it is needed.
}

const stateFile = "state.json"

func readLocalState(repo *git.Repo) (local, error) {
	var l local
	if repo == nil {
		return l, nil
	}
	err := readLocal(localDir(repo, stateFile), &l)
	return l, err
}

type session struct {
	Log SessionLog `json:"log"`
	// Run is the token of the `longhaul run` process that this agent session belongs to.
	Run     string  `json:"run,omitempty"`
	Health  *health `json:"health,omitempty"`
	Claimed string  `json:"claimed,omitempty"`
	// New holds the features that count toward the limit, and Proved all that passed.
	New    []string `json:"new,omitempty"`
	Proved []string `json:"proved,omitempty"`
	// Unsaved holds those of Proved that no checkpoint has taken yet.
	Unsaved []string `json:"unsaved,omitempty"`
	// Merged holds the features that other agents landed while it worked.
	Merged []string `json:"merged,omitempty"`
}

func (s *session) isOpen() bool { return s != nil && s.Log.Ended.IsZero() }

// charge counts one firing of a rule that began at started.
func (l *local) charge(rule string, started time.Time) {
	if l.Rules == nil {
		l.Rules = map[string]Cost{}
	}
	cost := l.Rules[rule]
	l.Rules[rule] = Cost{cost.Count + 1, cost.Millis + time.Since(started).Milliseconds()}
}

// sawRed remembers that a check failed on this code with the app up.
func (l *local) sawRed(essence, code string) {
	if len(l.Reds) >= 500 || l.Reds == nil {
		l.Reds = map[string]string{}
	}
	if l.Reds[essence] == "" {
		l.Reds[essence] = code
	}
}

// mine returns the open agent session, unless it belongs to another process of `longhaul run`.
func (l *local) mine(run string) *session {
	if s := l.Session; s.isOpen() && (run == "" || run == s.Run) {
		return s
	}
	return nil
}

// spent reports whether this process of `longhaul run` has had its agent session.
func (l *local) spent(run string) bool {
	return run != "" && l.Session != nil && !l.Session.isOpen() && l.Session.Run == run
}

// session returns the open agent session, opening one if need be.
func (o *op) session(ctx context.Context) (*session, error) {
	run := o.p.options.Run
	if s := o.local.mine(run); s != nil {
		return s, nil
	}
	if o.local.spent(run) {
		return nil, refuse(OneFeature, "this agent session has ended").then("Stop now. A fresh agent will take the next step.")
	}
	if o.local.Session.isOpen() {
		if _, err := o.handOff(ctx, Handoff{Message: "The agent session was interrupted.", EndSession: true}, "interrupted"); err != nil {
			return nil, err
		}
	}
	started := now()
	id := started.Format("20060102-150405-") + strings.ToLower(rand.Text()[:6])
	o.local.Session = &session{Log: SessionLog{ID: id, Started: started}, Run: run}
	return o.local.Session, nil
}

// endSession closes the agent session within e. What it set out to do and did not do
// costs that feature an attempt.
func (o *op) endSession(e *edit) {
	s := o.local.Session
	if !s.isOpen() {
		return
	}
	s.Log.Ended = now()
	idle := s.Health != nil && len(s.Proved) == 0 && s.Claimed == ""
	for _, f := range o.where(func(f *feature) bool {
		return !f.passing && !f.record.Blocked && (f.id == s.Claimed || idle && f.record.Standing == Regressed && !o.roster.taken(f.id))
	}) {
		e.feature(f).failAttempt(o.seal.Rules.MaxAttempts)
	}
}

// logSession puts the agent session's record into e.
func (o *op) logSession(e *edit) {
	log := &o.local.Session.Log
	for rule, cost := range o.local.Rules {
		if log.Rules == nil {
			log.Rules = map[string]Cost{}
		}
		was := log.Rules[rule]
		log.Rules[rule] = Cost{was.Count + cost.Count, was.Millis + cost.Millis}
	}
	o.local.Rules = nil
	e.files[log.path()] = sign(log.path(), log)
}

// requireOneFeature keeps promise 6: a limited number of new features in an agent
// session, each after those that it depends on.
func (o *op) requireOneFeature(s *session, f *feature, counts bool) error {
	if waits := o.waitsFor(f); len(waits) > 0 {
		return refuse(DependencyUnmet, "feature %s depends on %s, not yet passing", f.id, named(waits, 5)).
			then("Call claim_feature with no id for a feature that is ready.")
	}
	limit := o.seal.Rules.FeaturesPerSession
	if limit == 0 || !counts {
		return nil
	}
	all, err := o.p.checkpoints()
	if err != nil {
		return err
	}
	done := slices.DeleteFunc(slices.Clone(s.New), func(id string) bool { return id == f.id })
	for _, other := range o.unsaved(all) {
		if other.record.Proof.New && !slices.Contains(done, other.id) {
			done = append(done, other.id)
		}
	}
	if len(done) < limit {
		return nil
	}
	return refuse(OneFeature, "an agent session may pass %s, and %s passed since the last one ended",
		text.Count(limit, "new feature"), named(done, 5)).
		then("Call commit_checkpoint with a handoff. The next agent session takes feature %s.", f.id)
}

// Abandon ends the open agent session, if there is one, on behalf of an agent that is
// gone. It leaves a note saying why, and a snapshot of the uncommitted work.
func (p *Project) Abandon(ctx context.Context, why string) error {
	_, err := locked(ctx, p, func(o *op) (string, error) {
		if !o.sealed || !o.local.Session.isOpen() {
			return "", nil
		}
		return o.handOff(ctx, Handoff{Message: why, EndSession: true}, "interrupted")
	})
	return err
}
