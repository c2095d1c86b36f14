// Package text makes other people's words safe and short enough to show.
package text

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Sniff returns a saved file's encoding and the length of its byte-order mark, for editing
// the file in place. The encoding neither reads nor writes a mark; for UTF-8 it is encoding.Nop.
func Sniff(data []byte) (enc encoding.Encoding, mark int) {
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return xunicode.UTF16(xunicode.LittleEndian, xunicode.IgnoreBOM), 2
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return xunicode.UTF16(xunicode.BigEndian, xunicode.IgnoreBOM), 2
	}
	return encoding.Nop, len(data) - len(bytes.TrimPrefix(data, []byte("\ufeff")))
}

// Decode turns a saved file into UTF-8, honouring and dropping a byte-order mark.
func Decode(data []byte) (string, error) {
	out, _, err := transform.Bytes(xunicode.BOMOverride(transform.Nop), data)
	return string(out), err
}

// Unix is Decode, with every line ending made a newline.
func Unix(data []byte) (string, error) {
	source, err := Decode(data)
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source), err
}

// Clip keeps at most limit bytes from the start of s, marking a cut with an ellipsis.
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	end := max(limit-len(ellipsis), 0)
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end] + ellipsis
}

// Tail keeps at most limit bytes from the end of s, marking a cut with an ellipsis.
func Tail(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	start := min(len(s)-limit+len(ellipsis), len(s))
	for start < len(s) && !utf8.RuneStart(s[start]) {
		start++
	}
	return ellipsis + s[start:]
}

const ellipsis = "…"

// Plain replaces whatever could steer a terminal (escape codes, carriage returns,
// direction overrides) with U+FFFD. Newlines and tabs stay.
func Plain(s string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(s, "\r\n", "\n"))
}

// Line is s as one plain line of at most limit bytes.
func Line(s string, limit int) string {
	return Clip(Plain(strings.Join(strings.Fields(s), " ")), limit)
}

// Count writes a number with its noun: "1 feature", "2 features".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Some joins the first few items and says how many more there are.
func Some(items []string, most int) string {
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}

// Pattern returns a regular expression that is compiled on first use, so that starting the
// program, as a hook does before every edit, does not pay for it.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// Digest names a sequence of strings by 96 bits of their SHA-256. Digests are stored
// in projects, so its result must never change.
func Digest(parts ...string) string {
	h := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(h, "%d:%s", len(part), part) // A hash never fails to write.
	}
	return hex.EncodeToString(h.Sum(nil)[:12])
}

// Capitalize makes s start a sentence.
func Capitalize(s string) string {
	first, size := utf8.DecodeRuneInString(s)
	if size == 0 {
		return s
	}
	return string(unicode.ToUpper(first)) + s[size:]
}
