package git

import (
	"context"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"example.com/longhaul/internal/disk"
)

// gitlink is the mode of an entry that names another repository's commit.
const gitlink = "160000"

// entry is what a tree or an index holds at a path. The zero entry is nothing.
type entry struct{ mode, hash string }

func newEntry(mode, hash string) entry {
	if mode == "000000" {
		return entry{}
	}
	return entry{mode, hash}
}

// tree lists commit's files under paths, or in the whole project folder. An unborn "" has none.
func (r *Repo) tree(ctx context.Context, commit string, paths ...string) (map[string]entry, error) {
	if commit == "" {
		return map[string]entry{}, nil
	}
	out, err := r.Run(ctx, nil, append([]string{"ls-tree", "-r", "-z", "--", commit}, paths...)...)
	if err != nil {
		return nil, err
	}
	records := splitZ(out)
	files := make(map[string]entry, len(records))
	for _, record := range records { // MODE TYPE HASH\tPATH
		meta, name, _ := strings.Cut(record, "\t")
		files[name] = entry{meta[:len(gitlink)], meta[strings.LastIndexByte(meta, ' ')+1:]}
	}
	return files, nil
}

// treeOf names commit's tree, or the empty tree for an unborn "".
func (r *Repo) treeOf(ctx context.Context, commit string) (string, error) {
	if commit != "" {
		return commit, nil
	}
	return r.line(ctx, "hash-object", "-t", "tree", "--stdin")
}

// delta is a path that differs between two trees, or between a tree and an index.
type delta struct {
	from, to entry
	unmerged bool
}

// deltas are keyed by their path from the top of the work tree.
type deltas map[string]delta

// diff compares base with what args name, through diff-tree or diff-index.
func (r *Repo) diff(ctx context.Context, env []string, command, base string, args ...string) (deltas, error) {
	base, err := r.treeOf(ctx, base)
	if err != nil {
		return nil, err
	}
	out, err := r.runWith(ctx, env, nil, append([]string{command, "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none", base}, append(args, "--")...)...)
	if err != nil {
		return nil, err
	}
	found := deltas{}
	for records := splitZ(out); len(records) >= 2; records = records[2:] {
		f := strings.Fields(records[0][1:]) // :MODE MODE HASH HASH STATUS
		found[records[1]] = delta{from: newEntry(f[0], f[2]), to: newEntry(f[1], f[3]), unmerged: f[4] == "U"}
	}
	return found, nil
}

// stamp changes whenever a file does, unless that happens within one tick of the file
// system's clock.
type stamp struct {
	size, modified, changed int64
	inode                   uint64
	mode                    fs.FileMode
}

// settled reports whether any change to the file after now must give it another stamp.
func (s stamp) settled(now time.Time) bool {
	tick := 25 * time.Millisecond
	if s.changed%int64(time.Millisecond) == 0 { // A coarse file system.
		tick = 2 * time.Second
	}
	return time.Unix(0, s.changed).Add(tick).Before(now)
}

// kind is what git would see at a path on disk.
type kind int

const (
	absent  kind = iota
	file         // or a symbolic link
	folder       // that is not a repository
	nested       // a folder that is a repository
	blocked      // a socket or pipe, or a path that leads through a file or a link
)

// prober looks at paths on disk without following links on the way to them.
type prober struct {
	repo    *Repo
	folders map[string]kind
}

func (r *Repo) prober() prober { return prober{r, map[string]kind{".": folder}} }

// probe gives a path's details only when it is a file.
func (p prober) probe(name string) (kind, fs.FileInfo) {
	if name == "." {
		return folder, nil
	}
	switch p.parent(name) {
	case absent:
		return absent, nil
	case file, blocked:
		return blocked, nil
	}
	info, err := os.Lstat(p.repo.abs(name))
	switch {
	case os.IsNotExist(err):
		return absent, nil
	case err != nil: // Git will say what is wrong with it.
		return file, nil
	case info.IsDir() && disk.Exists(p.repo.abs(name+"/.git")):
		return nested, nil
	case info.IsDir():
		return folder, nil
	case info.Mode().IsRegular(), info.Mode()&fs.ModeSymlink != 0:
		return file, info
	}
	return blocked, nil
}

func (p prober) parent(name string) kind {
	dir := path.Dir(name)
	k, known := p.folders[dir]
	if !known {
		k, _ = p.probe(dir)
		p.folders[dir] = k
	}
	return k
}
