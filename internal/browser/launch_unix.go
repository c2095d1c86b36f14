//go:build !windows

package browser

import (
	"os"
	"os/exec"
	"syscall"
)

// givePipes hands the browser its ends of the protocol's pipes. It gets a process group of its own,
// because the program that we start is often a wrapper script.
func givePipes(cmd *exec.Cmd, commands, replies *os.File) {
	cmd.ExtraFiles = []*os.File{commands, replies}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
}

func kill(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }
