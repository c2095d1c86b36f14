package progress

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"

	"example.com/longhaul/internal/text"
)

// Page is some of the notes, newest first.
type Page struct {
	Notes  []string
	Cursor string // continues with older notes, even after more are added; "" at the end
}

// ErrCursor is the refusal of a cursor that Read did not give for this file.
var ErrCursor = errors.New("that cursor does not belong to these notes; leave it out to start from the newest")

// Read returns as many entries as fit in budget bytes, and at least one, clipped if need be.
// With a query it returns the entries that have all its words, clipped around the match.
// A missing file is an empty page. Without a query only the ends of a UTF-8 file are read.
func Read(path, query, cursor string, budget int) (Page, error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Page{}, nil
	} else if err != nil {
		return Page{}, err
	}
	defer f.Close()
	r, err := newReader(f)
	if err != nil {
		return Page{}, err
	}
	left := r.size
	if cursor != "" {
		if left, err = strconv.Atoi(cursor); err != nil || left < 0 || left > r.size {
			return Page{}, ErrCursor
		}
	}
	var page Page
	words := strings.Fields(strings.ToLower(query))
	room := budget
	for at, entry := range r.entries(left) {
		if !hasAll(entry, words) {
			continue
		}
		note := tidy(entry)
		switch {
		case note == "":
			continue
		case len(words) > 0:
			note = around(note, words, min(budget, max(budget/3, 400)))
		case len(page.Notes) == 0:
			note = r.shorten(note, budget)
		}
		if len(note) > room && len(page.Notes) > 0 {
			page.Cursor = strconv.Itoa(at)
			break
		}
		page.Notes, room = append(page.Notes, note), room-len(note)
	}
	return page, r.err
}

// reader walks a file's entries through a window.
type reader struct {
	style
	source io.ReaderAt
	size   int
	top    int // where the entries begin, in a file that runs down
	err    error
}

func newReader(f *os.File) (*reader, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	r := &reader{source: f, size: int(info.Size())}
	if enc, mark := text.Sniff(r.bytes(0, min(r.size, 3))); enc == encoding.Nop {
		r.size -= mark
		r.source = io.NewSectionReader(f, int64(mark), int64(r.size))
	} else {
		whole := decode(r.bytes(0, r.size)).text
		r.source, r.size = strings.NewReader(whole), len(whole)
	}
	head := r.read(0, min(r.size, window))
	if r.size <= 2*window {
		r.style = survey(r.read(0, r.size))
	} else {
		r.style = survey(joinEnds(head, r.read(r.size-window, r.size)))
	}
	if r.newestFirst {
		r.top = r.firstEntry(head)
	}
	return r, r.err
}

func (r *reader) read(from, to int) string { return lineFeeds(r.bytes(from, to)) }

func (r *reader) bytes(from, to int) []byte {
	buf := make([]byte, to-from)
	if n, err := r.source.ReadAt(buf, int64(from)); n < len(buf) {
		r.err = fmt.Errorf("read the notes: %w", err)
	}
	return buf
}

// entries yields the entries in the oldest left bytes, newest first, each with the value of
// left that would start at it. Counting from the oldest end keeps that true as the file grows.
func (r *reader) entries(left int) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for left = min(left, r.size-r.top); left > 0 && r.err == nil; {
			for _, entry := range r.newestOf(left) {
				if !yield(left, entry) {
					return
				}
				left -= len(entry)
			}
		}
		if r.top > 0 {
			yield(0, r.read(0, r.top))
		}
	}
}

// newestOf returns a window's worth of whole entries, or part of one that is longer than that.
func (r *reader) newestOf(left int) []string {
	n := min(left, window)
	var pieces []string
	if r.newestFirst {
		s := r.read(r.size-left, r.size-left+n)
		if cut := strings.LastIndexByte(s, '\n') + 1; n < left && cut > 0 {
			s = s[:cut]
		}
		pieces = r.split(s)
	} else {
		s := r.read(left-n, left)
		if cut := strings.IndexByte(s, '\n') + 1; n < left && cut < len(s) {
			s = s[cut:]
		}
		pieces = r.split(s)
		slices.Reverse(pieces)
	}
	if n < left && len(pieces) > 1 {
		return pieces[:len(pieces)-1]
	}
	return pieces
}

// shorten keeps both ends of a note: one says which it is, and the other what to do next.
// Text with no entries in it keeps its newest end.
func (r *reader) shorten(note string, budget int) string {
	if len(note) <= budget {
		return note
	}
	if r.by == paragraph && !r.newestFirst && !isOwn(note) {
		return text.Tail(note, budget)
	}
	head := text.Clip(note, budget/2)
	return head + strings.TrimPrefix(text.Tail(note, budget-len(head)), "…")
}

// tidy makes an entry fit to show.
func tidy(entry string) string {
	var b strings.Builder
	for line := range strings.Lines(entry) {
		b.WriteString(strings.TrimRight(line, " \t\r\n") + "\n")
	}
	return text.Plain(strings.TrimSpace(b.String()))
}

func hasAll(entry string, words []string) bool {
	if len(words) == 0 {
		return true
	}
	entry = strings.ToLower(entry)
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(entry, word) })
}

// around keeps a note's first line, and the text near the phrase or else near its first word.
func around(note string, words []string, limit int) string {
	if len(note) <= limit {
		return note
	}
	at := 0
	for _, wanted := range []string{words[0], strings.Join(words, " ")} {
		if pattern, err := regexp.Compile("(?i)" + regexp.QuoteMeta(wanted)); err == nil {
			if found := pattern.FindStringIndex(note); found != nil {
				at = found[0]
			}
		}
	}
	if at < limit/2 {
		return text.Clip(note, limit)
	}
	title, rest, _ := strings.Cut(note, "\n")
	if isRuler(title) {
		title, _, _ = strings.Cut(strings.TrimSpace(rest), "\n")
	}
	lead := text.Clip(title, limit/4) + "\n" + text.Tail(note[:at], limit/4)
	return lead + text.Clip(note[at:], limit-len(lead))
}
