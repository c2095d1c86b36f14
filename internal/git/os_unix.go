//go:build unix

package git

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// runDetached runs cmd in a session of its own. There it has no terminal to prompt on, and
// a kill aimed at our process group cannot catch it holding a lock.
func runDetached(ctx context.Context, cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	err := cmd.Run()
	if ctx.Err() != nil && cmd.Process != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // Usually nothing is left.
	}
	return err
}

// holdInherited locks f for as long as any process has it open, a child included.
func holdInherited(f *os.File) error { return unix.Flock(int(f.Fd()), unix.LOCK_SH) }

// stampOf gives the zero stamp for a file that is not there.
func stampOf(path string) stamp {
	var st unix.Stat_t
	if unix.Lstat(path, &st) != nil {
		return stamp{}
	}
	return stamp{size: st.Size, modified: st.Mtim.Nano(), changed: st.Ctim.Nano(), inode: st.Ino, mode: fs.FileMode(st.Mode)}
}
