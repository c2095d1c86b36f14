//go:build unix

package git

import (
	"bufio"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/rig/wait"
)

// committer starts another process that commits p's changes, and returns once it is about to.
func committer(p project) *exec.Cmd {
	cmd := exec.Command(must(os.Executable()))
	cmd.Env = append(os.Environ(), committerDir+"="+p.Dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out := must(cmd.StdoutPipe())
	check(cmd.Start())
	must(bufio.NewReader(out).ReadString('\n'))
	return cmd
}

// hang is a hook that says who it and its git are, then waits.
const hang = `echo $$ $PPID >.git/pids.new; mv .git/pids.new .git/pids; exec sleep 600`

func (p project) hanging() (hook, git int) {
	wait.Until(p.t, "the hook runs", func() bool { return disk.Exists(p.abs(".git/pids")) })
	pids := strings.Fields(p.read(".git/pids"))
	return must(strconv.Atoi(pids[0])), must(strconv.Atoi(pids[1]))
}

func ended(pid int) func() bool {
	return func() bool {
		stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
		return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
	}
}

func TestKillAtEachStageOfACommit(t *testing.T) {
	t.Parallel()
	stages := map[string]string{"pre-commit": "a", "reference-transaction": "a", "post-commit": ""}
	for hook, changes := range stages {
		for _, victim := range []string{"alone", "with its group", "with git"} {
			t.Run(hook+" "+victim, func(t *testing.T) {
				t.Parallel()
				p := newProject(t, "a", "1")
				p.put("a", "2")
				p.hook(hook, hang)
				cmd := committer(p)
				hookID, gitID := p.hanging()
				switch victim {
				case "with git":
					check(cmd.Process.Signal(syscall.SIGSTOP))
					check(syscall.Kill(gitID, syscall.SIGKILL))
					fallthrough
				case "alone":
					check(cmd.Process.Kill())
				default:
					check(syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL))
				}
				_ = cmd.Wait() // It was killed.
				wait.Until(t, "git ends", ended(gitID))
				wait.Until(t, "the hook ends", ended(hookID))
				p.rm(".git/hooks")
				same(t, "busy", p.Busy(), nil)
				same(t, "changes", p.changes(), changes)
				p.git("commit", "--allow-empty", "-qm", "the user's own git works")
				p.checkpoint()
				same(t, "committed", p.git("show", "HEAD:a"), "2")
			})
		}
	}
}

func TestKillAtRandom(t *testing.T) {
	t.Parallel()
	p, random := newProject(t, "a", "first", "staged", "1"), rand.New(rand.NewPCG(1, 2))
	var whole time.Duration
	for round := range 20 {
		p.put("a", strconv.Itoa(round), "staged", strconv.Itoa(round))
		cmd, start := committer(p), time.Now()
		if round > 0 {
			time.Sleep(time.Duration(random.Float64() * float64(whole)))
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // It may have finished.
		}
		if err := cmd.Wait(); round == 0 {
			check(err)
			whole = time.Since(start)
		}
		same(t, "busy", p.Busy(), nil)
		p.commit("a", "staged")
		same(t, "committed and clean", []string{p.git("show", "HEAD:a"), p.short()}, []string{strconv.Itoa(round), ""})
	}
	p.git("fsck")
}

func TestOnlyOurOwnLocksAreCleared(t *testing.T) {
	t.Parallel()
	p, ctx := newProject(t, "a", "1"), t.Context()
	p.put("a", "2", ".git/longhaul-git/next-index", p.read(".git/index"))
	check(os.Link(p.private("next-index"), p.abs(".git/index.lock")))
	same(t, "busy after a kill while installing the index", p.Busy(), nil)

	for _, lock := range []string{".git/index.lock", ".git/HEAD.lock", ".git/refs/heads/main.lock"} {
		// A call of ours died an hour ago. The lock came later.
		p.put(".git/longhaul-git/next-index", "", lock, "", ".git/longhaul-git/journal", `{"from":"`+p.head()+`","branch":"main"}`)
		age(p.private("journal"), time.Hour)
		age(p.abs(lock), time.Minute)
		_, err := p.Commit(ctx, "m", []string{"a"})
		isError[*BusyError](t, err, lock)
		check(os.Remove(p.abs(lock)))
	}

	for _, lock := range []string{".git/refs/longhaul/anchor.lock", ".git/refs/heads/side.lock"} {
		p.put(lock, "")
		age(p.abs(lock), time.Minute)
	}
	check(p.SetRef(ctx, "refs/longhaul/anchor", p.head()))
	isError[*BusyError](t, p.SetRef(ctx, "refs/heads/side", p.head()), "side.lock")
}

func TestCancelEndsGitAndItsChildren(t *testing.T) {
	t.Parallel()
	for _, culprit := range []string{"hook", "filter"} {
		p := newProject(t, "a", "1", ".gitattributes", "a filter=slow\n")
		p.put("a", "2")
		if culprit == "hook" {
			p.hook("pre-commit", `trap '' TERM; `+hang)
		} else {
			p.git("config", "filter.slow.clean", hang)
		}
		ctx, cancel := context.WithCancel(t.Context())
		result := make(chan error)
		go func() {
			_, err := p.Commit(ctx, "m", []string{"a"})
			result <- err
		}()
		child, git := p.hanging()
		cancel()
		if err := <-result; !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		wait.Until(t, "git ends", ended(git))
		wait.Until(t, "the "+culprit+" ends", ended(child))
		p.rm(".git/hooks")
		p.git("config", "filter.slow.clean", "cat")
		p.checkpoint()
	}
}

func TestRecoveryWaitsForAGitThatSurvives(t *testing.T) {
	t.Parallel()
	p := newProject(t, "a", "1")
	p.put("a", "2")
	p.hook("reference-transaction", hang)
	cmd := committer(p)
	_, git := p.hanging()
	// Stopped, git can neither end nor remove its locks until it is killed outright.
	check(syscall.Kill(git, syscall.SIGSTOP))
	check(cmd.Process.Kill())
	_ = cmd.Wait() // It was killed.
	p.rm(".git/hooks")
	same(t, "busy", p.Busy(), nil)
	same(t, "HEAD.lock is there", disk.Exists(p.abs(".git/HEAD.lock")), false)
	p.checkpoint()
}
