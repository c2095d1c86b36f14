package proc

import (
	"net/netip"
	"os/exec"
	"strconv"
	"strings"
)

func listenersOf(pids []int) []netip.AddrPort {
	list := make([]string, len(pids))
	for i, pid := range pids {
		list[i] = strconv.Itoa(pid)
	}
	// lsof exits 1 when it finds nothing.
	out, _ := exec.Command("/usr/sbin/lsof", "-nP", "-a", "-iTCP", "-sTCP:LISTEN", "-Fn", "-p", strings.Join(list, ",")).Output()
	var found []netip.AddrPort
	for _, field := range strings.Fields(string(out)) {
		if name, ok := strings.CutPrefix(field, "n"); ok {
			if address, err := netip.ParseAddrPort(strings.Replace(name, "*", "[::]", 1)); err == nil {
				found = append(found, address)
			}
		}
	}
	return found
}

// allListeners asks netstat, since lsof sees only this user's processes. Only the ports are kept.
func allListeners() []netip.AddrPort {
	const local, state = 3, 5
	out, _ := exec.Command("/usr/sbin/netstat", "-an", "-p", "tcp").Output()
	var found []netip.AddrPort
	for line := range strings.Lines(string(out)) {
		if fields := strings.Fields(line); len(fields) > state && fields[state] == "LISTEN" {
			if port, err := strconv.ParseUint(fields[local][strings.LastIndex(fields[local], ".")+1:], 10, 16); err == nil {
				found = append(found, netip.AddrPortFrom(netip.IPv6Unspecified(), uint16(port)))
			}
		}
	}
	return found
}
