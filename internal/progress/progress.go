// Package progress reads and adds to a project's notes. The file is shared with people and
// agents, who write it in any style and from either end, so old bytes are never changed.
package progress

import (
	"bytes"
	"strings"

	"golang.org/x/text/encoding"

	"example.com/longhaul/internal/spec"
	"example.com/longhaul/internal/text"
)

// DefaultName is the progress file of a project that had none.
const DefaultName = "claude-progress.txt"

// Find returns the project path of the progress file that is there, or "".
func Find(dir string) string {
	var names []string
	for _, stem := range []string{"claudeprogress", "progress", "agentprogress", "codexprogress", "geminiprogress", "cursorprogress", "progresslog", "progressnotes"} {
		names = append(names, stem+".txt", stem+".md", stem+".log")
	}
	if found := spec.Named(dir, names); len(found) > 0 {
		return found[0]
	}
	return ""
}

// Lost counts the non-blank lines of old that are gone from now, ignoring line endings.
func Lost(old, now []byte) int {
	if bytes.Equal(old, now) {
		return 0
	}
	before, after := decode(old).text, decode(now).text
	if strings.HasSuffix(before, "\n") && strings.HasPrefix(after, before) {
		return 0
	}
	return len(missing(before, countLines(after)))
}

func countLines(s string) map[string]int {
	counts := map[string]int{}
	for line := range strings.Lines(s) {
		counts[identity(line)]++
	}
	return counts
}

// missing returns the non-blank lines of s that are not in stock, and takes the others out of it.
func missing(s string, stock map[string]int) []string {
	var lines []string
	for line := range strings.Lines(s) {
		if key := identity(line); stock[key] > 0 {
			stock[key]--
		} else if key != "" {
			lines = append(lines, strings.TrimRight(line, "\r\n"))
		}
	}
	return lines
}

// identity is a line without what may change harmlessly: the space around it, and the number
// that Merge gives an entry.
func identity(line string) string {
	return renumber(strings.TrimSpace(line), 0)
}

// file is a progress file as text, with the means to insert into its bytes.
type file struct {
	data     []byte
	text     string
	mark     int // length of the byte-order mark
	encoding encoding.Encoding
}

func decode(data []byte) file {
	enc, mark := text.Sniff(data)
	decoded, _ := enc.NewDecoder().Bytes(data[mark:]) // These decoders replace what they cannot read.
	return file{data, lineFeeds(decoded), mark, enc}
}

// lineFeeds makes each lone carriage return a line ending, which moves no byte. It changes data.
func lineFeeds(data []byte) string {
	for rest := data; ; {
		i := bytes.IndexByte(rest, '\r')
		if i < 0 {
			return string(data)
		}
		if !bytes.HasPrefix(rest[i+1:], []byte("\n")) {
			rest[i] = '\n'
		}
		rest = rest[i+1:]
	}
}

func (f file) encode(s string) []byte {
	encoded, _ := f.encoding.NewEncoder().Bytes([]byte(s)) // These encoders can write any text.
	return encoded
}
