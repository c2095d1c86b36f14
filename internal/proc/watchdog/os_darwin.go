package watchdog

import (
	"bytes"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// adopt returns the attributes of the first child. macOS cannot hand us its orphans.
func adopt() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true}
}

// awaitEmpty waits until the tree has ended by itself (true) or the pipe has closed. Looking
// often is what keeps hold of a process that leaves the session and then loses its parent.
func awaitEmpty(tree *Tree, reaped, closed <-chan struct{}) bool {
	for {
		select {
		case <-closed:
			return false
		case <-reaped:
			reaped = nil
		case <-time.After(200 * time.Millisecond):
		}
		if len(tree.members()) == 0 && reaped == nil {
			return true
		}
	}
}

func processes() []process {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // What could be read is the best answer there is.
	all := make([]process, len(infos))
	for i := range infos {
		all[i] = describe(&infos[i])
	}
	return all
}

func lookUp(pid int) (process, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return process{}, false
	}
	return describe(info), true
}

func describe(info *unix.KinfoProc) process {
	const zombie = 5
	p := process{
		identity: identity{int(info.Proc.P_pid), info.Proc.P_starttime.Nano()},
		parent:   int(info.Eproc.Ppid),
		zombie:   info.Proc.P_stat == zombie,
		name:     unix.ByteSliceToString(info.Proc.P_comm[:]),
	}
	if p.pid != 0 { // To getsid, 0 means the caller.
		p.session, _ = unix.Getsid(p.pid) // One that has gone is in no session.
	}
	return p
}

func isWatchdog(pid int) bool {
	args, _ := unix.SysctlRaw("kern.procargs2", pid) // One that we may not read is not ours.
	return bytes.Contains(args, []byte("\x00"+Name+"\x00"))
}
