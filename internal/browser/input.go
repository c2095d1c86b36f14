package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// An action tells the page script what an element is wanted for.
type action struct {
	Verb    string   `json:"verb"`
	Offset  []int    `json:"offset,omitempty"`
	Text    string   `json:"text"`
	Options []string `json:"options,omitempty"`
	Survey  bool     `json:"survey,omitempty"` // only count what fits
}

type point struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

// input sends events in order, and waits until the page has taken the last.
func (t *Tab) input(ctx context.Context, events ...request) error {
	last := len(events) - 1
	t.locked(func() {
		clear(t.repeats)
		for _, event := range events[:last] {
			t.user.browser.send(t, event, nil)
		}
	})
	// Input that closes its own tab, or replaces its document, has arrived.
	if err := t.call(ctx, events[last], nil); !errors.Is(err, errClosed) && !refused(err) {
		return err
	}
	return nil
}

func mouse(kind string, at point, button string, clicks int) request {
	p := params{"type": kind, "x": at.X, "y": at.Y, "button": button, "clickCount": clicks}
	if kind != "mouseReleased" {
		p["buttons"] = map[string]int{"left": 1, "right": 2}[button]
	}
	return request{"Input.dispatchMouseEvent", p}
}

func move(to point) request { return mouse("mouseMoved", to, "none", 0) }

// aim finds the one element that fits and makes sure that it can take an action. The point is in the window.
func (t *Tab) aim(ctx context.Context, target Target, a action) (finding, point, error) {
	found, err := t.findOne(ctx, query{Target: target, Action: &a})
	at := point{found.X, found.Y}
	if err != nil || found.Done {
		return found, at, err
	}
	for f := found.frame; f != nil && (found.Problem == "" || found.Hover); f = f.parent {
		door, err := t.enter(ctx, f, query{Point: &at})
		if err != nil {
			return found, at, err
		}
		if at = (point{door.X, door.Y}); door.Problem != "" {
			found.Problem, found.Hover = door.Problem, false
		}
	}
	if found.Hover {
		if err := t.input(ctx, move(at)); err != nil {
			return found, at, err
		}
	}
	if found.Problem != "" {
		return found, at, &NotYet{Why: target.String() + " " + found.Problem, moving: found.Moving}
	}
	return found, at, nil
}

// act waits until a target can take an action, and then calls do, unless the page script has done it all.
func (t *Tab) act(ctx context.Context, until time.Time, target Target, a action, do func(finding, point) error) (found finding, err error) {
	err = t.Retry(ctx, until, func() error {
		var at point
		if found, at, err = t.aim(ctx, target, a); err != nil || found.Done {
			return err
		}
		return do(found, at)
	})
	return found, err
}

// press sends mouse events that begin with a press on what was found, and fails if they went astray.
func (t *Tab) press(ctx context.Context, target Target, found finding, events ...request) error {
	if err := t.input(ctx, events...); err != nil {
		return err
	}
	var missed bool
	if err := t.run(ctx, found.frame, "missed", nil, &missed); err != nil && !refused(err) && !errors.Is(err, errClosed) {
		return err
	}
	if missed {
		return NotYetf("%s moves or gets covered when the pointer reaches it", target)
	}
	return nil
}

func (t *Tab) clicker(ctx context.Context, target Target, button string, times int) func(finding, point) error {
	return func(found finding, at point) error {
		events := []request{move(at)}
		for n := 1; n <= times; n++ {
			events = append(events, mouse("mousePressed", at, button, n), mouse("mouseReleased", at, button, n))
		}
		return t.press(ctx, target, found, events...)
	}
}

// Click clicks the "left" or "right" button on a target, at an offset from its top left corner if one is given.
func (t *Tab) Click(ctx context.Context, until time.Time, target Target, offset []int, button string, times int) error {
	_, err := t.act(ctx, until, target, action{Verb: "click", Offset: offset}, t.clicker(ctx, target, button, times))
	return err
}

// Hover moves the pointer onto a target.
func (t *Tab) Hover(ctx context.Context, until time.Time, target Target, offset []int) error {
	_, err := t.act(ctx, until, target, action{Verb: "hover", Offset: offset}, func(_ finding, at point) error { return t.input(ctx, move(at)) })
	return err
}

// Wheel turns the mouse wheel over a target, by pixels: down, or up if negative.
func (t *Tab) Wheel(ctx context.Context, until time.Time, target Target, by int) error {
	// The wheel, unlike the buttons, goes to what is drawn under the pointer.
	if err := t.user.drawWhole(ctx); err != nil {
		return err
	}
	_, err := t.act(ctx, until, target, action{Verb: "hover"}, func(_ finding, at point) error {
		return t.input(ctx, move(at), request{"Input.dispatchMouseEvent", params{"type": "mouseWheel", "x": at.X, "y": at.Y, "deltaX": 0, "deltaY": by}})
	})
	return err
}

// Fill replaces the text of a field.
func (t *Tab) Fill(ctx context.Context, until time.Time, target Target, s string) error {
	_, err := t.act(ctx, until, target, action{Verb: "fill", Text: s}, func(finding, point) error {
		if s == "" {
			backspace, _ := ParseChord("Backspace")
			return t.Press(ctx, backspace)
		}
		return t.input(ctx, request{"Input.insertText", params{"text": s}})
	})
	return err
}

