package history

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"example.com/longhaul/internal/spec"
)

// follow finds the list in each commit, from the last one back, and returns its earlier names.
func (s *store) follow(ctx context.Context, commits []*commit, list string) (earlier []string, err error) {
	head := commits[len(commits)-1]
	head.place = place{s.repo.Prefix, path.Join(s.repo.Prefix, list)}
	if target, err := filepath.EvalSymlinks(filepath.Join(s.repo.Dir, list)); err == nil {
		if rel, err := filepath.Rel(s.repo.Top, target); err == nil && filepath.IsLocal(rel) {
			head.path = filepath.ToSlash(rel)
		}
	}
	if head.blob, err = s.blobAt(head, head.path); err != nil {
		return nil, err
	}
	for _, c := range slices.Backward(commits) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for _, parent := range c.parents {
			if !parent.blob.IsZero() {
				continue
			}
			parent.place = c.place
			if parent.blob, err = s.blobAt(parent, c.path); err == nil && parent.blob.IsZero() && !c.blob.IsZero() {
				err = s.findRenamed(c, parent)
			}
			if err != nil {
				return nil, err
			}
			if parent.path != head.path && !slices.Contains(earlier, parent.path) {
				earlier = append(earlier, parent.path)
			}
		}
	}
	return earlier, nil
}

// findRenamed looks among the JSON files that c dropped for the one that became its list.
// Within the project any list will do, since a new name must not hide that the features were
// swapped. From elsewhere in the repository it must be much the same list.
func (s *store) findRenamed(c, parent *commit) error {
	gone, err := s.dropped(parent.tree, c.tree, "")
	if err != nil || len(gone) == 0 {
		return err
	}
	now, err := s.version(c.blob)
	if err != nil {
		return err
	}
	best := 0
	for _, file := range gone {
		old, err := s.version(file.Hash)
		if err != nil {
			return err
		}
		if old.list == nil && file.Hash != c.blob {
			continue
		}
		inProject := strings.HasPrefix(file.Name, c.prefix)
		score := 0
		if file.Hash == c.blob {
			score = spec.MaxFeatures + 2
		} else if shared := sharedTitles(old.list, now.list); inProject && shared > 0 || 2*shared > len(old.list.Features) {
			score = shared + 1
		} else if inProject && spec.HasUsualName(file.Name) {
			score = 1
		}
		if score > best {
			best, parent.path, parent.blob, parent.prefix = score, file.Name, file.Hash, c.prefix
			if !inProject {
				parent.prefix = strings.TrimSuffix(file.Name, strings.TrimPrefix(c.path, c.prefix))
			}
		}
	}
	return nil
}

func sharedTitles(old, now *spec.List) (shared int) {
	if now == nil {
		return 0
	}
	titles := map[string]bool{}
	for _, f := range now.Features {
		titles[f.Title] = true
	}
	for _, f := range old.Features {
		if titles[f.Title] {
			shared++
		}
	}
	return shared
}

// dropped lists, by full name, the JSON files of one tree that another, perhaps zero, lacks.
func (s *store) dropped(before, after plumbing.Hash, folder string) ([]object.TreeEntry, error) {
	kept := map[string]object.TreeEntry{}
	if !after.IsZero() {
		tree, err := object.GetTree(s.objects, after)
		if err != nil {
			return nil, unreadable(err)
		}
		for _, e := range tree.Entries {
			kept[e.Name] = e
		}
	}
	tree, err := object.GetTree(s.objects, before)
	if err != nil {
		return nil, unreadable(err)
	}
	var gone []object.TreeEntry
	for _, e := range tree.Entries {
		now, stays := kept[e.Name]
		switch {
		case now.Hash == e.Hash || e.Name == "node_modules":
		case e.Mode == filemode.Dir:
			if now.Mode != filemode.Dir {
				now.Hash = plumbing.ZeroHash
			}
			inside, err := s.dropped(e.Hash, now.Hash, folder+e.Name+"/")
			if err != nil {
				return nil, err
			}
			gone = append(gone, inside...)
		case (!stays || now.Mode == filemode.Symlink) && e.Mode.IsFile() && strings.EqualFold(path.Ext(e.Name), ".json"):
			e.Name = folder + e.Name
			gone = append(gone, e)
		}
	}
	return gone, nil
}
