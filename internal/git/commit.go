package git

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/longhaul/internal/proc"
	"example.com/longhaul/internal/text"
)

// Commit commits exactly the files at paths as they are on disk, deletions too, with the
// user's hooks and signing, and returns the new HEAD, or the old one if nothing differs.
// Ignored files that are not tracked are left out unless force, which may also name folders,
// has them. Whatever else is staged stays staged. On failure the index is as it was.
//
// A hook may change or add files, so callers compare fingerprints afterwards. One that adds
// a hazard, or a file outside the project folder, gets a *HookError.
func (r *Repo) Commit(ctx context.Context, message string, paths []string, force ...string) (string, error) {
	if err := confine(slices.Concat(paths, force)); err != nil {
		return "", err
	}
	w, err := r.write(ctx)
	if err != nil {
		return "", err
	}
	defer w.close()
	if err := r.busy(ctx); err != nil {
		return "", err
	}
	marked, err := r.marked(ctx)
	if err != nil {
		return "", err
	}
	// A stash or a squash can leave conflicts behind with no operation in progress.
	if conflicted := among(marked.unmerged, slices.Concat(paths, force)); len(conflicted) > 0 {
		return "", &BusyError{Why: "git has unresolved conflicts in " + text.Plain(text.Some(conflicted, 5)) + "; resolve them, then `git add` those files"}
	}
	s, err := w.snapshot(ctx, cleaned(paths), cleaned(force))
	if err != nil {
		return "", err
	}
	if len(s.changed) == 0 {
		return s.head, w.settle(ctx, s, s.head)
	}
	var commit string
	stands := false
	err = w.moveHead(ctx, s.head, s.branch, func() error {
		refused := w.runCommit(ctx, s.index, message)
		// From here on the commit may exist, and must be seen through.
		ctx := context.WithoutCancel(ctx)
		var err error
		if commit, _, err = r.Head(ctx); err != nil {
			return err
		}
		if refused != nil {
			return refused
		}
		made, err := r.diff(ctx, nil, "diff-tree", s.head, commit)
		if err != nil {
			return err
		}
		if err := w.vet(s, made); err != nil {
			return errors.Join(err, w.resetHead(ctx, commit, s.head))
		}
		if last := r.listing.Load(); last != nil && last.commit == s.head {
			r.advance(last, commit, made)
		}
		stands = true // If the index cannot follow now, the next call sees to it.
		return w.settle(ctx, s, commit)
	})
	if !stands {
		return "", err
	}
	return commit, nil
}

// snapshot is an index that holds HEAD plus some paths as they are on disk.
type snapshot struct {
	*index
	head, branch string
	paths        map[string]bool // from the top of the work tree
	changed      deltas          // how it differs from HEAD
	whole        bool            // nothing else was staged, so it can become the real index
}

func (w *writer) snapshot(ctx context.Context, paths, force []string) (*snapshot, error) {
	ix, err := w.copyIndex(w.scratch)
	if err != nil {
		return nil, err
	}
	paths, ignored, err := ix.withoutIgnored(ctx, paths)
	if err != nil {
		return nil, err
	}
	if force, err = ix.expand(ctx, force); err != nil {
		return nil, err
	}
	paths = slices.Concat(paths, force)
	if err := ix.stage(ctx, paths); err != nil {
		return nil, err
	}
	s := &snapshot{index: ix, paths: map[string]bool{}}
	for _, path := range slices.Concat(paths, ignored) { // An ignored file's staged removal counts.
		s.paths[w.Prefix+path] = true
	}
	if s.head, s.branch, err = w.Head(ctx); err != nil {
		return nil, err
	}
	if s.changed, err = ix.against(ctx, s.head); err != nil {
		return nil, err
	}
	others := s.takeOthers()
	s.whole = len(others) == 0
	return s, ix.undo(ctx, others)
}

// takeOthers moves out of s.changed what was staged at other paths. A removal stays if it
// makes room for one of ours, as when a file becomes a folder.
func (s *snapshot) takeOthers() deltas {
	files, folders := map[string]bool{}, map[string]bool{}
	for name, d := range s.changed {
		if s.paths[name] && d.to != (entry{}) {
			files[name] = true
			addFolders(folders, name)
		}
	}
	others := deltas{}
	for name := range s.changed {
		switch {
		case s.paths[name]:
		case folders[name], under(files, name):
			s.paths[name] = true
		default:
			others[name] = s.changed[name]
			delete(s.changed, name)
		}
	}
	return others
}

// expand replaces each folder among paths with the files that it holds or has lost.
func (ix *index) expand(ctx context.Context, paths []string) ([]string, error) {
	var files, folders []string
	disk := ix.repo.prober()
	for _, path := range paths {
		if k, _ := disk.probe(path); k == folder {
			folders = append(folders, path)
		} else {
			files = append(files, path)
		}
	}
	if len(folders) == 0 {
		return files, nil
	}
	out, err := ix.run(ctx, nil, append([]string{"ls-files", "-z", "--cached", "--others", "--"}, folders...)...)
	return append(files, cleaned(splitZ(out))...), err
}

