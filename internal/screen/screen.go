// Package screen prints for people: colour and a progress bar on a terminal, plain
// lines elsewhere.
package screen

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"example.com/longhaul/internal/text"
)

// Screen is a place to print. It is safe for concurrent use.
type Screen struct {
	w        io.Writer
	terminal bool
	colour   bool

	mu   sync.Mutex
	live []string // The lines that Live last drew.
}

// New returns a screen that prints to w.
func New(w io.Writer) *Screen {
	s := &Screen{w: w}
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" {
		s.terminal, s.colour = true, os.Getenv("NO_COLOR") == ""
	}
	return s
}

// IsTerminal reports whether a person is watching.
func (s *Screen) IsTerminal() bool { return s.terminal }

// A Style is a way of showing text.
type Style string

// The styles.
const (
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
)

// Styled is text in a style, as an argument of Printf.
type Styled struct {
	style Style
	text  string
}

// Text returns text in this style.
func (st Style) Text(text string) Styled { return Styled{st, text} }

// Printf prints a line. Only the format and the styles can steer the terminal: escape
// codes in the arguments are shown as harmless marks.
func (s *Screen) Printf(format string, args ...any) {
	safe := make([]any, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case Styled:
			if safe[i] = text.Plain(arg.text); s.colour {
				safe[i] = fmt.Sprintf("\x1b[%sm%s\x1b[0m", arg.style, safe[i])
			}
		case int, int64, float64:
			safe[i] = arg
		default:
			safe[i] = text.Plain(fmt.Sprint(arg))
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.draw(fmt.Sprintf(format, safe...)+"\n", s.live)
}

// Live shows lines below what has been printed, in place of the last ones that it was
// given. With none it clears them. Off a terminal it does nothing.
func (s *Screen) Live(lines ...string) {
	if s.IsTerminal() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.draw("", lines)
	}
}

func (s *Screen) draw(printed string, live []string) {
	// The cursor's own row may hold an echoed ^C.
	out := strings.Repeat("\r\x1b[2K\x1b[A\x1b[2K", len(s.live)) + printed
	for _, line := range live {
		// Wrapping is switched off, or a long line would leave rows that are never erased.
		out += "\x1b[?7l" + strings.ReplaceAll(text.Plain(line), "\n", " ") + "\x1b[?7h\n"
	}
	s.live = live
	_, _ = io.WriteString(s.w, out) // There is nowhere to say that the screen is gone.
}

// Bar draws done out of total in so many cells.
func Bar(done, total, cells int) string {
	full := 0
	if total > 0 {
		full = min(max(done, 0)*cells/total, cells)
	}
	return strings.Repeat("█", full) + strings.Repeat("░", cells-full)
}

// Indent puts prefix before each line of s.
func Indent(prefix, s string) string {
	return prefix + strings.ReplaceAll(strings.TrimRight(s, "\n"), "\n", "\n"+prefix)
}
