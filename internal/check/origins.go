package check

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"

	"example.com/longhaul/internal/text"
)

// An app is where a run may send requests. It is safe for concurrent use.
type app struct {
	origins func() []string

	mu    sync.Mutex
	base  string
	known []string
}

func (a *app) url() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.base
}

func (a *app) moveTo(base string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.base, a.known = base, []string{origin(base)}
}

// origin writes an address's scheme, host and port in one way, or gives "" if it is not a web address.
func origin(address string) string {
	address, _, _ = strings.Cut(address, "#")
	if scheme, rest, ok := strings.Cut(address, "://"); ok {
		host, _, _ := strings.Cut(rest, "/") // a browser allows paths that net/url does not
		address = scheme + "://" + host
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return ""
	}
	host := strings.ToLower(u.Hostname())
	if oneOf(host, "127.0.0.1|::1|0.0.0.0") || strings.HasSuffix(host, ".localhost") {
		host = "localhost"
	}
	return u.Scheme + "://" + net.JoinHostPort(host, cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]))
}

// owns reports whether an address is at one of the app's origins.
func (a *app) owns(address string) bool {
	wanted := origin(address)
	a.mu.Lock()
	defer a.mu.Unlock()
	if !slices.Contains(a.known, wanted) && a.origins != nil { // it may have opened a port since
		a.known = []string{origin(a.base)}
		for _, o := range a.origins() {
			a.known = append(a.known, origin(o))
		}
	}
	return wanted != "" && slices.Contains(a.known, wanted)
}

var errNoApp = errors.New("the app has no URL: have init.sh start its server, or give run_init a start command")

// resolve turns the path of a goto or http line into an address of the app.
func (r *run) resolve(path string) (string, error) {
	base, err := url.Parse(r.app.url())
	if err != nil || base.Host == "" {
		return "", errNoApp
	}
	to, err := base.Parse(path)
	if err != nil {
		return "", fmt.Errorf("%q is not a path; write one such as /settings, with %%25 for a %% sign", text.Line(path, 100))
	}
	// Under another of its names, the app's port may be a stranger's.
	alias := origin(to.String()) == origin(base.String()) && !strings.HasSuffix(to.Hostname(), ".localhost")
	if alias || r.null && origin(to.String()) != "" {
		to.Scheme, to.Host = base.Scheme, base.Host
	}
	if !r.app.owns(to.String()) {
		return "", fmt.Errorf("%s is not at one of the app's origins (it is at %s); write a path such as /settings, or add the origin to origins in .longhaul/app.toml", text.Line(path, 100), r.app.url())
	}
	to.RawQuery = strings.ReplaceAll(to.RawQuery, " ", "%20")
	return to.String(), nil
}
