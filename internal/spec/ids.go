package spec

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"example.com/longhaul/internal/text"
)

// idMaker continues a list's ids: 8 after 7, "US-010" after "US-009", "S03-search" after
// "S02-sign-in", and words from the description where ids have no number.
type idMaker struct {
	taken          map[string]bool
	prefix, joiner string
	number, width  int // width 0: no number
	words          bool
	repeats        int
}

var (
	endsInNumber  = text.Pattern(`^(.*?)(\d{1,15})()$`)
	numberAndSlug = text.Pattern(`^(\D{0,8})(\d{1,15})([-_])\D`)
)

func newIDs(features []Feature) *idMaker {
	m := &idMaker{taken: make(map[string]bool, len(features)), joiner: "-", width: 1}
	if len(features) == 0 {
		return m
	}
	last := features[len(features)-1].ID
	parts := endsInNumber().FindStringSubmatch(last)
	if parts == nil {
		parts, m.words = numberAndSlug().FindStringSubmatch(last), true
	}
	if m.width = 0; parts != nil {
		m.prefix, m.joiner, m.width = parts[1], parts[3], len(parts[2])
	} else if strings.Contains(last, "_") {
		m.joiner = "_"
	}
	for _, f := range features {
		m.taken[strings.ToLower(f.ID)] = true
		if rest, ok := strings.CutPrefix(f.ID, m.prefix); ok {
			digits := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))]
			if n, err := strconv.Atoi(digits); err == nil && len(digits) <= 15 {
				m.number = max(m.number, n)
			}
		}
	}
	return m
}

func (m *idMaker) next(description string) string {
	for try := 0; ; try++ {
		var parts []string
		if m.width > 0 {
			m.number++
			parts = append(parts, fmt.Sprintf("%s%0*d", m.prefix, m.width, m.number))
		}
		if m.words {
			words := strings.FieldsFunc(strings.ToLower(description), func(r rune) bool {
				return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r)
			})
			parts = append(parts, words[:min(len(words), 4)]...)
		}
		if len(parts) == 0 {
			parts = []string{"feature"}
		}
		if try > 0 && m.width == 0 {
			m.repeats++
			parts = append(parts, strconv.Itoa(m.repeats+1))
		}
		// In a map by id, an id such as "tasks" would be taken for a key of the file's own.
		id := strings.Join(parts, m.joiner)
		if folded := strings.ToLower(id); !m.taken[folded] && (m.width > 0 || senseOf(id) == sense{}) {
			m.taken[folded] = true
			return id
		}
	}
}
