//go:build unix

package disk

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestWriteKeepsTheModeAndTheLink(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	dir := t.TempDir()
	file, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	if err := errors.Join(Write(file, []byte("old"), 0o644), os.Chmod(file, 0o775), os.Symlink("file", link),
		os.WriteFile(file+TempSuffix, []byte("left by a crash"), 0o600), Write(link, []byte("new"), 0o644)); err != nil {
		t.Fatal(err)
	}
	info, err := os.Stat(file)
	if err != nil {
		t.Fatal(err)
	}
	data, _ := Read(file)
	left, _ := Read(file + TempSuffix)
	if info.Mode().Perm() != 0o775 || string(data) != "new" || !Same(link, file) || left != nil {
		t.Errorf("mode %v, content %q, linked: %v, left over: %q", info.Mode(), data, Same(link, file), left)
	}
}
