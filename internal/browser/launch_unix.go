//go:build !windows

package browser

import (
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

// command limits each of the browser's processes to 4 GB on Linux. V8's own limit leaves out buffers and the DOM.
func command(path string, args []string) *exec.Cmd {
	if runtime.GOOS != "linux" {
		return exec.Command(path, args...)
	}
	return exec.Command("/bin/sh", append([]string{"-c", `ulimit -d 4194304; exec "$0" "$@"`, path}, args...)...)
}

// givePipes hands the browser its ends of the protocol's pipes. It gets a process group of its own,
// because the program that we start is often a wrapper script.
func givePipes(cmd *exec.Cmd, commands, replies *os.File) {
	cmd.ExtraFiles = []*os.File{commands, replies}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
}

func kill(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }
