package browser

import (
	"context"
	"errors"
	"time"
)

// A Patience says which of a page's unfinished work to wait for, besides its requests.
type Patience struct {
	Rendering bool `json:"rendering"` // frames, short animations, images, and a WebSocket's answer
	Longest   int  `json:"longest"`   // timers of up to so many milliseconds
}

var (
	// Thorough waits for all that could still change the page.
	Thorough = Patience{Rendering: true, Longest: 1500}
	// Brief outlasts a debounce, but not a toast.
	Brief = Patience{Rendering: true, Longest: 600}
)

// Ready waits as a person would before the next action: for a page that is loading, and a moment for
// work in hand, which often wakes the page, redraws it or clears a form. It gives up without complaint.
func (t *Tab) Ready(ctx context.Context, until time.Time) error {
	loaded := func() bool {
		return !t.navigating() && t.waitingFor(func(r *pending) bool { return r.kind == "Script" || r.kind == "Stylesheet" }) == ""
	}
	if _, err := t.await(ctx, until, loaded); err != nil {
		return err
	}
	if err := t.Pause(ctx, time.Now().Add(2*time.Second), Patience{Longest: 100}); err != nil {
		return err
	}
	_, err := t.await(ctx, until, loaded)
	return err
}

// Settle waits until the page has no request, short timer or rendering in hand. If the time runs out
// while a request is open, it gives a NotYet: what that request brings cannot be known.
func (t *Tab) Settle(ctx context.Context, until time.Time) error {
	open, err := t.settle(ctx, until, Thorough)
	if err == nil && open != "" {
		return NotYetf("the page still waits for %s; if that is slow, put a longer `timeout` before this line; if it stays open by design, add `allow pending PATH`", open)
	}
	return err
}

// Pause is Settle, but gives up without complaint.
func (t *Tab) Pause(ctx context.Context, until time.Time, p Patience) error {
	_, err := t.settle(ctx, until, p)
	return err
}

// settle names a request that is still open when the time runs out.
func (t *Tab) settle(ctx context.Context, until time.Time, p Patience) (open string, err error) {
	for {
		var before int
		idle := func() bool {
			open = t.waitingFor(func(r *pending) bool { return r.kind != "Image" || p.Rendering })
			return open == "" && !t.navigating() && t.asking == 0 && (!p.Rendering || time.Now().After(t.echo))
		}
		if _, err := t.await(ctx, until, func() bool { before = t.activity; return idle() }); err != nil || open != "" {
			return open, err
		}
		quiet, err := t.quiet(ctx, p)
		if err != nil && !refused(err) {
			return "", err
		}
		t.locked(func() { quiet = idle() && quiet && t.activity == before })
		if quiet || open == "" && time.Now().After(until) {
			return "", nil
		}
		time.Sleep(15 * time.Millisecond)
	}
}

func (t *Tab) quiet(ctx context.Context, p Patience) (quiet bool, err error) {
	if err := t.run(ctx, nil, "quiet", p, &quiet); err != nil || !quiet {
		return false, err
	}
	for _, f := range t.childFrames() {
		var busy bool
		if err := t.run(ctx, f, "busy", p, &busy); err != nil && !refused(err) || busy {
			return false, err
		}
	}
	return true, nil
}

// Drain waits until no tab of the visit has work in hand, so that nothing is cut off and late errors are
// in the report. Requests that stay open are given up on without complaint.
func (v *Visit) Drain(ctx context.Context, until time.Time) error {
	for _, u := range v.users {
		for done := 0; ; done++ {
			v.browser.mu.Lock()
			tabs := u.tabs // a popup may open meanwhile
			v.browser.mu.Unlock()
			if done == len(tabs) {
				break
			}
			if err := tabs[done].Pause(ctx, until, Patience{Longest: Thorough.Longest}); err != nil && !errors.Is(err, errClosed) {
				return err
			}
		}
	}
	return nil
}
