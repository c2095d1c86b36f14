package proc

import (
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/windows"
)

func listenersOf(pids []int) []netip.AddrPort {
	return netstat(func(pid int) bool { return slices.Contains(pids, pid) })
}

func allListeners() []netip.AddrPort {
	return netstat(func(int) bool { return true })
}

func netstat(keep func(pid int) bool) []netip.AddrPort {
	cmd := exec.Command(filepath.Join(os.Getenv("SystemRoot"), "System32", "netstat.exe"), "-ano")
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
	out, _ := cmd.Output() // What could be read is the best answer there is.
	var found []netip.AddrPort
	for line := range strings.Lines(string(out)) {
		// The word for the state is translated, but only a listener has no remote port.
		fields := strings.Fields(line)
		if len(fields) < 5 || fields[0] != "TCP" || !strings.HasSuffix(fields[2], ":0") {
			continue
		}
		pid, _ := strconv.Atoi(fields[len(fields)-1])
		if address, err := netip.ParseAddrPort(fields[1]); err == nil && keep(pid) {
			found = append(found, address)
		}
	}
	return found
}
