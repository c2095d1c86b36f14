package git

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/longhaul/internal/git/gittest"
)

func TestOpen(t *testing.T) {
	t.Parallel()
	top := newProject(t, "a b/é\nx/f", "1", ".gitignore", "scratch/\nforced/\n", "plain/f", "1")
	top.put("scratch/app/f", "1", "forced/f", "1", "fresh/f", "1")
	top.git("add", "-f", "forced/f")
	top.link("alias", "plain")
	for dir, prefix := range map[string]string{".": "", "a b/é\nx": "a b/é\nx/", "alias": "plain/", "forced": "forced/", "fresh": "fresh/"} {
		p := open(t, top.abs(dir))
		same(t, dir, []string{p.Dir, p.Top, p.Prefix, p.GitDir, p.CommonDir}, []string{top.abs(prefix), top.Dir, prefix, top.abs(".git"), top.abs(".git")})
	}
	for _, dir := range []string{t.TempDir(), top.abs("scratch"), top.abs("scratch/app"), top.GitDir, gittest.New(t, "--bare")} {
		if _, err := Open(t.Context(), dir); !errors.Is(err, ErrNoRepo) {
			t.Errorf("Open(%s) = %v", dir, err)
		}
	}
	same(t, "top of a new repository", must(Init(t.Context(), top.abs("scratch/app"))).Top, top.abs("scratch/app"))
}

func TestInheritedVariablesDoNotRedirectGit(t *testing.T) {
	p, other := newProject(t, "a", "1"), newProject(t, "b", "1")
	t.Setenv("GIT_DIR", other.GitDir)
	t.Setenv("GIT_INDEX_FILE", other.indexPath())
	t.Setenv("GIT_GLOB_PATHSPECS", "1")
	p = open(t, p.Dir)
	p.put("a", "2")
	same(t, "changes", p.changes(), "a")
	same(t, "committed", string(must(p.Show(t.Context(), Version{p.checkpoint(), "a"}))[0]), "2")
}

func TestNoIdentity(t *testing.T) {
	home := gittest.Isolate(t)
	p := newProject(t)
	same(t, "with an identity", CheckIdentity(t.Context(), t.TempDir()), nil)
	gittest.Write(t, home, ".gitconfig", "[user]\nuseConfigOnly = true\n")
	same(t, "outside a repository", CheckIdentity(t.Context(), t.TempDir()), ErrNoIdentity)
	p.put("a", "1")
	_, err := p.Commit(t.Context(), "m", []string{"a"})
	same(t, "commit", err, ErrNoIdentity)
	check(p.Save(t.Context(), "refs/longhaul/saved", "m", []string{"a"}))
	same(t, "saved", p.files("refs/longhaul/saved"), []string{"a"})
}

func TestHeadAndRefs(t *testing.T) {
	t.Parallel()
	p, ctx := newProject(t), t.Context()
	head := func() []string {
		commit, branch, err := p.Head(ctx)
		check(err)
		status := p.state()
		same(t, "status", []string{status.Head, status.Branch}, []string{commit, branch})
		return []string{commit, branch}
	}
	same(t, "unborn", head(), []string{"", "main"})
	same(t, "unborn log", must(p.Log(ctx, 0, nil)), nil)
	first := gittest.Commit(t, p.Dir, "first", "HEAD", "a file named like a revision")
	p.git("tag", "-a", "-m", "tag", "main")
	same(t, "on a branch", head(), []string{first, "main"})
	p.git("checkout", "-q", "--detach")
	same(t, "detached", head(), []string{first, ""})
	second := gittest.Commit(t, p.Dir, "second")
	for rev, want := range map[string]string{
		"HEAD": second, "HEAD~1": first, "tags/main": first, first[:8]: first,
		"": "", "--all": "", "^HEAD": "", "HEAD~9": "", "HEAD:HEAD": "", "HEAD~1..HEAD": "", "@{u}": "", "a\x00b": "", strings.Repeat("1", 40): "",
	} {
		same(t, rev, must(p.Resolve(ctx, rev)), want)
	}
	stranger := p.git("commit-tree", "-m", "other", "HEAD^{tree}")
	for other, want := range map[string]string{first: first, stranger: "", strings.Repeat("1", 40): "", "--all": ""} {
		same(t, "merge base with "+other, must(p.MergeBase(ctx, second, other)), want)
	}
	p.hook("reference-transaction", "exit 1")
	for _, ref := range []string{"refs/longhaul/saved/a-1", "refs/longhaul/saved/b-1", "refs/longhaul/anchor"} {
		check(p.SetRef(ctx, ref, first))
		same(t, ref, must(p.Resolve(ctx, ref)), first)
	}
}

