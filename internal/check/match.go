package check

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"example.com/longhaul/internal/text"
)

const operators = "=|!=|<|<=|>|>=|has|lacks|matches"

// A match is what an assertion wants of a value. Besides the written operators, op may be "at", the default of url.
type match struct{ op, want string }

func (m match) ordered() bool { return oneOf(m.op, "<|<=|>|>=") }

// negative reports whether the match would hold of a value that has not arrived yet.
func (m match) negative() bool { return oneOf(m.op, "!=|<|<=|lacks") || m.holds("") || m.holds("0") }

func (m match) validate(numeric bool) error {
	sample := fillIn(m.want, "{{", func(string) string { return "1" })
	switch {
	case m.op == "matches":
		pattern, err := regexp.Compile(sample)
		if err != nil {
			return fmt.Errorf("%w (the syntax is RE2)", err)
		}
		if pattern.MatchString("") && pattern.MatchString("\x00") {
			return errors.New("this pattern matches anything; use + in place of *, or anchor it with ^ and $")
		}
	case m.ordered() || numeric:
		if _, err := strconv.ParseFloat(sample, 64); err != nil {
			return fmt.Errorf("%q is not a number", text.Line(m.want, 40))
		}
	case oneOf(m.op, "has|lacks|at") && strings.TrimSpace(sample) == "":
		return errors.New("the text is empty, and every value has that")
	}
	return nil
}

func (m match) holds(got string) bool {
	switch m.op {
	case "=":
		return got == m.want
	case "!=":
		return got != m.want
	case "has":
		return contains(asRead(got), asRead(m.want))
	case "lacks":
		return !strings.Contains(asRead(got), asRead(m.want))
	case "at":
		return at(got, m.want)
	case "matches":
		matched, _ := regexp.MatchString(m.want, got) // validate has compiled it
		return matched
	}
	a, ok := numberIn(got)
	b, ok2 := numberIn(m.want)
	return ok && ok2 && (a < b && m.op[0] == '<' || a > b && m.op[0] == '>' || a == b && len(m.op) == 2)
}

// asRead removes differences that no reader sees: how accents are encoded, and spaces that do not break.
func asRead(s string) string {
	return strings.NewReplacer("\u00a0", " ", "\u202f", " ").Replace(norm.NFC.String(s))
}

// holdsJSON is holds for a JSON value that is not a string, which equals any spelling of itself.
func (m match) holdsJSON(got string) bool {
	var a, b any
	// Beyond 15 digits, different numbers decode to the same float.
	if oneOf(m.op, "=|!=") && !longNumber().MatchString(got) && json.Unmarshal([]byte(got), &a) == nil && json.Unmarshal([]byte(m.want), &b) == nil {
		return reflect.DeepEqual(a, b) == (m.op == "=")
	}
	return m.holds(got)
}

func (m match) String() string {
	want := strconv.Quote(text.Clip(m.want, 120))
	switch m.op {
	case "=":
		return "be " + want
	case "!=":
		return "differ from " + want
	case "has", "at":
		return "have " + want
	case "lacks":
		return "lack " + want
	case "matches":
		return "match " + text.Line(m.want, 120)
	}
	return "be one number " + m.op + " " + text.Line(m.want, 40)
}

var (
	number     = text.Pattern(`([-−]\p{Sc}?)?(\d{1,3}(?:,\d{3})+\b(?:\.\d+)?|\d*\.?\d+(?:e[-+]?\d+)?)`)
	longNumber = text.Pattern(`\d{16}`)
)

// numberIn reads the one number in a text such as "Total: $1,204.50". A text with two has none.
func numberIn(s string) (float64, bool) {
	found := number().FindAllStringSubmatch(s, 2)
	if len(found) != 1 {
		return 0, false
	}
	n, err := strconv.ParseFloat(strings.ReplaceAll(found[0][2], ",", ""), 64)
	if found[0][1] != "" {
		n = -n
	}
	return n, err == nil
}

// contains is strings.Contains, but never finds "1 item" in "11 items", nor "5" in "5.99".
func contains(s, want string) bool {
	if want == "" {
		return false
	}
	return containsBetween(s, want, func(before, after string) bool {
		if fraction, ok := strings.CutPrefix(after, "."); ok {
			after = strings.TrimLeft(fraction, "0")
		}
		splitsStart := digitAt(want, 0) && digitAt(strings.TrimSuffix(before, "."), -1)
		splitsEnd := digitAt(want, -1) && digitAt(after, 0)
		return !splitsStart && !splitsEnd
	})
}

// digitAt reports whether s has a digit at i, which counts from the end if negative.
func digitAt(s string, i int) bool {
	if i < 0 {
		i += len(s)
	}
	return i >= 0 && i < len(s) && '0' <= s[i] && s[i] <= '9'
}

// containsBetween reports whether want occurs in s between texts that fit.
func containsBetween(s, want string, fit func(before, after string) bool) bool {
	for from := 0; from <= len(s); {
		i := strings.Index(s[from:], want)
		if i < 0 {
			break
		}
		if fit(s[:from+i], s[from+i+len(want):]) {
			return true
		}
		from += i + 1
	}
	return false
}

// at reports whether an address has want in it. A path must be whole segments of the path or of a
// hash route, so that /login?next=/admin is not at /admin, and only the root is at /.
func at(address, want string) bool {
	u, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(want, "/") || strings.ContainsAny(want, "?#") {
		decoded, _ := url.PathUnescape(address)
		return contains(address, want) || contains(decoded, want)
	}
	route, _, _ := strings.Cut(u.Fragment, "?")
	if want == "/" {
		return u.Path == "/" && (route == "/" || !strings.HasPrefix(route, "/"))
	}
	return containsBetween(u.Path+"#"+route+"#"+u.EscapedPath()+"#", want, func(_, after string) bool {
		return strings.HasSuffix(want, "/") || strings.IndexAny(after, "/#.") == 0
	})
}
