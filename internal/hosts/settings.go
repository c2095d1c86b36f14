package hosts

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode/utf8"

	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/text"
)

// document is the text of a settings file. A path is the keys that lead to a value.
type document interface {
	fmt.Stringer
	// get decodes the value at path as if it were JSON, and reports whether there is one.
	get(path []string, into any) (bool, error)
	set(path []string, value any) error
	remove(path []string) error
}

// Settings is one of a host's files, with the edits that are planned for it.
type Settings struct {
	Path string `json:"path"`
	// Edits says what changes, a line to an edit. With none the file is left as it is.
	Edits   []string `json:"edits"`
	Existed bool     `json:"existed"`
	// Emptied says that the edits leave nothing of the file, so that saving deletes it.
	Emptied bool `json:"emptied"`

	doc  document
	bom  string
	perm fs.FileMode
}

const maxSettingsBytes = 1 << 20

func readSettings(path string, perm fs.FileMode) (*Settings, error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxSettingsBytes) {
		return nil, errors.New("it is not a file of at most 1 MiB")
	}
	data, err := disk.Read(path)
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(data) || strings.Contains(string(data), "\x00") {
		return nil, errors.New("it is not saved as UTF-8")
	}
	content, newline := strings.TrimPrefix(string(data), "\ufeff"), "\n"
	if strings.Contains(content, "\r\n") {
		newline = "\r\n"
	}
	s := &Settings{Path: path, Existed: data != nil, bom: string(data[:len(data)-len(content)]), perm: perm}
	if s.doc = (&jsonc{content, newline}); filepath.Ext(path) == ".toml" {
		s.doc = &tomlFile{content, newline}
	} else if strings.Trim(content, blank) == "" {
		s.doc = &jsonc{"{}" + newline, newline}
	}
	return s, nil
}

func (s *Settings) note(verb string, path []string, value any) {
	line := verb + " " + strings.Join(path, ".")
	if value != nil {
		line += ": " + text.Clip(string(harness.JSON(value)), 300)
	}
	s.Edits = append(s.Edits, line)
}

// isEmptied is false for a link, such as one into a repository of dotfiles.
func (s *Settings) isEmptied() bool {
	info, err := os.Lstat(s.Path)
	left := strings.Trim(s.doc.String(), blank)
	return len(s.Edits) > 0 && (left == "" || left == "{}") && err == nil && info.Mode().IsRegular()
}

// Save carries out the edits.
func (s *Settings) Save() error {
	switch {
	case len(s.Edits) == 0:
		return nil
	case s.Emptied:
		err := os.Remove(s.Path)
		if dir := filepath.Dir(s.Path); strings.HasPrefix(filepath.Base(dir), ".") && filepath.Base(s.Path) != ".mcp.json" {
			_ = syscall.Rmdir(dir) // Such as .cursor, which goes only if it is empty.
		}
		return err
	}
	return disk.Write(s.Path, []byte(s.bom+s.doc.String()), s.perm)
}
