// Package spec reads a project's feature list in whatever dialect it was written, and edits
// it in place: a flip replaces one value, and an append adds to the end.
package spec

import (
	"fmt"
	"io"
	"os"
)

// The limits on a list. Anything larger is refused.
const (
	MaxBytes    = 64 << 20
	MaxFeatures = 100_000
	maxDepth    = 64
	maxValues   = 8_000_000
)

// Feature is one entry of the list.
type Feature struct {
	ID          string // the list's own, "" if none
	Title       string
	Description string // only when the list has both a short name and a longer text
	Steps       []string
	Category    string // its own, or else the name of the group that holds it
	Priority    string // as written
	DependsOn   []string
	Passes      bool
	Line        int

	// Digest covers every member but the state. Layout, key order and escapes do not
	// change it. Digests are stored in projects, so they are stable across releases.
	Digest string
	// Meaning is a digest of the title, description and steps alone.
	Meaning string
}

// List is a parsed feature list. It is immutable, and safe for concurrent use.
type List struct {
	Features      []Feature
	OwnIDs        bool     // every feature has an id, unique ignoring case
	UnknownStates []string // the first few state words that are not known; they count as not passing

	data []byte
}

// Error says why a file cannot be used as a feature list.
type Error struct {
	Line, Column int // from 1; both 0 when the fault has no one place
	Why          string
	NotList      bool // sound JSON that holds something other than features
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Why
	}
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Why)
}

// Parse reads a list, and keeps data, which the caller must not change. Its errors are *Error.
func Parse(data []byte) (*List, error) {
	doc, err := open(data)
	if err != nil {
		return nil, err
	}
	list := doc.describe()
	list.data = data
	return list, nil
}

// Read parses the list at path. An oversized file is refused before it is read.
func Read(path string) (*List, error) {
	// A pipe or a device would block, or never end.
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, &Error{Why: "not a feature list: it is not a regular file", NotList: true}
	case info.Size() > MaxBytes:
		return nil, TooLarge(info.Size())
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err = f.Stat(); err != nil { // The file may have been replaced meanwhile.
		return nil, err
	}
	data := make([]byte, min(info.Size(), MaxBytes+1))
	if _, err := io.ReadFull(f, data); err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return Parse(data)
}

// TooLarge is the refusal of a file of size bytes, more than MaxBytes.
func TooLarge(size int64) *Error {
	return &Error{Why: fmt.Sprintf("too large: %d MB, and a list may have %d MB", (size+1<<20-1)>>20, MaxBytes>>20)}
}

// New returns the empty list in the original format.
func New() *List {
	return &List{data: []byte("[]\n")}
}

// Bytes returns the file as it was read. The caller must not change it.
func (l *List) Bytes() []byte { return l.data }

// Passing counts the features that are marked as passing.
func (l *List) Passing() int {
	n := 0
	for i := range l.Features {
		if l.Features[i].Passes {
			n++
		}
	}
	return n
}
