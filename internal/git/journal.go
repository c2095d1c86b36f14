package git

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"example.com/longhaul/internal/disk"
)

// journal says that a call is moving HEAD. Its file's time is the call's last sign of life.
type journal struct {
	From    string    `json:"from"`
	Branch  string    `json:"branch"`
	Started time.Time `json:"started"`
}

// headLocks are the locks that git takes to move HEAD.
func (r *Repo) headLocks(branch string) []string {
	locks := []string{r.refLock("HEAD"), r.refLock("reftable/tables.list")}
	if branch != "" {
		locks = append(locks, r.refLock("refs/heads/"+branch))
	}
	return locks
}

// moveHead runs move, which takes HEAD away from a commit and brings the index along, so
// that whatever interrupts it can be made good.
func (w *writer) moveHead(ctx context.Context, from, branch string, move func() error) error {
	for _, lock := range w.headLocks(branch) {
		if abandoned(ctx, lock) {
			return lockedError(lock)
		}
	}
	data, err := json.Marshal(journal{From: from, Branch: branch, Started: time.Now()})
	if err != nil {
		return err
	}
	path := w.private("journal")
	if err := os.WriteFile(path, data, 0o644); err != nil {
		return err
	}
	stop := make(chan struct{})
	var beating sync.WaitGroup
	beating.Go(func() {
		for {
			select {
			case <-stop:
				return
			case now := <-time.After(heartbeat):
				_ = os.Chtimes(path, now, now) // A missed beat only makes recover more careful.
			}
		}
	})
	err = move()
	close(stop)
	beating.Wait()
	if err != nil {
		_ = w.recover(context.WithoutCancel(ctx)) // If this fails too, the next call tries again.
		return err
	}
	return os.Remove(path)
}

// running opens an empty file to be git's standard input, which git keeps from its hooks.
// The lock on it lasts until git has ended, even if we die first.
func (w *writer) running() (*os.File, error) {
	f, err := os.OpenFile(w.private("running"), os.O_RDONLY|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	if err := holdInherited(f); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// outlast waits for a git that has briefly survived its killed caller, and reports whether
// there was one.
func (w *writer) outlast(ctx context.Context) (bool, error) {
	lock := flock.New(w.private("running"))
	defer lock.Close()
	if free, err := lock.TryLock(); free || err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*grace)
	defer cancel()
	if free, _ := lock.TryLockContext(ctx, poll); !free {
		return true, &BusyError{Why: "the `git commit` of an interrupted call is still running; wait for it to end"}
	}
	return true, nil
}

// recover clears the locks that an interrupted call left, and brings the index up to a
// commit that it made.
func (w *writer) recover(ctx context.Context) error {
	next, indexLock := w.private("next-index"), w.indexPath()+".lock"
	if sameFile(next, indexLock) {
		if err := disk.Remove(indexLock); err != nil {
			return err
		}
	}
	if err := disk.Remove(next); err != nil {
		return err
	}
	sweep(w.private(""))

	path := w.private("journal")
	data, err := disk.Read(path)
	if data == nil {
		return err
	}
	var j journal
	if json.Unmarshal(data, &j) != nil { // Killed while writing it, before git ran.
		return disk.Remove(path)
	}
	if survived, err := w.outlast(ctx); err != nil {
		return err
	} else if survived {
		if err := os.Chtimes(path, time.Time{}, time.Now()); err != nil {
			return err
		}
	}
	// Git's ref locks do not name their owner. Ours is one made while the call was alive
	// that nobody has come back for.
	died := time.Unix(0, stampOf(path).modified).Add(5 * heartbeat)
	for _, lock := range w.headLocks(j.Branch) {
		if !abandoned(ctx, lock) {
			continue
		}
		if made := time.Unix(0, stampOf(lock).modified); made.After(j.Started.Add(-heartbeat)) && made.Before(died) {
			if err := disk.Remove(lock); err != nil {
				return err
			}
		}
	}
	head, branch, err := w.Head(ctx)
	if err != nil {
		return err
	}
	if head != j.From && branch == j.Branch {
		if err := w.follow(ctx, j.From, head, nil); err != nil {
			return err
		}
	}
	return disk.Remove(path)
}

// sweep removes from dir the scratch folders of killed calls, but only once they are older
// than any call: a git that found its index missing would take it for empty, and commit that.
func sweep(dir string) {
	folders, _ := os.ReadDir(dir)
	for _, folder := range folders {
		if !strings.HasPrefix(folder.Name(), scratchPrefix) {
			continue
		}
		if info, err := folder.Info(); err == nil && time.Since(info.ModTime()) > 6*callLimit {
			_ = os.RemoveAll(filepath.Join(dir, folder.Name())) // The next sweep tries again.
		}
	}
}

// follow updates the index after HEAD has moved. Entries that matched the old commit, and
// those at paths (given from the top of the work tree), come to match the new one.
func (w *writer) follow(ctx context.Context, from, to string, paths map[string]bool) error {
	if from != "" {
		if commit, err := w.Resolve(ctx, from); commit == "" { // Pruned since.
			return err
		}
	}
	return w.editIndex(ctx, func(ix *index) error {
		staged, err := ix.against(ctx, from)
		if err != nil {
			return err
		}
		behind, err := ix.against(ctx, to)
		if err != nil {
			return err
		}
		for path := range staged {
			if !paths[path] {
				delete(behind, path)
			}
		}
		if err := ix.undo(ctx, behind); err != nil || len(behind) == 0 {
			return err
		}
		return ix.refresh(ctx)
	})
}

// refresh records the times of files that match their entries, or every later status would
// read them again.
func (ix *index) refresh(ctx context.Context) error {
	_, err := ix.run(ctx, nil, "update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh")
	return err
}
