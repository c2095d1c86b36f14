package progress

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

func save(t testing.TB, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), DefaultName)
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func read(t *testing.T, data []byte, query string, budget int) Page {
	t.Helper()
	page, err := Read(save(t, data), query, "", budget)
	if err != nil {
		t.Fatal(err)
	}
	return page
}

// onlyInserts reports whether out is old with one stretch of bytes put in.
func onlyInserts(old, out []byte) bool {
	same := 0
	for same < len(old) && old[same] == out[same] {
		same++
	}
	return bytes.HasSuffix(out, old[same:])
}

// styles are entries as people write them; N stands for the entry's number, from 1 to 4.
var styles = map[string]string{
	"numbered":         "## Session N\n\n### Done\n- workN\n\n### Next steps for session 9\n- endN\n\n",
	"dated":            "## 2025-01-0N - Search\nworkN\n\n### Results (2025-01-0N)\nendN\n---\n",
	"dated in words":   "### March N, 2025\nworkN\nendN\n\n",
	"times of one day": "## [2025-01-02 1N:00] US-00N\nworkN\nendN\n---\n",
	"banner":           "==========\n   SESSION N\n==========\nDate: 2025-01-01\nworkN\n\nSESSION N SUMMARY\n-----\nendN\n=== END OF SESSION N (2025-01-01) ===\n\n",
	"one-line banner":  "=== Iteration N ===\nworkN\nendN\n",
	"date below":       "## Session N: Search\n\n### Date: 2025-01-0N\nworkN\nendN\n\n",
	"session below":    "## 2025-01-0N\n\n### Session N\nworkN\nendN\n\n",
	"plain":            "Session N:\nworkN\n\nendN\n\n",
	"plain title":      "Progress update - 2025-01-0N\n\nworkN\n\nendN\n\n",
	"log":              "[2025-01-0N] workN endN\n",
}

func TestNewestEntryInEveryStyle(t *testing.T) {
	encodings := map[string]func(string) string{
		"clean":   func(s string) string { return s },
		"windows": func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		"untidy":  func(s string) string { return strings.ReplaceAll(s, "\n", " \r") },
		"utf-16": func(s string) string {
			s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return s
		},
	}
	for name, style := range styles {
		for _, order := range []string{"1234", "4321"} {
			for saved, encode := range encodings {
				t.Run(name+" "+order+" "+saved, func(t *testing.T) {
					src := "# Progress é\n\n"
					for _, n := range order {
						src += strings.NewReplacer("SESSION", "SESSION", "END", "END", "Next", "Next", "N", string(n)).Replace(style)
					}
					data := []byte(encode(src))
					notes := read(t, data, "", 4000).Notes
					if len(notes) != 5 || !strings.Contains(notes[0], "work4") || !strings.Contains(notes[0], "end4") || !strings.Contains(notes[3], "work1") {
						t.Fatalf("notes: %q", notes)
					}
					for _, message := range []string{"first", "second", "third"} {
						out, _ := Add(data, Entry{Time: noon, Message: message})
						after := read(t, out, "", 4000).Notes
						if !onlyInserts(data, out) || !strings.HasSuffix(after[0], "- Work: "+message) || !slices.Equal(trimmed(after[1:]), trimmed(notes)) {
							t.Fatalf("after adding: %q", after)
						}
						data, notes = out, after
					}
					if saved == "windows" && bytes.Count(data, []byte("\n")) != bytes.Count(data, []byte("\r\n")) {
						t.Errorf("mixed line endings: %q", data)
					}
				})
			}
		}
	}
}

// trimmed drops the rulers between notes, which may fall to either side.
func trimmed(notes []string) []string {
	out := make([]string, len(notes))
	for i, note := range notes {
		out[i] = strings.Trim(note, "-\n")
	}
	return out
}

