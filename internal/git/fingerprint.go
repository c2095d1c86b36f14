package git

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/text"
)

// Fingerprint names the project folder's code: the files of head (a full hash, or "" when
// unborn), overlaid with changes as they are on disk, less the paths that omit (which may be
// nil) picks. It is the same before and after those changes are committed, and in any clone.
// It writes no object. Fingerprints are stored in projects, so the result must never change.
func (r *Repo) Fingerprint(ctx context.Context, head string, changes []Change, omit func(path string) bool) (string, error) {
	if omit == nil {
		omit = func(string) bool { return false }
	}
	changes = slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return omit(c.Path) })
	if err := confine(Paths(changes)); err != nil {
		return "", err
	}
	base, err := r.list(ctx, head)
	if err != nil {
		return "", err
	}
	changed := setOf(Paths(changes))
	var total sum
	for path, term := range base.terms {
		if !changed[path] && !omit(path) {
			total.add(term)
		}
	}
	changes = slices.DeleteFunc(changes, func(c Change) bool { return c.Deleted })
	now, err := r.hash(ctx, head, base.files, Paths(changes))
	if err != nil {
		return "", err
	}
	for _, c := range changes {
		e := now[c.Path]
		if c.Dirty || c.Repo {
			inner, err := r.uncommitted(ctx, c.Path)
			if err != nil {
				return "", err
			}
			e.hash += inner
		}
		if e != (entry{}) {
			total.add(termOf(c.Path, e))
		}
	}
	return text.Digest(fmt.Sprintf("%016x%016x%016x%016x", total[0], total[1], total[2], total[3])), nil
}

// uncommitted fingerprints the repository at path, or gives "" if its commit says it all.
func (r *Repo) uncommitted(ctx context.Context, path string) (string, error) {
	if !disk.Exists(r.abs(path + "/.git")) {
		return "", nil
	}
	inner, err := Open(ctx, r.abs(path))
	if err != nil {
		return "", err
	}
	status, err := inner.Status(ctx)
	if err != nil || len(status.Changes) == 0 {
		return "", err
	}
	return inner.Fingerprint(ctx, status.Head, status.Changes, nil)
}

// sum adds up one term for each file, so the order of files does not matter and a changed
// file costs one term.
type sum [4]uint64

func (s *sum) add(term sum) {
	for i := range s {
		s[i] += term[i]
	}
}

func termOf(path string, e entry) (term sum) {
	digest := sha256.Sum256([]byte(e.mode + " " + e.hash + " " + path))
	for i := range term {
		term[i] = binary.BigEndian.Uint64(digest[8*i:])
	}
	return term
}

// listing is a commit's files in the project folder, with their terms. It is immutable.
type listing struct {
	commit string
	files  map[string]entry
	terms  map[string]sum
}

// list remembers the last commit that it was asked for, and gets to the next by their difference.
func (r *Repo) list(ctx context.Context, commit string) (*listing, error) {
	last := r.listing.Load()
	if last != nil && last.commit == commit {
		return last, nil
	}
	if last != nil && last.commit != "" && commit != "" {
		if changed, err := r.diff(ctx, nil, "diff-tree", last.commit, commit); err == nil { // The last may have been pruned.
			return r.advance(last, commit, changed), nil
		}
	}
	files, err := r.tree(ctx, commit)
	if err != nil {
		return nil, err
	}
	l := &listing{commit: commit, files: files, terms: make(map[string]sum, len(files))}
	for path, e := range files {
		l.terms[path] = termOf(path, e)
	}
	r.listing.Store(l)
	return l, nil
}

// advance remembers the listing of a commit that differs from last's as changed says.
func (r *Repo) advance(last *listing, commit string, changed deltas) *listing {
	l := &listing{commit: commit, files: maps.Clone(last.files), terms: maps.Clone(last.terms)}
	for name, d := range changed {
		switch path, inside := strings.CutPrefix(name, r.Prefix); {
		case !inside:
		case d.to == entry{}:
			delete(l.files, path)
			delete(l.terms, path)
		default:
			l.files[path], l.terms[path] = d.to, termOf(path, d.to)
		}
	}
	r.listing.Store(l)
	return l
}

// hashes remembers what files hashed to. It is immutable.
type hashes struct {
	rules map[string]stamp // the files that decide how others are hashed
	files map[string]hashed
}

type hashed struct {
	stamp stamp
	entry entry
}

// hash gives the entries that committing paths would make, and writes no object. inHead
// holds head's entries for at least those paths.
func (r *Repo) hash(ctx context.Context, head string, inHead map[string]entry, paths []string) (map[string]entry, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	start := time.Now()
	next := &hashes{rules: r.hashRules(paths), files: map[string]hashed{}}
	if last := r.hashes.Load(); last != nil && last.agrees(next.rules) {
		next.files = maps.Clone(last.files)
		maps.Copy(next.rules, last.rules)
	}
	entries := make(map[string]entry, len(paths))
	unknown := map[string]stamp{}
	disk := r.prober()
	for _, path := range paths {
		var s stamp
		if k, _ := disk.probe(path); k == file {
			s = stampOf(r.abs(path))
		}
		if known, ok := next.files[path]; ok && known.stamp == s {
			entries[path] = known.entry
		} else {
			unknown[path] = s
		}
	}
	if len(unknown) == 0 {
		return entries, nil
	}
	ix, remove, err := r.readIndex()
	if err != nil {
		return nil, err
	}
	defer remove()
	if err := ix.stage(ctx, slices.Collect(maps.Keys(unknown)), "--info-only"); err != nil {
		return nil, err
	}
	changed, err := ix.against(ctx, head)
	if err != nil {
		return nil, err
	}
	for path, s := range unknown {
		e := inHead[path]
		if d, ok := changed[r.Prefix+path]; ok {
			e = d.to
		}
		entries[path] = e
		if s != (stamp{}) && s.settled(start) {
			next.files[path] = hashed{s, e}
		}
	}
	r.hashes.Store(next)
	return entries, nil
}

// hashRules stamps the index, the configuration and the attribute files that bear on paths.
func (r *Repo) hashRules(paths []string) map[string]stamp {
	rules := map[string]stamp{}
	for _, file := range []string{r.indexPath(), filepath.Join(r.CommonDir, "config"), filepath.Join(r.CommonDir, "info", "attributes")} {
		rules[file] = stampOf(file)
	}
	seen := map[string]bool{}
	for _, name := range paths {
		for dir := path.Dir(r.Prefix + name); !seen[dir]; dir = path.Dir(dir) {
			seen[dir] = true
			file := filepath.Join(r.Top, dir, ".gitattributes")
			rules[file] = stampOf(file)
		}
	}
	return rules
}

func (h *hashes) agrees(rules map[string]stamp) bool {
	for file, s := range rules {
		if before, ok := h.rules[file]; ok && before != s {
			return false
		}
	}
	return true
}
