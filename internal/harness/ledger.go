package harness

import (
	"time"

	"example.com/longhaul/internal/git"
)

// ledger is this work tree's memory of how each check and gate has behaved.
type ledger map[key]*timing

const ledgerFile = "timings.json"

type timing struct {
	Essence string    `json:"essence"`
	Ran     time.Time `json:"ran"`
	Millis  int64     `json:"ms"`
	// Green, Code and Session tell when it was last green. Commit is the last commit
	// known to hold code on which it was.
	Green   time.Time `json:"green,omitzero"`
	Code    string    `json:"code,omitempty"`
	Session string    `json:"session,omitempty"`
	Commit  string    `json:"commit,omitempty"`
	// Alone says that it has passed only when run alone.
	Alone bool `json:"alone,omitempty"`
	// Unavailable says that it failed on code where it had been green, and has not been
	// green since.
	Unavailable bool `json:"unavailable,omitempty"`
}

func (o *op) loadLedger() error { return o.local.loadLedger(o.repo) }

func (l *local) loadLedger(repo *git.Repo) error {
	if l.ledger != nil {
		return nil
	}
	if l.ledger = (ledger{}); repo == nil {
		return nil
	}
	return readLocal(localDir(repo, ledgerFile), &l.ledger)
}

// of returns the entry for a check, a blank one if the check has changed.
func (l ledger) of(k key, essence string) *timing {
	if l[k] == nil || l[k].Essence != essence {
		l[k] = &timing{Essence: essence}
	}
	return l[k]
}

func (l ledger) green(k key, essence string, c *code, s *session, took time.Duration) {
	t := l.of(k, essence)
	t.Ran, t.Green, t.Millis = now(), now(), took.Milliseconds()
	t.Code, t.Session, t.Unavailable = c.fingerprint, s.Log.ID, false
	if c.clean() {
		t.Commit = c.status.Head
	}
}

// red records a failure, and whether it is the machine's fault.
func (t *timing) red(unavailable bool) {
	t.Ran, t.Session, t.Unavailable = now(), "", unavailable
}

// wasGreenOn reports whether it has been green on this very code, or has been failing since it was.
func (t *timing) wasGreenOn(code string) bool { return t.Unavailable || t.Code == code }

// reusable reports whether it has been green on this code in this agent session.
func (t *timing) reusable(code string, s *session) bool {
	return t.Code == code && t.Session == s.Log.ID
}

// committed notes that commit holds the given code.
func (l ledger) committed(code, commit string) {
	for _, t := range l {
		if t.Code == code {
			t.Commit = commit
		}
	}
}