func TestLogAndShowStayInTheProject(t *testing.T) {
	t.Parallel()
	top, ctx := newProject(t, "app/a", "1", "app/empty", "", "app/dir/f", "1", "app/new\nline", "n", "app/[a]", "glob", "outside", "1"), t.Context()
	first := top.head()
	gittest.Commit(t, top.Dir, "elsewhere", "outside", "2")
	last := gittest.Commit(t, top.Dir, "commit é\ngoes on\n\nbody", "app/a", "2")
	p := open(t, top.abs("app"))
	subjects := func(limit int, revs []string, paths ...string) (all []string) {
		for _, c := range must(p.Log(ctx, limit, revs, paths...)) {
			same(t, "time", c.Time.Unix(), must(strconv.ParseInt(p.git("log", "-1", "--format=%ct", c.Hash), 10, 64)))
			all = append(all, c.Subject)
		}
		return all
	}
	same(t, "log", subjects(0, nil), []string{"commit é goes on", "first"})
	same(t, "limited", subjects(1, nil), []string{"commit é goes on"})
	same(t, "since", subjects(0, []string{last, "^" + first}), []string{"commit é goes on"})
	same(t, "literal path", subjects(0, nil, "[a]"), []string{"first"})

	versions := []Version{{first, "a"}, {last, "no such 5"}, {last, "empty"}, {last, "dir"}, {last, "new\nline"},
		{last, "no\nfile"}, {"", "a"}, {last, "../outside"}, {last, "a"}}
	for _, times := range []int{1, mostPathspecs} { // Many files are found another way.
		var got []string
		for _, data := range must(p.Show(ctx, slices.Repeat(versions, times)...)) {
			if data == nil {
				data = []byte("absent")
			}
			got = append(got, string(data))
		}
		same(t, "files", got, slices.Repeat([]string{"1", "absent", "", "absent", "n", "absent", "absent", "absent", "2"}, times))
	}
}

func TestStatus(t *testing.T) {
	t.Parallel()
	p := newProject(t, "edited", "1", "gone", "1", "moved", "content", "untracked", "1", "now-ignored", "1", "same", "1", ".gitignore", "*.log\n")
	p.put("edited", "22", "dir/a", "", "dir/b", "", "x.log", "", "intent", "1", ".git/info/exclude", "now-ignored\n")
	p.rm("gone")
	p.git("mv", "moved", "arrived")
	p.git("rm", "-q", "--cached", "untracked", "now-ignored")
	p.git("add", "-N", "intent")
	p.git("init", "-q", "inner")
	age(p.abs("same"), time.Hour)
	before := onDisk(p.GitDir)
	same(t, "changes", p.changes(), "arrived:new:staged dir/a:new dir/b:new edited gone:deleted inner:new:repo intent:new moved:staged:deleted now-ignored:staged:deleted untracked:staged")
	edited := p.state().Changes[3]
	same(t, "details", []any{edited.Size, edited.ModTime}, []any{2, must(os.Stat(p.abs("edited"))).ModTime()})
	p.fingerprint()
	same(t, "git directory after reading", onDisk(p.GitDir), before)
	p.rm("inner")
	same(t, "committed", p.files(p.checkpoint()), []string{".gitignore", "arrived", "dir/a", "dir/b", "edited", "intent", "same", "untracked"})
}

