package history

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"example.com/longhaul/internal/git"
	"example.com/longhaul/internal/spec"
	"example.com/longhaul/internal/text"
)

// ErrUnreadable is wrapped by the errors that mean this repository's history cannot be read.
var ErrUnreadable = errors.New("the history cannot be read")

// store is a repository's objects alone. go-git refuses the config of a sparse or reftable
// repository, but needs none of it once git has said what HEAD is.
type store struct {
	repo    *git.Repo
	objects *filesystem.Storage
	shallow map[plumbing.Hash]bool
	commits map[plumbing.Hash]*commit
	folders map[plumbing.Hash]map[string]object.TreeEntry
	recent  []*version
}

type commit struct {
	hash, tree plumbing.Hash
	subject    string
	time       time.Time
	parentIDs  []plumbing.Hash
	parents    []*commit
	inBase     bool

	place
	blob plumbing.Hash // the list in this commit; zero if there is none
}

// place is where the project and its list were, from the top of the repository.
type place struct{ prefix, path string }

// version is one blob of the list: parsed, or broken.
type version struct {
	blob   plumbing.Hash
	list   *spec.List
	broken *spec.Error
}

func openStore(repo *git.Repo, head string) (*store, error) {
	if len(head) != len(plumbing.ZeroHash.String()) {
		return nil, fmt.Errorf("%w: this repository names its objects by SHA-256, and longhaul reads history with go-git, which knows only SHA-1; everything else works", ErrUnreadable)
	}
	s := &store{repo: repo, shallow: map[plumbing.Hash]bool{}, commits: map[plumbing.Hash]*commit{}}
	s.objects = filesystem.NewStorageWithOptions(osfs.New(repo.CommonDir), cache.NewObjectLRUDefault(), filesystem.Options{
		MaxOpenDescriptors: 32,
		AlternatesFS:       osfs.New(filepath.VolumeName(repo.CommonDir) + string(filepath.Separator)),
	})
	boundary, err := s.objects.Shallow()
	for _, hash := range boundary {
		s.shallow[hash] = true
	}
	return s, unreadable(err)
}

func (s *store) close() { _ = s.objects.Close() } // Nothing was written.

func unreadable(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, plumbing.ErrObjectNotFound):
		return fmt.Errorf("%w: some of its objects are missing, as in a partial clone (--filter); run this in a full clone, or after `git repack -a -d`", ErrUnreadable)
	}
	return fmt.Errorf("%w: %w", ErrUnreadable, err)
}

func (s *store) commit(hash plumbing.Hash) (*commit, error) {
	if c := s.commits[hash]; c != nil {
		return c, nil
	}
	read, err := object.GetCommit(s.objects, hash)
	if err != nil {
		return nil, unreadable(err)
	}
	subject, _, _ := strings.Cut(strings.TrimSpace(read.Message), "\n")
	c := &commit{hash: hash, tree: read.TreeHash, subject: text.Line(subject, 200), time: read.Author.When}
	if c.time.Year() > 9999 { // JSON has no way to write such a date.
		c.time = time.Time{}
	}
	if !s.shallow[hash] {
		c.parentIDs = read.ParentHashes
	}
	s.commits[hash] = c
	return c, nil
}

// ancestry lists a commit after all its ancestors, each branch's commits together.
func (s *store) ancestry(ctx context.Context, tip string) ([]*commit, error) {
	start, err := s.commit(plumbing.NewHash(tip))
	if err != nil {
		return nil, err
	}
	type frame struct {
		*commit
		next int
	}
	var order []*commit
	stack, seen := []frame{{start, 0}}, map[*commit]bool{start: true}
	for len(stack) > 0 && ctx.Err() == nil {
		top := &stack[len(stack)-1]
		if top.next == len(top.parentIDs) {
			order, stack = append(order, top.commit), stack[:len(stack)-1]
			continue
		}
		parent, err := s.commit(top.parentIDs[top.next])
		if err != nil {
			return nil, err
		}
		if top.next++; len(top.parents) < top.next {
			top.parents = append(top.parents, parent)
		}
		if !seen[parent] {
			seen[parent], stack = true, append(stack, frame{parent, 0})
		}
	}
	return order, ctx.Err()
}

// entry finds a file or folder in a tree. Its hash is zero if there is none.
func (s *store) entry(tree plumbing.Hash, path string) (object.TreeEntry, error) {
	found := object.TreeEntry{Hash: tree, Mode: filemode.Dir}
	for name := range strings.SplitSeq(path, "/") {
		if found.Mode != filemode.Dir {
			return object.TreeEntry{}, nil
		}
		folder, err := s.folder(found.Hash)
		if err != nil {
			return object.TreeEntry{}, err
		}
		found = folder[name]
	}
	return found, nil
}

// folder gives a tree's entries by name. It remembers the last few trees, since one commit
// may be asked for thousands of files in one folder.
func (s *store) folder(hash plumbing.Hash) (map[string]object.TreeEntry, error) {
	const kept = 8
	if entries, ok := s.folders[hash]; ok {
		return entries, nil
	}
	tree, err := object.GetTree(s.objects, hash)
	if err != nil {
		return nil, unreadable(err)
	}
	entries := make(map[string]object.TreeEntry, len(tree.Entries))
	for _, e := range tree.Entries {
		entries[e.Name] = e
	}
	if len(s.folders)%kept == 0 {
		s.folders = map[plumbing.Hash]map[string]object.TreeEntry{}
	}
	s.folders[hash] = entries
	return entries, nil
}

// blobAt is the hash of the regular file at path, or zero.
func (s *store) blobAt(c *commit, path string) (plumbing.Hash, error) {
	e, err := s.entry(c.tree, path)
	if !e.Mode.IsFile() || e.Mode == filemode.Symlink {
		return plumbing.ZeroHash, err
	}
	return e.Hash, err
}

func (s *store) read(blob plumbing.Hash) ([]byte, error) {
	stored, err := s.objects.EncodedObject(plumbing.BlobObject, blob)
	if err != nil {
		return nil, unreadable(err)
	}
	if stored.Size() > spec.MaxBytes {
		return nil, spec.TooLarge(stored.Size())
	}
	r, err := stored.Reader()
	if err != nil {
		return nil, unreadable(err)
	}
	defer r.Close()
	data := make([]byte, stored.Size())
	_, err = io.ReadFull(r, data)
	return data, unreadable(err)
}

// files reads a commit's project files, giving nil for any that cannot be had.
func (s *store) files(c *commit) func(string) []byte {
	return func(projectPath string) []byte {
		blob, err := s.blobAt(c, c.prefix+projectPath)
		if err != nil || blob.IsZero() {
			return nil
		}
		data, err := s.read(blob)
		if err != nil {
			return nil
		}
		return data
	}
}

// version parses a blob. Commits are visited in order, so keeping the last few is enough.
func (s *store) version(blob plumbing.Hash) (*version, error) {
	const kept = 4
	if i := slices.IndexFunc(s.recent, func(v *version) bool { return v.blob == blob }); i >= 0 {
		return s.recent[i], nil
	}
	v := &version{blob: blob}
	data, err := s.read(blob)
	if bytes.HasPrefix(data, []byte("version https://git-lfs")) {
		return nil, fmt.Errorf("%w: the list is stored in Git LFS, so commits hold only pointers to it", ErrUnreadable)
	}
	if err == nil {
		v.list, err = spec.Parse(data)
	}
	if err != nil && !errors.As(err, &v.broken) {
		return nil, err
	}
	s.recent = append([]*version{v}, s.recent[:min(len(s.recent), kept-1)]...)
	return v, nil
}
