package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const maxTabs = 20

// unlessBlank spares the page script for the blank document that every frame starts with.
const unlessBlank = `if (location.href !== "about:blank") `

// A User is a fresh browser context: cookies, storage and tabs that no other user shares.
// One goroutine drives it.
type User struct {
	browser *Browser
	visit   *Visit
	id      string

	window    window
	opening   bool   // NewTab has asked for a tab that has not come yet
	tabs      []*Tab // in the order opened
	settings  []request
	downloads []*download
	changed   chan struct{} // closed at the next event
}

type download struct {
	guid, name string
	complete   bool
}

// NewUser opens a context, which has no tab yet.
func (v *Visit) NewUser(ctx context.Context) (*User, error) {
	b := v.browser
	var made struct {
		ID string `json:"browserContextId"`
	}
	// Not cut short, or the context would be made with no one to dispose of it.
	patient, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	if err := b.call(patient, nil, request{method: "Target.createBrowserContext"}, &made); err != nil {
		b.Close()
		return nil, fmt.Errorf("the browser opens no window: %w", err)
	}
	w := window{width: 1280, height: 720, whole: !b.shell}
	u := &User{browser: b, visit: v, id: made.ID, window: w, settings: []request{w.metrics()}}
	b.mu.Lock()
	b.users[u.id] = u
	v.users = append(v.users, u)
	b.send(nil, request{"Browser.setDownloadBehavior", params{"browserContextId": u.id, "behavior": "allowAndName", "downloadPath": u.folder(), "eventsEnabled": true}}, nil)
	b.send(nil, request{"Browser.grantPermissions", params{"browserContextId": u.id, "permissions": []string{"clipboardReadWrite", "clipboardSanitizedWrite"}}}, nil)
	b.mu.Unlock()
	return u, nil
}

func (u *User) folder() string { return filepath.Join(u.browser.profile, "download-"+u.id) }

// NewTab opens a blank tab.
func (u *User) NewTab(ctx context.Context) (*Tab, error) {
	var made struct {
		ID string `json:"targetId"`
	}
	u.browser.mu.Lock()
	u.opening = true
	u.browser.mu.Unlock()
	if err := u.browser.call(ctx, nil, u.window.open(u.id), &made); err != nil {
		return nil, err
	}
	var tab *Tab
	found, err := u.await(ctx, time.Now().Add(30*time.Second), func() bool {
		if i := slices.IndexFunc(u.tabs, func(t *Tab) bool { return t.id == made.ID }); i >= 0 {
			tab = u.tabs[i]
		}
		return tab != nil
	})
	if err != nil || !found {
		return nil, cmp.Or(err, errors.New("the browser opens no more tabs"))
	}
	// A navigation would overtake the tab's set-up, which the page answers in order.
	return tab, tab.call(ctx, request{method: "Page.enable"}, nil)
}

var toFront = request{method: "Page.bringToFront"}

// Tab waits for the user's nth tab, counting from 1 in the order opened, popups included, and brings it to the front.
func (u *User) Tab(ctx context.Context, n int, until time.Time) (*Tab, error) {
	var tabs []*Tab
	found, err := u.await(ctx, until, func() bool {
		tabs = u.tabs
		return len(tabs) >= n && !tabs[n-1].navigating()
	})
	if err != nil {
		return nil, err
	}
	if !found && len(tabs) < n {
		return nil, fmt.Errorf("no tab %d has opened; there are %d", n, len(tabs))
	}
	// A full browser gives no frames to a tab that opened behind another.
	if err := tabs[n-1].call(ctx, toFront, nil); err != nil && !refused(err) && !errors.Is(err, errClosed) {
		return nil, err
	}
	return tabs[n-1], nil
}

// adopt sets up a page that is waiting to start. Any that NewTab did not ask for is a popup.
func (u *User) adopt(session, id string, hasOpener bool) {
	b, popup := u.browser, hasOpener || !u.opening
	if len(u.tabs) >= maxTabs {
		// It is left waiting, which stops the script that opened it.
		for _, t := range u.tabs {
			t.end(fmt.Errorf("the page opened more than %d tabs", maxTabs))
		}
		u.wake()
		return
	}
	t := &Tab{user: u, session: session, id: id, popup: popup, opened: time.Now(), requests: map[string]*pending{}, repeats: map[string]int{}}
	t.life, t.end = context.WithCancelCause(context.Background())
	b.tabs[session] = t
	u.tabs = append(u.tabs, t)
	if !popup {
		u.opening = false
		b.send(t, request{method: "Page.stopLoading"}, nil)
	}
	for _, r := range slices.Concat([]request{
		{method: "Page.enable"},
		{method: "Runtime.enable"},
		// Or the browser records a second stack for each Error, of which React in development makes one for each element.
		{"Runtime.setMaxCallStackSizeToCapture", params{"size": 0}},
		{method: "Log.enable"},
		{"Network.enable", params{"maxTotalBufferSize": 0, "maxResourceBufferSize": 0, "maxPostDataSize": 1}},
		{"Page.addScriptToEvaluateOnNewDocument", params{"source": unlessBlank + pageScript(), "runImmediately": popup}},
		{"Emulation.setFocusEmulationEnabled", params{"enabled": true}},
		u.visit.interception(),
	}, u.settings, []request{{method: "Runtime.runIfWaitingForDebugger"}}) {
		b.send(t, r, nil)
	}
	if popup {
		go t.catchUp()
	}
	u.wake()
}

