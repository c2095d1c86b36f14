package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/longhaul/internal/disk"
)

// noHooks keeps the user's hooks out of longhaul's own bookkeeping.
const noHooks = "core.hooksPath=/dev/null"

// Head returns the current commit, "" on an unborn branch, and the branch, "" when detached.
func (r *Repo) Head(ctx context.Context) (commit, branch string, err error) {
	out, err := r.line(ctx, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--")
	if err != nil {
		ref, unborn := r.line(ctx, "symbolic-ref", "--quiet", "HEAD")
		if unborn != nil {
			return "", "", err
		}
		// The first commit may have been made just now.
		commit, err = r.Resolve(ctx, ref)
		return commit, strings.TrimPrefix(ref, "refs/heads/"), err
	}
	lines := strings.Split(out, "\n")
	if name, ok := strings.CutPrefix(lines[1], "refs/heads/"); ok {
		branch = name
	}
	return lines[0], branch, nil
}

// Resolve returns the hash of the commit that rev names, or "" if there is none. rev may
// be any text.
func (r *Repo) Resolve(ctx context.Context, rev string) (string, error) {
	if rev == "" || strings.ContainsAny(rev, "\x00\n") || strings.ContainsAny(rev[:1], "-^") {
		return "", nil
	}
	hash, err := r.line(ctx, "rev-parse", "--quiet", "--verify", rev+"^{commit}")
	if failed := (*Error)(nil); errors.As(err, &failed) { // Some bad revisions are fatal even with --quiet.
		return "", nil
	}
	return hash, err
}

// MergeBase returns the best common ancestor of two commits, or "" if there is none or
// either is not in this repository.
func (r *Repo) MergeBase(ctx context.Context, a, b string) (string, error) {
	base, err := r.line(ctx, "merge-base", "--end-of-options", a, b)
	if failed := (*Error)(nil); errors.As(err, &failed) && (failed.Exit == 1 || strings.Contains(failed.Output, "Not a valid")) {
		return "", nil
	}
	return base, err
}

// SetRef points ref, a full name, at commit without running hooks. Only longhaul writes refs
// that have a "longhaul" folder in their name, so a lock abandoned on one is cleared.
func (r *Repo) SetRef(ctx context.Context, ref, commit string) error {
	update := func() error {
		_, err := r.Run(ctx, nil, "-c", noHooks, "update-ref", "--", ref, commit)
		return err
	}
	err := update()
	if failed := (*Error)(nil); !errors.As(err, &failed) || !strings.Contains(failed.Output, "File exists") {
		return err
	}
	if lock := r.refLock(ref); abandoned(ctx, lock) {
		if !strings.Contains(ref, "/longhaul/") {
			return lockedError(lock)
		}
		if err := disk.Remove(lock); err != nil {
			return err
		}
	}
	return update()
}

func (r *Repo) refLock(ref string) string {
	dir := r.CommonDir
	if ref == "HEAD" || strings.HasPrefix(ref, "refs/worktree/") {
		dir = r.GitDir
	}
	return filepath.Join(dir, filepath.FromSlash(ref)+".lock")
}

// Commit is one entry of a log.
type Commit struct {
	Hash, Subject string
	Time          time.Time
}

// Log lists the commits of revs (HEAD if none) that touch paths (the project folder if none),
// newest first, on every side of merges. A limit of 0 gives all. Revisions that do not exist,
// such as an unborn HEAD, have no commits.
func (r *Repo) Log(ctx context.Context, limit int, revs []string, paths ...string) ([]Commit, error) {
	// rev-list, unlike log, is deaf to the user's display settings.
	args := []string{"rev-list", "--ignore-missing", "--full-history", "--encoding=UTF-8", "--format=%ct %s"}
	if limit > 0 {
		args = append(args, "--max-count="+strconv.Itoa(limit))
	}
	if len(revs) == 0 {
		revs = []string{"HEAD"}
	}
	if len(paths) == 0 && r.Prefix != "" {
		paths = []string{"."}
	}
	out, err := r.line(ctx, slices.Concat(args, []string{"--end-of-options"}, revs, []string{"--"}, paths)...)
	if err != nil || out == "" {
		return nil, err
	}
	var commits []Commit
	for lines := range slices.Chunk(strings.Split(out, "\n"), 2) {
		seconds, subject, _ := strings.Cut(lines[len(lines)-1], " ")
		unix, _ := strconv.ParseInt(seconds, 10, 64) // A commit with a broken date is still a commit.
		commits = append(commits, Commit{Hash: strings.TrimPrefix(lines[0], "commit "), Subject: subject, Time: time.Unix(unix, 0)})
	}
	return commits, nil
}

// Version names a file as a commit has it.
type Version struct{ Commit, Path string }

// listMany lists the commits that many of the versions are of. Git reads a whole folder
// anew for each path that it is asked for, which would take quadratic time.
func (r *Repo) listMany(ctx context.Context, versions []Version) map[string]map[string]entry {
	listed, asked := map[string]map[string]entry{}, map[string]int{}
	for _, v := range versions {
		if asked[v.Commit]++; asked[v.Commit] == mostPathspecs {
			if files, err := r.tree(ctx, v.Commit); err == nil { // A commit that is gone has no files.
				listed[v.Commit] = files
			}
		}
	}
	return listed
}

// Show returns the stored bytes of each version: nil where there is no such file, and an
// empty slice for an empty one.
func (r *Repo) Show(ctx context.Context, versions ...Version) ([][]byte, error) {
	files := make([][]byte, len(versions))
	var batch []int
	var names bytes.Buffer
	known := r.listMany(ctx, versions)
	for i, v := range versions {
		name := v.Commit + ":" + r.Prefix + v.Path
		if files, listed := known[v.Commit]; listed {
			name = files[path.Clean(v.Path)].hash
		}
		switch {
		case name == "" || v.Commit == "" || confine([]string{v.Path}) != nil:
		case strings.ContainsAny(name, "\r\n"): // A batch is made of lines.
			if data, err := r.Run(ctx, nil, "cat-file", "blob", "--", name); err == nil {
				files[i] = append([]byte{}, data...)
			} else if failed := (*Error)(nil); !errors.As(err, &failed) {
				return nil, err
			}
		default:
			batch = append(batch, i)
			names.WriteString(name + "\n")
		}
	}
	if len(batch) == 0 {
		return files, nil
	}
	out, err := r.Run(ctx, names.Bytes(), "cat-file", "--buffer", "--batch=%(objecttype) %(objectsize)")
	if err != nil {
		return nil, err
	}
	for _, i := range batch {
		var header []byte
		header, out, _ = bytes.Cut(out, []byte("\n"))
		kind, number, _ := strings.Cut(string(header), " ")
		size, err := strconv.Atoi(number)
		if err != nil { // "NAME missing"
			continue
		}
		if size >= len(out) {
			return nil, fmt.Errorf("git cat-file cut %q short", versions[i].Path)
		}
		if kind == "blob" {
			files[i] = out[:size:size]
		}
		out = out[size+1:]
	}
	return files, nil
}
