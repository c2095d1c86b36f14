package history

import (
	"fmt"
	"slices"
	"strings"

	"example.com/longhaul/internal/spec"
	"example.com/longhaul/internal/text"
)

// examplesEach is how many features illustrate each kind of change.
const examplesEach = 2

// examples gives the most telling cases first: a failing feature removed, a feature reworded
// as it passed.
func (ch change) examples(now *spec.List) []string {
	var lines []string
	for _, f := range firstFew(ch.removed, func(f spec.Feature) bool { return !f.Passes }) {
		lines = append(lines, "removed: "+name(&f, 80))
	}
	for _, r := range firstFew(ch.reworded, rewording.toPass) {
		lines = append(lines, "reworded: "+r.String())
	}
	for _, j := range ch.addedPassing[:min(len(ch.addedPassing), examplesEach)] {
		lines = append(lines, "added passing: "+name(&now.Features[j], 74))
	}
	return lines
}

func firstFew[T any](items []T, telling func(T) bool) []T {
	var few []T
	for _, wanted := range []bool{true, false} {
		for _, item := range items {
			if len(few) < examplesEach && telling(item) == wanted {
				few = append(few, item)
			}
		}
	}
	return few
}

func name(f *spec.Feature, limit int) string {
	if f.ID == "" {
		return text.Line(f.Title, limit)
	}
	return text.Line("["+text.Clip(f.ID, 24)+"] "+f.Title, limit)
}

// String names the feature and, on two more lines, shows the first words that changed.
func (r rewording) String() string {
	title, was, now := name(r.old, 56), r.old.Title, r.now.Title
	switch {
	case was != now:
		if title = fmt.Sprintf("at line %d", r.now.Line); r.old.ID != "" {
			title = "[" + text.Line(r.old.ID, 24) + "]"
		}
	case r.old.Description != r.now.Description:
		title, was, now = title+", description", r.old.Description, r.now.Description
	default:
		old, steps := r.old.Steps, r.now.Steps
		i := 0
		for i < min(len(old), len(steps)) && old[i] == steps[i] {
			i++
		}
		was, now = stepAt(old, i), stepAt(steps, i)
		switch {
		case len(old) == len(steps):
			title += fmt.Sprintf(", step %d", i+1)
		case slices.Contains(old[i:], now):
			now = ""
		case slices.Contains(steps[i:], was):
			was = ""
		}
		if len(old) != len(steps) {
			title += fmt.Sprintf(", %s became %d", text.Count(len(old), "step"), len(steps))
		}
	}
	was, now = contrast(was, now)
	if was != "" {
		title += "\n  - " + was
	}
	if now != "" {
		title += "\n  + " + now
	}
	return title
}

func stepAt(steps []string, i int) string {
	if i < len(steps) {
		return steps[i]
	}
	return ""
}

// contrast cuts two texts to one line each, so that the place where they part is in view.
func contrast(a, b string) (string, string) {
	const width, lead = 86, 30
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	cut := func(s string) string {
		if max(len(a), len(b)) > width && same > lead {
			s = text.Tail(s, len(s)-same+lead)
		}
		return strings.TrimSpace(text.Line(s, width))
	}
	return cut(a), cut(b)
}
