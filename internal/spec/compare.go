package spec

import (
	"slices"
	"sort"
	"strings"

	"example.com/longhaul/internal/text"
)

// Entry is what a seal keeps of one feature.
type Entry struct {
	ID      string `json:"id"`
	Title   string `json:"title"`
	Digest  string `json:"digest"`
	Meaning string `json:"meaning"`
}

// Entries describes the list for a later Compare, with its own ids and whole titles.
func (l *List) Entries() []Entry {
	entries := make([]Entry, len(l.Features))
	for i := range l.Features {
		f := &l.Features[i]
		entries[i] = Entry{f.ID, f.Title, f.Digest, f.Meaning}
	}
	return entries
}

// Diff is how a list differs from earlier entries, states aside.
type Diff struct {
	From    []int // for each feature of the new list, the index of its old entry, or -1 if added
	Removed []int // indexes of old entries

	// The rest are indexes in the new list.
	Added    []int
	Reworded []int // Meaning changed
	Edited   []int // only Digest changed
	Moved    []int // the fewest that explain the order
}

// Same reports whether nothing but states can have changed.
func (d Diff) Same() bool {
	return len(d.Removed)+len(d.Added)+len(d.Reworded)+len(d.Edited)+len(d.Moved) == 0
}

// Compare pairs old entries with the features of a list, and says what became of them.
// An entry's ID may be a position, and its Title may be clipped by text.Line(title, 80).
func Compare(old []Entry, now *List) Diff {
	features := now.Features
	p := pairing{old: old, from: make([]int, len(features)), used: make([]bool, len(old))}
	for j := range p.from {
		p.from[j] = -1
	}
	// Pairing the two ends first keeps identical features from changing places.
	for i := 0; i < min(len(old), len(features)) && old[i].Digest == features[i].Digest; i++ {
		p.pair(i, i)
	}
	if p.pairs == len(old) && p.pairs == len(features) {
		return Diff{From: p.from}
	}
	for i, j := len(old)-1, len(features)-1; min(i, j) >= 0 && p.free(i, j) && old[i].Digest == features[j].Digest; i, j = i-1, j-1 {
		p.pair(i, j)
	}
	for i := range min(len(old), len(features)) {
		if p.free(i, i) && old[i].Digest == features[i].Digest {
			p.pair(i, i)
		}
	}

	// Words come before ids, since ids are often renumbered when a feature is dropped.
	p.now = now.Entries()
	id := func(e *Entry) string { return strings.ToLower(e.ID) }
	p.pairBy(true, func(e *Entry) string { return e.Digest })
	p.pairBy(now.OwnIDs, func(e *Entry) string { return e.Meaning + id(e) })
	p.pairBy(true, func(e *Entry) string { return e.Meaning })
	p.pairBy(now.OwnIDs, func(e *Entry) string { return shortTitle(e) + "\n" + id(e) })
	p.pairBy(true, shortTitle)
	p.pairBy(now.OwnIDs, id)
	p.pairByPlace(now.OwnIDs)
	return p.diff()
}

func shortTitle(e *Entry) string { return text.Line(e.Title, 80) }

type pairing struct {
	old, now []Entry
	from     []int
	used     []bool
	pairs    int
}

func (p *pairing) free(i, j int) bool { return !p.used[i] && p.from[j] < 0 }

func (p *pairing) pair(i, j int) {
	p.from[j], p.used[i] = i, true
	p.pairs++
}

// pairBy pairs, in order, what is still single and has the same key.
func (p *pairing) pairBy(applies bool, key func(*Entry) string) {
	if !applies || p.pairs == min(len(p.old), len(p.now)) {
		return
	}
	waiting := map[string][]int{}
	for i := range p.old {
		if !p.used[i] {
			k := key(&p.old[i])
			waiting[k] = append(waiting[k], i)
		}
	}
	for j := range p.now {
		if p.from[j] >= 0 {
			continue
		}
		if k := key(&p.now[j]); len(waiting[k]) > 0 {
			p.pair(waiting[k][0], j)
			waiting[k] = waiting[k][1:]
		}
	}
}

// pairByPlace pairs a feature with a like entry shortly after its neighbour's. One feature in
// the place of one entry is paired however it reads, unless an id says that it is another.
func (p *pairing) pairByPlace(ownIDs bool) {
	const reach = 8
	next := 0
	for j := range p.now {
		if p.from[j] < 0 && next < len(p.old) && !p.used[next] {
			title := letterPairs(&p.now[j])
			best, bestScore := -1, 0.5
			for i := next; i < min(next+reach, len(p.old)) && !p.used[i]; i++ {
				if score := likeness(title, letterPairs(&p.old[i])); score > bestScore {
					best, bestScore = i, score
				}
			}
			alone := (j == 0 || p.from[j-1] >= 0) && (j+1 == len(p.now) || p.from[j+1] >= 0) && (next+1 == len(p.old) || p.used[next+1])
			if best < 0 && alone && !ownIDs {
				best = next
			}
			if best >= 0 {
				p.pair(best, j)
			}
		}
		if p.from[j] >= 0 {
			next = p.from[j] + 1
		}
	}
}

// letterPairs lists, sorted, the neighbouring letters of a title: they compare well in any script.
func letterPairs(e *Entry) []int64 {
	pairs := make([]int64, 0, 80)
	previous := ' '
	for _, r := range strings.ToLower(text.Clip(e.Title, 80)) {
		pairs = append(pairs, int64(previous)<<32|int64(r))
		previous = r
	}
	slices.Sort(pairs)
	return pairs
}

// likeness is the share of their letter pairs that two titles have in common.
func likeness(a, b []int64) float64 {
	shared := 0
	for i, j := 0, 0; i < len(a) && j < len(b); {
		switch {
		case a[i] < b[j]:
			i++
		case a[i] > b[j]:
			j++
		default:
			shared, i, j = shared+1, i+1, j+1
		}
	}
	return float64(2*shared) / float64(max(len(a)+len(b), 1))
}

func (p *pairing) diff() Diff {
	d := Diff{From: p.from, Moved: moved(p.from)}
	for i, used := range p.used {
		if !used {
			d.Removed = append(d.Removed, i)
		}
	}
	for j, i := range p.from {
		switch {
		case i < 0:
			d.Added = append(d.Added, j)
		case p.old[i].Digest == p.now[j].Digest:
		case p.old[i].Meaning != p.now[j].Meaning:
			d.Reworded = append(d.Reworded, j)
		default:
			d.Edited = append(d.Edited, j)
		}
	}
	return d
}

// moved lists the paired features outside a longest run that kept its order.
func moved(from []int) []int {
	var tails []int // for each length, the feature that ends the best run so long
	previous := make([]int, len(from))
	for j, i := range from {
		if i < 0 {
			continue
		}
		k := sort.Search(len(tails), func(k int) bool { return from[tails[k]] > i })
		if previous[j] = -1; k > 0 {
			previous[j] = tails[k-1]
		}
		if k == len(tails) {
			tails = append(tails, j)
		}
		tails[k] = j
	}
	if len(tails) == 0 {
		return nil
	}
	var out []int
	kept := tails[len(tails)-1]
	for j, i := range slices.Backward(from) {
		if j == kept {
			kept = previous[j]
		} else if i >= 0 {
			out = append(out, j)
		}
	}
	slices.Reverse(out)
	return out
}
