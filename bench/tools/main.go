// Command tools times longhaul's tools and commands through stdio, HTTP and the command line,
// beside Backlog.md and Playwright MCP where they compare. It prints Markdown tables, and its
// progress on standard error. It needs Go, git, npm, ps and a browser.
//
//	go run ./bench/tools                                        # everything
//	go run ./bench/tools -only peers                            # the comparisons
//	go run ./bench/tools -only calls -features 2000 -files 500  # one project
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/longhaul/internal/rig"
)

var (
	parts    = []string{"peers", "growth", "calls"}
	features = []int{200, 2000, 20000}
	files    = []int{500, 50000}
	commits  = flag.Int("commits", 20, "commits in each project's history")
	runs     = flag.Int("runs", 5, "timed runs of each call, or as many as begin within 4 s; the median is reported")
	keep     = flag.String("keep", "", "copy the last project of `calls` to this new folder, to profile on")
)

func main() {
	flag.Func("only", "parts to run, of peers,growth,calls", func(list string) error {
		all := parts
		parts = strings.Split(list, ",")
		if slices.ContainsFunc(parts, func(part string) bool { return !slices.Contains(all, part) }) {
			return fmt.Errorf("the parts are %s", strings.Join(all, ", "))
		}
		return nil
	})
	flag.Func("features", "sizes of list for calls (default 200,2000,20000)", sizes(&features))
	flag.Func("files", "sizes of repository for calls (default 500,50000)", sizes(&files))
	if flag.Parse(); flag.NArg() > 0 || min(*runs, *commits) < 1 {
		flag.Usage()
		os.Exit(2)
	}
	os.Exit(rig.Script(run))
}

func sizes(into *[]int) func(string) error {
	return func(list string) error {
		*into = nil
		for word := range strings.SplitSeq(list, ",") {
			n, err := strconv.Atoi(word)
			if err != nil || n < 10 {
				return fmt.Errorf("%q is not a number from 10", word)
			}
			*into = append(*into, n)
		}
		return nil
	}
}

func run(t testing.TB) {
	var r results
	took := timed(func() {
		if slices.Contains(parts, "peers") {
			r.comparePeers(t)
		}
		if slices.Contains(parts, "calls") {
			r.timeCalls(t)
		}
		if slices.Contains(parts, "growth") {
			r.grow(t)
		}
	})
	r.print()
	fmt.Printf("%s/%s, %d cores, %s, %s. The run took %.0f s.\n",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), rig.New(t).Git("version"), took.Seconds())
}

func (r *results) comparePeers(t testing.TB) {
	for _, n := range []int{200, 2000} {
		for _, s := range []shape{{features: n, files: 500, commits: 1}, lateInARun(n, 500, *commits)} {
			p := build(t, s)
			if r.listings = append(r.listings, compareListing(p)); n == 200 && s.proven > 0 {
				r.contenders = meet(p)
			}
		}
	}
	r.session, r.flow = compareSession(t)
	r.checkpoint, r.plainCommit = checkpointCost(build(t, lateInARun(200, 5000, *commits)))
}

func (r *results) timeCalls(t testing.TB) {
	var p *project
	for _, m := range files {
		for _, n := range features {
			p = build(t, lateInARun(n, m, *commits))
			r.profiles = append(r.profiles, measure(p))
		}
	}
	if *keep != "" {
		must(t, os.CopyFS(*keep, os.DirFS(p.Dir)))
	}
}

func (r *results) grow(t testing.TB) {
	for _, g := range []struct {
		what  string
		from  int
		shape func(int) shape
	}{
		{"features", 2000, func(n int) shape { return lateInARun(n, 500, *commits) }},
		{"notes", 2000, func(n int) shape { return shape{200, 180, 500, n, *commits} }},
		{"commits", 500, func(n int) shape { return lateInARun(200, 500, n) }},
	} {
		both := measureInTurn(build(t, g.shape(g.from)), build(t, g.shape(10*g.from)))
		r.growths = append(r.growths, growth{g.what, g.from, both[0], both[1]})
	}
}

func must(t testing.TB, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func decode(t testing.TB, data string, v any) { must(t, json.Unmarshal([]byte(data), v)) }
