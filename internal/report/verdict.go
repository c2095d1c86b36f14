package report

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/text"
)

// A tone is how a thing should strike the owner. It is also a class on the page.
type tone string

const (
	good    tone = "good"
	warning tone = "warning"
	bad     tone = "bad"
	neutral tone = "neutral"
)

// A fact is one reason to believe the count, or not to.
type fact struct {
	Tone tone
	Text string
}

// state names the project's state in the owner's words.
func state(o harness.Overview) fact {
	switch o.State {
	case harness.Done:
		return fact{good, "Done"}
	case harness.Broken:
		return fact{bad, "Broken"}
	case harness.NeedsOwner:
		return fact{warning, "Needs you"}
	case harness.Uninitialized:
		return fact{neutral, "Not adopted"}
	}
	return fact{neutral, "Working"}
}

// upNext says what happens next, or what stands in the way.
func upNext(o harness.Overview) string {
	switch {
	case o.State == harness.Done:
		return "Every feature passes, every check is green on this code, and it is committed."
	case o.State == harness.Uninitialized && o.List == "":
		return "There is no feature list here yet. Give your agent the `initializer` prompt."
	case o.State == harness.Uninitialized:
		return "`longhaul init` adopts " + o.List + " as it is."
	case o.State == harness.Working && o.Total == 0:
		return "The list is empty. Give your agent the `initializer` prompt."
	case o.State == harness.Working && o.NextFeature != nil:
		return "Next: " + o.NextFeature.Title + " (feature " + o.NextFeature.ID + ")"
	case len(o.Violations) > 0 && o.State == harness.NeedsOwner:
		return "Git has no sound copy of the sealed files. `longhaul amend` seals them as they are."
	case len(o.Violations) > 0:
		return "If the edits are yours, run `longhaul amend`. If not, the next agent undoes them."
	case len(o.Regressed) > 0:
		return "The next agent session must first mend what has regressed."
	}
	return "The agent is told: " + o.Next
}

// trust gives the grounds for believing the count, the gravest first.
func trust(o harness.Overview) []fact {
	if o.State == harness.Uninitialized {
		return []fact{{warning, "Nothing is sealed or checked yet, so each pass is only somebody's word."}}
	}
	var facts []fact
	add := func(t tone, format string, args ...any) { facts = append(facts, fact{t, fmt.Sprintf(format, args...)}) }
	for _, violation := range o.Violations {
		add(bad, "Tampered: %s", violation)
	}
	if len(o.Violations) == 0 {
		add(good, "The seal is intact: no feature was dropped, reworded or flipped by hand.")
	}
	switch proved := o.Grades[harness.RedGreen] + o.Grades[harness.Green]; {
	case o.Passing == 0:
	case proved == o.Passing:
		add(good, "longhaul proved every pass itself, with a check that can fail.")
	default:
		var rest []string
		for _, g := range []harness.Grade{harness.Partial, harness.Attested, harness.Inherited} {
			if o.Grades[g] > 0 {
				rest = append(rest, fmt.Sprintf("%d %s", o.Grades[g], g))
			}
		}
		add(warning, "longhaul proved %d of the %d passing in full. The rest: %s.", proved, o.Passing, strings.Join(rest, ", "))
	}
	switch c := o.Checkpoint; {
	case c == nil:
		add(neutral, "There has been no checkpoint yet.")
	case len(o.Regressed) > 0:
		add(bad, "%s regressed.", text.Count(len(o.Regressed), "feature"))
	case !o.Current:
		add(warning, "The code or the checks have changed since the last checkpoint.")
	case c.Full:
		add(good, "The last checkpoint replayed the saved checks on this very code.")
	default:
		add(warning, "The last checkpoint replayed only some checks. `longhaul verify` runs them all.")
	}
	if o.Checkpoint != nil && len(o.Checkpoint.RedGates) > 0 {
		add(warning, "These gates have never been green: %s.", text.Some(o.Checkpoint.RedGates, 3))
	}
	if len(o.Unavailable) > 0 {
		add(warning, "This machine lacks something that these checks need: %s.", text.Some(o.Unavailable, 5))
	}
	if o.Uncommitted > 0 {
		add(neutral, "There is uncommitted work in %s.", text.Count(o.Uncommitted, "file"))
	}
	if len(o.ToReview) > 0 {
		add(neutral, "Waiting for an evaluator: %s.", text.Some(o.ToReview, 5))
	}
	for _, w := range o.Warnings {
		add(warning, "%s", w)
	}
	return facts
}

