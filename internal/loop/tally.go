package loop

import "example.com/longhaul/internal/harness"

const (
	// idleLimit is how many agent sessions in a row may make no progress.
	idleLimit = 3
	// mostEarnings is how often one milestone counts, since a pass can be lost and won for ever.
	mostEarnings = 3
)

// tally tells progress from going in circles.
type tally struct {
	idle int
	// attempted says that the last agent session cost a feature an attempt.
	attempted bool
	// excused says that setting a feature aside has counted as progress since the last real one.
	excused bool
	earned  map[string]int
}

// count takes note of one agent session.
func (t *tally) count(before, after harness.Outlook) {
	if t.earned == nil {
		t.earned = map[string]int{}
	}
	t.idle++
	t.attempted = after.Attempts > before.Attempts
	for _, milestone := range gained(before.Milestones, after.Milestones) {
		if t.earned[milestone]++; t.earned[milestone] <= mostEarnings {
			t.idle, t.excused = 0, false
		}
	}
	if len(gained(before.SetAside, after.SetAside)) > 0 {
		// One feature may be too hard. If the next one is too, the agent is the trouble.
		if t.attempted = false; !t.excused {
			t.idle, t.excused = 0, true
		}
	}
}

// stalled reports whether to give up. A feature gets all the attempts that the rules allow it.
func (t *tally) stalled(out harness.Outlook) bool {
	return t.idle >= idleLimit && (!t.attempted || t.idle >= out.Rules.MaxAttempts)
}

// gained returns what after has and before lacks.
func gained(before, after []string) []string {
	had := make(map[string]bool, len(before))
	for _, item := range before {
		had[item] = true
	}
	var fresh []string
	for _, item := range after {
		if !had[item] {
			fresh = append(fresh, item)
		}
	}
	return fresh
}
