package browser

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/draw"
	"image/png"
	"time"

	"example.com/longhaul/internal/text"
)

// Picture is a JPEG of the window.
func (t *Tab) Picture(ctx context.Context) ([]byte, error) {
	return t.capture(ctx, params{"format": "jpeg", "quality": 70})
}

func (t *Tab) capture(ctx context.Context, p params) ([]byte, error) {
	if err := t.show(ctx); err != nil {
		return nil, err
	}
	var shot struct {
		Data []byte `json:"data"`
	}
	err := t.call(ctx, request{"Page.captureScreenshot", p}, &shot)
	return shot.Data, err
}

// show has the tab drawn. The browser would wait for ever for a picture of one that is behind another, or has never had a document.
func (t *Tab) show(ctx context.Context) error {
	if t.URL() == "" && !t.popup {
		if err := t.call(ctx, request{"Page.navigate", params{"url": "about:blank"}}, nil); err != nil {
			return err
		}
		if _, err := t.await(ctx, time.Now().Add(5*time.Second), func() bool { return t.url != "" && !t.loading }); err != nil {
			return err
		}
	}
	return t.call(ctx, toFront, nil)
}

// pixels gives a digest of how an element looks. It must stand still, or any two looks would differ.
func (t *Tab) pixels(ctx context.Context, target Target, found finding) ([]string, error) {
	if len(found.Values) == 0 || found.frame != nil {
		return nil, fmt.Errorf("%s has no pixels to compare: name a canvas, svg, img or video that is not in a frame", target)
	}
	var area image.Rectangle
	if _, err := fmt.Sscan(found.Values[0], &area.Min.X, &area.Min.Y, &area.Max.X, &area.Max.Y); err != nil {
		return nil, err
	}
	first, err := t.digest(ctx, area)
	if err != nil {
		return nil, err
	}
	time.Sleep(100 * time.Millisecond)
	second, err := t.digest(ctx, area)
	if err == nil && first != second {
		err = NotYetf("%s keeps changing, so its pixels tell nothing", target)
	}
	return []string{first}, err
}

// digest crops the picture itself, since the browser's own cropping resizes the page for a moment.
func (t *Tab) digest(ctx context.Context, area image.Rectangle) (string, error) {
	data, err := t.capture(ctx, params{"format": "png", "optimizeForSpeed": true})
	if err != nil {
		return "", err
	}
	whole, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		return "", err
	}
	part := image.NewRGBA(area.Intersect(whole.Bounds()))
	draw.Draw(part, part.Rect, whole, part.Rect.Min, draw.Src)
	return text.Digest(string(part.Pix)), nil
}
