package spec

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"example.com/longhaul/internal/text"
)

// Plan is the order of work. Needs has no cycle, so some feature can always be started.
type Plan struct {
	Order    []int    // by priority, then file order; features with no priority come last
	Needs    [][]int  // for each feature, the indexes of those that it depends on
	Problems []string // the dependencies that were dropped, and why: the first few, then a count
}

const mostProblems = 20

// NewPlan orders features, whose sealed ids are ids. A dependency names an id or a whole title.
func NewPlan(features []Feature, ids []string) Plan {
	p := planner{Plan: Plan{Order: make([]int, len(features)), Needs: make([][]int, len(features))}, ids: ids}
	levels := make([]float64, len(features))
	known := map[string]float64{}
	for i := range features {
		written := features[i].Priority
		if _, ok := known[written]; !ok {
			known[written] = level(written)
		}
		p.Order[i], levels[i] = i, known[written]
	}
	if len(known) > 1 {
		slices.SortFunc(p.Order, func(a, b int) int { return cmp.Or(cmp.Compare(levels[a], levels[b]), a-b) })
	}
	if slices.ContainsFunc(features, func(f Feature) bool { return len(f.DependsOn) > 0 }) {
		p.resolve(features)
		p.breakCycles()
	}
	if p.problems > mostProblems {
		p.Problems = append(p.Problems, fmt.Sprintf("%d more dependencies are ignored", p.problems-mostProblems))
	}
	return p.Plan
}

// level puts 2, "P2", "medium" and "P2 - later" on one scale, most urgent lowest.
func level(priority string) float64 {
	if row, ok := priorities()[fold(priority)]; ok {
		return float64(row)
	}
	if n, err := strconv.ParseFloat(priority, 64); err == nil && !math.IsNaN(n) {
		return n
	}
	for word := range strings.FieldsFuncSeq(strings.ToLower(priority), func(r rune) bool { return strings.ContainsRune(" -_:()/", r) }) {
		if n, err := strconv.Atoi(strings.TrimPrefix(word, "p")); err == nil {
			return float64(n)
		}
		if row, ok := priorities()[word]; ok {
			return float64(row)
		}
	}
	return math.Inf(1)
}

type planner struct {
	Plan
	ids      []string
	problems int
}

func (p *planner) report(i int, format, name string) {
	if p.problems++; p.problems <= mostProblems {
		p.Problems = append(p.Problems, fmt.Sprintf(format, text.Line(p.ids[i], 40), text.Line(name, 60)))
	}
}

func (p *planner) resolve(features []Feature) {
	// Later rounds win. Where ids repeat, the sealed ones are positions, and the file's
	// dependencies still mean its own.
	index := make(map[string]int, 2*len(features))
	for _, name := range []func(int) string{
		func(i int) string { return features[i].Title },
		func(i int) string { return p.ids[i] },
		func(i int) string { return features[i].ID },
	} {
		for i := len(features) - 1; i >= 0; i-- {
			index[strings.ToLower(name(i))] = i
		}
	}
	delete(index, "")
	find := func(name string) (int, bool) {
		name = strings.ToLower(strings.TrimSpace(name))
		i, ok := index[name]
		if !ok {
			i, ok = index[strings.TrimPrefix(name, "#")]
		}
		return i, ok
	}
	for i := range features {
		for _, name := range features[i].DependsOn {
			parts := []string{name}
			if _, ok := find(name); !ok {
				parts = strings.Split(name, ",")
			}
			complete := true
			for _, part := range parts {
				need, ok := find(part)
				if complete = complete && ok; ok {
					p.Needs[i] = append(p.Needs[i], need)
				}
			}
			if !complete {
				p.report(i, "feature %s depends on %q, which is not in the list; that is ignored", name)
			}
		}
		slices.Sort(p.Needs[i])
		p.Needs[i] = slices.Compact(p.Needs[i])
	}
}

// breakCycles drops each dependency that closes a cycle. Walking from later features to earlier
// ones tends to free the feature that would have come first.
func (p *planner) breakCycles() {
	const unseen, entered, left = 0, 1, 2
	marks := make([]uint8, len(p.Needs))
	var visit func(i int)
	visit = func(i int) {
		marks[i] = entered
		slices.Reverse(p.Needs[i])
		p.Needs[i] = slices.DeleteFunc(p.Needs[i], func(need int) bool {
			if marks[need] == unseen {
				visit(need)
			}
			if marks[need] == entered {
				p.report(i, "feature %s depends on %s, which makes a cycle; that is ignored", p.ids[need])
			}
			return marks[need] == entered
		})
		slices.Reverse(p.Needs[i])
		marks[i] = left
	}
	for _, i := range slices.Backward(p.Order) {
		if marks[i] == unseen {
			visit(i)
		}
	}
}