// lately sums up the agent sessions of the day before now.
func lately(sessions []harness.SessionLog, now time.Time) string {
	if len(sessions) == 0 {
		return ""
	}
	since := now.Add(-24 * time.Hour)
	var count, refusals int
	var latest time.Time
	proved := map[string]bool{}
	for _, s := range sessions {
		active := slices.MaxFunc([]time.Time{s.Started, s.Ended}, time.Time.Compare)
		for _, c := range s.Checkpoints {
			if c.Time.After(active) {
				active = c.Time
			}
			for _, id := range c.Passed {
				if c.Time.After(since) {
					proved[id] = true
				}
			}
		}
		if active.After(latest) {
			latest = active
		}
		if active.After(since) {
			count++
			for _, r := range refusalsOf(s) {
				refusals += r.Count
			}
		}
	}
	if count == 0 {
		return "No agent session in the last 24 hours. The last was on " + clock(latest) + "."
	}
	summary := "In the last 24 hours: " + text.Count(len(proved), "feature") + " proved in " + text.Count(count, "agent session")
	if refusals > 0 {
		summary += ", with " + text.Count(refusals, "refusal")
	}
	return summary + "."
}

// A need is the things of one kind that wait for the owner.
type need struct {
	Concern harness.Concern
	Tone    tone
	Advice  string
	Items   []harness.Item
}

// needs groups what the owner should look at, most pressing first.
func needs(o harness.Overview) []need {
	var all []need
	for _, item := range o.Attention {
		if len(all) == 0 || all[len(all)-1].Concern != item.Concern {
			n := need{Concern: item.Concern, Tone: warning, Advice: "`longhaul amend --accept ID` if it is right"}
			switch item.Concern {
			case harness.ConcernBlocked:
				n.Tone, n.Advice = bad, "`longhaul amend --unblock ID` hands it back"
			case harness.ConcernRegressed:
				n.Tone, n.Advice = bad, "the next agent session mends it first"
			case harness.ConcernReopened:
				n.Advice = "an agent session will take it again"
			case harness.ConcernProposed:
				n.Tone, n.Advice = neutral, "`longhaul amend` adds or declines"
			}
			all = append(all, n)
		}
		all[len(all)-1].Items = append(all[len(all)-1].Items, item)
	}
	for i, n := range all {
		// The command is there to be pasted, so it takes no id that a shell would read as more than a word.
		if id := n.Items[0].ID; len(n.Items) == 1 && !strings.ContainsFunc(id, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-", r)
		}) {
			all[i].Advice = strings.Replace(n.Advice, " ID`", " "+id+"`", 1)
		}
	}
	return all
}

// worth says what a grade means.
func worth(g harness.Grade) string {
	switch g {
	case harness.RedGreen:
		return "This same check was seen failing on earlier code, and passes now."
	case harness.Green:
		return "Its check passes, and fails on an empty project."
	case harness.Partial:
		return "Its check passes, but skips a written step."
	case harness.Attested:
		return "The owner vouched for it."
	}
	return "It was marked passing before adoption, and was never checked."
}

func clock(t time.Time) string { return t.Local().Format("Mon 2 Jan, 15:04") }

// span writes a duration as roughly as a person would.
func span(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < 100*time.Second:
		return fmt.Sprintf("%.0f s", d.Seconds())
	case d < 100*time.Minute:
		return fmt.Sprintf("%.0f min", d.Minutes())
	}
	return strings.Replace(fmt.Sprintf("%.1f h", d.Hours()), ".0", "", 1)
}
