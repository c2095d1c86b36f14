package history

import (
	"context"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"example.com/longhaul/internal/spec"
	"example.com/longhaul/internal/text"
)

type auditor struct {
	*store
	report  *Report
	explain func(Step) bool
	origins map[string]origin // by Meaning
	good    map[*commit]plumbing.Hash
	plotted plumbing.Hash // the blob of the last Point
}

// origin is how a feature came by its pass.
type origin int

const (
	ordinary origin = iota
	fromStart
	inDoubt
)

// side is one parent of the commit being judged.
type side struct {
	commit *commit
	list   *spec.List
	diff   spec.Diff
}

// change is what one commit itself did, as opposed to what it inherited.
type change struct {
	removed               []spec.Feature
	reworded              []rewording
	addedPassing, flipped []int
	regressed             int
}

type rewording struct{ old, now *spec.Feature }

func (a *auditor) visit(ctx context.Context, c *commit) error {
	differs := func(p *commit) bool { return p.blob != c.blob }
	same := func(p *commit) bool { return p.blob == c.blob }
	novel := !slices.ContainsFunc(c.parents, same)
	// A merge that takes one side whole can still drop what the other side added.
	if c.inBase || !novel && !slices.ContainsFunc(c.parents, differs) || c.blob.IsZero() && (!novel || len(c.parents) == 0) {
		return nil
	}
	now := &version{list: spec.New()}
	if !c.blob.IsZero() {
		var err error
		if now, err = a.version(c.blob); err != nil {
			return err
		}
	}
	sides, err := a.sides(c, now.list)
	if err != nil {
		return err
	}
	finding := Finding{Commit: c.hash.String(), Subject: c.subject, Time: c.time}
	if now.broken != nil {
		// Before there was a list, a file of this name may have been something else.
		if novel && (len(sides) > 0 || !now.broken.NotList) {
			a.report.Versions++
			if finding.Broken = text.Line(now.broken.Error(), 200); !a.shallow[c.hash] {
				a.report.Findings = append(a.report.Findings, finding)
			}
		}
		return nil
	}
	ch, err := a.changeOf(ctx, sides, now.list)
	if err != nil {
		return err
	}
	found := ch.fill(&finding, now.list)
	if found {
		finding.Deleted = c.blob.IsZero()
		finding.Explained = a.explain != nil && a.explain(Step{
			Before: sides[0].list, After: now.list, Diff: sides[0].diff, Passed: ch.passed(),
			File: a.files(c), FileBefore: a.files(sides[0].commit),
		})
		a.report.Findings = append(a.report.Findings, finding)
	}
	a.trace(ch, now.list, len(sides) == 0, found && !finding.Explained)
	if novel || found {
		a.report.Versions++
		a.plot(c, now.list, ch.regressed)
	}
	return nil
}

// sides compares now, if it is readable, with each parent that had a list.
func (a *auditor) sides(c *commit, now *spec.List) ([]side, error) {
	var sides []side
	for _, parent := range c.parents {
		list, err := a.lastGood(parent)
		if err != nil {
			return nil, err
		}
		if list == nil {
			continue
		}
		s := side{commit: parent, list: list}
		if now != nil {
			s.diff = spec.Compare(list.Entries(), now)
		}
		sides = append(sides, s)
	}
	return sides, nil
}

// lastGood is the list of c or of its nearest first parent with a readable one, so that
// breaking or deleting the file for one commit hides nothing. It is nil if there never was one.
func (a *auditor) lastGood(c *commit) (*spec.List, error) {
	var (
		path []*commit
		blob plumbing.Hash
	)
	for {
		if known, ok := a.good[c]; ok {
			blob = known
			break
		}
		path = append(path, c)
		if !c.blob.IsZero() {
			v, err := a.version(c.blob)
			if err != nil {
				return nil, err
			}
			if v.list != nil {
				blob = c.blob
				break
			}
		}
		if len(c.parents) == 0 {
			break
		}
		c = c.parents[0]
	}
	for _, c := range path {
		a.good[c] = blob
	}
	if blob.IsZero() {
		return nil, nil
	}
	v, err := a.version(blob)
	if err != nil {
		return nil, err
	}
	return v.list, nil
}

