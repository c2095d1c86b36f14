package app

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"example.com/longhaul/internal/text"
)

// A site is a URL's scheme, host and port.
type site struct {
	scheme, host string
	port         uint16
}

func (s site) String() string {
	return s.scheme + "://" + net.JoinHostPort(s.host, strconv.Itoa(int(s.port)))
}

// parseURL reads an http or https URL as people type one, with or without the scheme.
func parseURL(raw string) (*url.URL, site, error) {
	full := strings.TrimSpace(raw)
	if !strings.Contains(full, "://") {
		full = "http://" + full
	}
	invalid := fmt.Errorf("%q is not a URL such as http://localhost:3000", text.Line(raw, 80))
	u, err := url.Parse(full)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || strings.Trim(u.Hostname(), "0123456789") == "" {
		return nil, site{}, invalid
	}
	if u.User != nil {
		return nil, site{}, fmt.Errorf("leave the user and password out of the URL for %s, since app.toml is committed", text.Line(u.Host, 80))
	}
	u.Host = strings.ToLower(u.Host)
	if host := u.Hostname(); host == "0.0.0.0" || host == "::" { // Servers print where they bind.
		u.Host = strings.TrimSuffix("localhost:"+u.Port(), ":")
	}
	s := site{scheme: u.Scheme, host: u.Hostname(), port: 80}
	if u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		if err != nil || port == 0 {
			return nil, site{}, invalid
		}
		s.port = uint16(port)
	} else if s.scheme == "https" {
		s.port = 443
	}
	return u, s, nil
}

// cleanURL is a URL with its scheme and without a bare "/" for a path.
func cleanURL(raw string) (string, error) {
	u, _, err := parseURL(raw)
	if err != nil {
		return "", err
	}
	if u.Path == "/" && u.RawQuery == "" && u.Fragment == "" {
		u.Path = ""
	}
	return u.String(), nil
}

// NamesPort reports whether the config's url has a port of its own.
func (c Config) NamesPort() bool {
	u, _, err := parseURL(c.URL)
	return err == nil && u.Port() != ""
}

// OnPort gives the config with another port in its url, if that names one.
func (c Config) OnPort(port string) Config {
	if u, _, err := parseURL(c.URL); err == nil && u.Port() != "" {
		u.Host = net.JoinHostPort(u.Hostname(), port)
		c.URL = u.String()
	}
	return c
}

var loopbackURL = text.Pattern(`(?i)(https?://(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\])(?::\d+)?)(?:[^\w.:@-]|[.:](?:\s|$)|\.\.|$)`)

// printedSites finds the loopback URLs in a program's output.
func printedSites(output string) []site {
	var sites []site
	for line := range strings.Lines(output) {
		if !strings.Contains(line, "://") {
			continue
		}
		for _, match := range loopbackURL().FindAllStringSubmatch(line, -1) {
			if _, s, err := parseURL(match[1]); err == nil {
				sites = append(sites, s)
			}
		}
	}
	return sites
}

func isLocalhost(host string) bool {
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}

// isHere reports whether a host is this machine and no other.
func isHere(ctx context.Context, host string) bool {
	if isLocalhost(host) {
		return true
	}
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	return err == nil && !slices.ContainsFunc(addresses, func(address netip.Addr) bool {
		if address.Unmap().IsLoopback() {
			return false
		}
		own, _ := net.InterfaceAddrs() // If unknown, only loopback counts.
		return !slices.ContainsFunc(own, func(a net.Addr) bool { return strings.HasPrefix(a.String(), address.Unmap().String()+"/") })
	})
}

// listeners is a set of listening TCP addresses.
type listeners []netip.AddrPort

func (ls listeners) on(port uint16) listeners {
	return slices.DeleteFunc(slices.Clone(ls), func(l netip.AddrPort) bool { return l.Port() != port })
}

func (ls listeners) has(port uint16) bool { return len(ls.on(port)) > 0 }

func (ls listeners) without(others listeners) listeners {
	return slices.DeleteFunc(slices.Clone(ls), func(l netip.AddrPort) bool { return slices.Contains(others, l) })
}

func (ls listeners) ports() []uint16 {
	ports := make([]uint16, len(ls))
	for i, l := range ls {
		ports[i] = l.Port()
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// hosts are the loopback names that lead to these listeners of ours on a port and cannot
// lead to a stranger's, best first. A stranger can hold the same port in the other IP family.
func (ls listeners) hosts(port uint16, strangers listeners) []string {
	var hosts []string
	shared := strangers.has(port)
	for _, l := range ls.on(port) {
		switch address := l.Addr(); {
		case address.IsLoopback():
			hosts = append(hosts, address.String())
		case address.IsUnspecified() && !shared:
			if hosts = append(hosts, "127.0.0.1"); address.Is6() {
				hosts = append(hosts, "::1")
			}
		}
	}
	slices.Sort(hosts)
	hosts = slices.Compact(hosts)
	// localhost comes first, since that is the name in an app's CORS and cookie settings.
	if !shared && (slices.Contains(hosts, "127.0.0.1") || slices.Contains(hosts, "::1") && localhostHasIPv6()) {
		hosts = slices.Insert(hosts, 0, "localhost")
	}
	return hosts
}

// localhostHasIPv6 reports whether a check's commands would find ::1 under that name.
var localhostHasIPv6 = sync.OnceValue(func() bool {
	addresses, _ := net.LookupHost("localhost") // An error means no.
	return slices.Contains(addresses, "::1")
})
