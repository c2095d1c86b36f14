package harness

import (
	"slices"

	"example.com/longhaul/internal/spec"
)

func (v *view) makePlan() spec.Plan {
	return spec.NewPlan(mapped(v.features, func(f *feature) spec.Feature { return f.Feature }), idsOf(v.features))
}

func (f *feature) isRegressed() bool {
	return !f.passing && f.record.Standing == Regressed && !f.record.Blocked
}

func (v *view) regressed() []*feature { return v.where((*feature).isRegressed) }

func (v *view) passing() int {
	n := 0
	for _, f := range v.features {
		if f.passing {
			n++
		}
	}
	return n
}

// isWork reports whether an agent still has to prove f.
func (v *view) isWork(f *feature) bool {
	return !f.passing || v.seal.Rules.ProveInherited && f.grade() == Inherited && f.record.AcceptedBy == ""
}

// waitsFor returns the ids of the failing features that f depends on.
func (v *view) waitsFor(f *feature) []string {
	if f.again() {
		return nil
	}
	var ids []string
	for _, i := range v.plan().Needs[f.index] {
		if !v.features[i].passing {
			ids = append(ids, v.features[i].id)
		}
	}
	return ids
}

// A tier is a feature's place in the working order.
type tier int

const (
	tierRegressed tier = iota
	tierReady
	tierInherited
	tierWaiting
	tierBlocked
)

func (v *view) tierOf(f *feature) tier {
	switch {
	case f.record.Blocked:
		return tierBlocked
	case f.isRegressed():
		return tierRegressed
	case f.passing:
		return tierInherited
	case len(v.waitsFor(f)) > 0:
		return tierWaiting
	}
	return tierReady
}

// makeQueue lists the work in order: by tier, then priority, then file order.
func (v *view) makeQueue() []*feature {
	var tiers [tierBlocked + 1][]*feature
	for _, i := range v.plan().Order {
		if f := v.features[i]; v.isWork(f) {
			t := v.tierOf(f)
			tiers[t] = append(tiers[t], f)
		}
	}
	return slices.Concat(tiers[:]...)
}

// workable returns the front of the queue that an agent can take now.
func (v *view) workable() []*feature {
	queue := v.queue()
	end, _ := slices.BinarySearchFunc(queue, tierWaiting, func(f *feature, t tier) int { return int(v.tierOf(f) - t) })
	return queue[:end:end]
}

// nextFeature returns what to work on: a regression, else what the agent session has
// claimed, else the front of the queue. It is nil when nothing is workable that other agents do not have.
func (v *view) nextFeature(s *session) *feature {
	workable := v.roster.open(v.workable())
	if len(workable) == 0 {
		return nil
	}
	if s != nil && !workable[0].isRegressed() {
		if claimed := v.byID[s.Claimed]; claimed != nil && slices.Contains(workable, claimed) {
			return claimed
		}
	}
	return workable[0]
}
