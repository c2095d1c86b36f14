package proc

import (
	"strings"
	"sync"

	"example.com/longhaul/internal/text"
)

// A Tail is a writer that keeps the last Limit bytes. It is safe for concurrent use.
type Tail struct {
	Limit int

	mu   sync.Mutex
	kept []byte // Up to twice Limit, so that each byte is moved about once.
}

// Write never fails.
func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, t.last(p)...)
	if len(t.kept) > 2*t.Limit {
		t.kept = append(t.kept[:0], t.last(t.kept)...)
	}
	return len(p), nil
}

func (t *Tail) last(p []byte) []byte { return p[max(len(p)-t.Limit, 0):] }

// String is what was kept, as valid UTF-8 without colour codes.
func (t *Tail) String() string { return t.Last(t.Limit) }

// Last is String for the last n bytes that were written.
func (t *Tail) Last(n int) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return StripCodes(string(t.kept[max(len(t.kept)-min(n, t.Limit), 0):]))
}

var terminalCode = text.Pattern(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(\a|\x1b\\)|[ -/]*[0-~])`)

// StripCodes is a program's output as valid UTF-8 without colour, cursor or link codes.
func StripCodes(s string) string {
	if strings.Contains(s, "\x1b") {
		s = terminalCode().ReplaceAllString(s, "")
	}
	return strings.ToValidUTF8(s, "")
}
