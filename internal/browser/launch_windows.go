package browser

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

func command(path string, args []string) *exec.Cmd { return exec.Command(path, args...) }

// givePipes hands the browser its ends of the protocol's pipes.
func givePipes(cmd *exec.Cmd, commands, replies *os.File) {
	cmd.Args = append(cmd.Args, fmt.Sprintf("--remote-debugging-io-pipes=%d,%d", commands.Fd(), replies.Fd()))
	cmd.SysProcAttr = &syscall.SysProcAttr{AdditionalInheritedHandles: []syscall.Handle{syscall.Handle(commands.Fd()), syscall.Handle(replies.Fd())}}
}

func kill(p *os.Process) { _ = p.Kill() }
