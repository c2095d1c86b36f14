package harness

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/longhaul/internal/check"
	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/git"
	"example.com/longhaul/internal/spec"
)

// cache remembers what files parsed to, so that a call on an unchanged project costs
// one stat for each file.
type cache struct {
	lists     parsed[listFile]
	seals     parsed[*Seal]
	records   parsed[*Record]
	checks    parsed[savedCheck]
	sessions  folder[*SessionLog]
	proposals folder[*Proposal]
	parses    map[key]parsedCheck

	view    *view
	sources sources // Of view.
	seen    map[pastKey]*sealsSeen
}

type listFile struct {
	list *spec.List
	err  error
}

// stamp is what stat says of a file.
type stamp struct {
	Size    int64 `json:"size"`
	ModTime int64 `json:"mod_time"`
}

func stampOf(size int64, modTime time.Time) stamp { return stamp{size, modTime.UnixNano()} }

// settled reports whether the file is old enough that another write would change its stamp.
func (s stamp) settled() bool {
	grain := 20 * time.Millisecond
	if s.ModTime%int64(time.Second) == 0 {
		grain = 2 * time.Second // This file system keeps whole seconds.
	}
	return time.Since(time.Unix(0, s.ModTime)) > grain
}

// stamps maps paths to the stamps of the files that exist there.
type stamps map[string]stamp

func (s stamps) addFile(name, path string) {
	if info, err := os.Stat(path); err == nil {
		s[name] = stampOf(info.Size(), info.ModTime())
	}
}

func (s stamps) settled() bool {
	for st := range maps.Values(s) {
		if !st.settled() {
			return false
		}
	}
	return true
}

// A tree is the files of one kind under a project folder, in the order that the disk gives.
// A long run leaves thousands, so they are compared as they come, and not put in a map.
type tree []stampedFile

type stampedFile struct {
	path string
	stamp
}

// listTree stamps the files with one extension under a project folder.
func listTree(root, dir, ext string) (tree, error) {
	f, err := os.Open(filepath.Join(root, dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	infos, err := f.Readdir(-1)
	files := make(tree, 0, len(infos))
	for _, info := range infos {
		name := dir + "/" + info.Name()
		if info.IsDir() {
			inner, innerErr := listTree(root, name, ext)
			files, err = append(files, inner...), errors.Join(err, innerErr)
		} else if info.Mode().IsRegular() && path.Ext(name) == ext {
			files = append(files, stampedFile{name, stampOf(info.Size(), info.ModTime())})
		}
	}
	return files, err
}

func (t tree) settled() bool {
	return !slices.ContainsFunc(t, func(f stampedFile) bool { return !f.settled() })
}

// sources is the files that a view is made from.
type sources struct {
	stamps
	proofs, checks tree
}

func (p *Project) listSources(repo *git.Repo) (sources, error) {
	s := sources{stamps: stamps{}}
	var both errgroup.Group
	both.Go(func() (err error) { s.proofs, err = listTree(p.Dir, proofsDir, ".json"); return err })
	both.Go(func() (err error) { s.checks, err = listTree(p.Dir, checksDir, ".check"); return err })
	s.addFile(sealPath, p.abs(sealPath))
	s.addFile(RulesPath, p.abs(RulesPath))
	if repo != nil {
		s.addFile("HEAD", filepath.Join(repo.GitDir, "HEAD"))
	}
	err := both.Wait()
	return s, err
}

func (s sources) settled() bool {
	return s.stamps.settled() && s.proofs.settled() && s.checks.settled()
}

func (s sources) equal(other sources) bool {
	return maps.Equal(s.stamps, other.stamps) && slices.Equal(s.proofs, other.proofs) && slices.Equal(s.checks, other.checks)
}

// parsed maps project paths to their last parse.
type parsed[T any] map[string]parsedFile[T]

type parsedFile[T any] struct {
	value T
	stamp stamp
	// fresh holds the bytes of a file that was read so soon after a write that its
	// stamp cannot vouch for it.
	fresh []byte
}

// get returns the parse of the file at a project path, given its current stamp.
func (c *parsed[T]) get(root, path string, st stamp, parse func(path string, data []byte) T) (T, error) {
	entry, ok := (*c)[path]
	if ok && entry.stamp == st && entry.fresh == nil {
		return entry.value, nil
	}
	settled := st.settled()
	data, err := disk.Read(filepath.Join(root, path))
	if err != nil {
		return entry.value, err
	}
	if entry.fresh == nil || !bytes.Equal(entry.fresh, data) {
		entry.value = parse(path, data)
	}
	if entry.stamp, entry.fresh = st, nil; !settled {
		entry.fresh = append([]byte{}, data...)
	}
	if *c == nil {
		*c = parsed[T]{}
	}
	(*c)[path] = entry
	return entry.value, nil
}

// folder remembers the signed files of one project folder.
type folder[T any] struct {
	parsed[T]
	// inOrder is what from parsed to, when from is not nil.
	inOrder []T
	from    tree
}

// signedFiles returns the files in a project folder that longhaul wrote, oldest first. The
// caller must not change them.
func signedFiles[T any, P interface {
	*T
	signable
}](p *Project, c *folder[P], dir string, made func(P) time.Time) ([]P, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	files, err := listTree(p.Dir, dir, ".json")
	if err != nil {
		return nil, err
	} else if c.from != nil && slices.Equal(files, c.from) {
		return c.inOrder, nil
	}
	keep := files.settled()
	all := make([]P, 0, len(files))
	for _, f := range files {
		v, err := c.get(p.Dir, f.path, f.stamp, decodeSigned[T, P])
		if err != nil {
			return nil, err
		}
		if v != nil {
			all = append(all, v)
		}
	}
	slices.SortFunc(all, func(a, b P) int { return made(a).Compare(made(b)) })
	if c.inOrder, c.from = all, nil; keep {
		c.from = files
	}
	return all, nil
}

// parsedCheck is a saved check, with the sources of the flows that went into it.
type parsedCheck struct {
	*check.Check
	flows []string
}

// parseSaved parses a saved check, unless neither it nor its flows have changed since the last time.
func (v *view) parseSaved(k key) (*check.Check, error) {
	v.p.mu.Lock()
	defer v.p.mu.Unlock()
	flowsOf := func(c *check.Check) []string {
		return mapped(c.Flows, func(name string) string { return v.checks[flowKey(name)] })
	}
	if last, ok := v.p.cache.parses[k]; ok && last.Source == v.checks[k] && slices.Equal(last.flows, flowsOf(last.Check)) {
		return last.Check, nil
	}
	c, err := check.Parse(v.checks[k], v.flows)
	if err != nil {
		return nil, err
	}
	if v.p.cache.parses == nil {
		v.p.cache.parses = map[key]parsedCheck{}
	}
	v.p.cache.parses[k] = parsedCheck{c, flowsOf(c)}
	return c, nil
}
