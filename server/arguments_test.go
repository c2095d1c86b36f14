package server_test

import (
	"strings"
	"testing"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/rig"
)

func TestNumbersAndNullsAreForgivenAtEveryLevel(t *testing.T) {
	t.Parallel()
	a := rig.Sealed(t, 2).Connect()
	a.Must("add_features", rig.Args{"features": []rig.Args{{"description": "Both together", "category": nil, "depends_on": []any{1, "2"}}}})
	rig.Equal(t, "dependencies", strings.Join(a.Must("list_failing_features", rig.Args{"id": 3}).Feature.DependsOn, " "), "1 2")
	rig.Equal(t, "the second page", a.Must("list_failing_features", rig.Args{"cursor": 1}).Features[0].ID, "2")
	for _, feature := range []any{nil, "Words", rig.Args{"description": "Lost", "depends_on": []any{nil}}} {
		rig.Contains(t, a.Refused(harness.BadInput, "add_features", rig.Args{"features": []any{feature}}).Why, "/features/0")
	}
}

func TestJSONIsPrintedOutsideAProjectToo(t *testing.T) {
	t.Parallel()
	p := rig.New(t)
	p.Env = []string{"HOME=" + p.Dir, "USERPROFILE=" + p.Dir}
	out, exit := p.Run("status", "--json")
	rig.Contains(t, out, `{"refused":"bad_input"`)
	rig.Equal(t, "exit", exit, 1)
}
