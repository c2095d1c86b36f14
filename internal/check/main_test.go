package check

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
)

// shared saves each test the start of a browser. LONGHAUL_BROWSER chooses which.
var shared = NewRunner()

func TestMain(m *testing.M) {
	defer shared.Close()
	m.Run()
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

func (s scenario) run(t *testing.T, env Env) Result {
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
	result := shared.Run(t.Context(), parse(t, strings.Join(lines, "\n")), env, Options{})
	if result.OK != (failing == 0) || result.Line != failing || !strings.Contains(result.Why, s.why) {
		t.Errorf("want line %d to fail with %q, got %s\n%s", failing, s.why, toJSON(result), result.Log)
	}
	return result
}

func runAll(t *testing.T, scenarios []scenario) {
	t.Parallel()
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			s.run(t, serve(t, s.page))
		})
	}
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
