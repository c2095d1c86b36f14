package browser

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp/jsonv2"

	"example.com/longhaul/internal/text"
)

// handle takes an event of the tab. It runs under the lock, and so never waits for the browser.
func (t *Tab) handle(method string, data []byte) {
	switch domain, name, _ := strings.Cut(method, "."); {
	case method == "Inspector.targetCrashed":
		t.end(errCrashed)
	case method == "Fetch.requestPaused":
		var paused pausedRequest
		if decode(data, &paused) == nil {
			t.ifOurs(paused.Request.URL, func(ours bool) { t.decide(paused, ours) })
		}
	case method == "Input.dragIntercepted":
		var event struct {
			Data jsonv2.Value `json:"data"`
		}
		if decode(data, &event) == nil {
			t.dragged = []byte(event.Data)
		}
	case method == "Log.entryAdded":
		t.handleLog(data)
	case domain == "Page":
		t.handlePage(name, data)
	case domain == "Runtime":
		t.handleRuntime(name, data)
	case domain == "Network" && !strings.HasSuffix(name, "ExtraInfo") && name != "dataReceived":
		t.handleNetwork(name, data)
	}
}

// ifOurs asks whether an address is the app's, which may take a look at the system, and then calls do under the lock.
func (t *Tab) ifOurs(address string, do func(ours bool)) {
	t.asking++
	go func() {
		ours := t.user.visit.rules.Ours(address)
		t.locked(func() {
			t.asking--
			do(ours)
			t.user.wake()
		})
	}()
}

// A document is what a frame shows.
type document struct {
	Frame       string `json:"id"`
	Loader      string `json:"loaderId"`
	URL         string `json:"url"`
	Fragment    string `json:"urlFragment"`
	Unreachable string `json:"unreachableUrl"`
}

func (d document) address() string { return cmp.Or(d.Unreachable, d.URL+d.Fragment) }

func (t *Tab) enterDocument(d document) {
	t.forget(func(r *pending) bool { return r.loader != d.Loader && (d.Frame == t.id || r.frame == d.Frame) })
	if d.Frame == t.id {
		t.url, t.unreachable, t.frames = d.address(), d.Unreachable != "", nil
		t.documents++
	}
}

func (t *Tab) handlePage(name string, data []byte) {
	var event struct {
		FrameID     string   `json:"frameId"`
		Parent      string   `json:"parentFrameId"`
		URL         string   `json:"url"`
		Disposition string   `json:"disposition"`
		Type        string   `json:"type"`
		Message     string   `json:"message"`
		Default     string   `json:"defaultPrompt"`
		Node        int      `json:"backendNodeId"`
		Frame       document `json:"frame"`
	}
	if decode(data, &event) != nil {
		return
	}
	v, top := t.user.visit, event.FrameID == t.id
	switch name {
	case "frameAttached":
		t.frames = append(t.frames, &frame{id: event.FrameID, parent: t.frame(event.Parent)})
	case "frameDetached":
		t.frames = slices.DeleteFunc(t.frames, func(f *frame) bool { return f.id == event.FrameID })
		t.forget(func(r *pending) bool { return r.frame == event.FrameID })
	case "frameRequestedNavigation":
		if top && event.Disposition == "currentTab" {
			t.leaving = time.Now().Add(time.Second)
		}
	case "frameStartedLoading", "frameStoppedLoading":
		if top {
			t.loading, t.leaving = name == "frameStartedLoading", time.Time{}
			t.activity++
		}
	case "domContentEventFired":
		t.loading = t.waitingFor(func(r *pending) bool { return r.kind == "Document" && r.frame == t.id && !r.answered }) != ""
	case "frameNavigated":
		t.enterDocument(event.Frame)
	case "navigatedWithinDocument":
		if top {
			t.url, t.leaving = event.URL, time.Time{}
			t.documents++
		}
	case "fileChooserOpened":
		t.chooser = event.Node
	case "javascriptDialogOpening":
		// Dismissing the question about leaving a page would leave a goto waiting for ever.
		accept := !v.dismiss || event.Type == "beforeunload"
		if len(v.report.Dialogs) < 200 {
			v.report.Dialogs = append(v.report.Dialogs, Dialog{event.Type, text.Clip(event.Message, 4000), accept})
		}
		t.user.browser.send(t, request{"Page.handleJavaScriptDialog", params{"accept": accept, "promptText": *cmp.Or(v.answer, &event.Default)}}, nil)
	}
}

// A remoteObject is a JavaScript value as the protocol describes it.
type remoteObject struct {
	Value       jsonv2.Value `json:"value"`
	Description string       `json:"description"`
	ID          string       `json:"objectId"`
}

func (o remoteObject) String() string {
	var s string
	if decode(o.Value, &s) != nil {
		s = string(o.Value)
	}
	return cmp.Or(o.Description, s)
}

type exception struct {
	Text  string       `json:"text"`
	Value remoteObject `json:"exception"`
}

// String gives the message and the place where it was thrown.
func (e exception) String() string {
	message, stack, _ := strings.Cut(cmp.Or(e.Value.String(), e.Text), "\n    at ")
	if place, _, _ := strings.Cut(stack, "\n"); strings.Contains(place, "://") {
		return text.Clip(message, 250) + " at " + place
	}
	return message
}

func (t *Tab) handleRuntime(name string, data []byte) {
	var event struct {
		Context struct {
			ID  int `json:"id"`
			Aux struct {
				Default bool   `json:"isDefault"`
				Frame   string `json:"frameId"`
			} `json:"auxData"`
		} `json:"context"`
		Exception exception      `json:"exceptionDetails"`
		Type      string         `json:"type"`
		Args      []remoteObject `json:"args"`
	}
	if decode(data, &event) != nil {
		return
	}
	v := t.user.visit
	switch name {
	case "executionContextCreated":
		if f := t.frame(event.Context.Aux.Frame); f != nil && event.Context.Aux.Default {
			f.context = event.Context.ID
		}
	case "exceptionThrown":
		v.fail("uncaught " + event.Exception.String())
	case "consoleAPICalled":
		line := "console." + event.Type + ":"
		for _, arg := range event.Args[:min(len(event.Args), 10)] {
			line += " " + text.Clip(arg.String(), 400)
		}
		if note(&v.report.Console, line); event.Type == "error" {
			v.warn(line)
		}
	}
}

// handleLog takes what the browser itself says of a page: a worker's exception, or why it blocked a request.
func (t *Tab) handleLog(data []byte) {
	var event struct {
		Entry struct {
			Source string `json:"source"`
			Level  string `json:"level"`
			Text   string `json:"text"`
		} `json:"entry"`
	}
	if decode(data, &event) != nil || event.Entry.Level != "error" || event.Entry.Source == "network" {
		return
	}
	if thrown, ok := strings.CutPrefix(event.Entry.Text, "Uncaught "); ok {
		t.user.visit.fail("uncaught " + thrown + " in a worker")
	} else {
		t.user.visit.warn(event.Entry.Text)
	}
}

// A pending is a request that has not finished.
type pending struct {
	what, kind, frame, loader string
	awaited                   bool // the page may change when it finishes
	answered, held, stubbed   bool
}

func (t *Tab) request(id string) *pending {
	if t.requests[id] == nil {
		t.requests[id] = &pending{}
	}
	return t.requests[id]
}

func (t *Tab) forget(over func(*pending) bool) {
	for id, r := range t.requests {
		if over(r) {
			delete(t.requests, id)
		}
	}
}

// waitingFor names an unfinished request that matters, or gives "".
func (t *Tab) waitingFor(matters func(*pending) bool) string {
	for _, r := range t.requests {
		if r.awaited && !r.held && matters(r) {
			return r.what
		}
	}
	return ""
}

// socketEcho is how long after an event stream opens, or a WebSocket opens or sends, a page is expected to hear back.
const socketEcho = 300 * time.Millisecond

var timestamp = text.Pattern(`\d{9,}`)

func (t *Tab) handleNetwork(name string, data []byte) {
	var event struct {
		ID       string `json:"requestId"`
		Loader   string `json:"loaderId"`
		Frame    string `json:"frameId"`
		Type     string `json:"type"`
		Error    string `json:"errorText"`
		Canceled bool   `json:"canceled"`
		Request  struct {
			URL    string `json:"url"`
			Method string `json:"method"`
		} `json:"request"`
		Response struct {
			URL     string            `json:"url"`
			Status  int               `json:"status"`
			Mime    string            `json:"mimeType"`
			Headers map[string]string `json:"headers"`
		} `json:"response"`
	}
	if decode(data, &event) != nil {
		return
	}
	v := t.user.visit
	switch name {
	case "requestWillBeSent":
		r, address := t.request(event.ID), event.Request.URL
		r.what, r.kind, r.frame, r.loader = event.Request.Method+" "+t.shorten(address), event.Type, event.Frame, event.Loader
		// A worker's script has no loader, and its end is told to the worker. The same request over and over is polling.
		path, query, _ := strings.Cut(r.what, "?")
		key := path + timestamp().ReplaceAllString(query, "")
		if len(t.repeats) > 5000 {
			clear(t.repeats)
		}
		t.repeats[key]++
		r.awaited = slices.Contains([]string{"Document", "XHR", "Fetch", "Script", "Stylesheet", "Image"}, r.kind) && r.loader != "" &&
			(t.repeats[key] <= 3 || event.Request.Method != "GET") && !strings.Contains(address, "transport=polling") &&
			(r.kind != "Image" || strings.HasPrefix(r.what, "GET /")) &&
			!slices.ContainsFunc(v.rules.Pending, func(path string) bool { return fits(path, address) })
		if r.awaited {
			t.activity++
		}
	case "responseReceived":
		r, response := t.request(event.ID), event.Response
		r.answered = true
		// An event stream never ends, nor does an uncacheable body that the page leaves unread. The page counts the bodies that it reads.
		if response.Mime == "text/event-stream" && strings.HasPrefix(r.what, "GET") || r.kind == "Fetch" && response.Mime != "text/event-stream" && noStore(response.Headers) {
			r.awaited = false
		}
		if response.Mime == "text/event-stream" {
			t.expectEcho(name)
		}
		what := fmt.Sprintf("%s answered %d", cmp.Or(r.what, t.shorten(response.URL)), response.Status)
		if response.Status < 400 || r.stubbed || strings.HasSuffix(response.URL, "/favicon.ico") {
			return
		}
		t.ifOurs(response.URL, func(ours bool) {
			if ours && response.Status >= 500 {
				v.fail(what)
			} else {
				v.warn(what)
			}
		})
	case "loadingFailed", "loadingFinished":
		if r := t.requests[event.ID]; r != nil && event.Error != "" && !event.Canceled && !r.answered {
			v.warn(r.what + " failed: " + event.Error)
		}
		delete(t.requests, event.ID)
	case "webSocketCreated", "webSocketHandshakeResponseReceived", "webSocketFrameSent":
		t.expectEcho(name)
	}
}

func (t *Tab) expectEcho(event string) {
	if t.repeats[event]++; t.repeats[event] <= 10 {
		t.echo = time.Now().Add(socketEcho)
	}
}

func noStore(headers map[string]string) bool {
	for name, value := range headers {
		if strings.EqualFold(name, "Cache-Control") && strings.Contains(value, "no-store") {
			return true
		}
	}
	return false
}

// shorten drops the tab's own origin from an address.
func (t *Tab) shorten(address string) string {
	if u, err := url.Parse(t.url); err == nil && u.Host != "" && strings.HasPrefix(address, u.Scheme+"://"+u.Host+"/") {
		address = address[len(u.Scheme+"://"+u.Host):]
	}
	return text.Clip(address, 200)
}
