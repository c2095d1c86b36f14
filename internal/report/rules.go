package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/screen"
	"example.com/longhaul/internal/text"
)

// Usage is what the rules did for one agent or model name.
type Usage struct {
	// Agent is empty for the agent sessions that gave no name.
	Agent    string `json:"agent"`
	Sessions int    `json:"sessions"`
	// Work is what longhaul runs in any agent session, and Refusals is by refusal code.
	// Both have each rule that the owner can switch, whether it fired or not.
	Work     []RuleCost `json:"work"`
	Refusals []RuleCost `json:"refusals"`
}

// RuleCost is how often a rule ran or fired, and how long that took.
type RuleCost struct {
	Rule string `json:"rule"`
	harness.Cost
	// Key is the setting in rules.toml that switches or bounds the rule, if there is one.
	Key string `json:"key,omitempty"`
}

var (
	work = []RuleCost{
		{Rule: "health_check", Key: "replay_seconds"}, {Rule: "soundness"},
		{Rule: "gates", Key: "gates"}, {Rule: "replay", Key: "replay_seconds"},
	}
	switchable = []RuleCost{
		{Rule: string(harness.OneFeature), Key: "features_per_session"},
		{Rule: string(harness.Regression), Key: "replay_seconds"},
		{Rule: string(harness.GateFailed), Key: "gates"},
		{Rule: string(harness.UnsafeCommit), Key: "commit_allow"},
		{Rule: string(harness.ForeignApp), Key: "external_app"},
		{Rule: string(harness.OwnerNeeded), Key: "agent_may_add"},
		{Rule: string(harness.OwnWork), Key: "review"},
	}
)

func indexOf(rules []RuleCost, rule string) int {
	return slices.IndexFunc(rules, func(r RuleCost) bool { return r.Rule == rule })
}

// refusalsOf lists the rules that refused a call in one agent session.
func refusalsOf(s harness.SessionLog) []RuleCost {
	var refusals []RuleCost
	for _, rule := range slices.Sorted(maps.Keys(s.Rules)) {
		if indexOf(work, rule) < 0 {
			refusals = append(refusals, RuleCost{Rule: rule, Cost: s.Rules[rule]})
		}
	}
	return refusals
}

// Rules sums the agent sessions' costs by name, in the order that the names first came.
func Rules(sessions []harness.SessionLog) []*Usage {
	var all []*Usage
	byAgent := map[string]*Usage{}
	for _, s := range sessions {
		u := byAgent[s.Agent]
		if u == nil {
			u = &Usage{Agent: s.Agent, Work: slices.Clone(work), Refusals: slices.Clone(switchable)}
			byAgent[s.Agent], all = u, append(all, u)
		}
		u.Sessions++
		for i, w := range u.Work {
			u.Work[i].Cost = w.Plus(s.Rules[w.Rule])
		}
		for _, r := range refusalsOf(s) {
			if i := indexOf(u.Refusals, r.Rule); i >= 0 {
				u.Refusals[i].Cost = r.Plus(u.Refusals[i].Cost)
			} else {
				u.Refusals = append(u.Refusals, r)
			}
		}
	}
	for _, u := range all {
		slices.SortStableFunc(u.Refusals, func(a, b RuleCost) int { return cmp.Compare(b.Count, a.Count) })
	}
	return all
}

// PrintRules shows what Rules found.
func PrintRules(s *screen.Screen, all []*Usage) {
	if len(all) == 0 {
		s.Printf("No agent session is on record yet.")
		return
	}
	const row = "  %-22s %6v %8s %12s  %s"
	for _, u := range all {
		s.Printf("%s  %s", screen.Bold.Text(cmp.Or(u.Agent, "(no name given)")), text.Count(u.Sessions, "agent session"))
		for _, part := range []struct {
			title string
			rules []RuleCost
		}{{"RAN", u.Work}, {"REFUSED", u.Refusals}} {
			s.Printf("%s", screen.Dim.Text(fmt.Sprintf(row, part.title, "TIMES", "TIME", "PER SESSION", "KEY IN RULES.TOML")))
			for _, r := range part.rules {
				if took := time.Duration(r.Millis) * time.Millisecond; r.Count > 0 {
					s.Printf(row, r.Rule, r.Count, span(took), span(took/time.Duration(u.Sessions)), cmp.Or(r.Key, "-"))
				} else {
					s.Printf("%s", screen.Dim.Text(fmt.Sprintf(row, r.Rule, "never", "-", "-", cmp.Or(r.Key, "-"))))
				}
			}
		}
		s.Printf("")
	}
	s.Printf("A refusal's time is that of the whole call, with any replay or gate in it.")
	s.Printf("To change a rule, edit %s and run `longhaul amend`.", harness.RulesPath)
}
