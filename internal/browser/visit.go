package browser

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"example.com/longhaul/internal/text"
)

// A Visit is one check's use of a browser: its users, the rules that they browse by, and what befell them.
type Visit struct {
	browser *Browser
	rules   Rules
	users   []*User

	dismiss bool
	answer  *string
	stubs   []*Stub
	report  Report
}

// Rules say how a visit treats the network.
type Rules struct {
	// Ours reports whether an address is the app's. No tab goes elsewhere. It is called from many goroutines.
	Ours func(url string) bool
	// Pending are the paths of requests that stay open by design, which nothing waits for.
	Pending []string
}

// A Report is what a visit's pages have done besides showing things. Each list is bounded.
type Report struct {
	Faults   []string // uncaught exceptions and the app's 5xx answers
	Warnings []string // console errors, and requests that failed otherwise
	Console  []string
	Dialogs  []Dialog
}

// A Dialog is an alert, confirm, prompt or beforeunload box that a page opened.
type Dialog struct {
	Kind, Message string
	Accepted      bool
}

// NewVisit begins a visit, which must be closed.
func (b *Browser) NewVisit(rules Rules) *Visit { return &Visit{browser: b, rules: rules} }

// Report gives what has happened so far.
func (v *Visit) Report() Report {
	v.browser.mu.Lock()
	defer v.browser.mu.Unlock()
	return v.report
}

func note(list *[]string, line string) {
	if line = text.Line(line, 400); len(*list) < 50 && !slices.Contains(*list, line) {
		*list = append(*list, line)
	}
}

func (v *Visit) fail(why string) { note(&v.report.Faults, why) }
func (v *Visit) warn(why string) { note(&v.report.Warnings, why) }

// AnswerDialogs says how to answer native dialogs from now on. A nil answer gives a prompt its own default.
func (v *Visit) AnswerDialogs(accept bool, answer *string) {
	v.browser.mu.Lock()
	defer v.browser.mu.Unlock()
	v.dismiss, v.answer = !accept, answer
}

// A Stub stands in for the answer to a page's own fetch or XMLHttpRequest. Documents and scripts cannot be stubbed.
type Stub struct {
	Method string
	URL    string // a path of the app, or a whole address; * stands for anything
	Status int    // 0 holds the request back until the stub is lifted
	Body   string

	used bool
	held []func()
}

// SetStub adds a stub, in place of any for the same requests.
func (v *Visit) SetStub(ctx context.Context, stub *Stub) error {
	v.LiftStub(stub.Method, stub.URL)
	v.browser.mu.Lock()
	v.stubs = append(v.stubs, stub)
	intercept := v.interception()
	v.browser.mu.Unlock()
	for _, u := range v.users {
		if err := u.broadcast(ctx, intercept); err != nil {
			return err
		}
	}
	return nil
}

// LiftStub ends a stub and lets through what it held. It reports whether there was one.
func (v *Visit) LiftStub(method, url string) bool {
	v.browser.mu.Lock()
	defer v.browser.mu.Unlock()
	i := slices.IndexFunc(v.stubs, func(s *Stub) bool { return s.Method == method && s.URL == url })
	if i < 0 {
		return false
	}
	for _, release := range v.stubs[i].held {
		release()
	}
	v.stubs = slices.Delete(v.stubs, i, i+1)
	return true
}

// Used reports whether a page has made a request that the stub took.
func (v *Visit) Used(stub *Stub) bool {
	v.browser.mu.Lock()
	defer v.browser.mu.Unlock()
	return stub.used
}

func (v *Visit) interception() request {
	patterns := []params{{"resourceType": "Document"}}
	if len(v.stubs) > 0 {
		patterns = []params{{"urlPattern": "*"}}
	}
	return request{"Fetch.enable", params{"patterns": patterns}}
}

// Glob reports whether s fits a pattern in which * stands for anything.
func Glob(pattern, s string) bool {
	matched, _ := regexp.MatchString("(?s)^"+strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")+"$", s)
	return matched
}

// fits reports whether an address fits a path or a whole address. Its query counts only if the pattern has one.
func fits(pattern, address string) bool {
	if u, err := url.Parse(address); err == nil && strings.HasPrefix(pattern, "/") {
		address = u.RequestURI()
	}
	if !strings.Contains(pattern, "?") {
		address, _, _ = strings.Cut(address, "?")
	}
	return Glob(pattern, address)
}

type pausedRequest struct {
	ID      string `json:"requestId"`
	Network string `json:"networkId"`
	Frame   string `json:"frameId"`
	Type    string `json:"resourceType"`
	Request struct {
		URL     string            `json:"url"`
		Method  string            `json:"method"`
		Headers map[string]string `json:"headers"`
	} `json:"request"`
}

// decide lets a paused request go on, answers it, or holds it. ours is what Rules.Ours said of it.
func (t *Tab) decide(p pausedRequest, ours bool) {
	v, b := t.user.visit, t.user.browser
	proceed := func() { b.send(t, request{"Fetch.continueRequest", params{"requestId": p.ID}}, nil) }
	answer := func(status int, kind, body string) {
		headers := []params{{"name": "Content-Type", "value": kind}, {"name": "Cache-Control", "value": "no-cache"}}
		if origin := p.Request.Headers["Origin"]; origin != "" {
			headers = append(headers, params{"name": "Access-Control-Allow-Origin", "value": origin}, params{"name": "Access-Control-Allow-Credentials", "value": "true"})
		}
		b.send(t, request{"Fetch.fulfillRequest", params{
			"requestId": p.ID, "responseCode": status, "responseHeaders": headers, "body": base64.StdEncoding.EncodeToString([]byte(body)),
		}}, nil)
	}
	if p.Type == "Document" && p.Frame == t.id && !ours {
		// The tab gets the address, so that a check can say where a link leads, but nothing is asked of that server.
		answer(200, "text/html", `<link rel="icon" href="data:,">`)
		return
	}
	i := slices.IndexFunc(v.stubs, func(s *Stub) bool {
		// The app's successes must be its own, and a path means a path of the app.
		succeeds := s.Status > 0 && s.Status < 400
		return (p.Type == "XHR" || p.Type == "Fetch") && s.Method == p.Request.Method && fits(s.URL, p.Request.URL) &&
			(ours && !succeeds || !ours && !strings.HasPrefix(s.URL, "/"))
	})
	if i < 0 {
		proceed()
		return
	}
	stub := v.stubs[i]
	stub.used = true
	r := t.request(p.Network)
	if stub.Status == 0 {
		r.held = true
		stub.held = append(stub.held, func() { r.held = false; proceed() })
		return
	}
	r.stubbed = true
	kind := "text/plain; charset=utf-8"
	if json.Valid([]byte(stub.Body)) {
		kind = "application/json"
	}
	answer(stub.Status, kind, stub.Body)
}

func (d Dialog) String() string {
	outcome := "dismissed"
	if d.Accepted {
		outcome = "accepted"
	}
	return fmt.Sprintf("%s %q (%s)", d.Kind, text.Clip(d.Message, 200), outcome)
}
