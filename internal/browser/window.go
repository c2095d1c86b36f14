package browser

import "context"

// A window says how large a user's pages are, and how much of them the browser draws.
//
// A page is always laid out, and takes input, at its full size. But drawing frames that no one looks at is a tenth
// of a check's work, so a headless shell draws only a corner of them until something needs the rest.
// A full browser cannot: its toolbar covers so small a window, and it then stops giving the page frames.
type window struct {
	width, height int
	whole         bool
}

// corner is the side of the square that is drawn of a window that is not whole.
const corner = 64

// nowhere is the address that a tab is opened on. Unlike about:blank, it can be stopped before it loads,
// which spares the browser a document that the first goto would only replace.
const nowhere = "data:,"

// open is the command for a tab in a new window.
func (w window) open(user string) request {
	if !w.whole {
		w.width, w.height = corner, corner
	}
	return request{"Target.createTarget", params{"url": nowhere, "browserContextId": user, "newWindow": true, "width": w.width, "height": w.height}}
}

// metrics is the setting by which a page sees a window of the full size, on a screen that it just fills.
func (w window) metrics() request {
	return request{"Emulation.setDeviceMetricsOverride", params{
		"width": w.width, "height": w.height, "screenWidth": w.width, "screenHeight": w.height,
		"deviceScaleFactor": 1, "mobile": false, "dontSetVisibleSize": !w.whole,
	}}
}

// SetViewport sets the size of the user's windows.
func (u *User) SetViewport(ctx context.Context, width, height int) error {
	u.window.width, u.window.height = width, height
	return u.set(ctx, u.window.metrics())
}

// drawWhole has all of the user's windows drawn from now on.
func (u *User) drawWhole(ctx context.Context) error {
	if u.window.whole {
		return nil
	}
	u.window.whole = true
	return u.set(ctx, u.window.metrics())
}
