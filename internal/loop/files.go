package loop

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/git"
	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/proc"
	"example.com/longhaul/internal/text"
)

const (
	transcriptsDir  = "transcripts"
	keptTranscripts = 500
	// transcriptLimit stops an agent that prints for ever from filling the disk.
	transcriptLimit = 32 << 20
	tailLimit       = 256 << 10
)

// files is what a run keeps in the git directory. Until the initializer has made one,
// transcripts go to a temporary folder.
type files struct {
	project *harness.Project

	mu        sync.Mutex
	dir, temp string
	lock      *flock.Flock
	written   int
}

// settle moves into the git directory if there is one by now, and keeps other runs out.
func (f *files) settle(ctx context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.dir != "" {
		return nil
	}
	dir, err := f.project.LocalDir(ctx, "run")
	if errors.Is(err, git.ErrNoRepo) {
		return nil
	} else if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(dir, transcriptsDir), 0o700); err != nil {
		return err
	}
	f.lock = flock.New(filepath.Join(dir, "lock"))
	if free, err := f.lock.TryLock(); err != nil {
		return err
	} else if !free {
		return harness.Refuse(harness.Claimed, "another `longhaul run` is at work in "+f.project.Dir, "Wait for it, or stop it. For more agents, use --parallel.")
	}
	f.dir = dir
	return nil
}

// gather moves the first transcripts in with the others. None of them may be open.
func (f *files) gather() {
	if f.temp != "" && f.dir != "" && os.CopyFS(filepath.Join(f.dir, transcriptsDir), os.DirFS(f.temp)) == nil {
		_ = os.RemoveAll(f.temp) // They are only copies now.
		f.temp = ""
	}
}

func (f *files) close() {
	if f.gather(); f.lock != nil {
		_ = f.lock.Close() // Closing the file frees the lock whatever it returns.
	}
}

// used returns the folder of this run's transcripts, or "" if it wrote none.
func (f *files) used() string {
	switch {
	case f.written == 0:
		return ""
	case f.dir == "":
		return f.temp
	}
	return filepath.Join(f.dir, transcriptsDir)
}

func (f *files) marker() string { return filepath.Join(f.dir, "initializing") }

// initializing reports whether an initializer has started and not finished.
func (f *files) initializing() bool {
	_, err := os.Stat(f.marker())
	return f.dir != "" && err == nil
}

func (f *files) setInitializing(on bool) error {
	switch {
	case f.dir == "" || on == f.initializing():
		return nil
	case on:
		return disk.Write(f.marker(), []byte{}, 0o644)
	}
	return disk.Remove(f.marker())
}

// newTranscript starts a transcript, and clears away the oldest.
func (f *files) newTranscript(seat int, role Role) (t *transcript, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.gather(); f.dir == "" && f.temp == "" {
		if f.temp, err = os.MkdirTemp("", "longhaul-transcripts-"); err != nil {
			return nil, err
		}
	}
	f.written++
	dir := f.used()
	old, _ := os.ReadDir(dir) // Creating the file will say what is wrong.
	for _, e := range old[:max(len(old)-keptTranscripts+1, 0)] {
		_ = os.Remove(filepath.Join(dir, e.Name())) // The next one tries again.
	}
	name := strings.Replace(time.Now().Format("20060102-150405.000"), ".", "", 1) + "-" + string(role)
	if seat > 0 {
		name += fmt.Sprintf("-agent%d", seat)
	}
	file, err := os.OpenFile(filepath.Join(dir, name+".log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	return &transcript{file: file, tail: &proc.Tail{Limit: tailLimit}}, err
}

// transcript stores what an agent prints: all of it, or else its start and its end.
type transcript struct {
	file *os.File
	size int
	tail *proc.Tail
}

func (t *transcript) Write(p []byte) (int, error) {
	if t.size += len(p); t.size <= transcriptLimit {
		_, _ = t.file.Write(p) // A full disk must not hide the cost, which is in the tail.
	}
	return t.tail.Write(p)
}

// close returns the cost that the host reported, or -1, and the last thing that it said.
func (t *transcript) close() (cost float64, lastWords string) {
	tail := t.tail.String()
	if t.size > transcriptLimit {
		_, _ = t.file.WriteString("\n[longhaul left out the middle of this transcript]\n" + tail)
	}
	_ = t.file.Close()
	cost, lastWords = -1, "it printed nothing"
	for line := range bytes.Lines([]byte(tail)) {
		var report struct {
			Type, Result string
			Cost         *float64 `json:"total_cost_usd"`
		}
		if json.Unmarshal(line, &report) == nil && report.Type == "result" {
			if report.Cost != nil {
				cost = max(*report.Cost, 0)
			}
			if report.Result != "" {
				line = []byte(report.Result)
			}
		}
		if len(bytes.TrimSpace(line)) > 0 {
			lastWords = text.Line(string(line), 200)
		}
	}
	return cost, lastWords
}