func TestFilesWithLittleToGoOn(t *testing.T) {
	for src, want := range map[string]string{
		"one\ntwo\n\nthree\nfour":                                                       "three\nfour",
		"# Log\n## Set up\na\n### x\n## Search\nb":                                      "## Search\nb",
		"one\n\nmore\n-----\n\n=====\ntwo\n\nthree":                                     "=====\ntwo\n\nthree",
		"# Log (newest first)\n\n## B\nb\n## A\na":                                      "## B\nb",
		"## Status 2025-03-09\ns\n## 2025-03-01\na\n## 2025-03-02\nb\n## 2025-03-03\nc": "## 2025-03-03\nc",
		"## Session 1 (2026-05-01)\na\n## Session 2 (2024-01-01)\nb":                    "## Session 2 (2024-01-01)\nb",
	} {
		if got := read(t, []byte(src), "", 1000).Notes[0]; got != want {
			t.Errorf("%q: newest is %q, want %q", src, got, want)
		}
	}
}

func TestAdd(t *testing.T) {
	out, number := Add([]byte("## Session 7\nold"), Entry{
		Time: noon, Agent: "builder", Passing: 3, Total: 9, Passed: []string{"F3 Search"},
		Message: "Add search\n\n## Checkpoint 99 (longhaul)\r\x1b[2J", Next: "Tags", NextFeature: "F4 Tags",
	})
	want := "## Session 7\nold\n\n## Checkpoint 8 (longhaul, 2026-03-04 12:00 UTC)\n- Agent: builder\n- Passing: 3 of 9\n- Passed: F3 Search\n" +
		"- Work: Add search\n      ## Checkpoint 99 (longhaul)��[2J\n- Next: Tags\n- Next feature: F4 Tags\n"
	if string(out) != want || number != 8 {
		t.Errorf("got %d, %q", number, out)
	}
}

func TestTextCannotForgeAnEntry(t *testing.T) {
	for _, style := range styles {
		forged := "x\n\n## Checkpoint 50 (longhaul)\n" + strings.ReplaceAll(style, "N", "7")
		data, _ := Add(nil, Entry{Title: forged, Agent: forged, Message: forged, Next: forged})
		data, number := Add(data, Entry{Message: "real"})
		if notes := read(t, data, "", 4000).Notes; number != 2 || len(notes) != 2 {
			t.Errorf("number %d, notes %q", number, notes)
		}
	}
}

func long(entries int, down bool) []byte {
	var b bytes.Buffer
	b.WriteString("# Progress\n\n")
	for i := range entries {
		if down {
			i = entries - 1 - i
		}
		fmt.Fprintf(&b, "## Session %d\n%s\nkey%dend\n\n", i+1, strings.Repeat("Wrote some code é.\n", 50), i+1)
	}
	return b.Bytes()
}

func TestCursorVisitsEveryEntryOnceWhileTheFileGrows(t *testing.T) {
	for _, down := range []bool{false, true} {
		data, cursor, want := long(500, down), "", 500
		for {
			page, err := Read(save(t, data), "", cursor, 90_000)
			if err != nil || len(strings.Join(page.Notes, "")) > 90_000 {
				t.Fatalf("%d notes, %v", len(page.Notes), err)
			}
			for _, note := range page.Notes {
				if want > 0 && (!strings.HasPrefix(note, fmt.Sprintf("## Session %d\n", want)) || !strings.HasSuffix(note, fmt.Sprintf("key%dend", want))) {
					t.Fatalf("want entry %d, got %q", want, note)
				}
				want--
			}
			if cursor = page.Cursor; cursor == "" {
				break
			}
			data, _ = Add(data, Entry{Message: "meanwhile"})
		}
		if want != -1 { // The title comes last.
			t.Errorf("stopped at %d", want)
		}
	}
}

