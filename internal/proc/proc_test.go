//go:build unix

package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/longhaul/internal/rig/wait"
)

// TestMain doubles as the programs that the tests start, which scripts know as "$SELF".
func TestMain(m *testing.M) {
	switch os.Args[min(1, len(os.Args)-1)] {
	case "listen": // Holds a port, and writes its pid and the port to a file.
		l, err := net.Listen("tcp", "127.0.0.1:0")
		orPanic(err)
		orPanic(os.WriteFile(os.Args[2], fmt.Appendln(nil, os.Getpid(), l.Addr().(*net.TCPAddr).Port), 0o600))
		time.Sleep(2 * time.Minute)
		orPanic(l.Close())
	case "daemon": // Leaves a listener with a new session, no parent and no environment.
		cmd := exec.Command(os.Args[0], "listen", os.Args[2])
		cmd.Env, cmd.SysProcAttr = []string{}, &syscall.SysProcAttr{Setsid: true}
		orPanic(cmd.Start())
		if runtime.GOOS != "linux" {
			time.Sleep(time.Second)
		}
	case "own": // Stands for longhaul: holds a temporary folder and runs a shell line.
		dir, remove, err := TempDir("proc-test")
		orPanic(err)
		orPanic(os.WriteFile(filepath.Join(dir, "file"), nil, 0o600))
		orPanic(os.WriteFile(os.Args[2], fmt.Appendln(nil, dir), 0o600))
		p, err := Start(shell(".", os.Args[3]))
		orPanic(err)
		runtime.GC()
		time.Sleep(2 * time.Minute)
		p.Stop()
		remove()
	default:
		os.Exit(m.Run())
	}
}

func orPanic(err error) {
	if err != nil {
		panic(err)
	}
}

func shell(dir, line string) Command {
	args, err := ShellArgs(line)
	orPanic(err)
	self, err := os.Executable()
	orPanic(err)
	return Command{Args: args, Dir: dir, Env: Environ(nil, "SELF="+self)}
}

func started(t *testing.T, c Command) *Process {
	t.Helper()
	p, err := Start(c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Stop)
	return p
}

