package hosts

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/longhaul/internal/disk"
)

// Plan works out the edits that install longhaul in the host, or that undo that. It writes
// nothing. If any file cannot be edited, it fails as a whole.
func (h Host) Plan(project string, undo bool) ([]*Settings, error) {
	path, err := h.file(project)
	if err != nil {
		return nil, err
	}
	perm, server, hooks := fs.FileMode(0o600), h.addServer, addHooks
	if h.Shared() {
		perm = 0o644
	}
	if undo {
		server, hooks = h.removeServer, removeHooks
	}
	servers, err := edit(path, perm, func(s *Settings) error { return server(s, project) })
	if err != nil || h.hooksFile == "" {
		return []*Settings{servers}, err
	}
	hooked, err := edit(filepath.Join(project, h.hooksFile), perm, hooks)
	return []*Settings{servers, hooked}, err
}

func edit(path string, perm fs.FileMode, change func(*Settings) error) (*Settings, error) {
	s, err := readSettings(path, perm)
	if err == nil {
		err = change(s)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", path, err)
	}
	s.Emptied = s.isEmptied()
	return s, nil
}

// addServer adds longhaul's entry. One that is there may be the user's own work, so it only
// gains the project, and a path for a program that has moved.
func (h Host) addServer(s *Settings, project string) (err error) {
	path, want := []string{h.key, name}, h.entry
	if want.Command = name; !h.Shared() {
		if want.Command, err = program(); err != nil {
			return err
		}
	}
	set := func(verb string, path []string, value any) error {
		s.note(verb, path, value)
		return s.doc.set(path, value)
	}
	var have entry
	found, err := s.doc.get(path, &have)
	if err != nil {
		return err
	}
	if !found {
		if h.listsRoots {
			want.Args = slices.Concat(want.Args, []string{"--root", project})
		}
		return set("add", path, want)
	}
	if have.Command != want.Command && have.isLost() {
		err = set("set", append(path, "command"), want.Command)
	}
	if args := have.serving(project); err == nil && h.listsRoots && have.isLonghaul() && !slices.Equal(args, have.Args) {
		err = set("set", append(path, "args"), args)
	}
	return err
}

// serving returns the entry's arguments with project as a root, and without the roots that
// are gone, since the server would not start with those.
func (e entry) serving(project string) []string {
	var args []string
	for i, arg := range e.Args {
		args = append(args, arg)
		if i > 0 && e.Args[i-1] == "--root" && filepath.IsAbs(arg) {
			if _, err := os.Stat(arg); errors.Is(err, fs.ErrNotExist) {
				args = args[:len(args)-2]
			}
		}
	}
	if e.rootAt(project) < 0 {
		args = append(args, "--root", project)
	}
	return args
}

func (h Host) removeServer(s *Settings, project string) error {
	path := []string{h.key, name}
	var have entry
	if found, err := s.doc.get(path, &have); !found {
		return err
	}
	if h.listsRoots {
		i := have.rootAt(project)
		if i < 0 {
			return nil
		}
		if rest := slices.Delete(have.Args, i-1, i+1); slices.Contains(rest, "--root") {
			s.note("set", append(path, "args"), rest)
			return s.doc.set(append(path, "args"), rest)
		}
	}
	s.note("remove", path, nil)
	return s.doc.remove(path)
}

func (e entry) isLonghaul() bool { return programName(e.Command) == name }

// isLost reports whether the entry names a longhaul that is not there.
func (e entry) isLost() bool {
	_, err := exec.LookPath(e.Command)
	return err != nil && e.isLonghaul() && !strings.Contains(e.Command, "$")
}

// rootAt returns the index of the argument that gives project as a root, or -1.
func (e entry) rootAt(project string) int {
	for i := 1; i < len(e.Args); i++ {
		if e.Args[i-1] == "--root" && (e.Args[i] == project || disk.Same(e.Args[i], project)) {
			return i
		}
	}
	return -1
}

// PathAdvice says how to put longhaul on PATH, where shared settings look for it. It is
// empty if longhaul is there.
func PathAdvice() string {
	if _, err := exec.LookPath(name); err == nil {
		return ""
	}
	self, _ := os.Executable() // The advice is still of use without it.
	if runtime.GOOS == "windows" {
		return "Add " + filepath.Dir(self) + " to your PATH."
	}
	quoted, _ := syntax.Quote(self, syntax.LangBash) // Only a NUL cannot be quoted.
	return "Link it into a folder on your PATH, as with: sudo ln -s " + quoted + " /usr/local/bin/longhaul"
}
