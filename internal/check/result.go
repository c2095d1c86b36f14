package check

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/longhaul/internal/text"
)

const (
	maxResult = 3200 // bytes of JSON
	maxOutput = 1500
)

// describe adds the state of the app to a result, as far as the options and a failure call for it.
func (r *run) describe(ctx context.Context, result *Result, wantOutput bool) {
	if wantOutput || r.options.Look {
		result.Output = r.output
	}
	if r.visit == nil {
		return
	}
	report := r.visit.Report()
	result.Errors = slices.Concat(report.Faults, report.Warnings)
	for _, d := range report.Dialogs {
		result.Dialogs = append(result.Dialogs, d.String())
	}
	defer func() {
		fmt.Fprintln(&r.log, strings.Join(slices.Concat(result.Errors, report.Console, result.Dialogs, result.Outline), "\n"))
	}()
	tab := r.person.tab
	if tab == nil {
		return
	}
	result.URL = tab.URL()
	if r.hung || r.null || result.OK && !r.options.Look && !r.options.Picture {
		return
	}
	// The result stands without whatever a page in trouble cannot give.
	ctx, cancel := context.WithTimeout(ctx, defaultLoad)
	defer cancel()
	if result.OK {
		_ = tab.Settle(ctx, time.Now().Add(time.Second))
	}
	if !result.OK || r.options.Look {
		result.Outline, _ = tab.Outline(ctx)
	}
	if !result.OK || r.options.Picture {
		result.Picture, _ = tab.Picture(ctx)
	}
	if !result.OK && len(result.Picture) > 0 && r.options.Shots != "" {
		if err := r.keep("failure", result.Picture); err != nil {
			result.Errors = append(result.Errors, "the picture was not saved: "+err.Error())
		}
	}
}

// fit makes a result plain, and trims it to maxResult, taking from the least telling parts first.
func (result *Result) fit() {
	result.Command, result.Why, result.URL = text.Line(result.Command, 200), text.Line(result.Why, 800), text.Line(result.URL, 200)
	result.Output = text.Plain(result.Output)
	result.Errors, result.Dialogs = fewLines(result.Errors, 5, 240), fewLines(result.Dialogs, 4, 140)
	result.Outline = fewLines(result.Outline, 150, 240)
	entries := len(result.Outline)
	const room = 40 // for the outline's last line
	for {
		if data, _ := json.Marshal(result); len(data) <= maxResult-room {
			break
		}
		switch {
		case len(result.Outline) > 12:
			result.Outline = shorter(result.Outline)
		case len(result.Output) > 300:
			result.Output = text.Tail(result.Output, len(result.Output)*3/4)
		case len(result.Outline) > 0:
			result.Outline = shorter(result.Outline)
		case len(result.Errors)+len(result.Dialogs) > 0:
			result.Errors, result.Dialogs = result.Errors[:len(result.Errors)/2], result.Dialogs[:len(result.Dialogs)/2]
		default: // text that JSON escapes heavily
			for _, s := range []*string{&result.Why, &result.Command, &result.URL, &result.Output} {
				*s = text.Clip(*s, max(len(*s)*3/4, 40))
			}
		}
	}
	if dropped := entries - len(result.Outline); dropped > 0 {
		result.Outline = append(result.Outline, fmt.Sprintf("… %d more in the log", dropped))
	}
}

func fewLines(lines []string, most, width int) []string {
	var few []string
	for i, line := range lines {
		if i == most {
			return append(few, fmt.Sprintf("… %d more", len(lines)-most))
		}
		few = append(few, text.Line(line, width))
	}
	return few
}

// shorter drops an outline's last entry, or its last plain text while that crowds out the controls.
func shorter(outline []string) []string {
	last, texts := len(outline)-1, 0
	lastText := last
	for i, entry := range outline {
		if strings.HasPrefix(entry, "text:") || strings.Contains(entry, ">>text:") {
			lastText = i
			texts++
		}
	}
	if texts*3 > len(outline) {
		last = lastText
	}
	return slices.Delete(outline, last, last+1)
}
