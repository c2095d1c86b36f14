package report

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/history"
	"example.com/longhaul/internal/rig"
)

func TestChartTimeNeverRunsBackwards(t *testing.T) {
	for _, c := range []struct {
		hours []int
		want  string
	}{
		{[]int{0, 1, 4}, "M0 100H25V75H100V50"},
		{[]int{0, 4, 1}, "M0 100H100V75H100V50"},
		{[]int{3, 3, 3}, "M0 100H50V75H100V50"},
	} {
		var past history.Report
		for i, hour := range c.hours {
			past.Points = append(past.Points, history.Point{Time: time.Unix(int64(hour)*3600, 0), Passing: i, Total: 4})
		}
		rig.Equal(t, fmt.Sprint(c.hours), plot(&past, nil).Passing, c.want)
	}
}

func TestRowsShowEveryStepAndEveryLine(t *testing.T) {
	var got []string
	for _, r := range rowsOf([]string{"a", "b", "c"}, "use login\nstep 1-2\nsee x\nstep 9\nsee y\ncleanup\nreload") {
		got = append(got, fmt.Sprint(r.Steps, len(r.Lines)))
	}
	rig.Equal(t, "rows", strings.Join(got, ", "), "[] 1, [{1 a} {2 b}] 1, [] 1, [] 2, [{3 c}] 0")
}

func TestPicturesGoToConcernsThenTheNewest(t *testing.T) {
	path := filepath.Join(t.TempDir(), "end.jpg")
	if err := os.WriteFile(path, make([]byte, 10), 0o600); err != nil {
		t.Fatal(err)
	}
	features := make([]*feature, 3)
	for i := range features {
		features[i] = &feature{Story: harness.Story{Detail: harness.Detail{Pictures: []string{path}}, Proved: time.Unix(int64(i), 0)}}
	}
	features[0].Concerns = []harness.Item{{}}
	embedPictures(features, 25)
	rig.Equal(t, "shown, left out, shown", fmt.Sprint(len(features[0].Shown), features[1].LeftOut, len(features[2].Shown)), "1 1 1")
}
