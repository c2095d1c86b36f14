package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// index is a private copy of the work tree's index.
type index struct {
	repo   *Repo
	path   string
	source stamp // of the real index, when it was copied
}

func (r *Repo) indexPath() string { return filepath.Join(r.GitDir, "index") }

// copyIndex copies the real index into a new folder under scratch.
func (r *Repo) copyIndex(scratch string) (*index, error) {
	dir, err := os.MkdirTemp(scratch, "index-")
	if err != nil {
		return nil, err
	}
	ix := &index{repo: r, path: filepath.Join(dir, "index"), source: stampOf(r.indexPath())}
	from, err := os.Open(r.indexPath())
	if errors.Is(err, fs.ErrNotExist) {
		return ix, nil
	}
	if err != nil {
		return nil, err
	}
	defer from.Close()
	info, err := from.Stat()
	if err != nil {
		return nil, err
	}
	to, err := os.OpenFile(ix.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(to, from)
	// Git distrusts entries as new as the index itself, so the copy must be no newer.
	return ix, errors.Join(err, to.Close(), os.Chtimes(ix.path, time.Time{}, info.ModTime()))
}

var sweepTemp = sync.OnceFunc(func() { go sweep(os.TempDir()) })

// readIndex copies the index for a reading call, which may not write to the git directory.
// The copy lasts milliseconds, less than a watchdog for it would take to start.
func (r *Repo) readIndex() (ix *index, remove func(), err error) {
	sweepTemp()
	temp, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, nil, err
	}
	scratch, err := os.MkdirTemp(temp, scratchPrefix)
	if err != nil {
		return nil, nil, err
	}
	remove = func() { _ = os.RemoveAll(scratch) } // What stays is swept later.
	if ix, err = r.copyIndex(scratch); err != nil {
		remove()
		return nil, nil, err
	}
	return ix, remove, nil
}

func (ix *index) env() []string { return []string{"GIT_INDEX_FILE=" + ix.path} }

// run runs git on the copy. Writing a split index could expire the shared part of the real
// one, and a warning about line endings must not stop work from being hashed or saved.
func (ix *index) run(ctx context.Context, stdin []byte, args ...string) ([]byte, error) {
	settings := []string{"-c", noHooks, "-c", "core.splitIndex=false", "-c", "core.safecrlf=false"}
	return ix.repo.runWith(ctx, ix.env(), stdin, append(settings, args...)...)
}

// update runs update-index on paths, if there are any. Paths on standard input are not
// pathspecs, so nothing is matched against them.
func (ix *index) update(ctx context.Context, paths []string, options ...string) error {
	if len(paths) == 0 {
		return nil
	}
	_, err := ix.run(ctx, joinZ(paths), slices.Concat([]string{"update-index"}, options, []string{"-z", "--stdin"})...)
	return err
}

// against lists how the copy differs from commit, in the whole work tree.
func (ix *index) against(ctx context.Context, commit string) (deltas, error) {
	return ix.repo.diff(ctx, ix.env(), "diff-index", commit, "--cached")
}

// put sets entries, keyed by their path from the top of the work tree.
func (ix *index) put(ctx context.Context, entries map[string]entry) error {
	if len(entries) == 0 {
		return nil
	}
	anyHash, err := ix.repo.treeOf(ctx, "") // Git wants one of the right length even for a removal.
	if err != nil {
		return err
	}
	var removals, additions bytes.Buffer
	for _, path := range slices.Sorted(maps.Keys(entries)) {
		if e := entries[path]; e == (entry{}) {
			fmt.Fprintf(&removals, "0 %s\t%s\x00", anyHash, path)
		} else {
			fmt.Fprintf(&additions, "%s %s\t%s\x00", e.mode, e.hash, path)
		}
	}
	_, err = ix.run(ctx, append(removals.Bytes(), additions.Bytes()...), "update-index", "-z", "--index-info")
	return err
}

// undo gives each path of the deltas the entry that it came from.
func (ix *index) undo(ctx context.Context, changed deltas) error {
	entries := make(map[string]entry, len(changed))
	for path, d := range changed {
		entries[path] = d.from
	}
	return ix.put(ctx, entries)
}

