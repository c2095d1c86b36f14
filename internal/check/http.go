package check

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/longhaul/internal/browser"
	"example.com/longhaul/internal/text"
)

type response struct {
	status int
	header http.Header
	body   string
}

var formBody = text.Pattern(`^[\w.%\[\]-]+=`)

// request does an http line.
func (r *run) request(ctx context.Context, c *command, limit time.Duration) error {
	r.response, r.output = nil, ""
	address, err := r.resolve(c.args[1])
	if err != nil {
		return err
	}
	jar, err := r.jar(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no full answer within %v; if it is only slow, put a longer `timeout` before this line", limit))
	defer cancel()
	body := strings.Join(c.args[2:], "")
	req, err := http.NewRequestWithContext(ctx, c.args[0], address, strings.NewReader(body))
	if err != nil {
		return err
	}
	switch {
	case formBody().MatchString(body):
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	case strings.HasPrefix(body, "{") || strings.HasPrefix(body, "[") || json.Valid([]byte(body)):
		req.Header.Set("Content-Type", "application/json")
	}
	req.Header.Set("Accept", "*/*")
	maps.Copy(req.Header, r.person.headers)
	maps.DeleteFunc(req.Header, func(_ string, values []string) bool { return values[0] == "" })

	client := http.Client{Jar: jar, Transport: transport{}, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		switch {
		case c.noFollow:
			return http.ErrUseLastResponse
		case !r.app.owns(next.URL.String()):
			return fmt.Errorf("it redirects to %s, which is not one of the app's origins; to assert the redirect itself, put `status %d` after this line", text.Line(next.URL.String(), 150), next.Response.StatusCode)
		case len(via) >= 10:
			return errors.New("it redirects without end")
		}
		return nil
	}}
	res, err := client.Do(req)
	if err != nil {
		return fmt.Errorf("the request failed: %w", errors.Unwrap(err))
	}
	defer res.Body.Close()
	content, err := readBounded(res.Body)
	if err != nil {
		return err
	}
	r.response = &response{res.StatusCode, res.Header, content}
	r.output = text.Clip(res.Status+"\n"+content, maxOutput)
	fmt.Fprintln(&r.log, text.Clip(res.Status+"\n"+content, 4000))
	if res.StatusCode >= 500 && r.fault == "" {
		r.fault = fmt.Sprintf("%s %s answered %d", req.Method, text.Line(c.args[1], 200), res.StatusCode)
	}
	return nil
}

// transport goes straight to the app, on a new connection each time, since the app may have restarted.
// On this machine, it takes a development server's own certificate as the browser does.
type transport struct{}

func (transport) RoundTrip(req *http.Request) (*http.Response, error) {
	local := strings.HasPrefix(origin(req.URL.String()), "https://localhost:")
	return (&http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: local}}).RoundTrip(req)
}

// jar gives the current person's cookies. In a check with pages they are the browser's, so that one login serves both.
func (r *run) jar(ctx context.Context) (http.CookieJar, error) {
	if r.visit != nil && !r.hung {
		err := r.open(ctx)
		return tabJar{ctx, r.person.tab}, err
	}
	if r.person.jar == nil {
		r.person.jar, _ = cookiejar.New(nil) // it never fails
	}
	return r.person.jar, nil
}

// A tabJar is a tab's cookies. A jar cannot report errors; a lost cookie shows in the app's answer.
type tabJar struct {
	ctx context.Context
	tab *browser.Tab
}

func (j tabJar) Cookies(u *url.URL) []*http.Cookie {
	ctx, cancel := context.WithTimeout(j.ctx, grace)
	defer cancel()
	cookies, _ := j.tab.Cookies(ctx, u.String())
	return cookies
}

func (j tabJar) SetCookies(u *url.URL, cookies []*http.Cookie) {
	ctx, cancel := context.WithTimeout(j.ctx, grace)
	defer cancel()
	for _, c := range cookies {
		_ = j.tab.SetCookie(ctx, u.String(), c)
	}
}

// lookUp follows a dotted path into a JSON document. A negative index counts from the end,
// length is an array's, and "." is the whole.
func lookUp(document, path string) (json.RawMessage, error) {
	value := json.RawMessage(strings.TrimSpace(strings.TrimPrefix(document, "\uFEFF")))
	if !json.Valid(value) {
		return nil, errors.New("the response is not JSON")
	}
	at := "the response"
	for key := range strings.FieldsFuncSeq(strings.TrimPrefix(path, "$."), func(r rune) bool { return strings.ContainsRune(".[]", r) }) {
		var members map[string]json.RawMessage
		var items []json.RawMessage
		switch {
		case value[0] == '{' && json.Unmarshal(value, &members) == nil:
			if value = members[key]; value == nil {
				return nil, fmt.Errorf("%s has no %q; it has %s", at, key, text.Some(append(slices.Sorted(maps.Keys(members)), "nothing else"), 12))
			}
		case value[0] == '[' && json.Unmarshal(value, &items) == nil:
			i, err := strconv.Atoi(key)
			switch {
			case key == "length":
				value = json.RawMessage(strconv.Itoa(len(items)))
			case err != nil || i >= len(items) || i < -len(items):
				return nil, fmt.Errorf("%s is an array of %s, and has no %q", at, text.Count(len(items), "item"), key)
			default:
				value = items[(i+len(items))%len(items)]
			}
		default:
			return nil, fmt.Errorf("%s is %s, and has no %q", at, text.Line(string(value), 80), key)
		}
		at = strconv.Quote(key)
	}
	return value, nil
}

// plainJSON gives a string without its quotes, and any other value compactly.
func plainJSON(value json.RawMessage) (s string, isString bool) {
	if value[0] == '"' && json.Unmarshal(value, &s) == nil {
		return s, true
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, value) // lookUp has validated it
	return compact.String(), false
}

func escapeJSON(s string) string {
	quoted, _ := json.Marshal(s)
	return string(quoted[1 : len(quoted)-1])
}
