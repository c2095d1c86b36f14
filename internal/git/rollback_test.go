package git

import (
	"testing"

	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/git/gittest"
)

func TestSaveKeepsEveryVersionAndTouchesNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t, "a", "1", "gone", "1", ".gitignore", "*.log\n")
	p.put("a", "staged", "only-staged", "1", ".env", "KEY=1")
	p.git("add", "a", "only-staged", ".env")
	p.put("a", "on disk", "new", "1", "x.log", "1")
	p.rm("gone")
	p.rm("only-staged")
	p.hook("pre-commit", "exit 1")
	files, index, head := onDisk(p.Dir), p.read(".git/index"), p.head()
	const ref = "refs/longhaul/saved/1"
	check(p.Save(t.Context(), ref, "saved", []string{"a", "gone", "new", "only-staged", "x.log"}))
	same(t, "saved", p.files(ref), []string{".gitignore", "a", "new"})
	same(t, "saved from the index", p.files(ref+"^2"), []string{".gitignore", "a", "gone", "only-staged"})
	same(t, "versions", []string{p.git("show", ref+":a"), p.git("show", ref+"^2:a"), p.git("rev-parse", ref+"^")}, []string{"on disk", "staged", head})
	same(t, "work tree, index and HEAD", []any{onDisk(p.Dir), p.read(".git/index"), p.head()}, []any{files, index, head})

	check(p.Save(t.Context(), ref, "saved", []string{"new"}))
	same(t, "parents when nothing is only staged", p.git("log", "-1", "--format=%P", ref), head)
}

func TestRestoreNeverLosesAByte(t *testing.T) {
	t.Parallel()
	p := newProject(t, "db", "old", "cache", "old", "logs/a", "old", "inner/a", "old", "linked/a", "old", "kept", "old", "held", "old", "plain", "old", "late", "old")
	old := p.head()
	p.git("rm", "-qr", "db", "cache", "logs", "inner", "linked", "held")
	gittest.Commit(t, p.Dir, "second", ".gitignore", "db\ncache\nlogs\nlinked\n*.tmp\n", "plain", "new", "uncached.tmp", "mine")
	p.git("add", "-f", "uncached.tmp")
	p.git("commit", "-qm", "third")
	p.git("rm", "-q", "--cached", "uncached.tmp")
	outside := t.TempDir()
	p.link("linked", outside)
	p.git("init", "-q", "inner")
	p.put("db", "mine", "cache/x", "mine", "logs", "mine", "inner/a", "mine", "kept", "mine", "held/.env", "mine", "work/a", "1", "work/x.tmp", "mine", "empty/a", "1", "late", "saved")
	changes := p.state().Changes
	p.put("late", "typed after the save", "later", "mine")
	want := onDisk(p.Dir)

	changed, left, err := p.Restore(t.Context(), old, changes, func(path string) bool { return path == "kept" || path == "held/.env" })
	check(err)
	same(t, "changed", changed, []string{".gitignore", "empty/a", "plain", "work/a"})
	same(t, "left", left, []string{"cache", "db", "held", "inner", "inner/a", "late", "later", "linked/a", "logs/a"})
	for _, name := range changed {
		delete(want, name)
	}
	want["plain"] = "false old"
	same(t, "files", onDisk(p.Dir), want)
	same(t, "written through a link", onDisk(outside), nil)
	same(t, "an emptied folder is there", disk.Exists(p.abs("empty")), false)
}

func TestRestoreToNoCommit(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.put("a", "1", "b", "1", "kept", "1")
	p.git("add", "a")
	changed, _ := p.restore("", "kept")
	same(t, "changed", changed, []string{"a", "b"})
	same(t, "status", p.short(), "?? kept")
}

func TestRestoreThatCannotWriteSaysSo(t *testing.T) {
	t.Parallel()
	p := newProject(t, "a", "1", ".gitattributes", "a filter=broken\n")
	p.put("a", "2")
	p.git("config", "filter.broken.clean", "cat")
	p.git("config", "filter.broken.smudge", "false")
	p.git("config", "filter.broken.required", "true")
	_, _, err := p.Restore(t.Context(), "HEAD", p.state().Changes, nil)
	isError[*Error](t, err, "broken")
	p.git("config", "filter.broken.smudge", "cat")
	p.restore("HEAD")
	same(t, "after mending", []string{p.read("a"), p.changes()}, []string{"1", ""})
}
