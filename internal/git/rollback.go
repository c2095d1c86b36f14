package git

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Save points ref at a new commit of HEAD plus the files at paths as they are on disk, less
// ignored files that are not tracked. What is staged at those paths, where it is neither
// HEAD's nor the disk's, is kept in a further parent. Save needs no identity, runs no hook,
// and changes neither the index nor the work tree.
func (r *Repo) Save(ctx context.Context, ref, message string, paths []string) error {
	if err := confine(paths); err != nil {
		return err
	}
	w, err := r.write(ctx)
	if err != nil {
		return err
	}
	defer w.close()
	s, err := w.snapshot(ctx, cleaned(paths), nil)
	if err != nil {
		return err
	}
	var parents []string
	if s.head != "" {
		parents = append(parents, s.head)
	}
	staged, err := w.saveStaged(ctx, s, parents)
	if err != nil {
		return err
	}
	if staged != "" {
		parents = append(parents, staged)
	}
	commit, err := s.commitTree(ctx, message, parents)
	if err != nil {
		return err
	}
	return r.SetRef(ctx, ref, commit)
}

// saveStaged commits what the index holds at s's paths, if any of that is nowhere else.
func (w *writer) saveStaged(ctx context.Context, s *snapshot, parents []string) (string, error) {
	ix, err := w.copyIndex(w.scratch)
	if err != nil {
		return "", err
	}
	staged, err := w.diff(ctx, ix.env(), "diff-index", s.head, "--cached", "--ita-invisible-in-index")
	if err != nil {
		return "", err
	}
	unique := false
	for name, d := range staged {
		if s.paths[name] && !d.unmerged {
			unique = unique || d.to != entry{} && d.to != s.changed[name].to
			delete(staged, name)
		}
	}
	if !unique {
		return "", nil
	}
	if err := ix.undo(ctx, staged); err != nil {
		return "", err
	}
	return ix.commitTree(ctx, "What was staged", parents)
}

func (ix *index) commitTree(ctx context.Context, message string, parents []string) (string, error) {
	tree, err := ix.run(ctx, nil, "write-tree")
	if err != nil {
		return "", err
	}
	args := []string{"-c", "i18n.commitEncoding=UTF-8", "commit-tree", "--no-gpg-sign", strings.TrimSpace(string(tree))}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	identity := []string{"GIT_AUTHOR_NAME=longhaul", "GIT_AUTHOR_EMAIL=longhaul@localhost", "GIT_COMMITTER_NAME=longhaul", "GIT_COMMITTER_EMAIL=longhaul@localhost"}
	commit, err := ix.repo.runWith(ctx, identity, plainMessage(message), args...)
	return strings.TrimSpace(string(commit)), err
}

