package app

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

func TestLogIsBounded(t *testing.T) {
	t.Parallel()
	o := script(t, "yes 'one more request' | head -c 20000000; echo; echo the end")
	up(t, o, endless).Stop()
	info, err := os.Stat(o.Log)
	must(t, err)
	if tail := LogTail(o.Log, 100); info.Size() > maxLogSize || !strings.HasSuffix(tail, "\nthe end") {
		t.Fatalf("%d bytes, ending %q", info.Size(), tail)
	}
	next := script(t, "echo afresh")
	next.Log = o.Log
	if up(t, next, endless).Stop(); LogTail(o.Log, 100) != "afresh" {
		t.Fatal("the log was not emptied")
	}
}

func TestOverhearLeavesOutEarlierOutput(t *testing.T) {
	output, err := openLog("")
	must(t, err)
	_, _ = fmt.Fprintln(output, "an earlier error")
	heard := (&App{log: output}).Overhear(100)
	_, _ = fmt.Fprintln(output, "\x1b[31mGET / 500\x1b[0m")
	if got := heard(); got != "GET / 500" {
		t.Errorf("got %q", got)
	}
}

func TestUsefulLines(t *testing.T) {
	output := "10%\r50%\r100%\r\n\nagain\nagain\nError: no\a\n    at Module._load (node:internal/loader:1)\n" +
		"    at a\n    at b\n    at c\n    at d\n\nNode.js v20.1.0\nnpm error A complete log of this run\n"
	if got, want := usefulLines(output, 200), "100%\nagain\nError: no\ufffd\n    at a\n    at b\n    at c"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	for limit := range 40 {
		if got := usefulLines(output+"ééééé", limit); len(got) > limit || strings.ToValidUTF8(got, "") != got {
			t.Errorf("limit %d: %q", limit, got)
		}
	}
}

func TestPrintedSites(t *testing.T) {
	got := fmt.Sprint(printedSites("(http://localhost:1), https://[::1]:2/x http://0.0.0.0:3...\nhttp://127.0.0.1:4.\n" +
		"http://localhost.example.com http://localhost:5@example.com http://192.168.1.2:6 http://localhost:99999 http://localhost:$PORT"))
	if want := "[http://localhost:1 https://[::1]:2 http://localhost:3 http://127.0.0.1:4]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWhatIsAPage(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect led to another server") }))
	defer elsewhere.Close()
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		switch r.URL.Path {
		case "/login":
			_, _ = fmt.Fprint(w, "<form>")
		case "/private":
			http.Redirect(w, r, "/login", http.StatusFound)
		case "/away":
			http.Redirect(w, r, elsewhere.URL, http.StatusFound)
		case "/words":
			_, _ = fmt.Fprint(w, "API is running")
		case "/stream":
			_, _ = fmt.Fprint(w, "<p>")
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		default:
			w.WriteHeader(http.StatusNotFound)
			_, _ = fmt.Fprint(w, "<pre>Cannot GET</pre>")
		}
	}))
	defer s.Close()
	for path, want := range map[string]bool{"/login": true, "/private": true, "/stream": true, "/away": false, "/words": false, "/": false} {
		if got := ask(t.Context(), s.URL+path); got.page != want || got.status == 0 {
			t.Errorf("%s: %+v", path, got)
		}
	}
}
