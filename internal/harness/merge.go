package harness

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strconv"

	"example.com/longhaul/internal/git"
	"example.com/longhaul/internal/progress"
	"example.com/longhaul/internal/spec"
)

// side is longhaul's own files in one of a merge's three commits: those that either side has changed.
type side map[string][]byte

// merge merges two commits. Git merges the code, and longhaul its own files.
func (v *view) merge(ctx context.Context, ours, theirs string) (git.Merged, error) {
	base, err := v.repo.MergeBase(ctx, ours, theirs)
	if err != nil {
		return git.Merged{}, err
	} else if base == "" {
		return git.Merged{}, refuse(OwnerNeeded, "this branch and the shared one have no commit in common").then("Stop, and tell the owner.")
	}
	paths := []string{sealPath, v.seal.List}
	for _, commit := range []string{ours, theirs} {
		changed, err := v.repo.Changed(ctx, base, commit)
		if err != nil {
			return git.Merged{}, err
		}
		for _, path := range changed {
			if k := keyOf(proofsDir, path); inDir(path, proofsDir) {
				paths = append(paths, path, k.checkPath())
			} else if v.isOwn(path) {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	m := merger{list: v.seal.List, notes: v.seal.Notes, paths: slices.Compact(paths), settled: side{}}
	for s, commit := range map[*side]string{&m.base: base, &m.ours: ours, &m.theirs: theirs} {
		if *s, err = v.repo.Read(ctx, commit, m.paths...); err != nil {
			return git.Merged{}, err
		}
	}
	if err := m.settle(); err != nil {
		return git.Merged{}, err
	}
	return v.repo.Merge(ctx, ours, theirs, m.settled)
}

type merger struct {
	list, notes        string
	paths              []string
	base, ours, theirs side
	// settled holds the outcome for each file that git could not be trusted with.
	settled side
}

func (m *merger) contested(path string) bool {
	return !bytes.Equal(m.ours[path], m.base[path]) && !bytes.Equal(m.theirs[path], m.base[path]) && !bytes.Equal(m.ours[path], m.theirs[path])
}

// outcome is a file as the merge will have it.
func (m *merger) outcome(path string) []byte {
	if data, ok := m.settled[path]; ok {
		return data
	} else if bytes.Equal(m.theirs[path], m.base[path]) {
		return m.ours[path]
	}
	return m.theirs[path]
}

func (m *merger) settle() error {
	for _, path := range m.paths {
		switch {
		case !m.contested(path):
		case path == m.notes:
			m.settled[path] = progress.Merge(m.base[path], m.ours[path], m.theirs[path])
		case m.theirs[path] == nil:
			m.settled[path] = m.ours[path]
		default:
			m.settled[path] = m.theirs[path]
		}
	}
	seal, list, err := m.settleSeal()
	if err != nil {
		return err
	}
	meanings := map[key]string{}
	for _, e := range seal.Features {
		meanings[featureKey(e.ID)] = e.Meaning
	}
	for _, path := range m.paths {
		if k := keyOf(proofsDir, path); inDir(path, proofsDir) && m.contested(path) {
			m.settleRecord(k, meanings[k])
		}
	}
	// The list's marks follow the merged records, whichever side its words come from.
	states := map[int]bool{}
	for i, from := range spec.Compare(seal.Features, list).From {
		if from < 0 {
			continue
		}
		path := featureKey(seal.Features[from].ID).proofPath()
		if r := decodeRecord(path, m.outcome(path)); r != nil && r.Standing != "" && r.Meaning == seal.Features[from].Meaning {
			states[i] = r.Standing == Passing
		}
	}
	m.settled[m.list], err = list.WithStates(states)
	return err
}

// sealed returns a side's seal and list, or nil if either is broken.
func (s side) sealed(listPath string) (*Seal, *spec.List) {
	list, err := spec.Parse(s[listPath])
	if err != nil {
		return nil, nil
	}
	return decodeSeal(s[sealPath]), list
}

// settleSeal picks the newer seal, with its list. If both are new, our side may have added features.
func (m *merger) settleSeal() (*Seal, *spec.List, error) {
	ours, ourList := m.ours.sealed(m.list)
	theirs, theirList := m.theirs.sealed(m.list)
	switch {
	case theirs != nil && (ours == nil || theirs.follows(ours.Sum)):
		return theirs, theirList, nil
	case ours != nil && (theirs == nil || ours.follows(theirs.Sum)):
		if m.contested(sealPath) {
			m.settled[sealPath] = m.ours[sealPath]
		}
		return ours, ourList, nil
	}
	clash := refuse(OwnerNeeded, "the sealed list was amended both here and on the shared branch").
		then("Stop, and ask the owner to merge the two and run `longhaul amend`.")
	base := decodeSeal(m.base[sealPath])
	if base == nil || ours == nil || !ours.Rules.equal(base.Rules) {
		return nil, nil, clash
	}
	diff := spec.Compare(base.Features, ourList)
	drafts := mapped(diff.Added, func(i int) spec.Draft {
		f := ourList.Features[i]
		priority, _ := strconv.Atoi(f.Priority) // add_features writes a number or nothing.
		return spec.Draft{Description: cmp.Or(f.Description, f.Title), Steps: f.Steps, Category: f.Category, Priority: priority, DependsOn: f.DependsOn}
	})
	if diff.Added = nil; !diff.Same() {
		return nil, nil, clash
	}
	list, _, err := appendDrafts(theirList, drafts)
	if err != nil {
		return nil, nil, err
	}
	seal, diff := theirs.over(list)
	seal.amend(Amendment{By: byAgent, Reason: "added beside other agents' work", Added: seal.ids(diff.Added), Replaces: ours.lineage()})
	m.settled[sealPath] = sign(sealPath, seal)
	return seal, list, nil
}

// settleRecord merges a record that both sides have changed. One side's standing and check
// win; attempts, verdicts and the other check are all kept.
func (m *merger) settleRecord(k key, meaning string) {
	path := k.proofPath()
	read := func(s side) *Record {
		if r := decodeRecord(path, s[path]); r != nil {
			return r
		}
		return &Record{}
	}
	base, winner, loser, from, other := read(m.base), read(m.theirs), read(m.ours), m.theirs, m.ours
	weight := func(r *Record) int {
		switch {
		case r.Revision == 0 || r.Meaning != meaning:
			return 0
		case r.Standing == Passing && (base.Standing != Passing || !bytes.Equal(JSON(r.Proof), JSON(base.Proof))):
			return 3
		case r.Standing != base.Standing || r.Blocked != base.Blocked:
			return 2
		}
		return 1
	}
	if weight(loser) > weight(winner) {
		winner, loser, from, other = loser, winner, other, from
	}
	r := winner.edited()
	if r.Revision = max(winner.Revision, loser.Revision) + 1; loser.Meaning == r.Meaning {
		r.Attempts, r.Contract = max(r.Attempts+loser.Attempts-base.Attempts, 0), cmp.Or(r.Contract, loser.Contract)
		r.Replaced, r.Verdicts = union(r.Replaced, loser.Replaced), union(loser.Verdicts, r.Verdicts)
		if lost := loser.Proof; lost != nil && r.Proof != nil && lost.Check != r.Proof.Check && (base.Proof == nil || lost.Check != base.Proof.Check) {
			r.Replaced = append(r.Replaced, Replacement{Time: now(), Reason: "two agents saved a check at once", Was: string(other[k.checkPath()])})
		}
	}
	m.settled[path], m.settled[k.checkPath()] = sign(path, r), from[k.checkPath()]
}

// union returns what only a has, and then b.
func union[T any](a, b []T) []T {
	return append(slices.DeleteFunc(slices.Clone(a), func(x T) bool {
		return slices.ContainsFunc(b, func(y T) bool { return bytes.Equal(JSON(x), JSON(y)) })
	}), b...)
}
