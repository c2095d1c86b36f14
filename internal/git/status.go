package git

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// Change is a path where the work tree, or the index, differs from HEAD.
type Change struct {
	Path       string
	New        bool // not in HEAD
	Staged     bool // the index differs from HEAD
	Deleted    bool // gone from disk, or taken out of the index and ignored
	Conflicted bool
	Repo       bool // a nested repository that is not a submodule
	Dirty      bool // a submodule with uncommitted changes to its own files
	Hidden     bool // marked assume-unchanged or skip-worktree, so `git status` is silent
	Size       int64
	ModTime    time.Time
}

// Status is the state of the project folder. Head and Branch are as from Repo.Head.
type Status struct {
	Head, Branch string
	Changes      []Change // sorted by path
}

// Status lists the project folder's changes: each untracked file singly, and no ignored one.
func (r *Repo) Status(ctx context.Context) (Status, error) { return r.status(ctx, nil) }

// status is Status for what lies under paths, if any are given.
func (r *Repo) status(ctx context.Context, paths []string) (Status, error) {
	if len(paths) == 0 && r.Prefix != "" {
		paths = []string{"."}
	}
	args := append([]string{"status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames",
		"--untracked-files=all", "--ignore-submodules=untracked", "--"}, paths...)
	var out []byte
	var marked *marks
	var both errgroup.Group
	both.Go(func() (err error) { marked, err = r.marked(ctx); return err })
	both.Go(func() (err error) { out, err = r.Run(ctx, nil, args...); return err })
	if err := both.Wait(); err != nil {
		return Status{}, err
	}
	status, links := r.parseStatus(out)
	if len(marked.hidden) > 0 {
		seen := map[string]bool{}
		for _, c := range status.Changes {
			seen[c.Path] = true
		}
		out, err := r.runUnmarked(ctx, marked, args)
		if err != nil {
			return Status{}, err
		}
		status, links = r.parseStatus(out)
		for i, c := range status.Changes {
			status.Changes[i].Hidden = marked.hidden[c.Path] && !seen[c.Path]
		}
	}
	if len(links) > 0 {
		submodules, err := r.submodules(ctx)
		if err != nil {
			return Status{}, err
		}
		for i, c := range status.Changes {
			if links[c.Path] {
				status.Changes[i].Repo = !submodules[r.Prefix+c.Path]
			}
		}
	}
	return status, nil
}

func (r *Repo) runUnmarked(ctx context.Context, marked *marks, args []string) ([]byte, error) {
	ix, remove, err := r.readIndex()
	if err != nil {
		return nil, err
	}
	defer remove()
	if err := ix.unmark(ctx, slices.Collect(maps.Keys(marked.hidden))); err != nil {
		return nil, err
	}
	return ix.run(ctx, nil, args...)
}

// parseStatus reads porcelain v2. links are the paths that have become repositories since HEAD.
func (r *Repo) parseStatus(out []byte) (status Status, links map[string]bool) {
	links = map[string]bool{}
	changes := map[string]Change{}
	for _, record := range splitZ(out) {
		var c Change
		switch record[0] {
		case '#':
			if hash, ok := strings.CutPrefix(record, "# branch.oid "); ok && hash != "(initial)" {
				status.Head = hash
			} else if name, ok := strings.CutPrefix(record, "# branch.head "); ok && name != "(detached)" {
				status.Branch = name
			}
			continue
		case '1': // 1 XY SUB MODE-HEAD MODE-INDEX MODE-DISK HASH HASH PATH
			f := strings.SplitN(record, " ", 9)
			c = Change{Path: strings.TrimPrefix(f[8], r.Prefix), New: f[3] == "000000", Staged: f[1][0] != '.', Deleted: strings.Contains(f[1], "D"), Dirty: f[2][2] == 'M'}
			if f[5] == gitlink && f[3] != gitlink {
				links[c.Path] = true
			}
		case 'u': // u XY SUB MODE-BASE MODE-OURS MODE-THEIRS MODE-DISK HASH HASH HASH PATH
			f := strings.SplitN(record, " ", 11)
			c = Change{Path: strings.TrimPrefix(f[10], r.Prefix), New: f[4] == "000000", Staged: true, Deleted: f[6] == "000000", Conflicted: true}
		case '?':
			path, isRepo := strings.CutSuffix(strings.TrimPrefix(record[2:], r.Prefix), "/")
			earlier, inHead := changes[path] // After `git rm --cached` a file is listed twice.
			c = Change{Path: path, New: !inHead, Staged: earlier.Staged}
			if isRepo {
				links[path] = true
			}
		default:
			continue
		}
		changes[c.Path] = c
	}
	disk := r.prober()
	for _, path := range slices.Sorted(maps.Keys(changes)) {
		c := changes[path]
		if _, info := disk.probe(path); info != nil && !c.Deleted {
			c.Size, c.ModTime = info.Size(), info.ModTime()
		}
		status.Changes = append(status.Changes, c)
	}
	return status, links
}

// submodules returns the paths, from the top of the work tree, that .gitmodules names.
func (r *Repo) submodules(ctx context.Context) (map[string]bool, error) {
	out, err := r.Run(ctx, nil, "-C", r.Top, "config", "-z", "--file", ".gitmodules", "--get-regexp", `^submodule\..*\.path$`)
	if err != nil && !saidNo(err) {
		return nil, err
	}
	paths := map[string]bool{}
	for _, record := range splitZ(out) {
		_, path, _ := strings.Cut(record, "\n")
		paths[path] = true
	}
	return paths, nil
}

// mostPathspecs is how many paths git is asked to match. It tries each against every file.
const mostPathspecs = 32

// Differing lists, sorted, the files of commit under paths (or anywhere in the project folder)
// whose content the work tree has changed or lost, whatever the index and HEAD say.
func (r *Repo) Differing(ctx context.Context, commit string, paths ...string) ([]string, error) {
	if err := confine(paths); err != nil {
		return nil, err
	}
	specs := paths
	if len(specs) > mostPathspecs {
		specs = nil
	}
	status, err := r.status(ctx, specs)
	if err != nil || status.Head == commit && !slices.ContainsFunc(status.Changes, func(c Change) bool { return !c.New }) {
		return nil, err
	}
	want, err := r.tree(ctx, commit, specs...)
	if err != nil {
		return nil, err
	}
	if len(specs) < len(paths) {
		roots := setOf(cleaned(paths))
		maps.DeleteFunc(want, func(path string, _ entry) bool { return !under(roots, path) })
	}
	head := want
	if status.Head != commit {
		if head, err = r.tree(ctx, status.Head, specs...); err != nil {
			return nil, err
		}
	}
	changed := setOf(Paths(status.Changes))
	var doubtful []string
	for path, e := range want {
		if changed[path] || head[path] != e {
			doubtful = append(doubtful, path)
		}
	}
	now, err := r.hash(ctx, status.Head, head, doubtful)
	if err != nil {
		return nil, err
	}
	differing := slices.DeleteFunc(doubtful, func(path string) bool { return now[path].hash == want[path].hash })
	slices.Sort(differing)
	return differing, nil
}

// Paths returns the path of each change.
func Paths(changes []Change) []string {
	paths := make([]string, len(changes))
	for i, c := range changes {
		paths[i] = c.Path
	}
	return paths
}