// portsOf lists the TCP ports that a tree listens on, in order.
func portsOf(p *Process) []int {
	var ports []int
	for _, member := range p.Members() {
		for _, l := range member.Listeners {
			ports = append(ports, int(l.Port()))
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// written waits for a line in a file.
func written(t *testing.T, dir, name string) string {
	t.Helper()
	var data []byte
	wait.Until(t, name+" is written", func() bool {
		data, _ = os.ReadFile(filepath.Join(dir, name))
		return strings.HasSuffix(string(data), "\n")
	})
	return strings.TrimSpace(string(data))
}

// brood leaves listeners behind in each way that scripts do.
const brood = `"$SELF" listen a & nohup "$SELF" listen b >/dev/null 2>&1 & ("$SELF" listen c &); "$SELF" daemon d; set -m; "$SELF" listen e &`

func listenersIn(t *testing.T, dir string) (pids, ports []int) {
	t.Helper()
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		var pid, port int
		_, err := fmt.Sscan(written(t, dir, name), &pid, &port)
		orPanic(err)
		pids, ports = append(pids, pid), append(ports, port)
	}
	slices.Sort(ports)
	return pids, ports
}

// exists is true of a zombie too.
func exists(pid int) bool { return syscall.Kill(pid, 0) == nil }

func TestRun(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for line, want := range map[string]string{
		"echo out; echo err >&2; exit 3":    "3 out\nerr\n",
		"cat":                               "0 input",
		"kill -TERM $$":                     "143 ",
		"kill -HUP 0":                       "129 ",
		"sleep 300 & echo left":             "0 left\n",
		"{ read a </dev/tty; } 2>/dev/null": "1 ",
		"for n in 3 4 5; do (: >&$n) && echo $n; done 2>&-":  "1 ",
		"[ . -ef '" + dir + "' ] && seq 100000 | tail -n 1 ": "0 100000\n",
	} {
		c, out := shell(dir, line), &Tail{Limit: 100}
		c.Stdin, c.Output = strings.NewReader("input"), out
		if exit, err := Run(t.Context(), c); err != nil || fmt.Sprint(exit, " ", out) != want {
			t.Errorf("%s: %d, %q, %v; want %q", line, exit, out, err, want)
		}
	}
}

func TestCannotStart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	orPanic(os.WriteFile(filepath.Join(dir, "junk"), []byte{0, 1}, 0o755))
	for want, c := range map[string]Command{
		"no command":      {},
		"no-such-program": {Args: []string{"no-such-program"}},
		"no-such-folder":  {Args: []string{"sh"}, Dir: filepath.Join(dir, "no-such-folder")},
		"format":          {Args: []string{"./junk"}, Dir: dir},
	} {
		if _, err := Run(t.Context(), c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCancelEndsTheTree(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error, 1)
	go func() { _, err := Run(ctx, shell(dir, brood+" wait")); result <- err }()
	pids, _ := listenersIn(t, dir)
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) || slices.ContainsFunc(pids, exists) {
		t.Fatalf("got %v, or a process is left", err)
	}
}

func TestStopEndsOnlyItsOwnTree(t *testing.T) {
	t.Parallel()
	other := started(t, shell("", "sleep 300"))
	dir := t.TempDir()
	p := started(t, shell(dir, brood))
	pids, ports := listenersIn(t, dir)
	<-p.Done()
	if !slices.Equal(portsOf(p), ports) || !p.Running() || p.ExitCode() != 0 || len(portsOf(other)) > 0 {
		t.Errorf("ports %v, want %v; the other has %v", portsOf(p), ports, portsOf(other))
	}
	if want := "127.0.0.1:" + strconv.Itoa(ports[0]); !strings.Contains(fmt.Sprint(Listeners()), want) {
		t.Errorf("%s is not among the machine's listeners", want)
	}
	if p.Stop(); slices.ContainsFunc(pids, exists) || p.Running() || len(p.Members()) > 0 {
		t.Error("a process is left")
	}
	if other.ExitCode() != -1 {
		t.Error("another tree was ended")
	}
}

func TestStopAsksThenKills(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]int{
		"trap 'exit 7' TERM; echo >ready; while :; do sleep 0.05; done":     7,
		"trap 'exit 7' TERM; (sleep 0.1; echo >ready) & kill -STOP $$":      7,
		"trap '' TERM; echo >ready; while :; do sleep 9 & sleep 0.05; done": 137,
	} {
		dir := t.TempDir()
		p := started(t, shell(dir, line))
		written(t, dir, "ready")
		if p.Stop(); p.ExitCode() != want {
			t.Errorf("%s: exit %d, want %d", line, p.ExitCode(), want)
		}
	}
}

func TestNothingOutlivesItsOwner(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		line   string
		signal syscall.Signal
		group  bool
	}{
		"killed":               {brood, syscall.SIGKILL, false},
		"its group killed":     {brood, syscall.SIGKILL, true},
		"its group terminated": {brood, syscall.SIGTERM, true},
		"nested":               {`"$SELF" own inner '` + brood + `'`, syscall.SIGKILL, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			self, err := os.Executable()
			orPanic(err)
			owner := exec.Command(self, "own", "outer", c.line)
			owner.Dir, owner.SysProcAttr = dir, &syscall.SysProcAttr{Setpgid: true}
			out, err := owner.StdoutPipe()
			orPanic(err)
			owner.Stderr = owner.Stdout
			orPanic(owner.Start())
			defer func() { _, _ = owner.Process.Kill(), owner.Wait() }()
			pids, _ := listenersIn(t, dir)
			temps := []string{written(t, dir, "outer")}
			if name == "nested" {
				temps = append(temps, written(t, dir, "inner"))
			}
			target := owner.Process.Pid
			if c.group {
				target = -target
			}
			orPanic(syscall.Kill(target, c.signal))
			if said, _ := io.ReadAll(out); len(said) > 0 {
				t.Errorf("the owner's output got %q", said)
			}
			wait.Until(t, "the processes end", func() bool { return !slices.ContainsFunc(pids, exists) })
			for _, temp := range temps {
				wait.Until(t, "the folder goes", func() bool { _, err := os.Stat(temp); return err != nil })
			}
		})
	}
}

func TestWatchdogIsHardToLose(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	p := started(t, shell(dir, `"$SELF" listen a & echo $PPID >watchdog; wait`))
	var watchdog int
	_, err := fmt.Sscan(written(t, dir, "watchdog"), &watchdog)
	orPanic(err)
	written(t, dir, "a")
	orPanic(syscall.Kill(watchdog, syscall.SIGTERM))
	if len(portsOf(p)) != 1 || p.ExitCode() != -1 {
		t.Error("the watchdog gave way to SIGTERM")
	}
	orPanic(syscall.Kill(watchdog, syscall.SIGKILL))
	wait.Until(t, "we end the tree ourselves", func() bool { return !p.Running() })
	if exists(watchdog) {
		t.Error("the watchdog is a zombie")
	}
	p.tree.followed.Visit(func(pid, _ int, name string, _ time.Duration) { t.Errorf("%s (%d) is left", name, pid) })
}

func TestTempDir(t *testing.T) {
	t.Parallel()
	dir, remove, err := TempDir("proc-test")
	orPanic(err)
	orPanic(os.WriteFile(filepath.Join(dir, "file"), nil, 0o600))
	remove()
	remove()
	if _, err := os.Stat(dir); err == nil {
		t.Error("the folder is still there")
	}
}

func BenchmarkRun(b *testing.B) {
	b.Run("guarded", func(b *testing.B) {
		for b.Loop() {
			_, err := Run(b.Context(), Command{Args: []string{"true"}})
			orPanic(err)
		}
	})
	b.Run("plain", func(b *testing.B) {
		for b.Loop() {
			orPanic(exec.Command("true").Run())
		}
	})
}
