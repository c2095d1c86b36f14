package watchdog

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
	"time"
)

// adopt makes orphaned descendants our children, so that no daemon can leave the tree.
// It returns the attributes of the first child.
func adopt() *syscall.SysProcAttr {
	const setChildSubreaper = 36
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, setChildSubreaper, 1, 0)
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

// awaitEmpty waits until the tree has ended by itself (true) or the pipe has closed.
func awaitEmpty(tree *Tree, reaped, closed <-chan struct{}) bool {
	tree.session = 0 // Descent says it all, and a session number can go stale while we wait.
	select {
	case <-reaped:
		return true
	case <-closed:
		return false
	}
}

func processes() []process {
	entries, _ := os.ReadDir("/proc") // What could be read is the best answer there is.
	var all []process
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, ok := lookUp(pid); ok {
				all = append(all, p)
			}
		}
	}
	return all
}

func lookUp(pid int) (process, bool) {
	stat := procFile(pid, "stat")
	// The name before the fields may itself hold spaces and brackets.
	nameEnd := bytes.LastIndexByte(stat, ')')
	fields := bytes.Fields(stat[nameEnd+1:])
	const state, parent, session, user, system, threads, start = 0, 1, 3, 11, 12, 17, 19
	const tick = 10 * time.Millisecond
	if len(fields) <= start {
		return process{}, false
	}
	number := func(i int) int64 {
		n, _ := strconv.ParseInt(string(fields[i]), 10, 64) // The kernel writes numbers here.
		return n
	}
	return process{
		identity: identity{pid, number(start)},
		parent:   int(number(parent)),
		session:  int(number(session)),
		zombie:   fields[state][0] == 'Z' && number(threads) <= 1,
		name:     string(stat[bytes.IndexByte(stat, '(')+1 : nameEnd]),
		cpu:      time.Duration(number(user)+number(system)) * tick,
	}, true
}

func isWatchdog(pid int) bool {
	return bytes.HasPrefix(procFile(pid, "cmdline"), []byte(Name+"\x00"))
}

// procFile reads the start of a process's file in three system calls, since it is done for
// every process on the machine. A process that has gone gives nothing.
func procFile(pid int, name string) []byte {
	fd, err := syscall.Open("/proc/"+strconv.Itoa(pid)+"/"+name, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	buf := make([]byte, 512)
	n, _ := syscall.Read(fd, buf)
	_ = syscall.Close(fd)
	return buf[:max(n, 0)]
}
