package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/history"
	"example.com/longhaul/internal/text"
)

// chart is passing features over time. Positions are percentages of the plot, from its top left.
type chart struct {
	// Passing, Area and Total are SVG paths.
	Passing, Area, Total string
	Levels, Times        []label
	// Columns can be pointed at to read the count there.
	Columns []column
	Marks   []label
	End     label
	Kinds   map[string]bool // Of the marks.
	Summary string
}

type label struct {
	X, Y       float64
	Text, Kind string
}

type column struct {
	label
	Left, Width float64
}

// mostColumns is more than a pointer can tell apart.
const mostColumns = 200

// plot returns nil when there is nothing to draw a line between.
func plot(past *history.Report, sessions []harness.SessionLog) *chart {
	if past == nil || len(past.Points) < 2 {
		return nil
	}
	points := slices.Clone(past.Points)
	most := 1
	for i, p := range points {
		// Merges and wrong clocks put commits out of order, and time must not run backwards.
		if most = max(most, p.Total); i > 0 && p.Time.Before(points[i-1].Time) {
			points[i].Time = points[i-1].Time
		}
	}
	first, last := points[0], points[len(points)-1]
	length := last.Time.Sub(first.Time)
	at := func(t time.Time) float64 { return percent(float64(t.Sub(first.Time)), float64(length)) }
	x := func(i int) float64 {
		if length == 0 {
			return percent(float64(i), float64(len(points)-1))
		}
		return at(points[i].Time)
	}
	y := func(n int) float64 { return percent(float64(most-n), float64(most)) }

	c := &chart{
		Kinds: map[string]bool{}, End: label{X: 100, Y: y(last.Passing)},
		Summary: fmt.Sprintf("From %d of %d passing on %s to %d of %d on %s.",
			first.Passing, first.Total, clock(first.Time), last.Passing, last.Total, clock(last.Time)),
	}
	mark := func(l label) { c.Marks, c.Kinds[l.Kind] = append(c.Marks, l), true }
	doubted := map[string]bool{}
	for _, f := range past.Findings {
		doubted[f.Commit] = !f.Explained
	}
	var passing, total strings.Builder
	for i, p := range points {
		step(&passing, x(i), y(p.Passing))
		step(&total, x(i), y(p.Total))
		words := fmt.Sprintf("%s · %d of %d · %.7s", clock(p.Time), p.Passing, p.Total, p.Commit)
		if p.Regressed > 0 {
			words += " · " + text.Count(p.Regressed, "feature") + " set back to failing"
			mark(label{x(i), y(p.Passing), words, "regression"})
		}
		if doubted[p.Commit] {
			mark(label{x(i), y(p.Passing), words + " · unexplained", "doubt"})
		}
		if n := len(c.Columns); n > 0 && x(i)-c.Columns[n-1].Left < 100.0/mostColumns {
			c.Columns[n-1].label = label{X: x(i), Y: y(p.Passing), Text: words}
		} else {
			c.Columns = append(c.Columns, column{label: label{X: x(i), Y: y(p.Passing), Text: words}, Left: x(i)})
		}
	}
	right := 101.0
	for i := range slices.Backward(c.Columns) {
		c.Columns[i].Width, right = percent(right-c.Columns[i].Left, 100), c.Columns[i].Left
	}
	c.Passing, c.Total = passing.String(), total.String()
	c.Area = c.Passing + "V100H0Z"

	// A regression that a checkpoint refused never reached the list's history.
	for _, s := range sessions {
		for _, k := range s.Checkpoints {
			if t := k.Time.Truncate(time.Second); strings.HasPrefix(k.Refused, string(harness.Regression)) && length > 0 && !t.Before(first.Time) {
				i, _ := slices.BinarySearchFunc(points, t, func(p history.Point, t time.Time) int { return p.Time.Compare(t) })
				mark(label{min(at(t), 100), y(points[max(i-1, 0)].Passing), clock(t) + " · a checkpoint was refused for a regression", "caught"})
			}
		}
	}
	slices.SortStableFunc(c.Marks, func(a, b label) int { return cmp.Compare(a.X, b.X) })
	for n, stride := 0, roundStride(most); n <= most; n += stride {
		c.Levels = append(c.Levels, label{Y: y(n), Text: strconv.Itoa(n)})
	}
	c.Times = timeAxis(first.Time, length)
	return c
}

func percent(part, whole float64) float64 { return math.Round(part/whole*10000) / 100 }

// step extends a path that keeps its level until it changes.
func step(path *strings.Builder, x, y float64) {
	if path.Len() == 0 {
		fmt.Fprintf(path, "M%g %g", x, y)
	} else {
		fmt.Fprintf(path, "H%gV%g", x, y)
	}
}

// roundStride divides most into at most five round parts.
func roundStride(most int) int {
	for power := 1; ; power *= 10 {
		for _, n := range []int{1, 2, 5} {
			if most <= 5*n*power {
				return n * power
			}
		}
	}
}

func timeAxis(start time.Time, length time.Duration) []label {
	layout := "2 Jan 2006"
	switch {
	case length < 5*time.Minute:
		layout = time.TimeOnly
	case length < 4*24*time.Hour:
		layout = "Mon 15:04"
	case length < 200*24*time.Hour:
		layout = "2 Jan"
	}
	var labels []label
	for i, kind := range []string{"start", "quarter", "middle", "quarter", "end"} {
		labels = append(labels, label{X: float64(i * 25), Text: start.Add(length / 4 * time.Duration(i)).Local().Format(layout), Kind: kind})
	}
	return labels
}
