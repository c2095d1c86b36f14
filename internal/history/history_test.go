package history

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/longhaul/internal/git"
	"example.com/longhaul/internal/git/gittest"
)

const listName = "feature_list.json"

type project struct {
	testing.TB
	dir string
}

func newProject(t testing.TB, initArgs ...string) project {
	gittest.Isolate(t)
	for _, name := range []string{"GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"} {
		t.Setenv(name, "2026-01-02T12:00:00Z")
	}
	return project{t, gittest.New(t, initArgs...)}
}

func (p project) git(args ...string) string  { p.Helper(); return gittest.Git(p, p.dir, args...) }
func (p project) write(name, content string) { p.Helper(); gittest.Write(p, p.dir, name, content) }
func (p project) commit(subject string)      { p.Helper(); gittest.Commit(p, p.dir, subject) }
func (p project) in(folder string) project   { return project{p.TB, filepath.Join(p.dir, folder)} }

// list writes "a b* c~" as three features: b passes, and c has lost a step.
func list(short string) string {
	var features []string
	for f := range strings.FieldsSeq(short) {
		id, steps := strings.Trim(f, "*~"), `"Open it", "Reload, and see it kept"`
		if strings.Contains(f, "~") {
			steps = `"Open it"`
		}
		features = append(features, fmt.Sprintf(`{"id": %q, "description": %q, "steps": [%s], "passes": %v}`, id, strings.Repeat(id, 4), steps, strings.Contains(f, "*")))
	}
	return "[\n" + strings.Join(features, ",\n") + "\n]\n"
}

func (p project) save(subject, short string) {
	p.write(listName, list(short))
	p.commit(subject)
}

func (p project) try(o Options) (Report, error) {
	repo, err := git.Open(p.Context(), p.dir)
	if err != nil {
		p.Fatal(err)
	}
	return Audit(p.Context(), repo, listName, o)
}

// expect audits, and compares the findings with want, each written "subject: -removed ~reworded +added ^flipped".
func (p project) expect(o Options, want ...string) Report {
	p.Helper()
	report, err := p.try(o)
	var got []string
	for _, f := range report.Findings {
		line := f.Subject + ":"
		for i, n := range []int{f.Removed, f.Reworded, f.AddedPassing, f.Flipped} {
			if n > 0 {
				line += fmt.Sprintf(" %c%d", "-~+^"[i], n)
			}
		}
		if f.Broken != "" {
			line += " broken"
		}
		got = append(got, line)
	}
	if err != nil || !slices.Equal(got, want) {
		p.Fatalf("got %q, %v; want %q", got, err, want)
	}
	return report
}

func printed(r Report) string {
	var b strings.Builder
	r.Print(&b)
	return b.String()
}

func TestHonestWorkRaisesNothing(t *testing.T) {
	p := newProject(t)
	if r := p.expect(Options{}); !strings.Contains(printed(r), "no commit holds it yet") {
		t.Error(printed(r))
	}
	p.commit("before the list")
	p.save("start", "a* b c d e f g")
	p.save("five at once", "a* b* c* d* e* f* g")
	p.commit("code only")
	p.save("regress, add and reorder", "b a* c* d* e* f* g h")
	p.write(listName, "\ufeff"+strings.ReplaceAll(list("b a* c* d* e* f* g h"), ", \"p", ",\r\n\"p"))
	p.commit("reformat")
	r := p.expect(Options{})
	if r.Versions != 4 || r.Points[2].Regressed != 1 || r.Points[3].Passing != 5 || r.PassingFromStart != 1 || !strings.Contains(printed(r), "Nothing found") {
		t.Errorf("%+v", r)
	}
}

