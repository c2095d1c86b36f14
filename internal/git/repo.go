// Package git drives the git program, confined to one project folder of a work tree.
//
// Paths are slash-separated and relative to the project folder. Reading calls take no lock
// and write nothing to the repository. Writing calls work on a copy of the index and put it
// in place in one step, so a failure or a kill never leaves it half changed.
package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
)

// The reasons why a folder cannot be worked on.
var (
	ErrNoGit      = errors.New("git is not installed, or is not on PATH; install it from https://git-scm.com/downloads")
	ErrNoRepo     = errors.New("this folder is not in a git work tree; run `git init` in it, or call init_project")
	ErrNoIdentity = errors.New("git does not know who is committing; the owner sets that with `git config --global user.name NAME` and `git config --global user.email ADDRESS`")
)

// BusyError says that git is in the middle of someone else's work.
type BusyError struct{ Why string }

func (e *BusyError) Error() string { return e.Why }

// HookError says that a hook or the signing program refused a commit.
type HookError struct{ Output string }

func (e *HookError) Error() string { return "git refused the commit: " + e.Output }

// Repo is a project folder in a work tree. Its folders are absolute, with links resolved.
// It is safe for concurrent use, and worth keeping: it remembers what it has hashed.
type Repo struct {
	Dir       string // the project folder
	Top       string // the top of the work tree
	Prefix    string // Dir from Top: "" or "sub/dir/"
	GitDir    string // this work tree's git directory
	CommonDir string // the git directory that linked work trees share

	passEnv atomic.Pointer[[]string]
	listing atomic.Pointer[listing]
	hashes  atomic.Pointer[hashes]
	marks   atomic.Pointer[marks]
}

// Open finds the work tree that holds dir. A folder that the enclosing repository ignores
// is ErrNoRepo, since nothing in it could be committed.
func Open(ctx context.Context, dir string) (*Repo, error) {
	dir, err := realPath(dir)
	if err != nil {
		return nil, err
	}
	r := &Repo{Dir: dir}
	asks := []string{"--show-toplevel", "--show-prefix", "--absolute-git-dir", "--git-common-dir"}
	out, err := r.line(ctx, append([]string{"rev-parse"}, asks...)...)
	var failed *Error
	if errors.As(err, &failed) && (strings.Contains(failed.Output, "not a git repository (or any") || strings.Contains(failed.Output, "must be run in a work tree")) {
		return nil, ErrNoRepo
	}
	if err != nil {
		return nil, err
	}
	answers := strings.Split(out, "\n")
	if len(answers) != len(asks) { // A folder's name holds a newline.
		answers = make([]string, len(asks))
		for i, ask := range asks {
			if answers[i], err = r.line(ctx, "rev-parse", ask); err != nil {
				return nil, err
			}
		}
	}
	r.Prefix = answers[1]
	for answer, folder := range map[int]*string{0: &r.Top, 2: &r.GitDir, 3: &r.CommonDir} {
		path := answers[answer]
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		if *folder, err = realPath(path); err != nil {
			return nil, err
		}
	}
	if r.Prefix == "" {
		return r, nil
	}
	if disowned, err := r.disowned(ctx); err != nil {
		return nil, err
	} else if disowned {
		return nil, ErrNoRepo
	}
	return r, nil
}

// disowned reports whether the repository ignores the project folder and tracks nothing in it.
func (r *Repo) disowned(ctx context.Context) (bool, error) {
	top := &Repo{Dir: r.Top}
	ignored, err := top.ignored(ctx, []string{strings.TrimSuffix(r.Prefix, "/")})
	if err != nil || len(ignored) == 0 {
		return false, err
	}
	tracked, err := r.Run(ctx, nil, "ls-files", "-z")
	return len(tracked) == 0, err
}

// Init makes dir a repository of its own.
func Init(ctx context.Context, dir string) (*Repo, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	if _, err := (&Repo{Dir: dir}).Run(ctx, nil, "init", "--quiet"); err != nil {
		return nil, err
	}
	return Open(ctx, dir)
}

// CheckIdentity returns ErrNoIdentity if git could not name the author of a commit made
// in dir, which need not be in a repository.
func CheckIdentity(ctx context.Context, dir string) error {
	for _, role := range []string{"GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"} {
		_, err := (&Repo{Dir: dir}).Run(ctx, nil, "var", role)
		var failed *Error
		if errors.As(err, &failed) && (strings.Contains(failed.Output, "user.email") || strings.Contains(failed.Output, "ident")) {
			return ErrNoIdentity
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// abs is where a project path is on disk.
func (r *Repo) abs(path string) string { return filepath.Join(r.Dir, filepath.FromSlash(path)) }

// confine refuses paths that lead out of the project folder.
func confine(paths []string) error {
	for _, path := range paths {
		if !filepath.IsLocal(path) || strings.ContainsRune(path, 0) {
			return fmt.Errorf("%q is not a path inside the project folder", path)
		}
	}
	return nil
}

// ignored returns those of paths that an ignore rule matches, tracked or not.
func (r *Repo) ignored(ctx context.Context, paths []string) (map[string]bool, error) {
	// check-ignore takes no literal pathspecs, but "./" keeps a leading colon from being magic.
	// With the index it would take quadratic time.
	dotted := make([]string, len(paths))
	for i, path := range paths {
		dotted[i] = "./" + path
	}
	out, err := r.runWith(ctx, []string{"GIT_LITERAL_PATHSPECS=0", "GIT_FLUSH=0"}, joinZ(dotted), "check-ignore", "--no-index", "-z", "--stdin")
	if err != nil && !saidNo(err) {
		return nil, err
	}
	ignored := map[string]bool{}
	for _, path := range splitZ(out) {
		ignored[strings.TrimPrefix(path, "./")] = true
	}
	return ignored, nil
}

func setOf(paths []string) map[string]bool {
	set := make(map[string]bool, len(paths))
	for _, path := range paths {
		set[path] = true
	}
	return set
}

// cleaned spells paths as git does: no "./" and no trailing slash.
func cleaned(paths []string) []string {
	clean := make([]string, len(paths))
	for i, name := range paths {
		clean[i] = path.Clean(name)
	}
	return clean
}

// under reports whether name, or a folder that holds it, is one of roots.
func under(roots map[string]bool, name string) bool {
	for ; !roots[name]; name = path.Dir(name) {
		if name == "." {
			return false
		}
	}
	return true
}

// addFolders adds to folders each one that holds name.
func addFolders(folders map[string]bool, name string) {
	for dir := path.Dir(name); dir != "." && !folders[dir]; dir = path.Dir(dir) {
		folders[dir] = true
	}
}
