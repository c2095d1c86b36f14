package check

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/longhaul/internal/browser"
)

var (
	// runners has one for a headless shell and one for a full browser, or for whichever this machine has.
	runners = map[string]*Runner{}
	// shared is the fastest of them, for tests in which the browser's kind plays no part.
	shared *Runner
)

func TestMain(m *testing.M) {
	paths := slices.Collect(browser.Installed)
	if len(paths) == 0 || os.Getenv("LONGHAUL_BROWSER") != "" {
		path, err := browser.Find()
		if err != nil {
			log.Fatal(err)
		}
		paths = []string{path}
	}
	for _, path := range paths {
		kind := "full"
		if strings.Contains(filepath.Base(path), "headless") {
			kind = "shell"
		}
		if runners[kind] == nil {
			runners[kind] = NewRunner()
			runners[kind].find = func() (string, error) { return path, nil }
			defer runners[kind].Close()
			shared = cmp.Or(shared, runners[kind])
		}
	}
	m.Run()
}

// onEachBrowser runs a test once for each kind of browser.
func onEachBrowser(t *testing.T, test func(*testing.T, *Runner)) {
	t.Parallel()
	for kind, r := range runners {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, r)
		})
	}
}

// serve starts an app with the given page at / and at any path that it has no other use for.
// OTHER in the page stands for a second origin of the same app, on another site.
func serve(t *testing.T, page string) Env {
	t.Helper()
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		fmt.Fprint(w, "<!doctype html>", strings.ReplaceAll(page, "OTHER", "http://"+strings.Replace(r.Host, "127.0.0.1", "localhost", 1)))
	})
	// /say answers with its query's text, type, status and Location, after a delay in milliseconds.
	mux.HandleFunc("/say", func(w http.ResponseWriter, r *http.Request) {
		q := r.URL.Query()
		delay, _ := strconv.Atoi(q.Get("delay"))
		select {
		case <-time.After(time.Duration(delay) * time.Millisecond):
		case <-r.Context().Done():
		}
		w.Header().Set("Content-Type", "text/html")
		for _, name := range []string{"Location", "Content-Type", "Set-Cookie", "Cache-Control"} {
			if q.Has(name) {
				w.Header().Set(name, q.Get(name))
			}
		}
		if status, err := strconv.Atoi(q.Get("status")); err == nil {
			w.WriteHeader(status)
		}
		fmt.Fprint(w, q.Get("text"))
	})
	// /stream sends its headers at once, as a streamed page does, and its text later.
	mux.HandleFunc("/stream", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Content-Type", "text/x-component")
		_ = http.NewResponseController(w).Flush()
		time.Sleep(700 * time.Millisecond)
		fmt.Fprint(w, r.FormValue("text"))
	})
	mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("X-Type", r.Header.Get("Content-Type"))
		w.Header().Set("X-Token", r.Header.Get("X-Token"))
		w.Header().Set("X-Cookie", r.Header.Get("Cookie"))
		_, _ = w.Write(body)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return Env{Dir: t.TempDir(), URL: server.URL}
}

func parse(t *testing.T, source string) *Check {
	t.Helper()
	c, err := Parse(source, nil)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// A scenario is a check of a page. Lines of the check are separated by " ; ". A line that begins
// with "!" must be the one that fails, and why must be in the explanation.
type scenario struct{ name, page, check, why string }

func (s scenario) run(t *testing.T, r *Runner, env Env) {
	t.Helper()
	var lines []string
	failing := 0
	for _, line := range strings.Split(strings.ReplaceAll(s.check, "\n", " ; "), " ; ") {
		line, fails := strings.CutPrefix(strings.TrimSpace(line), "!")
		if fails && !strings.Contains(s.check, "timeout") && !oneOf(strings.Fields(line)[0], "goto|run|http") {
			lines = append(lines, "timeout 400ms")
		}
		if lines = append(lines, line); fails {
			failing = len(lines)
		}
	}
	result := r.Run(t.Context(), parse(t, strings.Join(lines, "\n")), env, Options{})
	if result.OK != (failing == 0) || result.Line != failing || !strings.Contains(result.Why, s.why) {
		t.Errorf("want line %d to fail with %q, got %s\n%s", failing, s.why, toJSON(result), result.Log)
	}
}

func runOn(t *testing.T, r *Runner, scenarios []scenario) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			s.run(t, r, serve(t, s.page))
		})
	}
}

// runAll runs scenarios in each kind of browser.
func runAll(t *testing.T, scenarios []scenario) {
	onEachBrowser(t, func(t *testing.T, r *Runner) { runOn(t, r, scenarios) })
}

func toJSON(result Result) string {
	data, _ := json.Marshal(result)
	return string(data)
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}