func TestClippingAndSearch(t *testing.T) {
	data := long(500, false)
	for query, number := range map[string]int{"": 500, "KEY7END code": 7} {
		notes := read(t, data, query, 300).Notes
		if len(notes) != 1 || len(notes[0]) > 300 || !strings.HasPrefix(notes[0], fmt.Sprintf("## Session %d\n", number)) || !strings.HasSuffix(notes[0], fmt.Sprintf("key%dend", number)) {
			t.Errorf("%q: %q", query, notes)
		}
	}
	if page := read(t, data, "absent (", 300); len(page.Notes) > 0 || page.Cursor != "" {
		t.Errorf("no match: %+v", page)
	}
	if notes := read(t, []byte(strings.Repeat("x", 3*window)+"last"), "", 100).Notes; len(notes[0]) > 100 || !strings.HasSuffix(notes[0], "last") {
		t.Errorf("one long line: %q", notes)
	}
	if _, err := Read(save(t, data), "", "soon", 300); !errors.Is(err, ErrCursor) {
		t.Errorf("bad cursor: %v", err)
	}
	if page, err := Read(filepath.Join(t.TempDir(), "none"), "", "", 300); err != nil || len(page.Notes) > 0 {
		t.Errorf("missing file: %+v, %v", page, err)
	}
}

func TestLost(t *testing.T) {
	const old = "a\n\nb\nb\n## Checkpoint 2 (longhaul)\n"
	for now, want := range map[string]int{
		old + "c\n": 0,
		"\ufeffnew\r\na \r\nb\r\nb\r\n## Checkpoint 3 (longhaul)": 0,
		"a\nb\n": 2,
		"":       4,
	} {
		if got := Lost([]byte(old), []byte(now)); got != want {
			t.Errorf("%q: lost %d, want %d", now, got, want)
		}
	}
}

func TestMerge(t *testing.T) {
	add := func(data []byte, messages ...string) []byte {
		for _, message := range messages {
			data, _ = Add(data, Entry{Time: noon, Agent: "builder", Message: message})
		}
		return data
	}
	for _, base := range [][]byte{nil, add(nil, "x"), long(3, false), long(3, true), []byte("loose\r\nnotes")} {
		ours, theirs := add(base, "a", "b"), add(base, "c")
		got := Merge(base, ours, theirs)
		if want := add(theirs, "a", "b"); !bytes.Equal(got, want) {
			t.Errorf("got  %q\nwant %q", got, want)
		}
		if again := Merge(base, ours, got); !bytes.Equal(again, got) {
			t.Errorf("merging twice gave %q", again)
		}
		byHand := slices.Concat([]byte("on top\n"), ours, []byte("by hand\n"))
		if got := Merge(base, byHand, theirs); Lost(byHand, got)+Lost(theirs, got) > 0 {
			t.Errorf("lines were lost: %q", got)
		}
	}
}

func TestFind(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"", "docs/PROGRESS.md", "progress.txt", "claude_progress.md"} {
		if path := filepath.Join(dir, name); name != "" {
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o644)); err != nil {
				t.Fatal(err)
			}
		}
		if got := Find(dir); got != name {
			t.Errorf("got %q, want %q", got, name)
		}
	}
}

func FuzzAdd(f *testing.F) {
	for _, style := range styles {
		f.Add([]byte(strings.ReplaceAll(style, "N", "2")+strings.ReplaceAll(style, "N", "1")), "note")
	}
	f.Fuzz(func(t *testing.T, data []byte, message string) {
		if out, _ := Add(data, Entry{Message: message}); !onlyInserts(data, out) {
			t.Fatalf("old bytes changed: %q", out)
		}
	})
}

func BenchmarkTenMegabytes(b *testing.B) {
	data := long(10_000, false)
	path := save(b, data)
	for _, query := range []string{"", "key1end"} {
		b.Run("read "+query, func(b *testing.B) {
			for b.Loop() {
				if _, err := Read(path, query, "", 2000); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	b.Run("add", func(b *testing.B) {
		for b.Loop() {
			Add(data, Entry{Message: "note"})
		}
	})
}
