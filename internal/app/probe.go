package app

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

// An answer is what a URL said to a GET. The zero answer means that it does not speak HTTP.
type answer struct {
	status int
	page   bool // A successful HTML page.
}

// warming reports whether a proxy or server says that the app behind it is not up yet.
func (a answer) warming() bool {
	return a.status == http.StatusBadGateway || a.status == http.StatusServiceUnavailable || a.status == http.StatusGatewayTimeout
}

// ask gets a URL as a browser would, following redirects only within its host and port.
// It waits as long as ctx allows, since development servers compile on the first request.
func ask(ctx context.Context, url string) answer {
	const mostRedirects, sniffSize = 8, 512
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return answer{}
	}
	request.Header.Set("Accept", "text/html,*/*;q=0.8")
	request.Header.Set("User-Agent", "longhaul")
	client := http.Client{
		Transport: &http.Transport{
			DialContext:       dial,
			DisableKeepAlives: true,
			// Development certificates are self-signed, and nothing secret is sent.
			TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
		},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if next.URL.Host != request.URL.Host || len(via) > mostRedirects {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}
	response, err := client.Do(request)
	if err != nil {
		return answer{}
	}
	defer response.Body.Close()
	kind := strings.ToLower(response.Header.Get("Content-Type"))
	var start []byte
	if response.ContentLength != 0 && (kind == "" || response.StatusCode == http.StatusBadRequest || strings.Contains(kind, "html")) {
		// The body may be a stream that never ends.
		timer := time.AfterFunc(time.Second/4, func() { _ = response.Body.Close() })
		start, _ = io.ReadAll(io.LimitReader(response.Body, sniffSize))
		timer.Stop()
	}
	body := strings.TrimSpace(string(start))
	if response.StatusCode == http.StatusUpgradeRequired ||
		response.StatusCode == http.StatusBadRequest && (strings.Contains(body, "WebSocket") || strings.Contains(body, "HTTPS")) {
		return answer{} // A debugger, a hot-reload socket, or a port that wants TLS.
	}
	if kind == "" {
		kind = http.DetectContentType(start)
	}
	// Express and Flask label every plain string as HTML, so the label alone is not enough.
	markup := strings.Contains(body, "<") || body == "" && response.ContentLength < 0
	return answer{status: response.StatusCode, page: response.StatusCode/100 == 2 && strings.Contains(kind, "html") && markup}
}

// dial takes localhost and the names under it to loopback without asking DNS, as browsers do.
func dial(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: 5 * time.Second}
	host, port, err := net.SplitHostPort(address)
	if err != nil || !isLocalhost(host) {
		return dialer.DialContext(ctx, network, address)
	}
	if conn, err := dialer.DialContext(ctx, network, "127.0.0.1:"+port); err == nil {
		return conn, nil
	}
	return dialer.DialContext(ctx, network, "[::1]:"+port)
}

// accepts reports whether something takes connections at a site.
func accepts(ctx context.Context, s site) bool {
	conn, err := dial(ctx, "tcp", strings.TrimPrefix(s.String(), s.scheme+"://"))
	return err == nil && conn.Close() == nil
}
