package harness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/git"
	"example.com/longhaul/internal/text"
)

// A batch is a set of writes that happen together or not at all. It is first stored as
// a journal, which the next call completes if this one is killed.
type batch []fileWrite

type fileWrite struct {
	Path   string      `json:"path"`
	Data   []byte      `json:"data,omitempty"`
	Remove bool        `json:"remove,omitempty"`
	Perm   fs.FileMode `json:"perm"`
	// Was is a digest of what the write replaces. Completing a journal spares a file
	// that somebody has changed since.
	Was string `json:"was"`
}

// put adds a write to an absolute path. Nil data removes the file.
func (b *batch) put(path string, data []byte) {
	*b = append(*b, fileWrite{Path: path, Data: data, Remove: data == nil, Perm: 0o644})
}

func (w fileWrite) do() error {
	if w.Remove {
		return disk.Remove(w.Path)
	}
	return disk.Write(w.Path, w.Data, w.Perm)
}

// The work lock is held for a whole writing call, checks and all. The files lock is
// held only while files change, so that reads never wait long.
const (
	workLock    = "work.lock"
	filesLock   = "files.lock"
	journalFile = "journal.json"
)

func lock(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	l := flock.New(path)
	if _, err := l.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, err
	}
	return func() { _ = l.Close() }, nil // Closing the file frees the lock whatever it returns.
}

// settled runs fn while no batch is under way, after completing any that was cut short.
func settled(ctx context.Context, repo *git.Repo, fn func() error) error {
	unlock, err := lock(ctx, localDir(repo, filesLock))
	if err != nil {
		return err
	}
	defer unlock()
	if err := errors.Join(completeJournal(repo), repo.FinishMove(ctx)); err != nil {
		return fmt.Errorf("completing an interrupted write: %w", err)
	}
	return fn()
}

// unsettled reports whether files are being changed, or were when a call was killed.
func unsettled(repo *git.Repo) bool { return disk.Exists(localDir(repo, journalFile)) || repo.Moving() }

func completeJournal(repo *git.Repo) error {
	path := localDir(repo, journalFile)
	data, err := disk.Read(path)
	if data == nil {
		return err
	}
	var j journal
	if err := json.Unmarshal(data, &j); err != nil {
		return err
	}
	for _, w := range j.Writes {
		if !filepath.IsAbs(w.Path) {
			w.Path = filepath.Join(repo.Dir, w.Path)
		}
		current, err := disk.Read(w.Path)
		if err == nil && text.Digest(string(current)) == w.Was {
			err = w.do()
		}
		if err != nil {
			return err
		}
	}
	return disk.Remove(path)
}

// journal is a stored batch. Its paths are relative where they can be, so that a
// project that is moved or copied completes its own files.
type journal struct {
	Writes batch `json:"writes"`
}

// apply carries out the batch and returns the one that undoes it. A batch that has
// begun is finished even if ctx ends.
func (b batch) apply(ctx context.Context, repo *git.Repo) (undo batch, err error) {
	err = settled(context.WithoutCancel(ctx), repo, func() error {
		var needed batch
		var j journal
		for _, w := range b {
			old, err := disk.Read(w.Path)
			if err != nil {
				return err
			}
			if (old == nil) == w.Remove && bytes.Equal(old, w.Data) {
				continue
			}
			needed = append(needed, w)
			undo.put(w.Path, old)
			w.Was = text.Digest(string(old))
			if rel, err := filepath.Rel(repo.Dir, w.Path); err == nil {
				w.Path = rel
			}
			j.Writes = append(j.Writes, w)
		}
		path := localDir(repo, journalFile)
		if len(needed) > 1 {
			if err := disk.Write(path, JSON(j), 0o600); err != nil {
				return err
			}
		}
		for i, w := range needed {
			if err := w.do(); err != nil {
				return errors.Join(err, undo[:i].abort(path))
			}
		}
		return disk.Remove(path)
	})
	return undo, err
}

// abort takes back the first part of a failed batch. If that fails too, the journal
// stays, and a later call finishes the batch instead.
func (b batch) abort(journalPath string) error {
	for _, w := range b {
		if err := w.do(); err != nil {
			return err
		}
	}
	return disk.Remove(journalPath)
}
