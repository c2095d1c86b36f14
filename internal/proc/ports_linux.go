package proc

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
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
	if sockets, err := socketsByNetlink(); err == nil {
		return sockets
	}
	return socketsByProc() // Sandboxes such as gVisor have no socket diagnostics.
}

// socketsByNetlink asks the kernel for listeners alone, which is many times quicker than
// having it walk its table of connections for /proc. See sock_diag(7).
func socketsByNetlink() (map[string]netip.AddrPort, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	sockets := map[string]netip.AddrPort{}
	buffer := make([]byte, 32<<10)
	for family, addressSize := range map[uint8]int{unix.AF_INET: 4, unix.AF_INET6: 16} {
		request := struct {
			unix.NlMsghdr
			Family, Protocol, _, _ uint8
			States                 uint32
			_                      [48]byte
		}{Family: family, Protocol: unix.IPPROTO_TCP, States: 1 << unix.BPF_TCP_LISTEN}
		request.NlMsghdr = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST | unix.NLM_F_DUMP}
		n, _ := binary.Encode(buffer, binary.NativeEndian, request) // It fits.
		if _, err := unix.Write(fd, buffer[:n]); err != nil {
			return nil, err
		}
		for done := false; !done; {
			if n, err = unix.Read(fd, buffer); err != nil {
				return nil, err
			}
			messages, err := syscall.ParseNetlinkMessage(buffer[:n])
			if err != nil {
				return nil, err
			}
			for _, m := range messages {
				const port, source, inode, size = 4, 8, 68, 72 // In a struct inet_diag_msg.
				if done = m.Header.Type == unix.NLMSG_DONE && bytes.Count(m.Data, []byte{0}) == len(m.Data); done {
					break
				}
				if m.Header.Type != unix.SOCK_DIAG_BY_FAMILY || len(m.Data) < size {
					return nil, errors.ErrUnsupported
				}
				address, _ := netip.AddrFromSlice(m.Data[source : source+addressSize])
				sockets[fmt.Sprint(binary.NativeEndian.Uint32(m.Data[inode:]))] = netip.AddrPortFrom(address.Unmap(), binary.BigEndian.Uint16(m.Data[port:]))
			}
		}
	}
	return sockets, nil
}

func socketsByProc() map[string]netip.AddrPort {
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
