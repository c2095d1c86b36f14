//go:build unix

package watchdog

import (
	"os/exec"
	"syscall"
	"testing"
)

// A start time that differs is all that tells a reused pid from the process that we knew.
func TestReusedPidIsNeverSignalled(t *testing.T) {
	stranger := exec.Command("sleep", "300")
	stranger.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := stranger.Start(); err != nil {
		t.Fatal(err)
	}
	earlier, _ := lookUp(stranger.Process.Pid)
	earlier.start--
	earlier.send(syscall.SIGKILL)
	tree := Tree{watchdog: earlier.identity, leader: earlier.identity, session: earlier.pid, known: map[identity]bool{earlier.identity: true}}
	tree.End()

	_, _ = stranger.Process.Signal(syscall.SIGUSR1), stranger.Wait()
	if got := stranger.ProcessState.Sys().(syscall.WaitStatus).Signal(); got != syscall.SIGUSR1 {
		t.Errorf("the stranger was ended by %v", got)
	}
}
