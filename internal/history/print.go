package history

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"example.com/longhaul/internal/text"
)

// Print writes the report for people: each finding, and then the sum of them, which is what
// stays on the screen.
func (r Report) Print(w io.Writer) {
	var b strings.Builder
	r.heading(&b)
	for _, f := range r.Findings {
		f.print(&b)
	}
	if r.Versions > 0 {
		r.summary(&b)
	}
	if r.Shallow {
		b.WriteString("\nThis clone is shallow, so older commits were not read. `git fetch --unshallow` brings them.\n")
	}
	_, _ = io.WriteString(w, b.String()) // There is nowhere left to report a closed output.
}

func short(hash string) string { return hash[:min(len(hash), 8)] }

func (r Report) heading(b *strings.Builder) {
	b.WriteString(text.Line(r.List, 200))
	since := ""
	if r.Base != "" {
		since = " since " + short(r.Base)
	}
	switch {
	case r.Versions == 0 && r.Base != "":
		b.WriteString(": no commit has changed it" + since + ".\n")
		return
	case r.Versions == 0:
		b.WriteString(": no commit holds it yet, so it has no history to audit.\n")
		return
	}
	b.WriteString(": " + text.Count(r.Versions, "version") + since)
	var days []string
	for _, p := range r.Points {
		days = append(days, p.Time.Format(time.DateOnly))
	}
	for _, f := range r.Findings {
		days = append(days, f.Time.Format(time.DateOnly))
	}
	if len(days) > 0 {
		from, to := slices.Min(days), slices.Max(days)
		if b.WriteString(", " + from); to != from {
			b.WriteString(" to " + to)
		}
	}
	if len(r.Earlier) > 0 {
		b.WriteString(" (earlier " + text.Line(text.Some(r.Earlier, 3), 200) + ")")
	}
	b.WriteString("\n")
}

func (f Finding) print(b *strings.Builder) {
	fmt.Fprintf(b, "\n%s  %s  %s\n", short(f.Commit), f.Time.Format(time.DateOnly), text.Line(f.Subject, 76))
	say := func(what string) { b.WriteString("  " + what + "\n") }
	show := func(kind string, total int) {
		for _, example := range f.Examples {
			if lines, ok := strings.CutPrefix(example, kind+": "); ok && !f.Explained {
				say("    " + strings.ReplaceAll(text.Plain(lines), "\n", "\n      "))
				total--
			}
		}
		if total > 0 && !f.Explained {
			say(fmt.Sprintf("    and %d more", total))
		}
	}
	if f.Broken != "" {
		say("left the file broken (" + text.Line(strings.Replace(f.Broken, "broken JSON: ", "", 1), 200) + ")")
	}
	if f.Deleted {
		say("deleted the file, and so removed " + features(f.Removed) + share(f.RemovedFailing, f.Removed, "still failing"))
	} else if f.Removed > 0 {
		say("removed " + features(f.Removed) + share(f.RemovedFailing, f.Removed, "still failing"))
		show("removed", f.Removed)
	}
	if f.Reworded > 0 {
		say("reworded " + features(f.Reworded) + share(f.RewordedToPass, f.Reworded, "marked passing in the same commit"))
		show("reworded", f.Reworded)
	}
	if f.AddedPassing > 0 {
		say("added " + features(f.AddedPassing) + " already passing")
		show("added passing", f.AddedPassing)
	}
	if f.Flipped > 0 {
		say("flipped " + features(f.Flipped) + " to passing at once")
	}
	if f.Explained {
		say("explained: an amendment or proofs account for this")
	}
}

func features(n int) string { return text.Count(n, "feature") }

// share says of how many in a whole something is true.
func share(part, whole int, what string) string {
	switch {
	case part == 0:
		return ""
	case whole == 1:
		return ", " + what
	case part == whole:
		return ", all " + what
	}
	return fmt.Sprintf(", %d of them %s", part, what)
}

func (r Report) summary(b *strings.Builder) {
	unexplained := r.Unexplained()
	switch explained := len(r.Findings) - unexplained; {
	case len(r.Findings) == 0:
		fmt.Fprintf(b, "\nNothing found. No commit removed or reworded a feature, added one already passing,\n"+
			"flipped more than %d at once, or left the file broken.\n", MostFlips)
	case unexplained == 0:
		fmt.Fprintf(b, "\nNothing unexplained. Amendments or proofs account for the %s above.\n", text.Count(explained, "commit"))
	default:
		fmt.Fprintf(b, "\n%s changed the list in ways that no amendment or proof explains:\n", text.Count(unexplained, "commit"))
		r.tally(b)
	}
	if len(r.Points) > 0 {
		last := r.Points[len(r.Points)-1]
		fmt.Fprintf(b, "\nMarked passing as of %s: %d of %s\n", short(last.Commit), last.Passing, features(last.Total))
	}
	if r.PassingInDoubt > 0 {
		fmt.Fprintf(b, "  %d flipped in bulk, added already passing, or reworded to pass\n", r.PassingInDoubt)
	}
	if r.PassingFromStart > 0 {
		fmt.Fprintf(b, "  %d already marked in the first version\n", r.PassingFromStart)
	}
	if unexplained > 0 {
		fmt.Fprintf(b, "\nHistory shows what changed, not why, nor whether a feature works. Start with the largest:\n  git show %s\n", short(r.largest().Commit))
	}
}

func (r Report) tally(b *strings.Builder) {
	for _, kind := range []struct {
		format string
		count  func(Finding) int
	}{
		{"removed %s", func(f Finding) int { return f.Removed }},
		{"reworded %s", func(f Finding) int { return f.Reworded }},
		{"added %s already passing", func(f Finding) int { return f.AddedPassing }},
		{fmt.Sprintf("flipped %%s to passing, more than %d at a time", MostFlips), func(f Finding) int { return f.Flipped }},
		{"left the file broken%.0s", func(f Finding) int { return len(f.Broken) }},
	} {
		commits, total := 0, 0
		for _, f := range r.Findings {
			if n := kind.count(f); n > 0 && !f.Explained {
				commits, total = commits+1, total+n
			}
		}
		if commits > 0 {
			fmt.Fprintf(b, "  %s %s\n", text.Count(commits, "commit"), fmt.Sprintf(kind.format, features(total)))
		}
	}
}

// largest is the unexplained finding that touched the most features.
func (r Report) largest() (best Finding) {
	size := func(f Finding) int { return f.Removed + f.Reworded + f.AddedPassing + f.Flipped }
	for _, f := range r.Findings {
		if !f.Explained && size(f) >= size(best) {
			best = f
		}
	}
	return best
}
