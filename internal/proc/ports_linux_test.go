package proc

import (
	"maps"
	"net"
	"net/netip"
	"slices"
	"testing"
)

func TestBothWaysOfListingSockets(t *testing.T) {
	for _, address := range []string{"127.0.0.1:0", "[::1]:0"} {
		l, err := net.Listen("tcp", address)
		orPanic(err)
		want := netip.MustParseAddrPort(l.Addr().String())
		for _, sockets := range []map[string]netip.AddrPort{listeningSockets(), socketsByProc()} {
			if !slices.Contains(slices.Collect(maps.Values(sockets)), want) {
				t.Errorf("%s is not in %v", want, sockets)
			}
		}
		orPanic(l.Close())
	}
}

func BenchmarkSockets(b *testing.B) {
	b.Run("netlink", func(b *testing.B) {
		for b.Loop() {
			_, err := socketsByNetlink()
			orPanic(err)
		}
	})
	b.Run("proc", func(b *testing.B) {
		for b.Loop() {
			socketsByProc()
		}
	})
}
