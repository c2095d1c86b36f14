package progress

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/longhaul/internal/text"
)

// stamp is what an entry says about its place in time. Number and date may be missing.
type stamp struct {
	number int
	date   string // year, month, day and perhaps time, so that later sorts higher
	own    bool   // Add wrote the entry
	start  int    // where the entry begins
}

func (s stamp) known() bool { return s.number != 0 || s.date != "" }

const (
	months = `(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?`
	dates  = `(?:(20\d\d)[-/.年](\d\d?)[-/.月](\d\d?)日?|\b` + months + ` (\d\d?)(?:st|nd|rd|th)?,? (20\d\d)|\b(\d\d?) ` + months + `,? (20\d\d))` +
		`(?:[ t,]+(\d\d?):(\d\d))?`
	counted = `(?:session|iteration|checkpoint|entry|run|day|round|loop|sesión|sessão|sitzung|会话|セッション|세션) ?#?(\d{1,6})\b`
)

var (
	datePattern = text.Pattern(dates)
	numberAfter = text.Pattern(`(?:^|[^a-z])` + counted)
	// lookingAhead marks a heading inside an entry, such as "Next steps for session 6".
	lookingAhead = text.Pattern(`\b(?:next|for|in|from|of|since|after|during|end)\b`)
	numberFirst  = text.Pattern(`^(?:\*\*|\[)?` + counted + `(?:\*\*|\])? *(?:$|[-–—:(|\[,]|summary|progress|notes)`)
)

// opening is the start of a line in lower case, or "" if it has no digit and so no stamp.
func opening(s string, most int) string {
	s = s[:min(len(s), most)]
	if !strings.ContainsAny(s, "0123456789") {
		return ""
	}
	return strings.ToLower(s)
}

func dateIn(s string) string {
	if s = opening(s, 200); !strings.Contains(s, "20") {
		return ""
	}
	m := datePattern().FindStringSubmatch(s)
	if m == nil {
		return ""
	}
	month := m[2]
	if month == "" {
		month = strconv.Itoa(strings.Index(months, m[4]+m[8])/4 + 1)
	}
	date := fmt.Sprintf("%s%02s%02s", m[1]+m[6]+m[9], month, m[3]+m[5]+m[7])
	if m[10] != "" {
		date += fmt.Sprintf("%02s%s", m[10], m[11])
	}
	return date
}

func opensWithDate(s string) bool {
	s = strings.TrimLeft(s, "[*- ")
	if len(s) < 8 || !strings.HasPrefix(s, "20") {
		return false
	}
	at := datePattern().FindStringIndex(s[:min(len(s), 12)])
	return at != nil && at[0] == 0
}

// numberIn finds "Session 12" and its like in a heading, and is -1 if there is none.
func numberIn(s string) int {
	s = opening(s, 200)
	m := numberAfter().FindStringSubmatchIndex(s)
	if m == nil || lookingAhead().MatchString(s[:m[0]+1]) || opensWithDate(s[m[2]:]) {
		return -1
	}
	n, _ := strconv.Atoi(s[m[2]:m[3]])
	return n
}

func opensWithNumber(s string, dressed bool) bool {
	if start := opening(s, 24); !dressed && (start == "" || s[0] == '-' || !numberFirst().MatchString(opening(s, 48))) {
		return false
	}
	return numberIn(s) >= 0
}

// stampOf reads an entry's first lines.
func stampOf(entry string) (s stamp) {
	read := 0
	for line := range strings.Lines(entry) {
		if line = strings.TrimSpace(line); line == "" || isRuler(line) {
			continue
		}
		if read == 0 && isOwn(line) {
			s.number, _ = strconv.Atoi(ownPattern().FindStringSubmatch(line)[2])
			s.own = true
			return s
		}
		if read == 0 {
			s.number = max(numberIn(line), 0)
		}
		if read++; read > 3 {
			break
		}
		if s.date = dateIn(line); s.date != "" {
			break
		}
	}
	return s
}

// compare is positive if s is later than o, and 0 if there is no telling. Numbers come first
// because a model has no clock, and often guesses the date.
func (s stamp) compare(o stamp) int {
	if s.number != 0 && o.number != 0 && s.number != o.number {
		return cmp.Compare(s.number, o.number)
	}
	n := min(len(s.date), len(o.date))
	return strings.Compare(s.date[:n], o.date[:n])
}

// runsDown reports whether the newest entry is at the top. Once Add has written two entries
// they settle it, so that the answer does not waver.
func runsDown(own, others []stamp, top string) bool {
	if len(own) >= 2 && own[0].number != own[len(own)-1].number {
		return own[0].number > own[len(own)-1].number
	}
	// One step down is not enough: a dated summary often stands above entries that run up.
	trend, votes := 0, 0
	for i := 1; i < len(others) && votes < 3; i++ {
		if order := others[i-1].compare(others[i]); order != 0 {
			trend, votes = trend+order, votes+1
		}
	}
	if votes > 0 {
		return trend > 0 && others[0].compare(others[len(others)-1]) >= 0
	}
	top = strings.ToLower(top)
	return slices.ContainsFunc([]string{"newest first", "latest first", "most recent first", "reverse chronological", "newest at the top", "newest on top"},
		func(hint string) bool { return strings.Contains(top, hint) })
}

// renumber gives a new number to an entry that Add wrote, and leaves any other text as it is.
func renumber(entry string, number int) string {
	if !isOwn(entry) {
		return entry
	}
	m := ownPattern().FindStringSubmatchIndex(entry)
	return entry[:m[4]] + strconv.Itoa(number) + entry[m[5]:]
}