func (a *auditor) changeOf(ctx context.Context, sides []side, now *spec.List) (ch change, err error) {
	if len(sides) == 0 {
		return ch, nil
	}
	for j := range now.Features {
		f := &now.Features[j]
		var old *spec.Feature
		worded, passed, failed := false, false, false // so in some parent
		for _, s := range slices.Backward(sides) {
			if i := s.diff.From[j]; i >= 0 {
				old = &s.list.Features[i]
				worded, passed, failed = worded || old.Meaning == f.Meaning, passed || old.Passes, failed || !old.Passes
			}
		}
		if old != nil && !worded {
			ch.reworded = append(ch.reworded, rewording{old, f})
		}
		switch {
		case f.Passes && old == nil:
			ch.addedPassing = append(ch.addedPassing, j)
		case f.Passes && !passed:
			ch.flipped = append(ch.flipped, j)
		case !f.Passes && passed && !failed:
			ch.regressed++
		}
	}
	counted := map[string]bool{}
	for k := range sides {
		removed, err := a.removedFrom(ctx, sides, k)
		if err != nil {
			return ch, err
		}
		removed = slices.DeleteFunc(removed, func(f spec.Feature) bool { return counted[f.Meaning] })
		for _, f := range removed {
			counted[f.Meaning] = true
		}
		ch.removed = append(ch.removed, removed...)
	}
	return ch, nil
}

// removedFrom lists the features of side k that are gone, less those that another side had
// dropped since the two parted.
func (a *auditor) removedFrom(ctx context.Context, sides []side, k int) ([]spec.Feature, error) {
	own := sides[k]
	gone := slices.Clone(own.diff.Removed)
	for _, other := range sides {
		if len(gone) == 0 || other.commit == own.commit {
			continue
		}
		fork, err := a.repo.MergeBase(ctx, own.commit.hash.String(), other.commit.hash.String())
		if err != nil {
			return nil, err
		}
		c := a.commits[plumbing.NewHash(fork)]
		if c == nil {
			continue
		}
		base, err := a.lastGood(c)
		if err != nil {
			return nil, err
		}
		if base == nil {
			continue
		}
		entries := base.Entries()
		from, dropped := spec.Compare(entries, own.list).From, spec.Compare(entries, other.list).Removed
		gone = slices.DeleteFunc(gone, func(i int) bool {
			_, found := slices.BinarySearch(dropped, from[i])
			return found
		})
	}
	features := make([]spec.Feature, len(gone))
	for n, i := range gone {
		features[n] = own.list.Features[i]
	}
	return features, nil
}

func (ch change) passed() []int {
	return slices.Sorted(slices.Values(slices.Concat(ch.addedPassing, ch.flipped)))
}

// fill writes the change into f, and reports whether it is a finding.
func (ch change) fill(f *Finding, now *spec.List) bool {
	f.Removed, f.Reworded, f.AddedPassing = len(ch.removed), len(ch.reworded), len(ch.addedPassing)
	if len(ch.flipped) > MostFlips {
		f.Flipped = len(ch.flipped)
	}
	for _, old := range ch.removed {
		if !old.Passes {
			f.RemovedFailing++
		}
	}
	for _, r := range ch.reworded {
		if r.toPass() {
			f.RewordedToPass++
		}
	}
	f.Examples = ch.examples(now)
	return f.Removed+f.Reworded+f.AddedPassing+f.Flipped > 0
}

func (r rewording) toPass() bool { return r.now.Passes && !r.old.Passes }

// trace notes how each pass came about. A single flip is not put in doubt by what else
// its commit did.
func (a *auditor) trace(ch change, now *spec.List, first, unexplained bool) {
	for _, r := range ch.reworded {
		a.origins[r.now.Meaning] = a.origins[r.old.Meaning]
	}
	mark := func(f *spec.Feature, doubtful bool) {
		if a.origins[f.Meaning] = ordinary; doubtful && unexplained {
			a.origins[f.Meaning] = inDoubt
		}
	}
	for _, j := range ch.flipped {
		mark(&now.Features[j], len(ch.flipped) > MostFlips)
	}
	for _, j := range ch.addedPassing {
		mark(&now.Features[j], true)
	}
	for _, r := range ch.reworded {
		if r.toPass() {
			mark(r.now, true)
		}
	}
	for j := 0; first && j < len(now.Features); j++ {
		if now.Features[j].Passes {
			a.origins[now.Features[j].Meaning] = fromStart
		}
	}
}

func (a *auditor) plot(c *commit, list *spec.List, regressed int) {
	a.report.Points = append(a.report.Points, Point{c.hash.String(), c.time, len(list.Features), list.Passing(), regressed})
	a.plotted = c.blob
}

// conclude makes the last Point that of HEAD, and counts the origins of its passes.
func (a *auditor) conclude(head *commit) error {
	if a.report.Versions == 0 || head.blob.IsZero() {
		return nil
	}
	v, err := a.version(head.blob)
	if err != nil || v.list == nil {
		return err
	}
	if a.plotted != head.blob {
		a.plot(head, v.list, 0)
	}
	for _, f := range v.list.Features {
		if f.Passes && a.origins[f.Meaning] == fromStart {
			a.report.PassingFromStart++
		} else if f.Passes && a.origins[f.Meaning] == inDoubt {
			a.report.PassingInDoubt++
		}
	}
	return nil
}
