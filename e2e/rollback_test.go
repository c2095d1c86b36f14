package e2e

import (
	"strings"
	"testing"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/rig"
)

func TestSaveBeforeReplacing(t *testing.T) {
	t.Parallel()
	p, a := halfDone(t)
	p.Write(".gitignore", "*.local\n", "doomed.txt", "doomed")
	a.Must("commit_checkpoint", args{"message": "Ignore local files"})
	a.Must("start_session", nil)
	p.Build(2)
	a.Must("set_feature_pass", rig.Pass(2, rig.Check(2)))
	p.Write("README", "hello, edited", "new/file.txt", "untracked", "mine.local", "ignored", ".env", "KEY=secret")
	p.Write("claude-progress.txt", p.Read("claude-progress.txt")+"The owner's line\n")
	p.Remove("doomed.txt")
	p.Replace(list, "number 1 works", "number 1 sings")

	r := a.Must("rollback", args{"what": "work", "reason": "A wrong turn"})
	rig.Contains(t, r.JSON, `"reopened":["2"]`, "git restore --source="+r.Saved)
	for path, want := range map[string]string{"README": "hello\n", "doomed.txt": "doomed", "mine.local": "ignored", ".env": "KEY=secret"} {
		rig.Equal(t, path, p.Read(path), want)
	}
	rig.Equal(t, "new files left", p.Has("new") || p.Has("parts/2.sh"), false)
	rig.Contains(t, p.Read("claude-progress.txt"), "The owner's line", "A wrong turn")
	rig.Equal(t, "saved edit", p.Git("show", r.Saved+":README"), "hello, edited")
	rig.Equal(t, "saved new file", p.Git("show", r.Saved+":new/file.txt"), "untracked")
	rig.Contains(t, p.Git("show", r.Saved+":"+list), "sings")
	if saved := p.Git("ls-tree", "-r", r.Saved); strings.Contains(saved, ".env") || strings.Contains(saved, "mine.local") {
		t.Errorf("a secret or an ignored file is in the ref:\n%s", saved)
	}
	rig.Equal(t, "passing", a.Must("read_progress", nil).Passing, 1)
	p.Remove(".env")
	rig.Equal(t, "after building it again", a.Session(2).State, harness.Done)
}

func TestRollbackToAnEarlierCommitGoesForward(t *testing.T) {
	t.Parallel()
	p, a := halfDone(t)
	p.Write("config.txt", "tracked once")
	target := a.Must("commit_checkpoint", args{"message": "Add a config"}).Commit
	p.Git("rm", "-q", "--cached", "config.txt")
	p.Write(".gitignore", "config.txt\n", "config.txt", "the owner's own")
	commitAll(p)
	head := a.Session(2).Commit

	r := a.Must("rollback", args{"what": "work", "to": target[:8]})
	rig.Equal(t, "parent", p.Git("rev-parse", r.Commit+"^"), head)
	rig.Equal(t, "the ignored file", p.Read("config.txt"), "the owner's own")
	if committed := p.Git("ls-files", "config.txt"); committed != "" && p.Git("show", "HEAD:config.txt") == "the owner's own" {
		t.Error("the ignored file was committed")
	}
	rig.Equal(t, "part 2 is there", p.Has("parts/2.sh"), false)
	rig.Contains(t, p.Read("claude-progress.txt"), "Build part 2")
	rig.Contains(t, p.Clone().MustRun("audit"), "1 of 2", "rolled back")
}

func TestRollbackUndoesTheAgentsOwnCommits(t *testing.T) {
	t.Parallel()
	p, a := halfDone(t)
	p.Break(1)
	commitAll(p)
	a.Must("rollback", args{"what": "work"})
	rig.Equal(t, "healthy", a.Must("smoke_test", nil).OK, true)
	rig.Equal(t, "git status", p.Git("status", "--porcelain"), "")
	rig.Equal(t, "a second time", a.Must("rollback", args{"what": "work"}).Saved, "")
}

func TestRequireSafeCommit(t *testing.T) {
	t.Parallel()
	p, a := halfDone(t)
	p.Write("big.bin", strings.Repeat("x", 11<<20), "deploy/id_ed25519", "key")
	rig.Contains(t, a.Refused(harness.UnsafeCommit, "commit_checkpoint", finish).Why, "big.bin", "id_ed25519")
	rig.Equal(t, "session ended", a.Refused(harness.UnsafeCommit, "commit_checkpoint", args{"message": "Bye", "end_session": true}).SessionEnded, false)
	rig.Contains(t, p.Read("claude-progress.txt"), "Bye")
	p.Write(".gitignore", "big.bin\ndeploy/\n", ".git/hooks/pre-commit", "#!/bin/sh\necho no tabs please; exit 1\n")
	rig.Contains(t, a.Refused(harness.GateFailed, "commit_checkpoint", finish).JSON, "no tabs please")
	p.Remove(".git/hooks/pre-commit")
	p.Write(".git/MERGE_HEAD", p.Git("rev-parse", "HEAD")+"\n")
	a.Refused(harness.GitBusy, "commit_checkpoint", finish)
	p.Remove(".git/MERGE_HEAD")
	a.Must("commit_checkpoint", args{"message": "--amend $(touch pwned) \x1b[2J\n\n# Not a comment"})
	rig.Contains(t, p.Git("log", "-1", "--format=%B"), "--amend $(touch pwned) \ufffd[2J", "# Not a comment")
	rig.Equal(t, "git status", p.Git("status", "--porcelain"), "")
}
