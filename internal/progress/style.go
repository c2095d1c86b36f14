package progress

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/longhaul/internal/text"
)

// window is how much of the file is looked at in one go.
const window = 128 << 10

// style is how one file marks its entries, and which way it runs.
type style struct {
	by          opener
	level       int // of the Markdown headings that open entries
	newestFirst bool
	highest     int // the highest entry number that was seen
}

// opener is a kind of line that can start an entry, surest first.
type opener int

const (
	ownHeading   opener = iota // written by Add
	numbered                   // "Session 12", however it is dressed
	datedHeading               // a Markdown heading or a banner, with a date
	datedLine                  // a line that starts with a date, or is a plain title with one
	heading                    // any other Markdown heading
	ruled                      // the first line after a ruler
	paragraph                  // the first line after a blank one
	nothing
)

// line is a line that could start an entry.
type line struct {
	start int // with the ruler above it, if any
	text  string
	kind  opener
	level int

	number int // set only on lines that open an entry, like date
	date   string
}

var ownPattern = text.Pattern(`^(## [^\n]*? )(\d{1,9})( \(longhaul[,)])`)

const rulerOrMark = "=-─━═╔╗╚╝*_#~ \t"

func isRuler(s string) bool {
	return len(s) >= 3 && (s[0] == s[1] || s[0] >= utf8.RuneSelf) && s[0] > ' ' && strings.Trim(s, rulerOrMark) == ""
}

func isOwn(s string) bool {
	return strings.HasPrefix(s, "## ") && strings.Contains(s, " (longhaul") && ownPattern().MatchString(s)
}

// candidates yields the lines of s that could start an entry. An indented line never does,
// which is what keeps a message from forging one.
func candidates(s string) iter.Seq[line] {
	return func(yield func(line) bool) {
		ruler, blank := -1, true // ruler: where the one just above starts
		underlines, afterOwn := false, false
		for at := 0; at < len(s); {
			raw, rest, _ := strings.Cut(s[at:], "\n")
			l := line{start: at, text: strings.TrimRight(raw, " \t\r"), kind: nothing}
			at += len(raw) + 1
			switch {
			case l.text == "":
				blank, underlines = true, false
				continue
			case isRuler(l.text):
				if !underlines {
					ruler = l.start
				}
				continue
			}
			below, _, _ := strings.Cut(rest, "\n")
			underlines = (ruler >= 0 || blank) && isRuler(strings.TrimSpace(below))
			if ruler >= 0 {
				l.start = ruler
			}
			if afterOwn = afterOwn && !blank; !afterOwn || l.text[0] != '-' {
				l.classify(ruler >= 0, underlines, blank)
			}
			ruler, blank, afterOwn = -1, false, afterOwn || l.kind == ownHeading
			if l.kind != nothing && !yield(l) {
				return
			}
		}
	}
}

func (l *line) classify(afterRuler, underlined, afterBlank bool) {
	s := l.text
	if afterRuler && underlined { // A banner's title is often centred.
		s = strings.TrimSpace(s)
	}
	if s == "" || s[0] == ' ' || s[0] == '\t' {
		return
	}
	if hashes := len(s) - len(strings.TrimLeft(s, "#")); strings.HasPrefix(s[hashes:], " ") {
		l.level = hashes
	}
	dressed := l.level > 0 || underlined || strings.HasPrefix(s, "==") || strings.HasPrefix(s, "---") || strings.HasPrefix(s, "═")
	// As in "Progress update - 2026-04-08 (session 12)".
	titleLike := !dressed && (afterBlank || afterRuler) && len(s) <= 100 && !strings.ContainsAny(s[:1], "-*|>") &&
		!strings.HasSuffix(s, ".") && dateIn(s) != ""
	switch {
	case isOwn(s):
		l.kind = ownHeading
	case closes(s):
	case opensWithNumber(s, dressed):
		l.kind = numbered
	case dressed && dateIn(s) != "":
		l.kind = datedHeading
	case titleLike && numberIn(s) >= 0:
		l.kind = numbered
	case titleLike || opensWithDate(s):
		l.kind = datedLine
	case l.level > 0:
		l.kind = heading
	case afterRuler || dressed:
		l.kind = ruled
	case afterBlank:
		l.kind = paragraph
	}
}