func TestGlobalIgnoresHold(t *testing.T) {
	gittest.Write(t, gittest.Isolate(t), filepath.Join(".config", "git", "ignore"), "*.secret\n")
	p := newProject(t, "a", "1")
	p.put("x.secret", "1", "b", "1")
	same(t, "changes", p.changes(), "b:new")
	same(t, "committed", p.files(p.commit("b", "x.secret")), []string{"a", "b"})
}

func TestHiddenChangesAreSeen(t *testing.T) {
	t.Parallel()
	for _, mark := range []string{"--assume-unchanged", "--skip-worktree"} {
		p := newProject(t, "a", "1", "b", "1", "c", "1")
		first, clean := p.head(), p.fingerprint()
		p.git("update-index", mark, "a", "b", "c")
		same(t, "unchanged", p.changes(), "")
		p.put("a", "22")
		p.rm("b")
		same(t, "git's view", p.short(), "")
		same(t, mark, p.changes(), "a:hidden b:deleted:hidden")
		same(t, "hazards", len(p.Hazards(p.state().Changes, nil)), 2)
		same(t, "differing", must(p.Differing(t.Context(), first)), []string{"a", "b"})
		same(t, "fingerprint unchanged", p.fingerprint() == clean, false)
		p.checkpoint()
		same(t, "committed", p.git("show", "HEAD:a"), "22")
	}
}

func TestDiffering(t *testing.T) {
	t.Parallel()
	top := newProject(t, "app/p/same", "1", "app/p/edited", "1", "app/p/lost", "1", "app/p/back", "1", "app/p/later", "1", "app/p/untracked", "1", "app/q", "1")
	p, first := open(t, top.abs("app")), top.head()
	p.git("rm", "-q", "p/untracked")
	gittest.Commit(t, p.Dir, "second", "p/back", "2", "p/later", "2")
	p.put("p/edited", "2", "p/back", "1", "p/untracked", "1", "p/new", "1", "q", "2")
	p.rm("p/lost")
	want := []string{"p/edited", "p/later", "p/lost"}
	same(t, "under a folder", must(p.Differing(t.Context(), first, "p")), want)
	same(t, "under many paths", must(p.Differing(t.Context(), first, append(strings.Fields(strings.Repeat("x ", 99)), "p/")...)), want)
	same(t, "against HEAD", must(p.Differing(t.Context(), p.head())), []string{"p/back", "p/edited", "p/lost", "q"})
}

func TestFingerprintNeverChangesBetweenReleases(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.put("a.txt", "hello\n", "bin/run", "#!/bin/sh\n")
	same(t, "fingerprint", p.fingerprint(), "fd1fb7316104d048b4fbdc23")
}

func TestFingerprintFollowsTheCode(t *testing.T) {
	t.Parallel()
	p := newProject(t, "a", "1", "notes", "1")
	code := func() string {
		status := p.state()
		return must(p.Fingerprint(t.Context(), status.Head, status.Changes, func(path string) bool { return strings.HasPrefix(path, "notes") }))
	}
	first := code()
	p.put("notes", "2", "notes2", "1")
	same(t, "after edits to omitted files", code(), first)
	seen := map[string]bool{first: true}
	then := time.Now().Add(-time.Hour)
	sameTime := func(content string) func() {
		return func() {
			p.put("b", content)
			check(os.Chtimes(p.abs("b"), then, then))
			time.Sleep(40 * time.Millisecond)
		}
	}
	for i, edit := range []func(){
		sameTime("1\r\n"), sameTime("2\r\n"),
		func() { p.put(".git/info/attributes", "* text\n") },
		func() { check(os.Chmod(p.abs("b"), 0o755)) },
		func() { check(os.Rename(p.abs("b"), p.abs("c"))) },
		func() { p.rm("a") },
		func() { gittest.Commit(t, p.Dir, "the user's own", "d/e", "1") },
		func() { p.link("a", "1") },
	} {
		edit()
		now := code()
		if seen[now] {
			t.Fatalf("edit %d did not give a new fingerprint", i)
		}
		seen[now] = true
		same(t, "remembered and fresh", p.fingerprint(), open(t, p.Dir).fingerprint())
	}
}

func TestNoGit(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := Open(t.Context(), t.TempDir())
	same(t, "error", err, ErrNoGit)
}
