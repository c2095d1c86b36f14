// Package proc runs child processes that cannot outlive this program.
package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"example.com/longhaul/internal/proc/watchdog"
)

// A Command is a program to run. It gets no terminal, so a prompt fails rather than waits.
type Command struct {
	Args   []string  // Args[0] is looked up in Env's PATH.
	Dir    string    // "" is our own folder.
	Env    []string  // nil is our whole environment; see Environ. Of two equal names the later wins.
	Stdin  io.Reader // nil is the null device.
	Output io.Writer // Gets both output and errors, and is complete once Stop returns. nil drops them.
}

// A Process is a started Command and every process that comes from it.
// Its methods are safe for concurrent use.
type Process struct {
	tree  *tree
	drain func()
	stop  sync.Once
}

// Start runs c. Its whole tree, daemons included, ends on Stop or when this program dies,
// even by SIGKILL. On macOS a daemon that leaves its session and its parent at once escapes.
func Start(c Command) (*Process, error) {
	if len(c.Args) == 0 {
		return nil, errors.New("there is no command to run")
	}
	if c.Dir != "" {
		if _, err := os.Stat(c.Dir); err != nil {
			return nil, fmt.Errorf("cannot run %s: %w", c.Args[0], err)
		}
	}
	// Environ settles repeated names, and sets PWD when it inherits.
	c.Env = (&exec.Cmd{Dir: c.Dir, Env: c.Env}).Environ()
	path, err := lookPath(c.Args[0], c.Dir, Getenv(c.Env, "PATH"))
	if err != nil {
		return nil, err
	}
	stdin, closeStdin, err := inputFile(c.Stdin)
	if err != nil {
		return nil, err
	}
	defer closeStdin()
	output, closeOutput, drain, err := outputFile(c.Output)
	if err != nil {
		return nil, err
	}
	defer closeOutput()
	t, err := startTree(path, c, stdin, output)
	if err != nil {
		return nil, fmt.Errorf("cannot run %s: %w", c.Args[0], err)
	}
	return &Process{tree: t, drain: drain}, nil
}

// Run runs c until its first process exits, then stops whatever that left behind.
// The error says that c could not start or that ctx ended; a failing command is only an exit code.
func Run(ctx context.Context, c Command) (exit int, err error) {
	if err := ctx.Err(); err != nil {
		return -1, err
	}
	p, err := Start(c)
	if err != nil {
		return -1, err
	}
	defer p.Stop()
	select {
	case <-p.Done():
		return p.ExitCode(), nil
	case <-ctx.Done():
		return -1, ctx.Err()
	}
}

// Done is closed when the first process has exited. Its children may live on.
func (p *Process) Done() <-chan struct{} { return p.tree.done }

// ExitCode is the first process's: 128 plus the signal if one ended it, and -1 until Done.
func (p *Process) ExitCode() int {
	if !isClosed(p.tree.done) {
		return -1
	}
	return p.tree.exit
}

// Running reports whether any process of the tree is left.
func (p *Process) Running() bool { return p.tree.running() }

// A Member is one living process of a tree.
type Member struct {
	Pid, Parent int
	Name        string           // The program's, without its folder; it may be cut short.
	CPU         time.Duration    // Used so far. Known on Linux only.
	Listeners   []netip.AddrPort // The TCP addresses that it listens on.
}

// Members are the processes of the tree now.
func (p *Process) Members() []Member {
	members := p.tree.members()
	if len(members) > 0 {
		addListeners(members)
	}
	return members
}

// Stop asks the tree to end, kills what is left after a short grace, and waits for it.
// It may be called again.
func (p *Process) Stop() {
	p.stop.Do(func() {
		p.tree.end()
		p.drain()
	})
}

// TempDir makes a folder as os.MkdirTemp does. It goes when remove is called or this program dies.
func TempDir(pattern string) (dir string, remove func(), err error) {
	temp, err := filepath.Abs(os.TempDir())
	if err != nil {
		return "", nil, err
	}
	if dir, err = os.MkdirTemp(temp, pattern); err != nil {
		return "", nil, err
	}
	guard, lifeline, err := startWatchdog(nil, watchdog.GuardDir, dir)
	if err != nil {
		return "", nil, errors.Join(err, os.Remove(dir))
	}
	gone := make(chan struct{})
	go func() {
		_ = guard.Wait() // Also keeps the lifeline from the garbage collector, and closes it.
		close(gone)
	}()
	return dir, sync.OnceFunc(func() {
		if os.RemoveAll(dir) != nil {
			_ = lifeline.Close() // Something still writes there: the watchdog keeps trying.
			return
		}
		_ = guard.Process.Kill()
		<-gone
	}), nil
}

// startWatchdog starts a watchdog that acts when lifeline closes. Its standard output and
// errors are the null device, so that a host waiting for ours to close never waits for it.
func startWatchdog(files []*os.File, args ...string) (cmd *exec.Cmd, lifeline io.WriteCloser, err error) {
	cmd = &exec.Cmd{Args: append([]string{watchdog.Name}, args...), ExtraFiles: files, SysProcAttr: detached()}
	if cmd.Path, err = executable(); err != nil {
		return nil, nil, err
	}
	if lifeline, err = cmd.StdinPipe(); err != nil {
		return nil, nil, err
	}
	return cmd, lifeline, cmd.Start()
}

// inputFile gives r as a file for a child, and a function that closes our copy of it.
func inputFile(r io.Reader) (file *os.File, release func(), err error) {
	switch r := r.(type) {
	case *os.File:
		return r, func() {}, nil
	case nil:
		file, err = os.Open(os.DevNull)
	default:
		var w *os.File
		if file, w, err = os.Pipe(); err == nil {
			go func() {
				_, _ = io.Copy(w, r) // A child need not read its input.
				_ = w.Close()
			}()
		}
	}
	return file, func() { _ = file.Close() }, err
}

// outputFile gives w as a pipe for a child, a function that closes our copy of it, and one
// that waits until w has had everything.
func outputFile(w io.Writer) (file *os.File, release, drain func(), err error) {
	r, file, err := os.Pipe()
	if err != nil {
		return nil, nil, nil, err
	}
	copied := make(chan struct{})
	go func() {
		if w != nil {
			_, _ = io.Copy(w, r)
		}
		_, _ = io.Copy(io.Discard, r) // A failing writer must not block the child.
		_ = r.Close()
		close(copied)
	}()
	drain = func() {
		select {
		case <-copied:
		case <-time.After(2 * watchdog.Grace): // The pipe was handed to a process outside the tree.
			go r.Close() // On Windows this waits for the read.
		}
	}
	return file, func() { _ = file.Close() }, drain, nil
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
