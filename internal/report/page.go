package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/text"
)

var (
	//go:embed page.html
	layout string
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

// page is a report arranged for page.html.
type page struct {
	*Report
	Headline       fact
	UpNext, Lately string
	Shares         []share
	Trust          []fact
	Needs          []need
	Chart          *chart
	Rows           []*feature
	Categories     []string
	// Newest and Changes are the agent sessions and the amendments, newest first.
	Newest  []harness.SessionLog
	Changes []harness.Amendment

	Style      template.CSS
	Script     template.JS
	ScriptHash string
}

// A share is the features of one kind, as a part of the bar.
type share struct {
	Kind, Meaning string
	Count         int
}

// Page renders the report as HTML that asks nothing of the network.
func (r *Report) Page() ([]byte, error) {
	code := text.Plain(script) // As it will be in the page, or the hash would not fit.
	hash := sha256.Sum256([]byte(code))
	p := page{
		Report: r, Headline: state(r.Overview), UpNext: upNext(r.Overview), Lately: lately(r.Log, r.Time),
		Trust: append(trust(r.Overview), r.trustInHistory()...), Needs: needs(r.Overview), Chart: plot(r.History, r.Log),
		Rows: featuresOf(r.Account), Newest: reversed(r.Log), Changes: reversed(r.Amendments),
		Style: template.CSS(style), Script: template.JS(code), ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	}
	embedPictures(p.Rows, pictureBytes)
	byID, kinds, categories := map[string]*feature{}, map[string]int{}, map[string]bool{}
	for _, f := range p.Rows {
		byID[f.ID], categories[f.Category] = f, true
		kinds[f.Kind]++
	}
	delete(categories, "")
	p.Shares, p.Categories = sharesOf(kinds), slices.Sorted(maps.Keys(categories))

	t, err := template.New("page").Funcs(template.FuncMap{
		"feature": func(id string) *feature { return byID[id] },
		"commit":  func(c harness.Checkpoint) string { return r.Commits[c.Time] },
		"short":   func(commit string) string { return fmt.Sprintf("%.7s", commit) },
		"took":    func(s harness.SessionLog) string { return span(s.Ended.Sub(s.Started)) },
		"dated":   func(t time.Time) string { return t.Local().Format("Mon 2 Jan 2006, 15:04 MST") },
		"subject": func(s string) string { line, _, _ := strings.Cut(strings.TrimSpace(s), "\n"); return line },
		"body": func(s string) string {
			_, rest, _ := strings.Cut(strings.TrimSpace(s), "\n")
			return strings.TrimSpace(rest)
		},
		"words": func(kind any) string {
			return text.Capitalize(strings.Replace(fmt.Sprint(kind), "red_green", "red → green", 1))
		},
		"upTo":     func(most, length int) int { return min(most, length) },
		"clock":    clock,
		"count":    text.Count,
		"line":     text.Line,
		"prose":    prose,
		"refusals": refusalsOf,
		"worth":    worth,
	}).Parse(layout)
	if err != nil {
		return nil, err
	}
	var out strings.Builder
	if err := t.Execute(&out, p); err != nil {
		return nil, err
	}
	// The template has escaped all markup. This takes out what could reorder or hide text.
	return []byte(text.Plain(out.String())), nil
}

func reversed[T any](items []T) []T {
	items = slices.Clone(items)
	slices.Reverse(items)
	return items
}

func sharesOf(kinds map[string]int) []share {
	var shares []share
	for _, g := range harness.Grades {
		shares = append(shares, share{string(g), worth(g), kinds[string(g)]})
	}
	for _, s := range []share{
		{Kind: "regressed", Meaning: "It passed, and its check now fails."},
		{Kind: "reopened", Meaning: "It passed, and was set back to failing."},
		{Kind: "blocked", Meaning: "An agent has handed it to the owner."},
		{Kind: "failing", Meaning: "It has not been proved yet."},
	} {
		shares = append(shares, share{s.Kind, s.Meaning, kinds[s.Kind]})
	}
	return slices.DeleteFunc(shares, func(s share) bool { return s.Count == 0 })
}

func (r *Report) trustInHistory() []fact {
	if r.History == nil || r.History.Unexplained() == 0 {
		return nil
	}
	return []fact{{warning, text.Count(r.History.Unexplained(), "commit") +
		" changed the list with no amendment or proof behind it. See `longhaul audit --history`."}}
}

// prose splits a sentence at its backquotes, so that the page can set commands apart.
func prose(s string) []phrase {
	if strings.Count(s, "`")%2 != 0 {
		return []phrase{{Text: s}}
	}
	var phrases []phrase
	for i, part := range strings.Split(s, "`") {
		phrases = append(phrases, phrase{part, i%2 == 1})
	}
	return phrases
}

type phrase struct {
	Text string
	Code bool
}