// Select chooses options in a native list, or opens any other and clicks them.
func (t *Tab) Select(ctx context.Context, until time.Time, target Target, options []string) error {
	found, err := t.act(ctx, until, target, action{Verb: "select", Options: options}, t.clicker(ctx, target, "left", 1))
	for i := 0; err == nil && !found.Done && i < len(options); i++ {
		err = t.Click(ctx, until, Target{{"option", options[i]}}, nil, "left", 1)
	}
	return err
}

// SetChecked clicks a checkbox, radio button or switch if it is not as wanted, and waits until it is.
func (t *Tab) SetChecked(ctx context.Context, until time.Time, target Target, want bool) error {
	verb := map[bool]string{true: "check", false: "uncheck"}[want]
	found, err := t.act(ctx, until, target, action{Verb: verb}, t.clicker(ctx, target, "left", 1))
	if err != nil || found.Done {
		return err
	}
	return t.Retry(ctx, until, func() error {
		var toggled bool
		if err := t.run(ctx, found.frame, "toggled", params{"want": want}, &toggled); err != nil || toggled {
			return err
		}
		return NotYetf("%s was clicked, but is not %sed", target, verb)
	})
}

// Scroll brings a target into view. Given an end, "top" or "bottom", it scrolls the target's pane there, or the page if target is nil.
func (t *Tab) Scroll(ctx context.Context, until time.Time, target Target, end string) error {
	if target == nil {
		return t.Retry(ctx, until, func() error { return t.run(ctx, nil, "scrollPage", params{"end": end}, nil) })
	}
	_, err := t.act(ctx, until, target, action{Verb: "scroll", Text: end}, nil)
	return err
}

// Upload gives files to a file input, or to the chooser that a click on the target opens.
func (t *Tab) Upload(ctx context.Context, until time.Time, target Target, paths []string) error {
	t.locked(func() { t.chooser = 0 })
	if err := t.call(ctx, request{"Page.setInterceptFileChooserDialog", params{"enabled": true}}, nil); err != nil {
		return err
	}
	found, err := t.act(ctx, until, target, action{Verb: "upload"}, t.clicker(ctx, target, "left", 1))
	if err != nil {
		return err
	}
	p := params{"files": paths}
	if found.Done {
		input, err := t.evaluate(ctx, found.frame, "chosen", nil, false)
		if err != nil {
			return err
		}
		p["objectId"] = input.Result.ID
	} else if opened, err := t.await(ctx, until, func() bool { p["backendNodeId"] = t.chooser; return t.chooser != 0 }); err != nil {
		return err
	} else if !opened {
		return fmt.Errorf("%s is not a file input, and a click on it opens no file chooser", target)
	}
	return t.input(ctx, request{"DOM.setFileInputFiles", p})
}

// Drag drags one target onto another or, if to is nil, by an offset.
func (t *Tab) Drag(ctx context.Context, until time.Time, from, to Target, offset []int) error {
	t.locked(func() { t.dragged = nil })
	if err := t.call(ctx, request{"Input.setInterceptDrags", params{"enabled": true}}, nil); err != nil {
		return err
	}
	var start, end point
	if _, err := t.act(ctx, until, from, action{Verb: "drag"}, func(found finding, at point) error {
		start = at
		return t.press(ctx, from, found, move(at), mouse("mousePressed", at, "left", 1))
	}); err != nil {
		return err
	}
	var data json.RawMessage
	// slide moves the pointer. Once the page starts a native drag, that takes drag events in place of mouse events.
	slide := func(at point) error {
		if data != nil {
			return t.input(ctx, dragEvent("dragOver", at, data))
		}
		if err := t.input(ctx, mouse("mouseMoved", at, "left", 0)); err != nil {
			return err
		}
		if _, err := t.quiet(ctx, Thorough); err != nil {
			return err
		}
		if t.locked(func() { data = t.dragged }); data == nil {
			return nil
		}
		return t.input(ctx, dragEvent("dragEnter", at, data))
	}
	if to == nil {
		end = point{start.X + float64(offset[0]), start.Y + float64(offset[1])}
	} else if _, err := t.act(ctx, until, to, action{Verb: "drop"}, func(_ finding, at point) error { end = at; return nil }); err != nil {
		return err
	}
	const steps = 6
	for i := 1.0; i <= steps+1; i++ { // twice at the goal, since many pages act on the move after they are entered
		share := min(i/steps, 1)
		if err := slide(point{start.X + (end.X-start.X)*share, start.Y + (end.Y-start.Y)*share}); err != nil {
			return err
		}
	}
	if data != nil {
		return t.input(ctx, dragEvent("drop", end, data))
	}
	return t.input(ctx, mouse("mouseReleased", end, "left", 1))
}

func dragEvent(kind string, at point, data json.RawMessage) request {
	return request{"Input.dispatchDragEvent", params{"type": kind, "x": at.X, "y": at.Y, "data": data}}
}
