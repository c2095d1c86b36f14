package harness

import (
	"slices"
	"strconv"
	"time"

	"example.com/longhaul/internal/spec"
	"example.com/longhaul/internal/text"
)

// Format is the version of the stored files that this release reads and writes.
const Format = 1

// Seal fixes what the feature list and the rules say.
type Seal struct {
	Format int `json:"format"`
	Signature
	List  string    `json:"list"`
	Notes string    `json:"notes"`
	Time  time.Time `json:"time"`
	// Code is the fingerprint at adoption, which stands for a checkpoint until there is one.
	Code  string `json:"code"`
	Rules Rules  `json:"rules"`
	// Issued is the highest id given by position, so that none is given twice.
	Issued     int          `json:"issued,omitempty"`
	Amendments []Amendment  `json:"amendments,omitempty"`
	Inherited  []string     `json:"inherited,omitempty"`
	Features   []spec.Entry `json:"features"`
}

// Amendment records one change to the seal. Features are named by id, and by title too
// where the old wording is gone from the list.
type Amendment struct {
	Time   time.Time `json:"time"`
	By     string    `json:"by"`
	Reason string    `json:"reason,omitempty"`
	// Replaces holds the checksums of the seals that this one follows.
	Replaces  []string `json:"replaces"`
	NewList   bool     `json:"new_list,omitempty"`
	Added     []string `json:"added,omitempty"`
	Removed   []string `json:"removed,omitempty"`
	Reworded  []string `json:"reworded,omitempty"`
	Edited    []string `json:"edited,omitempty"`
	Moved     []string `json:"moved,omitempty"`
	Rules     []string `json:"rules,omitempty"`
	Attested  []string `json:"attested,omitempty"`
	Accepted  []string `json:"accepted,omitempty"`
	Unblocked []string `json:"unblocked,omitempty"`
}

// Who made an amendment or accepted a pass.
const (
	byOwner     = "owner"
	byAgent     = "agent"
	byEvaluator = "evaluator"
)

func decodeSeal(data []byte) *Seal { return decodeSigned[Seal](sealPath, data) }

// lineage lists the checksums of this seal and of all that it follows.
func (s *Seal) lineage() []string {
	sums := []string{s.Sum}
	for _, a := range s.Amendments {
		sums = append(sums, a.Replaces...)
	}
	return sums
}

// follows reports whether s is, or is an amendment of, each of those seals.
func (s *Seal) follows(sums ...string) bool {
	lineage := s.lineage()
	return !slices.ContainsFunc(sums, func(sum string) bool { return !slices.Contains(lineage, sum) })
}

// over returns a copy of s that seals list. Features keep their ids, and the diff says
// which old entry each one is.
func (s *Seal) over(list *spec.List) (*Seal, spec.Diff) {
	next, diff := *s, spec.Compare(s.Features, list)
	taken := map[string]bool{}
	for _, e := range s.Features {
		taken[e.ID] = true
	}
	next.Features = make([]spec.Entry, len(list.Features))
	for i, f := range list.Features {
		id := f.ID
		if !list.OwnIDs {
			if id = ""; diff.From[i] >= 0 {
				id = s.Features[diff.From[i]].ID
			}
			for fresh := id == ""; fresh; fresh = taken[id] {
				next.Issued++
				id = strconv.Itoa(next.Issued)
			}
		}
		next.Features[i] = spec.Entry{ID: id, Title: text.Line(f.Title, 80), Digest: f.Digest, Meaning: f.Meaning}
	}
	return &next, diff
}

// amend appends a to the seal's history.
func (s *Seal) amend(a Amendment) {
	a.Time = now()
	if !slices.Contains(a.Replaces, s.Sum) {
		a.Replaces = append(a.Replaces, s.Sum)
	}
	s.Amendments = append(slices.Clone(s.Amendments), a)
}

func (s *Seal) ids(indexes []int) []string {
	ids := make([]string, len(indexes))
	for n, i := range indexes {
		ids[n] = s.Features[i].ID
	}
	return ids
}

func (s *Seal) label(i int) string {
	return s.Features[i].ID + " " + strconv.Quote(s.Features[i].Title)
}

// Summary tells what the amendment changed, a line to a kind.
func (a Amendment) Summary() []string {
	var lines []string
	if a.NewList {
		lines = append(lines, "started a new list")
	}
	for _, kind := range []struct {
		verb  string
		items []string
	}{
		{"removed", a.Removed}, {"reworded", a.Reworded}, {"added", a.Added}, {"edited", a.Edited}, {"moved", a.Moved},
		{"set", a.Rules}, {"attested", a.Attested}, {"accepted", a.Accepted}, {"unblocked", a.Unblocked},
	} {
		switch {
		case len(kind.items) == 0:
		case kind.verb == "set":
			lines = append(lines, "set "+text.Some(kind.items, 12))
		default:
			lines = append(lines, kind.verb+" "+named(kind.items, 12))
		}
	}
	return lines
}
