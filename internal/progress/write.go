package progress

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/longhaul/internal/text"
)

// Entry is one handoff. Empty fields are left out.
type Entry struct {
	Title          string // "Checkpoint" if empty
	Time           time.Time
	Agent          string
	Passing, Total int
	Passed         []string
	Message, Next  string
	Blockers       string
	NextFeature    string
	Refused        string
}

// Add returns the file with e at whichever end is newest, in the file's line ending and
// encoding, and the number that e was given. The old bytes are all kept.
func Add(data []byte, e Entry) (out []byte, number int) {
	f := decode(data)
	st := survey(ends(f.text))
	number = st.nextNumber(f.text)
	return f.insert(st, e.render(number)), number
}

// nextNumber follows the highest at the file's ends, and that of any entry of Add's between.
func (st style) nextNumber(s string) int {
	highest := st.highest
	for line := range strings.Lines(s) {
		if isOwn(line) {
			highest = max(highest, stampOf(line).number)
		}
	}
	return highest + 1
}

func (e Entry) render(number int) string {
	var b strings.Builder
	title := strings.ReplaceAll(text.Line(e.Title, 80), "(longhaul", "longhaul")
	fmt.Fprintf(&b, "## %s %d (longhaul", cmp.Or(title, "Checkpoint"), number)
	if !e.Time.IsZero() {
		b.WriteString(e.Time.UTC().Format(", 2006-01-02 15:04 UTC"))
	}
	b.WriteString(")\n")
	field := func(label, value string) {
		lead := "- " + label + ": "
		for line := range strings.Lines(text.Plain(strings.TrimSpace(value))) {
			if line = strings.TrimRight(line, " \t\n"); line != "" {
				b.WriteString(lead + line + "\n")
				lead = "      " // Deep enough that Markdown, too, sees no heading here.
			}
		}
	}
	field("Agent", e.Agent)
	if e.Total > 0 {
		field("Passing", fmt.Sprintf("%d of %d", e.Passing, e.Total))
	}
	field("Passed", strings.Join(e.Passed, "; "))
	field("Work", e.Message)
	field("Refused", e.Refused)
	field("Blockers", e.Blockers)
	field("Next", e.Next)
	field("Next feature", e.NextFeature)
	return b.String()
}

// insert puts entry, whose lines end in \n, at the newest end, with a blank line to each side.
func (f file) insert(st style, entry string) []byte {
	at, offset := len(f.text), len(f.data)
	if st.newestFirst {
		at = st.firstEntry(f.text[:min(len(f.text), window)])
		offset = f.mark + len(f.encode(f.text[:at]))
		entry += "\n"
	}
	if before := strings.ReplaceAll(f.text[max(at-4, 0):at], "\r", ""); before != "" {
		entry = strings.Repeat("\n", max(2-len(before)+len(strings.TrimRight(before, "\n")), 0)) + entry
	}
	if 2*strings.Count(f.text, "\r\n") > strings.Count(f.text, "\n") {
		entry = strings.ReplaceAll(entry, "\n", "\r\n")
	}
	return slices.Concat(f.data[:offset], f.encode(entry), f.data[offset:])
}

// firstEntry is where the entries begin, below the file's title and any standing advice.
func (st style) firstEntry(head string) int {
	stamps := st.stamps(head)
	if i := slices.IndexFunc(stamps, stamp.known); i >= 0 {
		return stamps[i].start
	}
	if i := slices.IndexFunc(stamps, func(s stamp) bool { return s.start > 0 }); i >= 0 {
		return stamps[i].start
	}
	return 0
}

// Merge returns theirs plus what ours added to base. Entries that Add wrote are renumbered,
// and one that theirs already has is not repeated.
func Merge(base, ours, theirs []byte) []byte {
	f := decode(theirs)
	ourText := decode(ours).text
	ourStyle := survey(ends(ourText))
	added := ourStyle.additions(decode(base).text, ourText)
	there := identities(f.text)
	added = slices.DeleteFunc(added, func(entry string) bool { return strings.Contains(there, identities(entry)) })
	if len(added) == 0 {
		return theirs
	}
	if ourStyle.newestFirst {
		slices.Reverse(added)
	}
	st := survey(ends(f.text))
	number := st.nextNumber(f.text)
	for i, entry := range added {
		if isOwn(entry) {
			added[i] = renumber(entry, number)
			number++
		}
	}
	if st.newestFirst {
		slices.Reverse(added)
	}
	return f.insert(st, strings.Join(added, "\n"))
}

// additions lists the entries of now that base lacks, and the lines that its other entries gained.
func (st style) additions(base, now string) []string {
	old := map[string]int{}
	for _, entry := range st.split(base) {
		old[identities(entry)]++
	}
	changed := slices.DeleteFunc(st.split(now), func(entry string) bool {
		key := identities(entry)
		old[key]--
		return old[key] >= 0
	})
	var rest strings.Builder
	for entry, n := range old {
		rest.WriteString(strings.Repeat(entry, max(n, 0)))
	}
	stock := countLines(rest.String())
	var added []string
	for _, entry := range changed {
		entry = strings.Trim(strings.ReplaceAll(entry, "\r\n", "\n"), "\n")
		if first, _, _ := strings.Cut(entry, "\n"); stock[identity(first)] > 0 {
			entry = strings.Join(missing(entry, stock), "\n")
		}
		if strings.TrimSpace(entry) != "" {
			added = append(added, entry+"\n")
		}
	}
	return added
}

// identities is the identity of each non-blank line of s, between newlines.
func identities(s string) string {
	var b strings.Builder
	b.WriteByte('\n')
	for line := range strings.Lines(s) {
		if key := identity(line); key != "" {
			b.WriteString(key + "\n")
		}
	}
	return b.String()
}