// catchUp learns the address of a page that did not wait, as a link that a full browser opens in the background does not.
func (t *Tab) catchUp() {
	var page struct {
		Tree struct {
			Frame document `json:"frame"`
		} `json:"frameTree"`
	}
	_ = t.call(t.life, request{method: "Page.getFrameTree"}, &page) // a tab that has ended needs no address
	t.locked(func() {
		if top := page.Tree.Frame; t.url == "" && strings.HasPrefix(top.address(), "http") {
			t.enterDocument(top)
			t.user.wake()
		}
	})
}

func (u *User) wake() {
	if u.changed != nil {
		close(u.changed)
		u.changed = nil
	}
}

// await waits until done, which is called under the lock, holds. It gives false if until comes first.
func (u *User) await(ctx context.Context, until time.Time, done func() bool) (bool, error) {
	for {
		u.browser.mu.Lock()
		ok := done()
		if u.changed == nil {
			u.changed = make(chan struct{})
		}
		changed := u.changed
		u.browser.mu.Unlock()
		if ok || !time.Now().Before(until) {
			return ok, nil
		}
		select {
		case <-changed:
		case <-time.After(50 * time.Millisecond): // some conditions come true by the clock alone
		case <-u.browser.lost:
			return false, errLost
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
}

// set applies a setting to the user's tabs, and to those that open later.
func (u *User) set(ctx context.Context, setting request) error {
	u.browser.mu.Lock()
	u.settings = append(slices.DeleteFunc(u.settings, func(r request) bool { return r.method == setting.method }), setting)
	u.browser.mu.Unlock()
	return u.broadcast(ctx, setting)
}

func (u *User) broadcast(ctx context.Context, r request) error {
	for _, t := range u.openTabs() {
		if err := t.call(ctx, r, nil); err != nil && !errors.Is(err, errClosed) {
			return err
		}
	}
	return nil
}

func (u *User) openTabs() []*Tab {
	u.browser.mu.Lock()
	defer u.browser.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(u.tabs), func(t *Tab) bool { return errors.Is(context.Cause(t.life), errClosed) })
}

// SetMedia makes one of dark, light, print, screen and reduced-motion hold for media queries, in place of the last.
func (u *User) SetMedia(ctx context.Context, media string) error {
	p := params{"media": media}
	switch media {
	case "dark", "light":
		p = params{"features": []params{{"name": "prefers-color-scheme", "value": media}}}
	case "reduced-motion":
		p = params{"features": []params{{"name": "prefers-reduced-motion", "value": "reduce"}}}
	}
	return u.set(ctx, request{"Emulation.setEmulatedMedia", p})
}

// SetOffline cuts or restores the user's network.
func (u *User) SetOffline(ctx context.Context, offline bool) error {
	return u.set(ctx, request{"Network.emulateNetworkConditions", params{"offline": offline, "latency": 0, "downloadThroughput": -1, "uploadThroughput": -1}})
}

func (u *User) noteDownload(frame, guid, name, state string) {
	if state == "" && len(u.downloads) < 100 && slices.ContainsFunc(u.tabs, func(t *Tab) bool { return t.id == frame || t.frame(frame) != nil }) {
		u.downloads = append(u.downloads, &download{guid: guid, name: name})
	}
	for _, d := range u.downloads {
		d.complete = d.complete || d.guid == guid && state == "completed"
	}
}

// A Download is a file that a page has saved.
type Download struct{ Name, Path string }

// Downloads lists the user's finished downloads, oldest first.
func (u *User) Downloads() []Download {
	u.browser.mu.Lock()
	defer u.browser.mu.Unlock()
	var done []Download
	for _, d := range u.downloads {
		if d.complete {
			done = append(done, Download{d.name, filepath.Join(u.folder(), d.guid)})
		}
	}
	return done
}

// Cookies gives the cookies that the tab would send to an address.
func (t *Tab) Cookies(ctx context.Context, url string) ([]*http.Cookie, error) {
	var got struct {
		Cookies []struct {
			Name  string `json:"name"`
			Value string `json:"value"`
		} `json:"cookies"`
	}
	err := t.call(ctx, request{"Network.getCookies", params{"urls": []string{url}}}, &got)
	var cookies []*http.Cookie
	for _, c := range got.Cookies {
		cookies = append(cookies, &http.Cookie{Name: c.Name, Value: c.Value})
	}
	return cookies, err
}

// SetCookie stores a cookie as if a response from an address had set it.
func (t *Tab) SetCookie(ctx context.Context, url string, c *http.Cookie) error {
	p := params{"url": url, "name": c.Name, "value": c.Value, "secure": c.Secure, "httpOnly": c.HttpOnly}
	if c.Path != "" {
		p["path"] = c.Path
	}
	if c.MaxAge != 0 {
		p["expires"] = time.Now().Unix() + int64(c.MaxAge)
	} else if !c.Expires.IsZero() {
		p["expires"] = max(c.Expires.Unix(), 1)
	}
	return t.call(ctx, request{"Network.setCookie", p}, nil)
}

// Close disposes of the visit's users. A browser that cannot do that is ended, so that the next visit gets a sound one.
func (v *Visit) Close() {
	b := v.browser
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	var closing sync.WaitGroup
	for _, u := range v.users {
		closing.Go(func() {
			if err := b.call(ctx, nil, request{"Target.disposeBrowserContext", params{"browserContextId": u.id}}, nil); err != nil {
				b.Close()
			}
			b.mu.Lock()
			delete(b.users, u.id)
			for _, t := range u.tabs {
				delete(b.tabs, t.session)
			}
			b.mu.Unlock()
			_ = os.RemoveAll(u.folder())
		})
	}
	closing.Wait()
}