// Restore makes the project folder's files and index entries match commit, except the paths
// that keep (which may be nil) picks. changes come from Status, and the caller has saved them.
//
// Nothing else that git could not give back is overwritten or deleted: not an ignored or kept
// file, a nested repository, or a file that has changed since that Status. left lists the
// paths that do not match commit for such a reason, and changed those written or removed.
func (r *Repo) Restore(ctx context.Context, commit string, changes []Change, keep func(path string) bool) (changed, left []string, err error) {
	w, err := r.write(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer w.close()
	if err := r.busy(ctx); err != nil {
		return nil, nil, err
	}
	if keep == nil {
		keep = func(string) bool { return false }
	}
	p, err := r.planRestore(ctx, commit, changes, keep)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range p.remove {
		if err := r.remove(name); err != nil {
			return nil, nil, err
		}
	}
	written := false
	err = w.editIndex(ctx, func(ix *index) error {
		if err := ix.put(ctx, p.entries); err != nil {
			return err
		}
		if written || len(p.write) == 0 {
			return ix.refresh(ctx)
		}
		written = true
		_, err := ix.run(ctx, joinZ(p.write), "checkout-index", "--force", "--index", "-z", "--stdin")
		return err
	})
	return slices.Sorted(slices.Values(slices.Concat(p.remove, p.write))), p.left, err
}

type restorePlan struct {
	remove, write, left []string
	entries             map[string]entry // for the index, from the top of the work tree
}

func (r *Repo) planRestore(ctx context.Context, commit string, saved []Change, keep func(string) bool) (*restorePlan, error) {
	status, err := r.Status(ctx)
	if err != nil {
		return nil, err
	}
	head, err := r.tree(ctx, status.Head)
	if err != nil {
		return nil, err
	}
	want, err := r.tree(ctx, commit)
	if err != nil {
		return nil, err
	}
	before, now := byPath(saved), byPath(status.Changes)
	todo := setOf(Paths(status.Changes))
	for _, files := range []map[string]entry{head, want} {
		for name := range files {
			if head[name] != want[name] {
				todo[name] = true
			}
		}
	}
	maps.DeleteFunc(todo, func(name string, _ bool) bool { return keep(name) })

	// recoverable reports whether git can give back the file that is at name.
	recoverable := func(name string) bool {
		c, isChanged := now[name]
		if !isChanged {
			return head[name] != entry{}
		}
		b, isSaved := before[name]
		return isSaved && !c.Deleted && b.Size == c.Size && b.ModTime.Equal(c.ModTime)
	}
	p := &restorePlan{entries: map[string]entry{}}
	disk := r.prober()
	names := slices.Sorted(maps.Keys(todo))
	going, folded := map[string]bool{}, map[string]string{}
	for _, name := range names {
		if k, _ := disk.probe(name); k == file && want[name] == (entry{}) && recoverable(name) {
			going[name] = true
			folded[strings.ToLower(name)] = name
		}
	}
	for _, name := range names {
		k, _ := disk.probe(name)
		target, twin := want[name], folded[strings.ToLower(name)]
		switch {
		case k == nested || k == folder && target.mode == gitlink:
			// The other repository's own files and HEAD are not ours to move.
			if k == nested && !r.checkedOut(ctx, name, target, now[name]) {
				p.left = append(p.left, name)
			}
			if target.mode != gitlink && target != (entry{}) {
				continue
			}
		case k == file && target != (entry{}) && twin != "" && sameFile(r.abs(name), r.abs(twin)):
			p.write = append(p.write, name) // Renamed in case only, on a file system that ignores case.
		case k == file && !recoverable(name):
			if target != (entry{}) || !now[name].Deleted {
				p.left = append(p.left, name)
			}
			continue
		case going[name]:
			p.remove = append(p.remove, name)
		case target == entry{}:
		case !r.roomFor(disk, name, going):
			p.left = append(p.left, name)
			continue
		default:
			p.write = append(p.write, name)
		}
		p.entries[r.Prefix+name] = target
	}
	return p, nil
}

func byPath(changes []Change) map[string]Change {
	found := make(map[string]Change, len(changes))
	for _, c := range changes {
		found[c.Path] = c
	}
	return found
}

// checkedOut reports whether the repository at name is cleanly on the commit that target names.
func (r *Repo) checkedOut(ctx context.Context, name string, target entry, c Change) bool {
	commit, err := (&Repo{Dir: r.abs(name)}).Resolve(ctx, "HEAD")
	return err == nil && !c.Dirty && target == entry{gitlink, commit}
}

// roomFor reports whether writing a file at name would destroy nothing but the files that
// are going anyway.
func (r *Repo) roomFor(disk prober, name string, going map[string]bool) bool {
	for child := name; path.Dir(child) != "."; child = path.Dir(child) {
		dir := path.Dir(child)
		switch disk.parent(child) {
		case file:
			return going[dir]
		case nested:
			return false
		case blocked:
			if disk.parent(dir) == folder { // dir itself is a socket or pipe.
				return false
			}
		}
	}
	switch k, _ := disk.probe(name); k {
	case blocked:
		return false
	case folder:
		errOccupied := errors.New("occupied")
		return nil == filepath.WalkDir(r.abs(name), func(found string, d fs.DirEntry, err error) error {
			if err == nil && !d.IsDir() && !going[name+filepath.ToSlash(strings.TrimPrefix(found, r.abs(name)))] {
				return errOccupied
			}
			return err
		})
	}
	return true
}

// remove deletes a file, and the folders that this leaves empty.
func (r *Repo) remove(name string) error {
	if err := os.Remove(r.abs(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if os.Remove(r.abs(dir)) != nil {
			break
		}
	}
	return nil
}
