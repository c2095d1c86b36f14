package harness

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/longhaul/internal/text"
)

// Concern is a kind of thing that the owner should look at.
type Concern string

// The concerns, most pressing first.
const (
	ConcernBlocked   Concern = "blocked"
	ConcernRegressed Concern = "regressed"
	ConcernReopened  Concern = "reopened"
	ConcernPartial   Concern = "partial"
	ConcernInherited Concern = "inherited"
	ConcernProposed  Concern = "proposed"
	ConcernReplaced  Concern = "check replaced"
	ConcernChanged   Concern = "test file changed"
	ConcernNoBrowser Concern = "proved without a browser"
)

var concerns = []Concern{
	ConcernBlocked, ConcernRegressed, ConcernReopened, ConcernPartial, ConcernInherited,
	ConcernProposed, ConcernReplaced, ConcernChanged, ConcernNoBrowser,
}

// Item is one thing for the owner to look at.
type Item struct {
	Concern Concern `json:"concern"`
	ID      string  `json:"id"`
	Title   string  `json:"title,omitempty"`
	Detail  string  `json:"detail,omitempty"`
	// paths are the files whose change the item tells of.
	paths []string
}

// attention lists what the owner should look at, most pressing first.
func (v *view) attention() ([]Item, error) {
	var items []Item
	digests := map[string]string{}
	for _, f := range v.features {
		add := func(concern Concern, detail string, paths ...string) {
			items = append(items, Item{concern, f.id, f.Title, detail, paths})
		}
		switch r := f.record; {
		case r.Blocked:
			add(ConcernBlocked, r.Reason)
		case f.isRegressed():
			add(ConcernRegressed, strings.TrimSuffix(r.Reason+"; last green at "+r.LastGreen, "; last green at "))
		case !f.passing && r.Standing == Reopened:
			add(ConcernReopened, r.Reason)
		case f.needsAccepting() && f.grade() == Partial:
			add(ConcernPartial, "skips "+strings.Join(r.Proof.Skips, "; "))
		case f.needsAccepting():
			add(ConcernInherited, "")
		}
		if reasons := f.record.replacedFor(); reasons != "" {
			add(ConcernReplaced, reasons, f.key.checkPath())
		}
		if !f.proved() {
			continue
		}
		if changed := v.changedUses(f.record.Proof, digests); len(changed) > 0 {
			add(ConcernChanged, strings.Join(changed, ", "), changed...)
		}
		if why := f.record.Proof.NoBrowser; why != "" && f.record.AcceptedBy == "" {
			add(ConcernNoBrowser, why, f.key.checkPath())
		}
	}
	if r := v.records[smokeKey]; r != nil && r.replacedFor() != "" {
		items = append(items, Item{ConcernReplaced, r.ID, "The smoke check", r.replacedFor(), []string{smokeKey.checkPath()}})
	}
	proposals, err := v.p.proposals()
	for _, p := range proposals {
		for _, draft := range p.Features {
			items = append(items, Item{Concern: ConcernProposed, ID: p.ID, Title: draft.Description})
		}
	}
	slices.SortStableFunc(items, func(a, b Item) int { return slices.Index(concerns, a.Concern) - slices.Index(concerns, b.Concern) })
	return items, err
}

// replacedFor gives the reasons of the replacements that the owner has not seen.
func (r *Record) replacedFor() string {
	var reasons []string
	for _, replacement := range r.Replaced {
		if !replacement.Seen {
			reasons = append(reasons, replacement.Reason)
		}
	}
	return strings.Join(reasons, "; ")
}

// changedUses returns the files that have changed since a proof named them.
func (v *view) changedUses(proof *Proof, digests map[string]string) []string {
	var changed []string
	for _, path := range slices.Sorted(maps.Keys(proof.Uses)) {
		if _, known := digests[path]; !known {
			digests[path] = v.p.digestOf(path)
		}
		if digests[path] != proof.Uses[path] {
			changed = append(changed, path)
		}
	}
	return changed
}

// summarize gives one line for each concern that is the owner's alone.
func summarize(items []Item) []string {
	var lines []string
	for _, concern := range concerns {
		var ids []string
		for _, item := range items {
			if item.Concern == concern && concern != ConcernRegressed {
				ids = append(ids, item.ID)
			}
		}
		if len(ids) > 0 {
			lines = append(lines, fmt.Sprintf("%s: %s", concern, text.Some(slices.Compact(ids), 5)))
		}
	}
	return lines
}
