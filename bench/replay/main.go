// Command replay times `longhaul verify` beside Playwright Test: the same eight-step checks, app and browser,
// each check in a fresh browser context, from process start to exit. The app is a plain page, and then React in development.
// It prints a Markdown table, and needs Go and npm.
//
//	go run ./bench/replay             # the comparison
//	go run ./bench/replay -soak 1000  # replays with every core busy: false failures, and memory
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/longhaul/internal/browser"
	"example.com/longhaul/internal/proc"
	"example.com/longhaul/internal/text"
)

func main() {
	log.SetFlags(0)
	sizes := flag.String("checks", "50,200", "sizes of suite to time")
	runs := flag.Int("runs", 5, "timed runs of each, taken in turn; the median is reported")
	version := flag.String("playwright", "1.66", "version of @playwright/test")
	replays := flag.Int("soak", 0, "make this many replays with every core busy, in place of the comparison")
	flag.Parse()

	app := startApp(file("app.html"), "")
	var err error
	if *replays > 0 {
		err = soak(app.URL, *replays)
	} else {
		err = compare(app.URL, *version, *sizes, *runs)
	}
	app.Close()
	if err != nil {
		log.Fatal(err)
	}
}

// A contender is one way to run a suite.
type contender struct {
	name    string
	command func(checks int) *exec.Cmd
}

type timing struct{ wall, cpu time.Duration }

func (c contender) time(checks int) (timing, error) {
	cmd := c.command(checks)
	cpu, start := childCPU(), time.Now()
	err := run(cmd)
	wall := time.Since(start)
	time.Sleep(500 * time.Millisecond) // for the browser's last processes to exit and be counted
	t := timing{wall, childCPU() - cpu}
	log.Printf("%d checks, %s: %.2f s, %.1f s of CPU", checks, c.name, t.wall.Seconds(), t.cpu.Seconds())
	return t, err
}

func run(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, output)
	}
	return nil
}

// A bench is a folder with both runners installed.
type bench struct{ dir, url, browser, program string }

func (b bench) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = b.dir, append(os.Environ(), "LONGHAUL_BROWSER="+b.browser, "APP_URL="+b.url)
	return cmd
}

func (b bench) install(version string, checks int) error {
	log.Print("building longhaul, and installing Playwright Test and React")
	content := map[string][]byte{"package.json": []byte("{}")}
	for _, name := range []string{"todo.spec.js", "playwright.config.js", "app.jsx"} {
		content[name] = file(name)
	}
	for n := range checks {
		content[strconv.Itoa(n)+".check"] = []byte(checkSource(n))
	}
	for name, data := range content {
		if err := os.WriteFile(filepath.Join(b.dir, name), data, 0o644); err != nil {
			return err
		}
	}
	if err := run(exec.Command("go", "build", "-o", b.program, "example.com/longhaul/cmd/longhaul")); err != nil {
		return err
	}
	if err := run(b.command("npm", "install", "--no-audit", "--no-fund", "@playwright/test@"+version, "react@19.3", "react-dom@19.3", "esbuild@0.28")); err != nil {
		return err
	}
	return run(b.command("npx", "esbuild", "app.jsx", "--bundle", "--outfile=app.js"))
}

func (b bench) longhaul() contender {
	return contender{"`longhaul verify`", func(checks int) *exec.Cmd {
		args := []string{"verify", "--url", b.url}
		for n := range checks {
			args = append(args, strconv.Itoa(n)+".check")
		}
		return b.command(b.program, args...)
	}}
}

func (b bench) playwright(workers int, waits string) contender {
	how := map[string]string{"expect": "`expect`", "frames": "`waitForFunction`"}[waits]
	return contender{fmt.Sprintf("Playwright Test, %d workers, %s", workers, how), func(checks int) *exec.Cmd {
		cmd := b.command("node", "node_modules/@playwright/test/cli.js", "test", "--workers", strconv.Itoa(workers))
		cmd.Env = append(cmd.Env, "WAITS="+waits, "CHECKS="+strconv.Itoa(checks))
		return cmd
	}}
}