// stage makes the entries at paths match the disk. Git itself does the hashing, because
// filters, line endings and modes all depend on what the index held before.
func (ix *index) stage(ctx context.Context, paths []string, options ...string) error {
	var plain, displaced []string
	disk := ix.repo.prober()
	for _, path := range paths {
		switch k, _ := disk.probe(path); k {
		case file, absent:
			plain = append(plain, path)
		case nested:
			if commit, err := (&Repo{Dir: ix.repo.abs(path)}).Resolve(ctx, "HEAD"); err != nil {
				return err
			} else if commit != "" {
				plain = append(plain, path)
			}
		case folder:
			if !ix.emptySubmodule(ctx, path) {
				displaced = append(displaced, path)
			}
		case blocked:
			displaced = append(displaced, path)
		}
	}
	marked, err := ix.repo.marked(ctx)
	if err != nil {
		return err
	}
	if err := ix.unmark(ctx, among(marked.hidden, paths)); err != nil {
		return err
	}
	if err := ix.update(ctx, displaced, "--force-remove"); err != nil {
		return err
	}
	slices.Sort(plain)
	return ix.update(ctx, plain, append(options, "--add", "--remove", "--replace", "--ignore-skip-worktree-entries")...)
}

// emptySubmodule reports whether the folder at path stands for a submodule that is not
// checked out.
func (ix *index) emptySubmodule(ctx context.Context, path string) bool {
	if inside, err := os.ReadDir(ix.repo.abs(path)); err != nil || len(inside) > 0 {
		return false
	}
	out, err := ix.run(ctx, nil, "ls-files", "--stage", "--", path)
	return err == nil && bytes.HasPrefix(out, []byte(gitlink))
}

// withoutIgnored drops the files that `git add` would refuse: ignored, and not in the index.
// It also returns those that it dropped.
func (ix *index) withoutIgnored(ctx context.Context, paths []string) (kept, dropped []string, err error) {
	disk := ix.repo.prober()
	present := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		k, _ := disk.probe(path)
		return k != file && k != nested
	})
	if len(present) == 0 {
		return paths, nil, nil
	}
	ignored, err := ix.repo.ignored(ctx, present)
	if err != nil || len(ignored) == 0 {
		return paths, nil, err
	}
	out, err := ix.run(ctx, nil, "ls-files", "-z")
	if err != nil {
		return nil, nil, err
	}
	for _, tracked := range splitZ(out) {
		delete(ignored, tracked)
	}
	kept = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return ignored[path] })
	return kept, slices.Collect(maps.Keys(ignored)), nil
}

// marks are the index entries that are out of the ordinary. They are immutable.
type marks struct {
	index    stamp
	hidden   map[string]bool // git has been told not to look at these, other than by a sparse checkout
	unmerged map[string]bool
}

// marked reads the marks once for each version of the index.
func (r *Repo) marked(ctx context.Context) (*marks, error) {
	now := stampOf(r.indexPath())
	if m := r.marks.Load(); m != nil && m.index == now {
		return m, nil
	}
	out, err := r.Run(ctx, nil, "ls-files", "-z", "-v")
	if err != nil {
		return nil, err
	}
	m := &marks{index: now, hidden: map[string]bool{}, unmerged: map[string]bool{}}
	var skipped []string
	for _, record := range splitZ(out) {
		switch tag, path := record[0], record[2:]; tag {
		case 'h':
			m.hidden[path] = true
		case 'M', 'm':
			m.unmerged[path] = true
		case 'S', 's':
			skipped = append(skipped, path)
		}
	}
	if len(skipped) > 0 {
		sparse, err := r.sparse(ctx)
		if err != nil {
			return nil, err
		}
		if !sparse {
			maps.Copy(m.hidden, setOf(skipped))
		}
	}
	r.marks.Store(m)
	return m, nil
}

// among returns those of paths that are in set.
func among(set map[string]bool, paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !set[path] })
}

// unmark makes git look at paths again.
func (ix *index) unmark(ctx context.Context, paths []string) error {
	if err := ix.update(ctx, paths, "--no-assume-unchanged"); err != nil {
		return err
	}
	return ix.update(ctx, paths, "--no-skip-worktree")
}
