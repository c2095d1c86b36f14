// Package rig lets tests go through the front door: the built program, a real MCP client,
// real git. It is imported only by tests and benchmarks.
package rig

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"example.com/longhaul/internal/git/gittest"
)

var program string

// Program returns the path of the longhaul program that Main built.
func Program() string { return program }

// Main builds longhaul outside the checkout, with the race detector if the tests have it,
// puts it on PATH, and runs the tests with a scratch home folder.
//
//	func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }
func Main(m interface{ Run() int }) int {
	dir, err := os.MkdirTemp("", "longhaul-program-")
	if err == nil {
		defer os.RemoveAll(dir)
		program = filepath.Join(dir, "longhaul")
		err = errors.Join(build(), os.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH")),
			os.Setenv("GORACE", "halt_on_error=1 atexit_sleep_ms=0"))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return gittest.Main(m)
}

func build() error {
	args := []string{"build", "-o", program}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	if out, err := exec.Command("go", append(args, "example.com/longhaul/cmd/longhaul")...).CombinedOutput(); err != nil {
		return fmt.Errorf("building longhaul: %w\n%s", err, out)
	}
	return nil
}

// Project is a folder under test.
type Project struct {
	T   testing.TB
	Dir string
	// Env is added to the environment of every longhaul process started here.
	Env []string
}

// New returns an empty folder.
func New(t testing.TB) *Project {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return &Project{T: t, Dir: dir}
}

// Sealed returns an adopted project with so many failing features, made by Features,
// and with the given lines in rules.toml.
func Sealed(t testing.TB, features int, rules ...string) *Project {
	t.Helper()
	p := New(t)
	p.Write("feature_list.json", Features(features))
	if len(rules) > 0 {
		p.Write(".longhaul/rules.toml", strings.Join(rules, "\n")+"\n")
	}
	p.MustRun("init")
	return p
}

// Features returns a list in the original format. Feature N works once Build(N) has
// been called, and Check(N) proves it.
func Features(n int) string {
	features := make([]string, n)
	for i := range features {
		features[i] = fmt.Sprintf(`  {
    "category": "functional",
    "description": "Feature number %[1]d works",
    "steps": ["Run part %[1]d and see that it says so"],
    "passes": false
  }`, i+1)
	}
	return "[\n" + strings.Join(features, ",\n") + "\n]\n"
}

// Build writes the code of feature n.
func (p *Project) Build(n int) {
	p.T.Helper()
	p.Write(fmt.Sprintf("parts/%d.sh", n), fmt.Sprintf("echo part %d works\n", n))
}

// Break spoils the code of feature n.
func (p *Project) Break(n int) {
	p.T.Helper()
	p.Write(fmt.Sprintf("parts/%d.sh", n), "echo broken\n")
}

// Check returns a sound check for feature n.
func Check(n int) string {
	return fmt.Sprintf("step 1\nrun cd parts && sh %[1]d.sh\noutput \"part %[1]d works\"\n", n)
}

// Write writes files, given as pairs of a path and its content.
func (p *Project) Write(pairs ...string) {
	p.T.Helper()
	gittest.Write(p.T, p.Dir, pairs...)
}

// Read returns a file's content.
func (p *Project) Read(path string) string {
	p.T.Helper()
	return gittest.Read(p.T, p.Dir, path)
}

// Replace changes the first occurrence of old in a file, which must have one.
func (p *Project) Replace(path, old, with string) {
	p.T.Helper()
	content := p.Read(path)
	if !strings.Contains(content, old) {
		p.T.Fatalf("%s lacks %q:\n%s", path, old, content)
	}
	p.Write(path, strings.Replace(content, old, with, 1))
}

// Remove deletes a file or a folder.
func (p *Project) Remove(path string) {
	p.T.Helper()
	if err := os.RemoveAll(filepath.Join(p.Dir, path)); err != nil {
		p.T.Fatal(err)
	}
}

// Has reports whether a file exists.
func (p *Project) Has(path string) bool {
	_, err := os.Lstat(filepath.Join(p.Dir, path))
	return err == nil
}

// Git runs git in the project and returns its output.
func (p *Project) Git(args ...string) string {
	p.T.Helper()
	return gittest.Git(p.T, p.Dir, args...)
}

// Clone returns a fresh clone, made with the given options.
func (p *Project) Clone(options ...string) *Project {
	p.T.Helper()
	clone := New(p.T)
	p.Git(slices.Concat([]string{"clone", "-q"}, options, []string{"file://" + p.Dir, clone.Dir})...)
	return clone
}

// Command returns a longhaul command in the project, not yet started.
func (p *Project) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = p.Dir, append(os.Environ(), p.Env...)
	return cmd
}

// Run runs longhaul, and returns all that it printed and its exit code.
func (p *Project) Run(args ...string) (output string, exit int) {
	p.T.Helper()
	var out bytes.Buffer
	cmd := p.Command(args...)
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := cmd.Run(); cmd.ProcessState == nil {
		p.T.Fatal(err)
	}
	return out.String(), cmd.ProcessState.ExitCode()
}

// MustRun is Run for a command that must exit 0.
func (p *Project) MustRun(args ...string) string {
	p.T.Helper()
	out, exit := p.Run(args...)
	if exit != 0 {
		p.T.Fatalf("longhaul %s exited %d:\n%s", strings.Join(args, " "), exit, out)
	}
	return out
}

// Contains fails the test unless got has each of the wanted texts.
func Contains(t testing.TB, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
}

// Equal fails the test unless got is want.
func Equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
