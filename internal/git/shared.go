package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"example.com/longhaul/internal/text"
)

// Shared is a line of commits that several work trees add to: a branch of a remote, or
// else a ref of this repository that is longhaul's alone.
type Shared struct {
	Repo *Repo
	// Ref is the full name of the local ref. With a Remote, it mirrors Branch there.
	Ref, Remote, Branch string
	// Bookkeeping says that pushes hold no code, and so skip the user's hooks.
	Bookkeeping bool
}

// Known returns the newest commit that this repository has heard of, or "" if there is none.
func (s Shared) Known(ctx context.Context) (string, error) { return s.Repo.Resolve(ctx, s.Ref) }

// Latest is Known after asking the remote.
func (s Shared) Latest(ctx context.Context) (string, error) {
	if s.Remote == "" {
		return s.Known(ctx)
	}
	unlock, err := s.lock(ctx)
	if err != nil {
		return "", err
	}
	defer unlock()
	return s.fetch(ctx)
}

// Advance moves the line from one commit, or from nothing, to a later one. It reports
// false if somebody else has moved it first.
func (s Shared) Advance(ctx context.Context, from, to string) (bool, error) {
	unlock, err := s.lock(ctx)
	if err != nil {
		return false, err
	}
	defer unlock()
	if s.Remote != "" {
		return s.push(ctx, from, to)
	}
	if now, err := s.Known(ctx); err != nil || now != from {
		return false, err
	}
	_, err = s.Repo.Run(ctx, nil, "-c", noHooks, "update-ref", "--", s.Ref, to, from)
	return err == nil, err
}

// Forget deletes the local ref.
func (s Shared) Forget(ctx context.Context) error {
	_, err := s.Repo.Run(ctx, nil, "-c", noHooks, "update-ref", "-d", "--", s.Ref)
	return err
}

// lock lets one process at a time write the ref, so a lock that git has on it is a killed one's.
func (s Shared) lock(ctx context.Context) (unlock func(), err error) {
	dir := filepath.Join(s.Repo.CommonDir, "longhaul-git")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	l := flock.New(filepath.Join(dir, "ref-"+text.Digest(s.Ref)))
	if _, err := l.TryLockContext(ctx, poll); err != nil {
		return nil, err
	}
	if stale := s.Repo.refLock(s.Ref); abandoned(ctx, stale) {
		_ = os.Remove(stale) // If it stays, git says so.
	}
	return func() { _ = l.Close() }, nil // Closing the file frees the lock whatever it returns.
}

func (s Shared) fetch(ctx context.Context) (string, error) {
	_, err := s.Repo.Run(ctx, nil, "-c", noHooks, "fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-auto-gc",
		"--no-recurse-submodules", "--refmap=", "--", s.Remote, "+refs/heads/"+s.Branch+":"+s.Ref)
	if said(err, "couldn't find remote ref") {
		return "", s.Forget(ctx)
	} else if err != nil {
		return "", err
	}
	return s.Known(ctx)
}

func (s Shared) push(ctx context.Context, from, to string) (bool, error) {
	args := []string{"push", "--quiet", "--no-follow-tags"}
	if s.Bookkeeping {
		args = append(args, "--no-verify")
	}
	_, refused := s.Repo.Run(ctx, nil, append(args, "--", s.Remote, to+":refs/heads/"+s.Branch)...)
	if refused == nil {
		return true, s.Repo.SetRef(ctx, s.Ref, to)
	}
	now, err := s.fetch(ctx)
	if err != nil {
		return false, refused
	}
	if now != from || said(refused, "cannot lock ref") {
		return s.Repo.Contains(ctx, now, to) // The push may have arrived, and only its answer been lost.
	}
	return false, refused
}

func said(err error, words string) bool {
	failed, ok := errors.AsType[*Error](err)
	return ok && strings.Contains(failed.Output, words)
}

// Contains reports whether commit is tip or comes before it. Every tip contains "".
func (r *Repo) Contains(ctx context.Context, tip, commit string) (bool, error) {
	if commit == "" || tip == "" || tip == commit {
		return commit == "" || tip == commit, nil
	}
	base, err := r.MergeBase(ctx, tip, commit)
	return base == commit, err
}

// Files returns the content of commit's files under a folder, by path.
func (r *Repo) Files(ctx context.Context, commit, folder string) (map[string][]byte, error) {
	entries, err := r.tree(ctx, commit, folder)
	if err != nil {
		return nil, err
	}
	return r.Read(ctx, commit, slices.Collect(maps.Keys(entries))...)
}

// Read is Show for files of one commit, by path.
func (r *Repo) Read(ctx context.Context, commit string, paths ...string) (map[string][]byte, error) {
	versions := make([]Version, len(paths))
	for i, path := range paths {
		versions[i] = Version{commit, path}
	}
	contents, err := r.Show(ctx, versions...)
	files := make(map[string][]byte, len(paths))
	for i, data := range contents {
		files[paths[i]] = data
	}
	return files, err
}

// Extend returns a new commit that follows parent, or nothing if that is "", and has these
// files in place of its own. Nil content removes one. No ref, index or work tree changes.
func (r *Repo) Extend(ctx context.Context, parent, message string, files map[string][]byte) (string, error) {
	return r.fabricate(ctx, message, []string{parent}, r.fileCommands(files))
}

var pathEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func quoted(path string) string { return `"` + pathEscapes.Replace(path) + `"` }

func (r *Repo) fileCommands(files map[string][]byte) string {
	var b strings.Builder
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if data := files[path]; data == nil {
			fmt.Fprintf(&b, "D %s\n", quoted(r.Prefix+path))
		} else {
			fmt.Fprintf(&b, "M 100644 inline %s\ndata %d\n%s\n", quoted(r.Prefix+path), len(data), data)
		}
	}
	return b.String()
}

// fabricate makes a commit in longhaul's name from fast-import's file commands.
func (r *Repo) fabricate(ctx context.Context, message string, parents []string, commands string) (string, error) {
	const scratch = "refs/longhaul/scratch" // The closing reset keeps it from being written.
	var in bytes.Buffer
	body := plainMessage(message)
	fmt.Fprintf(&in, "commit %s\nmark :1\ncommitter longhaul <longhaul@localhost> now\ndata %d\n%s", scratch, len(body), body)
	for i, parent := range parents {
		if parent != "" {
			fmt.Fprintf(&in, "%s %s\n", []string{"from", "merge"}[min(i, 1)], parent)
		}
	}
	fmt.Fprintf(&in, "%s\nget-mark :1\nreset %s\n\ndone\n", commands, scratch)
	out, err := r.Run(ctx, in.Bytes(), "-c", noHooks, "fast-import", "--quiet", "--done", "--date-format=now")
	return strings.TrimSpace(string(out)), err
}

// Setting returns a true-or-false value of git's configuration.
func (r *Repo) Setting(ctx context.Context, name string, unset bool) (bool, error) {
	value, err := r.line(ctx, "config", "--type=bool", fmt.Sprintf("--default=%v", unset), name)
	return value == "true", err
}
