package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// results is what was measured. A part that did not run leaves its fields empty.
type results struct {
	contenders              []*contender
	listings                []listing
	session, flow           cost
	checkpoint, plainCommit time.Duration
	profiles                []*profile
	growths                 []growth
}

// growth is one project, and the same with ten times as much of one thing.
type growth struct {
	what         string
	from         int
	small, large *profile
}

// slowdowns tells how many times longer each tool and command took, the worst first.
func (g growth) slowdowns() (all []slowdown) {
	for _, pair := range [][2]samples{{g.small.stdio, g.large.stdio}, {g.small.commands, g.large.commands}} {
		for _, name := range pair[0].names {
			all = append(all, slowdown{name, ratio(pair[1].median(name), pair[0].median(name))})
		}
	}
	slices.SortFunc(all, func(a, b slowdown) int { return cmp.Compare(b.times, a.times) })
	return all
}

type slowdown struct {
	name  string
	times float64
}

func (s slowdown) String() string { return words("`%s` %.1fx", s.name, s.times) }

var words = message.NewPrinter(language.English).Sprintf

func ratio[T int | time.Duration](a, b T) float64 { return float64(a) / float64(b) }

func megabytes(bytes int) string { return words("%.0f MB", float64(bytes)/1e6) }

func millis(d time.Duration) string {
	if d < 10*time.Millisecond {
		return words("%.1f", ratio(d, time.Millisecond))
	}
	return words("%.0f", ratio(d, time.Millisecond))
}

func row(cells ...string) { fmt.Printf("| %s |\n", strings.Join(cells, " | ")) }

func heading(title, alignment string, columns ...string) {
	fmt.Printf("\n### %s\n\n", title)
	row(columns...)
	fmt.Printf("|---|%s\n", strings.Repeat(alignment+"|", len(columns)-1))
}

func target(what, goal, measured, peers string, met bool) {
	verdict := "**missed**"
	if met {
		verdict = "met"
	}
	row(what, goal, measured, peers, verdict)
}

func (r *results) print() {
	heading("Targets", "---", "", "Target", "longhaul", "Beside it", "")
	if r.contenders != nil {
		r.printComparisons()
	}
	if r.profiles != nil {
		largest := slices.MaxFunc(r.profiles, func(a, b *profile) int { return a.largest - b.largest }).largest
		peers := ""
		if r.listings != nil {
			l := slices.MaxFunc(r.listings, func(a, b listing) int { return a.theirBytes - b.theirBytes })
			peers = words("Backlog.md's list of %d: %d bytes", l.features, l.theirBytes)
		}
		target("Any default reply, at any size", "4,096 bytes", words("%d bytes", largest), peers, largest <= 4096)
	}
	for _, g := range r.growths {
		slower, larger := g.slowdowns(), ratio(g.large.memory, g.small.memory)
		target(words("From %d to %d %s", g.from, 10*g.from, g.what), "10x the time and memory",
			words("time %.1fx for the median call; the worst are %v and %v; memory %.1fx", slower[len(slower)/2].times, slower[0], slower[1], larger),
			"", max(slower[0].times, larger) <= 10)
	}
	if r.profiles != nil {
		r.printTimes("Tools over stdio", func(p *profile) *samples { return &p.stdio })
		cells := []string{"The server's memory afterwards"}
		for _, p := range r.profiles {
			cells = append(cells, megabytes(p.memory))
		}
		row(cells...)
		r.printTimes("Tools over HTTP", func(p *profile) *samples { return &p.http })
		r.printTimes("Tools by `longhaul call`", func(p *profile) *samples { return &p.call })
		r.printTimes("Commands", func(p *profile) *samples { return &p.commands })
	}
	fmt.Println()
}

func (r *results) printComparisons() {
	ours, peers := r.contenders[0], r.contenders[1:]
	each := func(value func(*contender) string) string {
		return peers[0].name + " " + value(peers[0]) + ", " + peers[1].name + " " + value(peers[1])
	}
	startup := func(c *contender) string { return millis(c.startup) + " ms" }
	memory := func(c *contender) string { return megabytes(c.memory) }
	definitions := func(c *contender) string { return words("%d bytes", c.definitions) }
	target("Spawn to `tools/list`", "a fifth of the fastest peer's", startup(ours), each(startup), 5*ours.startup <= min(peers[0].startup, peers[1].startup))
	target("Memory after a briefing, 200 features", "30 MB", memory(ours), each(memory), ours.memory <= 30e6)
	target("Names, descriptions and input schemas of all tools", "9,000 bytes", definitions(ours), each(definitions), ours.definitions <= 9000)
	for _, l := range r.listings {
		target(words("Listing failing features, warm, %d of %d", l.features-l.proven, l.features), "a tenth of Backlog.md's time",
			millis(l.ours)+" ms", "Backlog.md "+millis(l.theirs)+" ms", 10*l.ours <= l.theirs)
	}
	target("Calls for a whole agent session with a browser proof", "4", words("%d calls, %d bytes", r.session.calls, r.session.bytes),
		words("Playwright MCP, the browser steps alone: %d calls, %d bytes", r.flow.calls, r.flow.bytes), r.session.calls <= 4)
	target("longhaul's own share of a checkpoint, 5,000 files", "4x `git add -A` and `git commit`",
		words("%s ms, %.1fx", millis(r.checkpoint), ratio(r.checkpoint, r.plainCommit)), "git "+millis(r.plainCommit)+" ms", r.checkpoint <= 4*r.plainCommit)
}

func (r *results) printTimes(title string, of func(*profile) *samples) {
	columns := []string{"Features / files"}
	for _, p := range r.profiles {
		columns = append(columns, words("%d / %d", p.features, p.files))
	}
	heading(title+", in ms", "--:", columns...)
	for _, name := range of(r.profiles[0]).names {
		cells := []string{name}
		for _, p := range r.profiles {
			cells = append(cells, millis(of(p).median(name)))
		}
		row(cells...)
	}
}
