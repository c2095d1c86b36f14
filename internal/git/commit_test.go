package git

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/longhaul/internal/git/gittest"
)

func TestCommitLeavesOtherStagingAlone(t *testing.T) {
	t.Parallel()
	p := newProject(t, "ours", "1", "theirs", "1", "removed", "1", "[o]urs", "1")
	p.put("ours", "staged", "theirs", "staged", "added", "new", "intent", "1")
	p.git("add", "ours", "theirs", "added")
	p.git("add", "-N", "intent")
	p.git("rm", "-q", "removed")
	p.put("ours", "2", "theirs", "on disk", "[o]urs", "2")
	p.commit("[o]urs")
	same(t, "a name that looks like a pattern", p.git("show", "HEAD:ours"), "1")
	commit := p.commit("ours", "never existed")
	same(t, "committed", p.git("show", "--format=", "--name-only"), "ours")
	same(t, "status", p.short(), "A  added\n A intent\nD  removed\nMM theirs")
	same(t, "staged", p.git("show", ":theirs"), "staged")
	same(t, "nothing to commit", p.commit("ours"), commit)
	if _, err := p.Commit(t.Context(), "m", []string{"../outside"}); err == nil {
		t.Error("a path outside the project was accepted")
	}
}

func TestCommitTakesNoFileUnasked(t *testing.T) {
	t.Parallel()
	p := newProject(t, "config", "a file", ".gitignore", "state/\n*.log\n")
	p.rm("config")
	p.put("config/.env", "KEY=1", "state/a", "1", "state/b", "1", "x.log", "1", "y.log", "1")
	commit := must(p.Commit(t.Context(), "m", []string{"config", "x.log"}, "state", "y.log", "absent"))
	same(t, "committed", p.files(commit), []string{".gitignore", "state/a", "state/b", "y.log"})
	p.put("y.log", "2")
	p.rm("state/a")
	commit = must(p.Commit(t.Context(), "m", []string{"y.log"}, "state/"))
	same(t, "tracked though ignored", p.git("show", "--format=", "--name-status", commit), "D\tstate/a\nM\ty.log")
}

func TestCommitMessageStaysText(t *testing.T) {
	t.Parallel()
	p := configured("commit.cleanup", "scissors", "i18n.commitEncoding", "ISO-8859-1")(t)
	p.put("a", "1")
	message := "--amend $(touch x) `é`\n\n# not a comment\n# ------------------------ >8 ------------------------\nend"
	commit := must(p.Commit(t.Context(), message+"\x1b[2J\x00", []string{"a"}))
	same(t, "message", p.git("log", "-1", "--encoding=UTF-8", "--format=%B", commit), message+"\uFFFD[2J\uFFFD\n")
}

func TestFailingHookLeavesTheIndexAsItWas(t *testing.T) {
	t.Parallel()
	for _, hook := range []string{"pre-commit", "commit-msg", "reference-transaction"} {
		p := newProject(t, "a", "1")
		p.put("a", "staged")
		p.git("add", "a")
		p.put("a", "2", "b", "1")
		head, index := p.head(), p.read(".git/index")
		p.hook(hook, `git add -A; printf '\033[31mlint: no\033[0m\n' >&2; exit 7`)
		_, err := p.Commit(t.Context(), "m", []string{"a", "b"})
		isError[*HookError](t, err, "lint: no")
		same(t, "HEAD and index", []string{p.head(), p.read(".git/index")}, []string{head, index})
		p.rm(".git/hooks")
		p.checkpoint()
	}
}

func TestReformattingHook(t *testing.T) {
	t.Parallel()
	for _, staged := range []string{"", "A  other"} {
		p := newProject(t, "a.js", "1", "version", "1")
		if staged != "" {
			p.put("other", "1")
			p.git("add", "other")
		}
		p.put("a.js", "ugly")
		p.hook("pre-commit", `for f in $(git diff --cached --name-only -- '*.js') version; do echo pretty >$f; git add $f; done`)
		p.commit("a.js")
		same(t, "committed", p.git("show", "HEAD:a.js", "HEAD:version"), "pretty\npretty")
		same(t, "status", p.short(), staged)
	}
}

func TestHookCannotSweepInWhatMustStayOut(t *testing.T) {
	t.Parallel()
	for file, want := range map[string]string{"app/.env": "environment file", "outside": "outside the project folder"} {
		top := newProject(t, "app/a", "1")
		p, head := open(t, top.abs("app")), top.head()
		top.put("app/a", "2", file, "1")
		p.hook("pre-commit", "git add -A")
		_, err := p.Commit(t.Context(), "m", []string{"a"})
		isError[*HookError](t, err, want)
		same(t, "HEAD and status", []string{p.head(), p.short()}, []string{head, " M app/a\n?? " + file})
	}
}

func TestHooksSeeNoTokensUnlessPassed(t *testing.T) {
	for _, name := range []string{"SOME_API_KEY", "GH_TOKEN", "LINT_TOKEN", "SSH_AUTH_SOCK"} {
		t.Setenv(name, name)
	}
	p := newProject(t, "a", "1")
	p.SetPassEnv([]string{"LINT_TOKEN"})
	p.hook("pre-commit", `echo $SOME_API_KEY $GH_TOKEN $LINT_TOKEN $SSH_AUTH_SOCK >.git/seen`)
	p.put("a", "2")
	p.commit("a")
	same(t, "seen", p.read(".git/seen"), "LINT_TOKEN SSH_AUTH_SOCK\n")
}

