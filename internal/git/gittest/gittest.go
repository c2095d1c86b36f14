// Package gittest gives tests real git repositories that owe nothing to the machine's own
// git settings.
package gittest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const config = `[user]
	name = Test
	email = test@example.com
	useConfigOnly = true
[init]
	defaultBranch = main
[gc]
	auto = 0
[maintenance]
	auto = false
[protocol "file"]
	allow = always
`

// Main runs a test binary's tests with a scratch home folder and git identity, and returns
// the exit code. Tests may then be parallel.
//
//	func TestMain(m *testing.M) { os.Exit(gittest.Main(m)) }
func Main(m interface{ Run() int }) int {
	home, err := os.MkdirTemp("", "gittest-")
	if err == nil {
		defer os.RemoveAll(home)
		err = isolate(home, func(name, value string) { _ = os.Setenv(name, value) })
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return m.Run()
}

// Isolate gives one test, which cannot be parallel, a home folder and global git
// configuration of its own, and returns that folder.
func Isolate(t testing.TB) string {
	t.Helper()
	home := t.TempDir()
	if err := isolate(home, t.Setenv); err != nil {
		t.Fatal(err)
	}
	return home
}

func isolate(home string, setenv func(name, value string)) error {
	// Go's caches lie under the real home folder, and tests that build programs need them.
	if cache, err := os.UserCacheDir(); err == nil && os.Getenv("GOCACHE") == "" {
		setenv("GOCACHE", filepath.Join(cache, "go-build"))
	}
	if dir, err := os.UserHomeDir(); err == nil && os.Getenv("GOPATH") == "" {
		setenv("GOPATH", filepath.Join(dir, "go"))
	}
	if dir, err := os.UserConfigDir(); err == nil && os.Getenv("GOENV") == "" {
		setenv("GOENV", filepath.Join(dir, "go", "env"))
	}
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "GIT_") || name == "EMAIL" || name == "SSH_AUTH_SOCK" {
			setenv(name, "") // So that a test puts it back afterwards.
			if err := os.Unsetenv(name); err != nil {
				return err
			}
		}
	}
	setenv("HOME", home)
	setenv("USERPROFILE", home)
	setenv("XDG_CONFIG_HOME", filepath.Join(home, ".config"))
	setenv("GIT_CONFIG_NOSYSTEM", "1")
	return os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(config), 0o644)
}

// New makes an empty repository on the branch main, and returns its folder with links
// resolved. options go to `git init`.
func New(t testing.TB, options ...string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	Git(t, dir, append([]string{"init", "--quiet"}, options...)...)
	return dir
}

// Git runs git in dir and returns its output less the last newline. A failure ends the test.
func Git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir = dir
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("git %s: %v\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return strings.TrimSuffix(string(out), "\n")
}

// Write writes files under dir, given as pairs of a slash-separated path and its content.
// One that starts with "#!" is made executable.
func Write(t testing.TB, dir string, pairs ...string) {
	t.Helper()
	if len(pairs)%2 != 0 {
		t.Fatalf("%q has no content", pairs[len(pairs)-1])
	}
	for ; len(pairs) > 0; pairs = pairs[2:] {
		path, perm := filepath.Join(dir, filepath.FromSlash(pairs[0])), os.FileMode(0o644)
		if strings.HasPrefix(pairs[1], "#!") {
			perm = 0o755
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(pairs[1]), perm); err != nil {
			t.Fatal(err)
		}
	}
}

// Read returns the content of a file under dir.
func Read(t testing.TB, dir, path string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, filepath.FromSlash(path)))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// Commit writes files as Write does, commits everything in the work tree, and returns the hash.
func Commit(t testing.TB, dir, message string, pairs ...string) string {
	t.Helper()
	Write(t, dir, pairs...)
	Git(t, dir, "add", "--all")
	Git(t, dir, "commit", "--quiet", "--allow-empty", "--message", message)
	return Git(t, dir, "rev-parse", "HEAD")
}
