package report

import (
	"slices"
	"strings"
	"time"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/screen"
	"example.com/longhaul/internal/text"
)

// PrintStatus shows what the top of the page does, in a height that does not grow with the project.
func PrintStatus(s *screen.Screen, o harness.Overview, now time.Time) {
	s.Printf("%s", text.Line(upNext(o), 400))
	if summary := lately(o.Sessions, now); summary != "" {
		s.Printf("%s", summary)
	}
	s.Printf("")
	for _, f := range trust(o) {
		s.Printf("%s %s", f.Tone.mark(), text.Line(f.Text, 400))
	}
	waiting := needs(o)
	if len(waiting)+len(o.Amendments) > 0 {
		s.Printf("\n%s", screen.Bold.Text("For you"))
	}
	for _, n := range waiting {
		s.Printf("%s %s: %s", n.Tone.mark(), n.Concern, text.Line(n.inBrief(), 76-len(n.Concern)))
	}
	if n := len(o.Amendments); n > 0 {
		last := o.Amendments[n-1]
		s.Printf("%s %s", neutral.mark(), text.Line(text.Count(n, "amendment")+", the last by the "+last.By+": "+strings.Join(last.Summary(), "; "), 78))
	}
	for _, session := range slices.Backward(o.Sessions) {
		if n := len(session.Checkpoints); n > 0 {
			printHandoff(s, session.Agent, session.Checkpoints[n-1])
			break
		}
	}
}

func (n need) inBrief() string {
	var names []string
	for _, item := range n.Items {
		switch {
		case n.Concern == harness.ConcernProposed:
			names = append(names, item.Title)
		case len(n.Items) == 1:
			names = append(names, item.ID+" "+item.Title)
		default:
			names = append(names, item.ID)
		}
	}
	return text.Some(slices.Compact(names), 8)
}

func printHandoff(s *screen.Screen, agent string, c harness.Checkpoint) {
	s.Printf("\n%s  %s", screen.Bold.Text("Last handoff"), screen.Dim.Text(text.Line(clock(c.Time)+" "+agent, 60)))
	for _, line := range [][2]string{{"", c.Message}, {"Not committed: ", c.Refused}, {"Next: ", c.Next}, {"Blockers: ", c.Blockers}} {
		if line[1] != "" {
			s.Printf("  %s", text.Line(line[0]+line[1], 78))
		}
	}
}

func (t tone) mark() screen.Styled {
	switch t {
	case good:
		return screen.Green.Text("✓")
	case warning:
		return screen.Yellow.Text("!")
	case bad:
		return screen.Red.Text("✗")
	}
	return screen.Dim.Text("·")
}
