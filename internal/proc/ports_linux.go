package proc

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
)

func addListeners(members []Member) {
	sockets := sync.OnceValue(listeningSockets)
	for i, member := range members {
		dir := fmt.Sprintf("/proc/%d/fd/", member.Pid)
		entries, _ := os.ReadDir(dir) // It may have just ended.
		for _, entry := range entries {
			link, _ := os.Readlink(dir + entry.Name())
			if inode, ok := strings.CutPrefix(link, "socket:["); ok {
				if address, ok := sockets()[strings.TrimSuffix(inode, "]")]; ok {
					members[i].Listeners = append(members[i].Listeners, address)
				}
			}
		}
	}
}

// Listeners are the TCP addresses that anything on this machine listens on.
func Listeners() []netip.AddrPort {
	return slices.Collect(maps.Values(listeningSockets()))
}

// listeningSockets maps the inode of each listening socket to its address.
func listeningSockets() map[string]netip.AddrPort {
	const local, state, inode, listening = 1, 3, 9, "0A"
	sockets := map[string]netip.AddrPort{}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		f, err := os.Open(table)
		if err != nil {
			continue // IPv6 is off.
		}
		for lines := bufio.NewScanner(f); lines.Scan(); {
			if fields := strings.Fields(lines.Text()); len(fields) > inode && fields[state] == listening {
				sockets[fields[inode]] = kernelAddress(fields[local])
			}
		}
		_ = f.Close()
	}
	return sockets
}

// kernelAddress reads "0100007F:1F90", whose address is 32-bit words in the machine's byte order.
func kernelAddress(s string) netip.AddrPort {
	host, port, _ := strings.Cut(s, ":")
	raw, _ := hex.DecodeString(host)
	for word := range slices.Chunk(raw, 4) {
		binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
	}
	address, _ := netip.AddrFromSlice(raw)
	number, _ := strconv.ParseUint(port, 16, 16)
	return netip.AddrPortFrom(address.Unmap(), uint16(number))
}
