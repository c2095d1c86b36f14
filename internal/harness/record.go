package harness

import (
	"slices"
	"strings"
	"time"

	"example.com/longhaul/internal/text"
)

// Grade says what a pass is worth.
type Grade string

// The grades, best first.
const (
	RedGreen  Grade = "red_green"
	Green     Grade = "green"
	Partial   Grade = "partial"
	Attested  Grade = "attested"
	Inherited Grade = "inherited"
)

// Grades lists the grades, best first.
var Grades = []Grade{RedGreen, Green, Partial, Attested, Inherited}

// Standing is what longhaul last established about a feature.
type Standing string

// A feature that has never passed has the empty standing.
const (
	Passing   Standing = "passing"
	Regressed Standing = "regressed"
	Reopened  Standing = "reopened"
)

// Record is all that is known of one feature, or of the smoke check, a flow or a gate.
// Records that a view holds are shared: edit a copy.
type Record struct {
	ID string `json:"id"`
	Signature
	// Revision grows with each write, so that putting an older record back shows.
	Revision int `json:"revision"`
	// Meaning ties a feature's record to its wording.
	Meaning  string   `json:"meaning,omitempty"`
	Standing Standing `json:"standing,omitempty"`
	Grade    Grade    `json:"grade,omitempty"`
	// AcceptedBy is who accepted a partial or inherited pass.
	AcceptedBy string `json:"accepted_by,omitempty"`
	Blocked    bool   `json:"blocked,omitempty"`
	// Reason explains the standing, or the block.
	Reason    string        `json:"reason,omitempty"`
	Attempts  int           `json:"attempts,omitempty"`
	LastGreen string        `json:"last_green,omitempty"`
	Contract  *Contract     `json:"contract,omitempty"`
	Proof     *Proof        `json:"proof,omitempty"`
	Replaced  []Replacement `json:"replaced,omitempty"`
	Verdicts  []Verdict     `json:"verdicts,omitempty"`
}

// Contract is the check agreed when a feature was claimed.
type Contract struct {
	Check   string `json:"check"`
	Essence string `json:"essence"`
	// RedOn is the fingerprint of the code on which it was seen failing.
	RedOn string `json:"red_on,omitempty"`
}

// Proof records that longhaul ran the saved check and saw it pass.
type Proof struct {
	Check   string    `json:"check"`
	Essence string    `json:"essence"`
	Code    string    `json:"code"`
	Time    time.Time `json:"time"`
	Session string    `json:"session,omitempty"`
	Agent   string    `json:"agent,omitempty"`
	// New says that the feature counted toward its agent session's limit.
	New bool `json:"new,omitempty"`
	// NoBrowser is the reason given for not using the browser on an app with pages.
	NoBrowser string   `json:"no_browser,omitempty"`
	Skips     []string `json:"skips,omitempty"`
	// Uses holds digests of the flows and project files that the check names, by path.
	Uses map[string]string `json:"uses,omitempty"`
}

// Replacement records that a saved check gave way to another.
type Replacement struct {
	Time   time.Time `json:"time"`
	Reason string    `json:"reason"`
	Was    string    `json:"was"`
	// Seen says that the owner has accepted it.
	Seen bool `json:"seen,omitempty"`
}

// Verdict is an evaluator's answer on one proof.
type Verdict struct {
	Time    time.Time `json:"time"`
	Accept  bool      `json:"accept"`
	Notes   string    `json:"notes,omitempty"`
	Session string    `json:"session"`
	Agent   string    `json:"agent,omitempty"`
	Check   string    `json:"check,omitempty"`
}

func decodeRecord(path string, data []byte) *Record { return decodeSigned[Record](path, data) }

// edited returns the next revision of r, free to be changed.
func (r *Record) edited() *Record {
	next := *r
	next.Revision++
	next.Replaced, next.Verdicts = slices.Clone(r.Replaced), slices.Clone(r.Verdicts)
	return &next
}

// reopen takes a pass away.
func (r *Record) reopen(standing Standing, reason string) {
	r.Standing, r.Reason, r.AcceptedBy = standing, reason, ""
}

// failAttempt counts a failed attempt, and hands the feature to the owner at the limit.
func (r *Record) failAttempt(limit int) {
	if r.Attempts++; limit > 0 && r.Attempts >= limit {
		r.Blocked = true
		r.Reason = strings.TrimSuffix("set aside after "+text.Count(r.Attempts, "attempt")+": "+r.Reason, ": ")
	}
}

// reviewed reports whether an evaluator's latest word accepts the saved check.
func (r *Record) reviewed() bool {
	if len(r.Verdicts) == 0 || r.Proof == nil {
		return false
	}
	last := r.Verdicts[len(r.Verdicts)-1]
	return last.Accept && last.Check == r.Proof.Check
}

// tidyCheck is a check as it is stored, whatever its line endings were.
func tidyCheck(source string) string {
	return strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(source, "\ufeff"), "\r\n", "\n")) + "\n"
}

func checkDigest(source string) string { return text.Digest(tidyCheck(source)) }
