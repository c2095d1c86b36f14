package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// childCPU is the CPU time of all descendants that have ended. Call it only between commands: it adopts
// and reaps orphans, which is what a killed browser's processes become.
func childCPU() time.Duration {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	for {
		if pid, _ := unix.Wait4(-1, nil, unix.WNOHANG, nil); pid <= 0 {
			break
		}
	}
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_CHILDREN, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// treeMemory is the memory of this process and its descendants that no file backs, with shared pages counted once.
func treeMemory() int { return memoryUnder("self") }

func memoryUnder(pid string) (bytes int) {
	rollup, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup") // a process that has just ended counts as 0
	for line := range strings.Lines(string(rollup)) {
		var name string
		var kb int
		if _, err := fmt.Sscan(line, &name, &kb); err == nil && (name == "Pss_Anon:" || name == "Pss_Shmem:") {
			bytes += kb << 10
		}
	}
	threads, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, thread := range threads {
		children, _ := os.ReadFile(thread)
		for child := range strings.FieldsSeq(string(children)) {
			bytes += memoryUnder(child)
		}
	}
	return bytes
}