func TestPromptingHookGetsNoAnswer(t *testing.T) {
	t.Parallel()
	p := newProject(t, "a", "1")
	p.hook("pre-commit", `read answer || read answer </dev/tty || { echo unanswered; exit 1; }`)
	p.put("a", "2")
	_, err := p.Commit(t.Context(), "m", []string{"a"})
	isError[*HookError](t, err, "unanswered")
}

func TestSigning(t *testing.T) {
	t.Parallel()
	p := signing(t)
	p.put("a", "1")
	same(t, "signed", strings.Contains(p.git("cat-file", "commit", p.commit("a")), "SSH SIGNATURE"), true)
	check(os.Remove(p.git("config", "user.signingKey")))
	p.put("a", "2")
	_, err := p.Commit(t.Context(), "m", []string{"a"})
	isError[*HookError](t, err, "key")
	check(p.Save(t.Context(), "refs/longhaul/saved", "m", []string{"a"}))
}

func TestUncommit(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.put("a", "1", "other", "1")
	p.git("add", "other")
	check(p.Uncommit(t.Context(), p.commit("a")))
	same(t, "unborn again", []string{p.head(), p.short()}, []string{"", "A  other\n?? a"})
	first := p.commit("a")
	p.put("a", "2")
	second := p.commit("a")
	if p.Uncommit(t.Context(), first) == nil {
		t.Error("took back a commit that is not the latest")
	}
	check(p.Uncommit(t.Context(), second))
	same(t, "back", []string{p.head(), p.short(), p.read("a")}, []string{first, " M a\nA  other", "2"})
}

func TestBusyDuringAnOperation(t *testing.T) {
	t.Parallel()
	p := newProject(t, "a", "1")
	p.git("branch", "side")
	gittest.Commit(t, p.Dir, "main", "a", "main")
	p.git("checkout", "-q", "side")
	gittest.Commit(t, p.Dir, "side", "a", "side")
	for _, operation := range []string{"merge", "rebase", "cherry-pick", "revert"} {
		same(t, "before "+operation, p.Busy(), nil)
		_ = exec.Command("git", "-C", p.Dir, operation, "main").Run() // It stops at the conflict.
		same(t, "changes", p.changes(), "a:staged:conflicted")
		p.fingerprint()
		check(p.Save(t.Context(), "refs/longhaul/saved", "m", []string{"a"}))
		isError[*BusyError](t, p.Busy(), "git "+operation+" --abort")
		_, err := p.Commit(t.Context(), "m", []string{"a"})
		isError[*BusyError](t, err, operation)
		_, _, err = p.Restore(t.Context(), "HEAD", nil, nil)
		isError[*BusyError](t, err, operation)
		p.git(operation, "--abort")
	}
}

func TestConflictLeftByAStashIsNotCommitted(t *testing.T) {
	t.Parallel()
	p := newProject(t, "a", "1")
	p.put("a", "stashed")
	p.git("stash", "-q")
	gittest.Commit(t, p.Dir, "second", "a", "2")
	_ = exec.Command("git", "-C", p.Dir, "stash", "pop").Run() // It stops at the conflict.
	p.put("b", "1")
	_, err := p.Commit(t.Context(), "m", []string{"a", "b"})
	isError[*BusyError](t, err, "git add")
	p.commit("b")
	same(t, "status", p.short(), "UU a")
	check(p.Save(t.Context(), "refs/longhaul/saved", "m", []string{"a"}))
	p.restore("HEAD")
	same(t, "rolled back", []string{p.short(), p.read("a")}, []string{"", "2"})
}

func TestReadersAndWritersAtOnce(t *testing.T) {
	t.Parallel()
	p := newProject(t, "a", "1")
	done := make(chan struct{})
	var readers, writers sync.WaitGroup
	for range 8 {
		r := open(t, p.Dir)
		readers.Go(func() {
			for {
				status := must(r.Status(t.Context()))
				must(r.Fingerprint(t.Context(), status.Head, status.Changes, nil))
				check(r.Busy())
				select {
				case <-done:
					return
				case <-time.After(50 * time.Millisecond):
				}
			}
		})
	}
	for _, name := range []string{"b", "c", "d", "e"} {
		r := open(t, p.Dir)
		writers.Go(func() {
			r.put(name, "1")
			must(r.Commit(t.Context(), name, []string{name}))
		})
	}
	writers.Wait()
	close(done)
	readers.Wait()
	same(t, "files and status", []any{p.files("HEAD"), p.short()}, []any{[]string{"a", "b", "c", "d", "e"}, ""})
}

func TestStagingDuringACommitIsKept(t *testing.T) {
	t.Parallel()
	p := newProject(t, "a", "1")
	p.put("a", "2", "b", "1")
	p.hook("pre-commit", "unset GIT_INDEX_FILE; git add b")
	p.commit("a")
	same(t, "status", p.short(), "A  b")
}

func TestCommitStandsIfTheIndexIsLockedMeanwhile(t *testing.T) {
	t.Parallel()
	p := newProject(t, "a", "1")
	p.put("a", "2")
	p.hook("pre-commit", "touch -t 202001010000 .git/index.lock")
	same(t, "commit", p.commit("a"), p.head())
	isError[*BusyError](t, p.Busy(), "index.lock")
	p.rm(".git/index.lock")
	same(t, "once the lock has gone", []any{p.Busy(), p.short()}, []any{nil, ""})
}
