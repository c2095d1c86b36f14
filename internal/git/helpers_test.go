package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/longhaul/internal/git/gittest"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(committerDir); dir != "" {
		os.Exit(commitAll(dir))
	}
	os.Exit(gittest.Main(m))
}

// project is a Repo whose methods end the test on an error.
type project struct {
	*Repo
	t testing.TB
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func open(t testing.TB, dir string) project {
	t.Helper()
	r, err := Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	return project{r, t}
}

// newProject is a repository with these files committed, or with no commit if there are none.
func newProject(t testing.TB, pairs ...string) project {
	t.Helper()
	dir := gittest.New(t)
	if len(pairs) > 0 {
		gittest.Commit(t, dir, "first", pairs...)
	}
	return open(t, dir)
}

func (p project) git(args ...string) string { p.t.Helper(); return gittest.Git(p.t, p.Dir, args...) }
func (p project) put(pairs ...string)       { p.t.Helper(); gittest.Write(p.t, p.Dir, pairs...) }
func (p project) read(path string) string   { p.t.Helper(); return gittest.Read(p.t, p.Dir, path) }
func (p project) rm(path string)            { check(os.RemoveAll(p.abs(path))) }
func (p project) link(path, target string)  { check(os.Symlink(target, p.abs(path))) }
func (p project) head() string              { p.t.Helper(); return p.state().Head }
func (p project) short() string             { p.t.Helper(); return p.git("status", "--porcelain", "-uall") }

func (p project) hook(name, script string) {
	gittest.Write(p.t, p.CommonDir, "hooks/"+name, "#!/bin/sh\n"+script+"\n")
}

func (p project) state() Status {
	p.t.Helper()
	status, err := p.Status(p.t.Context())
	if err != nil {
		p.t.Fatal(err)
	}
	return status
}

// changes describes the status, as in "a:new b:staged:deleted".
func (p project) changes() string {
	p.t.Helper()
	var words []string
	for _, c := range p.state().Changes {
		word := c.Path
		for i, set := range []bool{c.New, c.Staged, c.Deleted, c.Conflicted, c.Repo, c.Dirty, c.Hidden} {
			if set {
				word += ":" + []string{"new", "staged", "deleted", "conflicted", "repo", "dirty", "hidden"}[i]
			}
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func (p project) fingerprint() string {
	p.t.Helper()
	status := p.state()
	sum, err := p.Fingerprint(p.t.Context(), status.Head, status.Changes, nil)
	if err != nil {
		p.t.Fatal(err)
	}
	return sum
}

func (p project) commit(paths ...string) string {
	p.t.Helper()
	commit, err := p.Commit(p.t.Context(), "work", paths)
	if err != nil {
		p.t.Fatal(err)
	}
	return commit
}

// checkpoint commits every change, and requires a clean tree with the same fingerprint.
func (p project) checkpoint() string {
	p.t.Helper()
	before := p.fingerprint()
	commit := p.commit(Paths(p.state().Changes)...)
	same(p.t, "changes after the commit", p.changes(), "")
	same(p.t, "fingerprint after the commit", p.fingerprint(), before)
	same(p.t, "fingerprint in a new process", open(p.t, p.Dir).fingerprint(), before)
	return commit
}

func (p project) restore(commit string, keep ...string) (changed, left []string) {
	p.t.Helper()
	changed, left, err := p.Restore(p.t.Context(), commit, p.state().Changes, func(path string) bool { return slices.Contains(keep, path) })
	if err != nil {
		p.t.Fatal(err)
	}
	return changed, left
}

func (p project) files(commit string) []string {
	p.t.Helper()
	return splitZ([]byte(p.git("ls-tree", "-r", "-z", "--name-only", "--full-tree", commit)))
}

// onDisk describes every file and link under dir, outside git directories.
func onDisk(dir string) map[string]string {
	files := map[string]string{}
	check(filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		name := filepath.ToSlash(must(filepath.Rel(dir, path)))
		switch {
		case err != nil:
			return err
		case d.Name() == ".git" && d.IsDir():
			return fs.SkipDir
		case d.Type() == fs.ModeSymlink:
			files[name] = "link to " + must(os.Readlink(path))
		case d.Type().IsRegular():
			files[name] = fmt.Sprint(must(d.Info()).Mode()&0o100 != 0, " ", string(must(os.ReadFile(path))))
		}
		return nil
	}))
	return files
}

func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if g, w := fmt.Sprintf("%q", fmt.Sprint(got)), fmt.Sprintf("%q", fmt.Sprint(want)); g != w {
		t.Fatalf("%s:\n got %s\nwant %s", what, g, w)
	}
}

func isError[E error](t testing.TB, err error, containing string) {
	t.Helper()
	var want E
	if !errors.As(err, &want) || !strings.Contains(err.Error(), containing) {
		t.Fatalf("got %T %v, want a %T containing %q", err, err, want, containing)
	}
}

// age makes a file look as if it was written d ago.
func age(path string, d time.Duration) {
	then := time.Now().Add(-d)
	check(os.Chtimes(path, then, then))
}

const committerDir = "LONGHAUL_TEST_COMMITTER"

// commitAll is the program that tests kill: it commits whatever has changed in dir.
func commitAll(dir string) int {
	ctx := context.Background()
	r := must(Open(ctx, dir))
	changes := must(r.Status(ctx)).Changes
	fmt.Println("ready")
	must(r.Commit(ctx, "from another process", Paths(changes)))
	return 0
}
