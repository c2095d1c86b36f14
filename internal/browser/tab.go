package browser

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/longhaul/internal/text"
)

// A Tab is one page of a user.
type Tab struct {
	user        *User
	session, id string // its top frame has the same id
	popup       bool
	opened      time.Time
	life        context.Context // ends when the tab closes or crashes
	end         context.CancelCauseFunc

	url         string
	unreachable bool
	frames      []*frame // below the top one, parents first
	documents   int      // counts navigations
	loading     bool
	leaving     time.Time // until then, a navigation that the page asked for may yet begin
	echo        time.Time // until then, a WebSocket may yet answer
	requests    map[string]*pending
	repeats     map[string]int // requests since the last input
	activity    int            // counts awaited requests and loads
	asking      int            // events whose handling is not finished
	dragged     []byte         // the data of a native drag in progress
	chooser     int            // the input whose file chooser is open
}

type frame struct {
	id      string
	parent  *frame // nil for the top frame
	context int
}

func (t *Tab) frame(id string) *frame {
	if i := slices.IndexFunc(t.frames, func(f *frame) bool { return f.id == id }); i >= 0 {
		return t.frames[i]
	}
	return nil
}

func (t *Tab) locked(do func()) {
	t.user.browser.mu.Lock()
	defer t.user.browser.mu.Unlock()
	do()
}

func (t *Tab) call(ctx context.Context, r request, result any) error {
	return t.user.browser.call(ctx, t, r, result)
}

// await is User.await, cut short by the tab's end.
func (t *Tab) await(ctx context.Context, until time.Time, done func() bool) (bool, error) {
	ok, err := t.user.await(ctx, until, func() bool { return t.life.Err() != nil || done() })
	if err == nil {
		err = context.Cause(t.life)
	}
	return ok, err
}

// URL is the tab's address.
func (t *Tab) URL() (address string) {
	t.locked(func() { address = t.url })
	return address
}

// A NotYet is a failure that waiting may cure.
type NotYet struct {
	Why    string
	target Target // if it fits no element or several
	moving bool
}

func (e *NotYet) Error() string { return e.Why }

// NotYetf makes a NotYet.
func NotYetf(format string, args ...any) error { return &NotYet{Why: fmt.Sprintf(format, args...)} }

// Retry calls try until it gives anything but a NotYet, or until the time is up. It calls it at least once.
func (t *Tab) Retry(ctx context.Context, until time.Time, try func() error) error {
	for {
		began := time.Now()
		err := try()
		var notYet *NotYet
		if refused(err) {
			notYet = &NotYet{Why: "the page keeps reloading (" + err.Error() + ")"}
		} else if !errors.As(err, &notYet) {
			return err
		}
		// A try that began in time but took long has seen an old page, so it gets one more.
		if late := began.Sub(until); late >= 0 && (!notYet.moving || late >= time.Second) {
			return t.explain(ctx, notYet)
		}
		// On a large page that never rests, looking must not take all of its time.
		rest := time.After(max(time.Since(began)/2, 5*time.Millisecond))
		if notYet.moving {
			rest = time.After(40 * time.Millisecond)
		} else if err := t.run(ctx, nil, "change", nil, nil); err != nil && !refused(err) {
			return err
		}
		<-rest
	}
}

// explain adds the nearest candidates to a miss.
func (t *Tab) explain(ctx context.Context, miss *NotYet) error {
	if miss.target == nil {
		return errors.New(miss.Why)
	}
	return errors.New(miss.Why + t.Nearest(ctx, miss.target))
}

// Nearest lists what fits a target, or else what comes closest, as the end of a sentence. It may give "".
func (t *Tab) Nearest(ctx context.Context, target Target) string {
	var all []string
	_ = t.eachFrame(ctx, target, func(f *frame, rest Target) error { // the miss itself is still told
		var near []string
		err := t.run(ctx, f, "nearest", query{Target: rest}, &near)
		all = append(all, near...)
		return err
	})
	if len(all) == 0 {
		return ""
	}
	return "; nearest: " + strings.Join(all[:min(len(all), 5)], ", ")
}