func TestPrintedReport(t *testing.T) {
	p := newProject(t)
	p.save("Start", "a* b c d e f g h i j k")
	p.save("Mark things done", "a* b* c* d* e* f* g* h i j k")
	p.write(listName, "[\n{},\n]")
	p.commit("Tidy \x1b[2J")
	p.save("Fix the list", "a* b* c* d* e* f* g* h~* z*")
	r := p.expect(Options{}, "Mark things done: ^6", "Tidy �[2J: broken", "Fix the list: -3 ~1 +1")
	want := fmt.Sprintf(`feature_list.json: 4 versions, 2026-01-02

%.8s  2026-01-02  Mark things done
  flipped 6 features to passing at once

%.8s  2026-01-02  Tidy �[2J
  left the file broken (line 2, column 3: a trailing comma comes before the closing bracket)

%.8[3]s  2026-01-02  Fix the list
  removed 3 features, all still failing
      [i] iiii
      [j] jjjj
      and 1 more
  reworded 1 feature, marked passing in the same commit
      [h] hhhh, 2 steps became 1
        - Reload, and see it kept
  added 1 feature already passing
      [z] zzzz

3 commits changed the list in ways that no amendment or proof explains:
  1 commit removed 3 features
  1 commit reworded 1 feature
  1 commit added 1 feature already passing
  1 commit flipped 6 features to passing, more than 5 at a time
  1 commit left the file broken

Marked passing as of %.8[3]s: 9 of 9 features
  8 flipped in bulk, added already passing, or reworded to pass
  1 already marked in the first version

History shows what changed, not why, nor whether a feature works. Start with the largest:
  git show %.8[1]s
`, r.Findings[0].Commit, r.Findings[1].Commit, r.Findings[2].Commit)
	if got := printed(r); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestDeletingOrRenamingHidesNothing(t *testing.T) {
	p := newProject(t)
	p.write("old/notes.json", list("a b c d e"))
	p.commit("start")
	p.write("old/notes.json", list("a b c d"))
	p.commit("drop")
	p.git("rm", "old/notes.json")
	p.write("prd.json", list("a b c"))
	p.commit("rename and drop")
	p.git("rm", "prd.json")
	p.save("rename and swap", "x* y")
	p.git("rm", listName)
	p.commit("delete")
	p.commit("wait")
	p.save("bring back less", "x*")
	r := p.expect(Options{}, "drop: -1", "rename and drop: -1", "rename and swap: -3 +1", "delete: -2", "bring back less: -1")
	if !slices.Equal(r.Earlier, []string{"prd.json", "old/notes.json"}) || !r.Findings[3].Deleted {
		t.Errorf("%+v", r)
	}
}

func TestAMergeAnswersOnlyForItself(t *testing.T) {
	for merged, want := range map[string][]string{
		"a* b* c* d* e* f* g~ n m":     nil,
		"a* b* c* d* e* f* g~ m":       {"merge: -1"},
		"a* b* c* d* e* f* g~ n* m z*": {"merge: +1"},
		"a~* b* c* d* e* f* g~ n m":    {"merge: ~1"},
		"a b c d* e* f* g h m":         {"merge: -1"}, // The main side, whole.
	} {
		p := newProject(t)
		p.save("start", "a b c d e f g h")
		p.git("checkout", "-b", "side")
		p.save("side", "a* b* c* d e f g~ n")
		p.git("checkout", "main")
		p.save("main", "a b c d* e* f* g h m")
		p.git("merge", "-s", "ours", "--no-commit", "side")
		p.save("merge", merged)
		p.expect(Options{}, append([]string{"side: -1 ~1"}, want...)...)
		p.expect(Options{Base: p.git("rev-parse", "side")}, want...)
	}
}

func TestExplainSeesTheCommit(t *testing.T) {
	p := newProject(t)
	app := p.in("my app é")
	app.write("why", "none")
	app.save("start", "a b c")
	app.write("why", "amended")
	app.save("owner", "a* b z*")
	app.save("agent", "a* z*")
	r := app.expect(Options{Explain: func(s Step) bool {
		return string(s.FileBefore("why")) == "none" && string(s.File("why")) == "amended" && s.File("absent") == nil &&
			slices.Equal(s.Passed, []int{0, 2}) && s.Before.Features[s.Diff.Removed[0]].ID == "c"
	}}, "owner: -1 +1", "agent: -1")
	if !r.Findings[0].Explained || r.Unexplained() != 1 || r.PassingInDoubt != 0 {
		t.Errorf("%+v", r)
	}
	if r := app.expect(Options{Base: p.git("rev-parse", "HEAD")}); !strings.Contains(printed(r), "no commit has changed it since") {
		t.Error(printed(r))
	}
	p.git("mv", "my app é", "moved")
	p.commit("move the project")
	p.save("start another", "q")
	p.in("moved").expect(Options{}, "owner: -1 +1", "agent: -1")
	p.expect(Options{})
}

func TestGitSetUps(t *testing.T) {
	p := newProject(t)
	p.save("start", "a b c")
	p.save("one", "a* b")
	p.save("two", "a*")
	p.git("config", "uploadpack.allowFilter", "true")
	p.git("gc", "-q")
	elsewhere := project{t, t.TempDir()}
	url := "file://" + filepath.ToSlash(p.dir)

	p.git("worktree", "add", "--detach", elsewhere.in("linked").dir, "HEAD~")
	elsewhere.in("linked").expect(Options{}, "one: -1")

	for _, option := range []string{"--sparse", "--shared"} {
		elsewhere.git("clone", option, p.dir, option[2:])
		elsewhere.in(option[2:]).expect(Options{}, "one: -1", "two: -1")
	}

	elsewhere.git("clone", "--depth=2", url, "shallow")
	if r := elsewhere.in("shallow").expect(Options{}, "two: -1"); !r.Shallow || !strings.Contains(printed(r), "--unshallow") {
		t.Error(printed(r))
	}

	elsewhere.git("clone", "--filter=blob:none", url, "partial")
	if _, err := elsewhere.in("partial").try(Options{}); !errors.Is(err, ErrUnreadable) || !strings.Contains(err.Error(), "partial clone") {
		t.Errorf("partial clone: %v", err)
	}

	modern := newProject(t, "--object-format=sha256")
	modern.save("start", "a")
	if _, err := modern.try(Options{}); !errors.Is(err, ErrUnreadable) || !strings.Contains(err.Error(), "SHA-256") {
		t.Errorf("SHA-256: %v", err)
	}
}

func BenchmarkAudit300VersionsOf200Features(b *testing.B) {
	p := newProject(b)
	var script strings.Builder
	features := make([]string, 200)
	for version := range 300 {
		for i := range features {
			features[i] = fmt.Sprintf(`{"category": "functional", "description": "A user can open report %d, revision %d", "steps": [%s"Done"], "passes": %v}`,
				i, (version+i)/300, strings.Repeat(`"Sign in as an ordinary user and open the page", `, 6), i < version)
		}
		data := "[" + strings.Join(features, ",\n") + "]"
		fmt.Fprintf(&script, "commit refs/heads/main\ncommitter test <test@example.com> %d +0000\ndata 4\nwork\nM 644 inline %s\ndata %d\n%s\n", 1e9+version, listName, len(data), data)
	}
	load := exec.Command("git", "fast-import")
	load.Dir, load.Stdin = p.dir, strings.NewReader(script.String())
	if out, err := load.CombinedOutput(); err != nil {
		p.Fatalf("%v\n%s", err, out)
	}
	for b.Loop() {
		if r, err := p.try(Options{}); err != nil || r.Versions != 300 {
			b.Fatalf("%d versions, %v", r.Versions, err)
		}
	}
}
