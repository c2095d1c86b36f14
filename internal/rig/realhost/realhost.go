// Package realhost lets tests run the real Claude Code, Codex and Gemini CLI with no model
// and no account: a copy from npm, an empty environment, a scratch home folder, a dummy key,
// and a scripted mock of the API on loopback. Only tests with the build tag interop import it.
package realhost

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/git/gittest"
	"example.com/longhaul/internal/rig"
)

// Host is one user's agent host, with the mock that it talks to.
type Host struct {
	// Env is the whole environment for the host, or for a program that starts it: use it in
	// place of os.Environ. Its PATH has only Bin and the system's folders.
	Env []string
	// Bin is a scratch folder with links to the host, git, and the longhaul that rig.Main built.
	Bin string
	// Home is the scratch home folder. It has a git identity.
	Home string

	mock
}

// newHost returns a user with no agent yet, and the address of a mock that speaks one API.
func newHost(t testing.TB, script Script, speak func(*mock, http.ResponseWriter, *http.Request)) (*Host, string) {
	t.Helper()
	h := &Host{Bin: t.TempDir(), Home: t.TempDir(), mock: mock{script: script}}
	h.Link(t, "git", "git")
	h.Link(t, "longhaul", rig.Program())
	gittest.Write(t, h.Home, ".gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { speak(&h.mock, w, r) }))
	t.Cleanup(api.Close)
	h.Env = []string{
		"PATH=" + h.Bin + ":/usr/bin:/bin", "HOME=" + h.Home, "TMPDIR=" + t.TempDir(), "SHELL=/bin/bash",
		// Whatever else it tries to reach ends at the mock, which turns it down.
		"HTTPS_PROXY=" + api.URL, "HTTP_PROXY=" + api.URL, "NO_PROXY=127.0.0.1,localhost",
	}
	return h, api.URL
}

// Link puts a program, given by path or by its name on the test's own PATH, into Bin.
func (h *Host) Link(t testing.TB, name, program string) {
	t.Helper()
	link := filepath.Join(h.Bin, name)
	target, err := exec.LookPath(program)
	if err = cmp.Or(err, disk.Remove(link), os.Symlink(target, link)); err != nil {
		t.Fatal(err)
	}
}

// Command returns a command in dir, not yet started, for one of the programs in Bin.
func (h *Host) Command(dir, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(h.Bin, program), args...)
	cmd.Dir, cmd.Env = dir, h.Env
	return cmd
}

// Run runs one of the programs in Bin, which must exit 0, and returns all that it printed.
func (h *Host) Run(t testing.TB, dir, program string, args ...string) string {
	t.Helper()
	return rig.Output(t, h.Command(dir, program, args...))
}
