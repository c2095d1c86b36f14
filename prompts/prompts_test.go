package prompts

import (
	"strings"
	"testing"
)

func TestAGoalThatTheHostCutToOneWordIsNotTakenForTheWhole(t *testing.T) {
	for goal, warned := range map[string]bool{"A": true, "A recipe box": false, "": false} {
		if got := strings.Contains(Initializer.Text(goal), "all of it is the goal"); got != warned {
			t.Errorf("goal %q: warned is %v, want %v", goal, got, warned)
		}
	}
}
