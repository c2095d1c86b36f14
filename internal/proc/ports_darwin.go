package proc

import (
	"net"
	"net/netip"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

func addListeners(members []Member) {
	pids := make([]string, len(members))
	for i, member := range members {
		pids[i] = strconv.Itoa(member.Pid)
	}
	// lsof exits 1 when it finds nothing. Each line is a letter and a value: pid, type, name.
	out, _ := exec.Command("/usr/sbin/lsof", "-nP", "-a", "-iTCP", "-sTCP:LISTEN", "-Fptn", "-p", strings.Join(pids, ",")).Output()
	member, v6 := -1, false
	for _, field := range strings.Fields(string(out)) {
		switch value := field[1:]; field[0] {
		case 'p':
			member = slices.Index(pids, value)
		case 't':
			v6 = value == "IPv6"
		case 'n':
			if address, ok := socketAddress(value, ":", v6); ok && member >= 0 {
				members[member].Listeners = append(members[member].Listeners, address)
			}
		}
	}
}

// Listeners are the TCP addresses that anything on this machine listens on.
func Listeners() []netip.AddrPort {
	const protocol, local, state = 0, 3, 5
	out, _ := exec.Command("/usr/sbin/netstat", "-anl", "-p", "tcp").Output() // lsof sees only this user's.
	var found []netip.AddrPort
	for line := range strings.Lines(string(out)) {
		if fields := strings.Fields(line); len(fields) > state && fields[state] == "LISTEN" {
			if address, ok := socketAddress(fields[local], ".", fields[protocol] != "tcp4"); ok {
				found = append(found, address)
			}
		}
	}
	return found
}

// socketAddress reads a host, which is "*" for any, then a separator and a port.
func socketAddress(s, separator string, v6 bool) (netip.AddrPort, bool) {
	i := strings.LastIndex(s, separator)
	if i < 0 {
		return netip.AddrPort{}, false
	}
	host := strings.Trim(s[:i], "[]")
	if host == "*" {
		if host = "0.0.0.0"; v6 {
			host = "::"
		}
	}
	address, err := netip.ParseAddrPort(net.JoinHostPort(host, s[i+1:]))
	return address, err == nil
}
