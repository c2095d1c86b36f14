package harness

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"time"

	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/spec"
)

// cache remembers what files parsed to, so that a call on an unchanged project costs
// one stat for each file.
type cache struct {
	lists     parsed[listFile]
	seals     parsed[*Seal]
	records   parsed[*Record]
	checks    parsed[savedCheck]
	sessions  parsed[*SessionLog]
	proposals parsed[*Proposal]

	view   *view
	stamps stamps // Of the files that view was made from.
	seen   map[pastKey]*sealsSeen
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

// addTree adds the files with one extension under a project folder.
func (s stamps) addTree(root, dir, ext string) error {
	f, err := os.Open(filepath.Join(root, dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	infos, err := f.Readdir(-1)
	for _, info := range infos {
		name := dir + "/" + info.Name()
		if info.IsDir() {
			err = errors.Join(err, s.addTree(root, name, ext))
		} else if info.Mode().IsRegular() && path.Ext(name) == ext {
			s[name] = stampOf(info.Size(), info.ModTime())
		}
	}
	return err
}

func (s stamps) settled() bool {
	for st := range maps.Values(s) {
		if !st.settled() {
			return false
		}
	}
	return true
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

// signedFiles returns the files in a project folder that longhaul wrote, in no order.
func signedFiles[T any, P interface {
	*T
	signable
}](p *Project, c *parsed[P], dir string) ([]P, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	files := stamps{}
	if err := files.addTree(p.Dir, dir, ".json"); err != nil {
		return nil, err
	}
	var all []P
	for path, st := range files {
		v, err := c.get(p.Dir, path, st, decodeSigned[T, P])
		if err != nil {
			return nil, err
		}
		if v != nil {
			all = append(all, v)
		}
	}
	return all, nil
}
