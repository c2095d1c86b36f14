package proc

import (
	"maps"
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

func addListeners(members []Member) {
	byPid := netstat()
	for i, member := range members {
		members[i].Listeners = byPid[member.Pid]
	}
}

// Listeners are the TCP addresses that anything on this machine listens on.
func Listeners() []netip.AddrPort {
	return slices.Concat(slices.Collect(maps.Values(netstat()))...)
}

// netstat gives the listening addresses by pid.
func netstat() map[int][]netip.AddrPort {
	cmd := exec.Command(filepath.Join(os.Getenv("SystemRoot"), "System32", "netstat.exe"), "-ano")
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
	out, _ := cmd.Output() // What could be read is the best answer there is.
	found := map[int][]netip.AddrPort{}
	for line := range strings.Lines(string(out)) {
		// The word for the state is translated, but only a listener has no remote port.
		fields := strings.Fields(line)
		if len(fields) < 5 || fields[0] != "TCP" || !strings.HasSuffix(fields[2], ":0") {
			continue
		}
		pid, _ := strconv.Atoi(fields[len(fields)-1])
		if address, err := netip.ParseAddrPort(fields[1]); err == nil {
			found[pid] = append(found[pid], address)
		}
	}
	return found
}