// tune races Playwright with one to three workers a core and both kinds of wait, and gives the fastest.
// One run of each would let a busy spell pick a slow one, which would flatter longhaul.
func (b bench) tune(checks int) (contender, error) {
	var tunings []contender
	cores := runtime.GOMAXPROCS(0)
	for _, workers := range slices.Compact([]int{cores, cores * 3 / 2, cores * 2, cores * 3}) {
		tunings = append(tunings, b.playwright(workers, "expect"), b.playwright(workers, "frames"))
	}
	results, err := race(tunings, checks, 3)
	if err != nil {
		return contender{}, err
	}
	best := slices.MinFunc(results, func(a, b result) int { return cmp.Compare(a.median().wall, b.median().wall) }).contender
	best.name += " (tuned)"
	return best, nil
}

func compare(url, version, sizeList string, runs int) error {
	var sizes []int
	for word := range strings.SplitSeq(sizeList, ",") {
		n, err := strconv.Atoi(word)
		if err != nil || n < 1 || runs < 1 {
			return fmt.Errorf("-checks takes numbers such as 50,200, and -runs a number from 1")
		}
		sizes = append(sizes, n)
	}
	path, err := browser.Find()
	if err != nil {
		return err
	}
	dir, remove, err := proc.TempDir("longhaul-bench-")
	if err != nil {
		return err
	}
	defer remove()
	b := bench{dir, url, path, filepath.Join(dir, "longhaul.exe")}
	if err := b.install(version, slices.Max(sizes)); err != nil {
		return err
	}
	for _, c := range []contender{b.longhaul(), b.playwright(2, "expect")} { // to warm the caches of both
		if _, err := c.time(2); err != nil {
			return err
		}
	}

	plain, err := b.rows("Plain", sizes, runs)
	if err != nil {
		return err
	}
	app := startApp([]byte(reactPage), filepath.Join(dir, "app.js"))
	defer app.Close()
	b.url = app.URL
	react, err := b.rows("React", []int{slices.Min(sizes)}, runs)
	if err != nil {
		return err
	}
	table := slices.Concat([]string{"| App | Checks | Runner | Seconds | Range | CPU seconds | Times longhaul's time |", "|---|--:|---|--:|--:|--:|--:|"}, plain, react)
	fmt.Printf("Playwright Test %s, %s, %d cores, median of %s.\n\n%s\n", version, filepath.Base(path), runtime.GOMAXPROCS(0), text.Count(runs, "run"), strings.Join(table, "\n"))
	return nil
}

// rows tunes Playwright to the app at the smallest size, and then races at each.
func (b bench) rows(app string, sizes []int, runs int) (all []string, err error) {
	best, err := b.tune(slices.Min(sizes))
	if err != nil {
		return nil, err
	}
	for _, checks := range sizes {
		results, err := race([]contender{b.longhaul(), best, b.playwright(2, "expect")}, checks, runs)
		if err != nil {
			return nil, err
		}
		for _, r := range results {
			median := r.median()
			all = append(all, fmt.Sprintf("| %s | %d | %s | %.1f | %.1f–%.1f | %.1f | %.2f |", app, checks, r.name, median.wall.Seconds(),
				r.timings[0].wall.Seconds(), r.timings[runs-1].wall.Seconds(), median.cpu.Seconds(), median.wall.Seconds()/results[0].median().wall.Seconds()))
		}
	}
	return all, nil
}

// A result is a contender's timings, the fastest first.
type result struct {
	contender
	timings []timing
}

func (r result) median() timing { return r.timings[len(r.timings)/2] }

// race times contenders in turn, so that a busy spell slows them alike.
func race(contenders []contender, checks, runs int) ([]result, error) {
	results := make([]result, len(contenders))
	for range runs {
		for i, c := range contenders {
			t, err := c.time(checks)
			if err != nil {
				return nil, err
			}
			results[i] = result{c, append(results[i].timings, t)}
		}
	}
	for _, r := range results {
		slices.SortFunc(r.timings, func(a, b timing) int { return cmp.Compare(a.wall, b.wall) })
	}
	return results, nil
}
