//go:build unix

package proc

import (
	"errors"
	"io"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"

	"example.com/longhaul/internal/proc/watchdog"
)

// A tree is a command running under a watchdog, which is its parent.
type tree struct {
	done, gone chan struct{} // The first process has exited; all have.
	exit       int
	lifeline   io.Closer

	mu       sync.Mutex
	followed *watchdog.Tree
}

func startTree(path string, c Command, stdin, output *os.File) (*tree, error) {
	reports, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	guard, lifeline, err := startWatchdog([]*os.File{theirs, stdin, output}, watchdog.GuardTree)
	_ = theirs.Close()
	if err != nil {
		return nil, errors.Join(err, reports.Close())
	}
	// If the write fails, so does the read.
	_, _ = lifeline.Write(watchdog.Request{Path: path, Dir: c.Dir, Args: c.Args, Env: c.Env}.Bytes())
	child, err := watchdog.ReadNumber(reports)
	if err != nil || child <= 0 {
		_, _, _ = lifeline.Close(), reports.Close(), guard.Wait()
		if err != nil {
			return nil, errors.New("its watchdog process did not start")
		}
		return nil, syscall.Errno(-child)
	}
	t := &tree{
		done: make(chan struct{}), gone: make(chan struct{}),
		lifeline: lifeline, followed: watchdog.NewTree(guard.Process.Pid, child),
	}
	go func() {
		if t.exit, err = watchdog.ReadNumber(reports); err != nil {
			t.exit = 128 + int(syscall.SIGKILL)
		}
		close(t.done)
		_ = reports.Close()
		if guard.Wait() != nil { // Someone killed the watchdog, so its work falls to us.
			t.mu.Lock()
			t.followed.End()
			t.mu.Unlock()
		}
		close(t.gone)
	}()
	return t, nil
}

func (t *tree) running() bool { return !isClosed(t.gone) }

func (t *tree) members() (members []Member) {
	if !t.running() {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.followed.Visit(func(pid, parent int, name string, cpu time.Duration) {
		members = append(members, Member{Pid: pid, Parent: parent, Name: name, CPU: cpu})
	})
	return members
}

func (t *tree) end() {
	_ = t.lifeline.Close() // Already closed if the tree ended by itself.
	<-t.gone
}

// detached puts a watchdog beyond the reach of signals to our process group or terminal.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func executable() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil // Still this program after an upgrade has replaced its file.
	}
	return os.Executable()
}
