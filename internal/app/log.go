package app

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"example.com/longhaul/internal/proc"
	"example.com/longhaul/internal/text"
)

const (
	maxLogSize = 4 << 20  // A log that reaches this is cut down to its newest quarter.
	recentSize = 64 << 10 // How much output is searched for URLs and causes of failure.
	errorSize  = 1150     // How much of it an Error carries.
)

// A log takes the app's output. A full disk costs lines of the file, and never stops the app.
type log struct {
	recent proc.Tail

	mu      sync.Mutex
	file    *os.File // nil if there is none.
	size    int64
	written int64
}

func openLog(path string) (*log, error) {
	l := &log{recent: proc.Tail{Limit: recentSize}}
	if path == "" {
		return l, nil
	}
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		l.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	}
	return l, err
}

func (l *log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.written += int64(len(p))
	if l.file != nil {
		if l.size+int64(len(p)) > maxLogSize {
			kept := readEnd(l.file, maxLogSize/4)
			n, _ := l.file.WriteAt(kept, 0)
			l.size = int64(n)
			_ = l.file.Truncate(l.size)
		}
		n, _ := l.file.WriteAt(p, l.size)
		l.size += int64(n)
	}
	return l.recent.Write(p)
}

// total is how many bytes the app has printed.
func (l *log) total() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.written
}

// since is the recent output that came after total was before.
func (l *log) since(before int64) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.recent.Last(int(min(l.written-before, recentSize)))
}

func (l *log) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file != nil {
		_ = l.file.Close()
		l.file = nil
	}
}

// Overhear returns a function that gives the last useful lines that the app has printed
// since this call, in at most limit bytes.
func (a *App) Overhear(limit int) func() string {
	before := a.log.total()
	return func() string { return usefulLines(a.log.since(before), limit) }
}

// readEnd is as much of a file's last limit bytes as can be read.
func readEnd(f *os.File, limit int64) []byte {
	info, err := f.Stat()
	if err != nil {
		return nil
	}
	data, _ := io.ReadAll(io.NewSectionReader(f, max(info.Size()-limit, 0), limit))
	return data
}

// LogTail is the last useful lines of a log as plain text, in at most limit bytes.
// A log that is not there is "".
func LogTail(path string, limit int) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	return usefulLines(proc.StripCodes(string(readEnd(f, int64(limit)+recentSize))), limit)
}

var (
	stackFrame = text.Pattern(`^\s+at \S`)
	noise      = text.Pattern(`^\s*$|^\s+at .*\bnode:|^Node\.js v\d|^npm (notice|(WARN|warn) deprecated|(ERR!|error)( A complete log|\s*$))`)
)

// usefulLines keeps the end of some output, less what would crowd out the cause of a
// failure: blank and repeated lines, redrawn progress bars, and the depths of stack traces.
func usefulLines(output string, limit int) string {
	const longestLine, mostFrames = 300, 3
	var lines []string
	frames := 0
	for line := range strings.Lines(output) {
		line = strings.TrimRight(line, " \t\r\n")
		line = text.Clip(text.Plain(text.Clip(line[strings.LastIndexByte(line, '\r')+1:], longestLine)), longestLine)
		if noise().MatchString(line) {
			continue
		}
		if frames++; !stackFrame().MatchString(line) {
			frames = 0
		}
		if frames <= mostFrames {
			lines = append(lines, line)
		}
	}
	all := strings.Join(slices.Compact(lines), "\n")
	if len(all) <= limit {
		return all
	}
	end := all[len(all)-max(limit, 0):]
	if _, whole, ok := strings.Cut(end, "\n"); ok {
		return whole
	}
	return strings.ToValidUTF8(end, "")
}
