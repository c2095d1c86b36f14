package check

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func summarize(outcomes []Outcome) string {
	var lines []string
	for _, o := range outcomes {
		line := o.ID
		for i, set := range []bool{o.Ran, o.Result.OK, o.Retried, o.Crowded} {
			if set {
				line += " " + strings.Fields("ran ok retried crowded")[i]
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, ", ")
}

func TestReplayRunsSideBySideThenAlone(t *testing.T) {
	t.Parallel()
	env := Env{Dir: t.TempDir()}
	jobs := []Job{
		{ID: "alone", Check: parse(t, "alone\nrun test -f a-done && test -f b-done")},
		// Each of these two ends only once the other has begun.
		{ID: "a", Check: parse(t, "run touch a; until test -f b; do sleep 0.01; done; touch a-done")},
		{ID: "b", Check: parse(t, "run touch b; until test -f a; do sleep 0.01; done; touch b-done")},
		{ID: "cured", Check: parse(t, "run test -f reset")},
		{ID: "broken", Check: parse(t, "run false")},
		{ID: "live", Check: parse(t, "live\nrun false")},
	}
	var progress []int
	outcomes := shared.Replay(t.Context(), jobs, env, ReplayOptions{
		Reset:    func(context.Context) error { return os.WriteFile(filepath.Join(env.Dir, "reset"), nil, 0o644) },
		Progress: func(done, _ int) { progress = append(progress, done) },
	})
	want := "alone ran ok, a ran ok crowded, b ran ok crowded, cured ran ok retried crowded, broken ran retried crowded, live ran crowded"
	if got := summarize(outcomes); got != want || fmt.Sprint(progress) != "[0 1 2 3 4 5 6]" {
		t.Errorf("got %s, with progress %v", got, progress)
	}
}

func TestReplayKeepsToItsBudget(t *testing.T) {
	t.Parallel()
	sound := parse(t, "run true")
	outcomes := shared.Replay(t.Context(), []Job{
		{ID: "must", Check: sound, Estimate: 2 * time.Hour, Must: true},
		{ID: "oldest", Check: sound, Estimate: 2 * time.Hour},
		{ID: "long", Check: sound, Estimate: 2 * time.Hour},
		{ID: "alone", Check: sound, Estimate: 40 * time.Minute, Alone: true},
		{ID: "late", Check: sound, Estimate: 40 * time.Minute},
		{ID: "short", Check: sound},
	}, Env{Dir: t.TempDir()}, ReplayOptions{Budget: time.Hour, Workers: 1})
	if got, want := summarize(outcomes), "must ran ok, oldest ran ok, long, alone ran ok, late, short ran ok"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestReplayCutShortBlamesNoCheck(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	jobs := []Job{{ID: "a", Check: parse(t, "run false")}, {ID: "b", Check: parse(t, "run false")}}
	outcomes := shared.Replay(ctx, jobs, Env{Dir: t.TempDir()}, ReplayOptions{Reset: func(context.Context) error { cancel(); return nil }})
	if got := summarize(outcomes); got != "a, b" {
		t.Errorf("got %s", got)
	}
}