// onApp fails unless the tab shows a page of the app: anything else is no evidence.
func (t *Tab) onApp() error {
	var address string
	var unreachable bool
	t.locked(func() { address, unreachable = t.url, t.unreachable })
	switch {
	case t.life.Err() != nil:
		return context.Cause(t.life)
	case unreachable:
		return NotYetf("the browser could not load %s", text.Line(address, 200))
	case !strings.HasPrefix(address, "http") && (t.popup || strings.HasPrefix(address, "blob:")):
		return nil
	case !strings.HasPrefix(address, "http"):
		return NotYetf("this tab shows no page of the app; `goto` one first")
	case !t.user.visit.rules.Ours(address):
		return NotYetf("the page went to %s, which is not one of the app's origins; if it is part of the app, add it to origins in .longhaul/app.toml", text.Line(address, 200))
	}
	return nil
}

// Goto loads an address.
func (t *Tab) Goto(ctx context.Context, until time.Time, address string) error {
	var result struct {
		Error    string `json:"errorText"`
		Download bool   `json:"isDownload"`
	}
	t.locked(func() { clear(t.repeats) })
	if err := t.call(ctx, request{"Page.navigate", params{"url": address}}, &result); err != nil || result.Download {
		return err
	}
	if result.Error != "" {
		return fmt.Errorf("%s does not load: %s", text.Line(address, 200), result.Error)
	}
	// The reply can overtake the page's own events, which a round trip to the page cannot.
	if err := t.call(ctx, request{"Runtime.evaluate", params{"expression": "0"}}, nil); err != nil && !refused(err) {
		return err
	}
	return t.arrive(ctx, until)
}

// arrive waits for the document that is loading.
func (t *Tab) arrive(ctx context.Context, until time.Time) error {
	loaded, err := t.await(ctx, until, func() bool { return !t.loading })
	if err != nil {
		return err
	}
	if !loaded {
		return fmt.Errorf("the page does not finish loading: %w", t.Stuck())
	}
	return t.onApp()
}

// Stuck says what a tab that does not answer is most likely doing.
func (t *Tab) Stuck() error {
	var unanswered, unfinished string
	t.locked(func() {
		blocks := func(r *pending) bool { return t.loading && r.kind != "XHR" && r.kind != "Fetch" && r.kind != "Image" }
		unanswered, unfinished = t.waitingFor(func(r *pending) bool { return blocks(r) && !r.answered }), t.waitingFor(blocks)
	})
	switch {
	case unanswered != "":
		return fmt.Errorf("%s has no answer yet; if it is only slow, put a longer `timeout` before this line", unanswered)
	case unfinished != "":
		return fmt.Errorf("the answer to %s has not ended, or a script in it is in an endless loop", unfinished)
	}
	return errors.New("the page does not respond; a script in it may be in an endless loop, or keep reloading it")
}

// Reload loads the page again.
func (t *Tab) Reload(ctx context.Context, until time.Time) error {
	return t.navigate(ctx, until, request{method: "Page.reload"})
}

// Step moves through the tab's history: -1 is back, and 1 is forward.
func (t *Tab) Step(ctx context.Context, until time.Time, by int) error {
	var history struct {
		Current int `json:"currentIndex"`
		Entries []struct {
			ID  int    `json:"id"`
			URL string `json:"url"`
		} `json:"entries"`
	}
	if err := t.Retry(ctx, until, func() error { return t.call(ctx, request{method: "Page.getNavigationHistory"}, &history) }); err != nil {
		return err
	}
	to := history.Current + by
	if to < 0 || to >= len(history.Entries) || slices.Contains([]string{"", "about:blank", nowhere}, history.Entries[to].URL) {
		return errors.New("the tab's history has no page there")
	}
	return t.navigate(ctx, until, request{"Page.navigateToHistoryEntry", params{"entryId": history.Entries[to].ID}})
}

func (t *Tab) navigate(ctx context.Context, until time.Time, r request) error {
	var before int
	t.locked(func() { before = t.documents; clear(t.repeats) })
	if err := t.Retry(ctx, until, func() error { return t.call(ctx, r, nil) }); err != nil {
		return err
	}
	moved, err := t.await(ctx, until, func() bool { return t.documents != before })
	if err != nil {
		return err
	}
	if !moved {
		return t.Stuck()
	}
	return t.arrive(ctx, until)
}

// Close closes the tab.
func (t *Tab) Close(ctx context.Context) error {
	defer t.end(errClosed)
	return t.user.browser.call(ctx, nil, request{"Target.closeTarget", params{"targetId": t.id}}, nil)
}

// navigating reports whether a document is on its way. A popup's first one begins a moment after it opens.
func (t *Tab) navigating() bool {
	return t.loading || time.Now().Before(t.leaving) || t.popup && t.url == "" && time.Since(t.opened) < time.Second
}
