package server

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	mcpserver "github.com/mark3labs/mcp-go/server"
)

const (
	// TokenVariable names the environment variable that holds the token of `longhaul serve --http`.
	TokenVariable = "LONGHAUL_TOKEN"
	// MaxRequestBytes bounds the body of an HTTP request.
	MaxRequestBytes = 8 << 20
)

// HTTPOptions say who may call a server over HTTP.
type HTTPOptions struct {
	// Token must come with every request, as "Authorization: Bearer TOKEN". Whoever has it
	// can run commands as the server's user.
	Token string
	// Hosts are the names by which clients reach the server, besides localhost and IP addresses.
	Hosts []string
}

// Handler returns a handler that speaks Streamable HTTP, at whatever path it is mounted.
func (s *Server) Handler(options HTTPOptions) (http.Handler, error) {
	if options.Token == "" || strings.ContainsFunc(options.Token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("serving over HTTP needs a token of visible ASCII characters")
	}
	streamable := mcpserver.NewStreamableHTTPServer(s.mcp,
		mcpserver.WithMaxRequestBodyBytes(MaxRequestBytes),
		mcpserver.WithSessionIdleTTL(24*time.Hour),
		mcpserver.WithDisableLocalhostProtection(true), // admit checks the host, and on every interface.
	)
	context.AfterFunc(s.open, func() { _ = streamable.Shutdown(context.Background()) }) // With no listener of its own it cannot fail.
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if options.admit(w, r) {
			streamable.ServeHTTP(w, r)
		}
	}), nil
}

// admit reports whether a request may go on, and answers it if not.
func (o HTTPOptions) admit(w http.ResponseWriter, r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	switch name := hostName(r.Host); {
	case !o.answersTo(name):
		http.Error(w, fmt.Sprintf("This server does not answer to the name %q. Its --allow-host flag adds one.", name), http.StatusForbidden)
	case !sameOrigin(r):
		http.Error(w, "Pages of another origin may not call this server.", http.StatusForbidden)
	case !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(strings.TrimSpace(token)), []byte(o.Token)) != 1:
		w.Header().Set("WWW-Authenticate", `Bearer realm="longhaul"`)
		http.Error(w, `Send the server's token in the header "Authorization: Bearer TOKEN".`, http.StatusUnauthorized)
	default:
		return true
	}
	return false
}

// answersTo stops DNS rebinding, by which a web page gives its own name to this machine.
// An IP address cannot be rebound.
func (o HTTPOptions) answersTo(name string) bool {
	_, err := netip.ParseAddr(name)
	return err == nil || name == "localhost" || slices.ContainsFunc(o.Hosts, func(host string) bool { return hostName(host) == name })
}

func hostName(hostPort string) string {
	return strings.ToLower((&url.URL{Host: hostPort}).Hostname())
}

// sameOrigin also shuts out the project's own app, which runs unreviewed code on another port.
func sameOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	u, err := url.Parse(origin)
	return origin == "" || err == nil && strings.EqualFold(u.Host, r.Host)
}