// plainMessage keeps a message from carrying terminal codes into `git log`.
func plainMessage(message string) []byte {
	return []byte(text.Plain(message) + "\n")
}

// runCommit runs `git commit` so that it, and the hooks that it starts, end when we do.
func (w *writer) runCommit(ctx context.Context, ix *index, message string) error {
	if strings.TrimSpace(message) == "" {
		return errors.New("the commit message is empty; say what changed")
	}
	file := filepath.Join(w.scratch, "message")
	if err := os.WriteFile(file, plainMessage(message), 0o600); err != nil {
		return err
	}
	running, err := w.running()
	if err != nil {
		return err
	}
	defer running.Close()
	limited, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	output := &proc.Tail{Limit: outputLimit}
	exit, err := proc.Run(limited, proc.Command{
		// Housekeeping would go into the background, only to be ended with the hooks.
		Args: []string{"git", "-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "i18n.commitEncoding=UTF-8",
			"commit", "--quiet", "--allow-empty", "--cleanup=whitespace", "--file", file},
		Dir: w.Dir, Env: append(w.environ("commit"), ix.env()...), Stdin: running, Output: output,
	})
	switch {
	case err != nil && ctx.Err() == nil && limited.Err() != nil:
		return &HookError{Output: strings.TrimSpace(errTooSlow.Error() + "\n" + shown(output))}
	case err != nil || exit == 0:
		return err
	}
	if err := CheckIdentity(ctx, w.Dir); err != nil {
		return err
	}
	said := shown(output)
	switch {
	case strings.Contains(said, "cannot lock ref"):
		return &BusyError{Why: "another git process was moving the branch; try again. Git said: " + said}
	case exit == 1 && said == "":
		return &HookError{Output: "a git hook failed without saying why"}
	case exit == 1, strings.Contains(said, "failed to write commit object"), strings.Contains(said, "signingkey"), strings.Contains(said, "by hook"):
		return &HookError{Output: said}
	}
	return &Error{Command: "commit", Exit: exit, Output: said}
}

// vet refuses a commit into which a hook, typically with `git add -A`, swept files that
// must stay out.
func (w *writer) vet(s *snapshot, made deltas) error {
	var refused []string
	var added []Change
	disk := w.prober()
	for _, name := range slices.Sorted(maps.Keys(made)) {
		path, inside := strings.CutPrefix(name, w.Prefix)
		switch d := made[name]; {
		case s.paths[name]:
		case !inside:
			refused = append(refused, fmt.Sprintf("%q (outside the project folder)", name))
		default:
			c := Change{Path: path, New: d.from == entry{}, Deleted: d.to == entry{}}
			c.Repo = c.New && d.to.mode == gitlink
			if _, info := disk.probe(path); info != nil {
				c.Size = info.Size()
			}
			added = append(added, c)
		}
	}
	for _, h := range w.Hazards(added, nil) {
		refused = append(refused, fmt.Sprintf("%q (%s)", h.Path, h.Why))
	}
	if len(refused) == 0 {
		return nil
	}
	return &HookError{Output: "a git hook added " + text.Some(refused, 5) + " to the commit, so it was taken back; the hook must stage only the files that are being committed"}
}

// settle brings the real index up to the commit made from s.
func (w *writer) settle(ctx context.Context, s *snapshot, commit string) error {
	if s.whole {
		if done, err := w.install(ctx, s.index); done || err != nil {
			return err
		}
	}
	return w.follow(ctx, s.head, commit, s.paths)
}

// resetHead moves HEAD back from one commit to another, or to an unborn "".
func (w *writer) resetHead(ctx context.Context, from, to string) error {
	args := []string{"-c", noHooks, "update-ref", "-m", "longhaul: take back a commit"}
	if to == "" {
		args = append(args, "-d", "HEAD", from)
	} else {
		args = append(args, "HEAD", to, from)
	}
	_, err := w.Run(ctx, nil, args...)
	return err
}

// Uncommit takes back commit, which must be HEAD. Its changes stay in the work tree, unstaged.
func (r *Repo) Uncommit(ctx context.Context, commit string) error {
	w, err := r.write(ctx)
	if err != nil {
		return err
	}
	defer w.close()
	head, branch, err := r.Head(ctx)
	if err != nil {
		return err
	}
	if head == "" || head != commit {
		return fmt.Errorf("commit %.12s is no longer the latest, so it cannot be taken back", commit)
	}
	parent, err := r.Resolve(ctx, head+"^")
	if err != nil {
		return err
	}
	return w.moveHead(ctx, head, branch, func() error {
		if err := w.resetHead(ctx, head, parent); err != nil {
			return err
		}
		return w.follow(ctx, head, parent, nil)
	})
}