// closes reports whether s is a banner such as "END OF SESSION 3".
func closes(s string) bool {
	s = strings.TrimLeft(s, rulerOrMark)
	return len(s) > 7 && strings.EqualFold(s[:7], "end of ")
}

// opens reports whether l starts an entry in a file of this style.
func (st style) opens(l line) bool {
	switch {
	case l.kind <= datedHeading:
		return true
	case st.by == heading:
		return l.level == st.level
	}
	return l.kind <= st.by
}

// starts lists where the entries of s begin.
func (st style) starts(s string) []int {
	var starts []int
	var current line
	for l := range candidates(s) {
		if !st.opens(l) {
			continue
		}
		if l.kind != ownHeading {
			l.number, l.date = max(numberIn(l.text), 0), dateIn(l.text)
		}
		if len(starts) > 0 && l.continues(current, s[current.start:l.start]) {
			current.number, current.date = cmp.Or(current.number, l.number), cmp.Or(current.date, l.date)
			continue
		}
		starts, current = append(starts, l.start), l
	}
	return starts
}

// continues reports whether l is a part of the entry that head opened, of which body has been
// read: its "Session 7 summary", say, or its date on a line of its own.
func (l line) continues(head line, body string) bool {
	if head.kind == ownHeading || l.kind == ownHeading || head.kind > datedLine || l.kind > datedLine {
		return false
	}
	sameDay := l.date == "" || head.date == "" || l.date[:8] == head.date[:8]
	title := head.level == 1 && head.number == 0
	deeper := head.level > 0 && l.level > head.level && !title
	switch {
	case l.number != 0 && head.number != 0:
		return l.number == head.number && sameDay
	case l.number != 0:
		return deeper && strings.Count(strings.TrimSpace(body), "\n") == 0
	}
	return deeper && sameDay || head.date == "" && strings.Count(body, "\n") <= 3
}

// split cuts s into its entries, and whatever comes before the first.
func (st style) split(s string) []string {
	var pieces []string
	at := 0
	for _, start := range append(st.starts(s), len(s)) {
		if start > at {
			pieces, at = append(pieces, s[at:start]), start
		}
	}
	return pieces
}

// ends is a text, or its two ends if it is long.
func ends(s string) string {
	if len(s) <= 2*window {
		return s
	}
	return joinEnds(s[:window], s[len(s)-window:])
}

func joinEnds(head, tail string) string {
	return head[:strings.LastIndexByte(head, '\n')+1] + tail[strings.IndexByte(tail, '\n')+1:]
}

// survey works out a file's style from its ends.
func survey(sample string) style {
	lines := slices.Collect(candidates(sample))
	st := style{by: paragraph}
	count := func(kind opener, level int) (n int) {
		for _, l := range lines {
			if l.kind == kind && (level < 0 || l.level == level) {
				n++
			}
		}
		return n
	}
	// Level 2 leads because a lone level 1 is a title, and many are comments in pasted code.
	commonLevel := func(kind opener, least int) bool {
		for _, level := range []int{2, 1, 0, 3, 4} {
			if count(kind, level) >= least {
				st.by, st.level = kind, level
				return true
			}
		}
		return false
	}
	switch {
	case commonLevel(numbered, 2), commonLevel(datedHeading, 2):
	case count(datedLine, -1) >= 2 && count(numbered, -1) == 0:
		st.by = datedLine
	case commonLevel(numbered, 1), commonLevel(datedHeading, 1), commonLevel(heading, 2):
	case count(ruled, -1) > 0:
		st.by = ruled
	default:
		commonLevel(heading, 1)
	}

	var own, others []stamp
	for _, s := range st.stamps(sample) {
		st.highest = max(st.highest, s.number)
		if s.own {
			own = append(own, s)
		} else if s.known() {
			others = append(others, s)
		}
	}
	st.newestFirst = runsDown(own, others, sample[:min(len(sample), 1000)])
	return st
}

// stamps reads the stamp of each entry of s.
func (st style) stamps(s string) []stamp {
	bounds := append(st.starts(s), len(s))
	stamps := make([]stamp, len(bounds)-1)
	for i := range stamps {
		stamps[i] = stampOf(s[bounds[i]:bounds[i+1]])
		stamps[i].start = bounds[i]
	}
	return stamps
}
