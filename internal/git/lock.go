package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"example.com/longhaul/internal/disk"
)

const (
	// lockPatience is how long a lock may last before it counts as more than passing.
	lockPatience = time.Second
	// heartbeat is how often a call that moves HEAD shows that it is alive.
	heartbeat = 100 * time.Millisecond
	poll      = 10 * time.Millisecond

	scratchPrefix = "git-index-scratch-"
)

// operations maps what git keeps in its directory during an operation to that command.
var operations = [][2]string{
	{"rebase-merge", "rebase"}, {"rebase-apply/applying", "am"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"},
	{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"sequencer/todo", "cherry-pick"},
}

// Busy returns a *BusyError during a merge, rebase, cherry-pick or revert, or while someone
// else holds index.lock. It first tidies up after a call of ours that was killed.
func (r *Repo) Busy() error {
	ctx := context.Background()
	if disk.Exists(r.private("journal")) || disk.Exists(r.private("next-index")) {
		lock := flock.New(r.private("lock"))
		// If the lock is held, those files belong to a call that is alive.
		if free, err := lock.TryLock(); err == nil && free {
			w, err := r.newWriter(ctx, lock)
			if err != nil {
				return err
			}
			w.close()
		}
	}
	return r.busy(ctx)
}

// Unfinished returns a BusyError if a merge, a rebase or the like is under way. It only reads.
func (r *Repo) Unfinished() error {
	for _, op := range operations {
		if disk.Exists(filepath.Join(r.GitDir, op[0])) {
			return &BusyError{Why: fmt.Sprintf("git is in the middle of a %[1]s; resolve its conflicts and run `git %[1]s --continue`, or run `git %[1]s --abort`", op[1])}
		}
	}
	return nil
}

func (r *Repo) busy(ctx context.Context) error {
	if err := r.Unfinished(); err != nil {
		return err
	}
	if lock := r.indexPath() + ".lock"; abandoned(ctx, lock) {
		return lockedError(lock)
	}
	return nil
}

func lockedError(lock string) error {
	return &BusyError{Why: fmt.Sprintf("another git process holds %s; wait for it to finish, or delete that file if no git is running", lock)}
}

// abandoned waits for a lock to go, as most do within moments, and reports whether it stayed.
func abandoned(ctx context.Context, lock string) bool {
	for start := time.Now(); ctx.Err() == nil; time.Sleep(poll) {
		info, err := os.Lstat(lock)
		if err != nil {
			return false
		}
		if time.Since(info.ModTime()) > lockPatience || time.Since(start) > 2*lockPatience {
			return true
		}
	}
	return false
}

// private is a path in the folder where writing calls keep their files.
func (r *Repo) private(name string) string { return filepath.Join(r.GitDir, "longhaul-git", name) }

// writer is the one writing call that a work tree has at a time, across processes.
type writer struct {
	*Repo
	lock    *flock.Flock
	scratch string
}

// write waits for its turn. The caller closes the writer.
func (r *Repo) write(ctx context.Context) (*writer, error) {
	if err := os.MkdirAll(r.private(""), 0o755); err != nil {
		return nil, err
	}
	lock := flock.New(r.private("lock"))
	if _, err := lock.TryLockContext(ctx, poll); err != nil {
		return nil, err
	}
	return r.newWriter(ctx, lock)
}

func (r *Repo) newWriter(ctx context.Context, lock *flock.Flock) (*writer, error) {
	w := &writer{Repo: r, lock: lock}
	var err error
	if w.scratch, err = os.MkdirTemp(r.private(""), scratchPrefix); err == nil {
		err = w.recover(ctx)
	}
	if err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

// close cannot fail in a way that matters: scratch is swept later, and the lock goes with its file.
func (w *writer) close() {
	_ = os.RemoveAll(w.scratch)
	_ = w.lock.Unlock()
}

// install makes ix the real index, unless that has changed since ix was copied from it.
// index.lock is taken as a hard link to a file of ours, which is how recover knows its own.
func (w *writer) install(ctx context.Context, ix *index) (done bool, err error) {
	next, lock := w.private("next-index"), w.indexPath()+".lock"
	if !disk.Exists(ix.path) {
		return true, nil
	}
	if err := os.Rename(ix.path, next); err != nil {
		return false, err
	}
	defer os.Remove(next)
	take := func() error {
		err := os.Link(next, lock)
		if err == nil || errors.Is(err, fs.ErrExist) {
			return err
		}
		f, err := os.OpenFile(lock, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644) // No hard links here.
		if err != nil {
			return err
		}
		return f.Close()
	}
	for err = take(); errors.Is(err, fs.ErrExist); err = take() {
		if abandoned(ctx, lock) {
			return false, lockedError(lock)
		}
		if ctx.Err() != nil {
			return false, ctx.Err()
		}
	}
	if err != nil {
		return false, err
	}
	if stampOf(w.indexPath()) != ix.source {
		return false, os.Remove(lock)
	}
	if sameFile(next, lock) {
		if err = os.Rename(lock, w.indexPath()); err == nil {
			return true, nil
		}
	} else {
		err = os.Rename(next, w.indexPath())
	}
	return err == nil, errors.Join(err, os.Remove(lock))
}

func sameFile(pathA, pathB string) bool {
	a, errA := os.Lstat(pathA)
	b, errB := os.Lstat(pathB)
	return errA == nil && errB == nil && os.SameFile(a, b)
}

// editIndex applies edit to the real index in one step, starting again if someone else,
// such as an editor that runs `git status`, writes the index meanwhile.
func (w *writer) editIndex(ctx context.Context, edit func(*index) error) error {
	for range 20 {
		ix, err := w.copyIndex(w.scratch)
		if err != nil {
			return err
		}
		if err := edit(ix); err != nil {
			return err
		}
		if done, err := w.install(ctx, ix); done || err != nil {
			return err
		}
	}
	return &BusyError{Why: "another git process keeps changing the index; wait for it to finish"}
}
