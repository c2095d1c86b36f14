package browser

import "golang.org/x/sys/unix"

// batch has the kernel let each thread of a process that has just started, and of its children, finish its turn before
// one that it wakes. A browser's threads wake each other thousands of times in a check, and cutting in costs more than it saves.
func batch(pid int) {
	if attr, err := unix.SchedGetAttr(pid, 0); err == nil && attr.Policy == unix.SCHED_NORMAL {
		attr.Policy = unix.SCHED_BATCH
		_ = unix.SchedSetAttr(pid, attr, 0) // it only saves time
	}
}
