package app

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/longhaul/internal/proc"
	"example.com/longhaul/internal/rig/wait"
)

// TestMain doubles as the programs that the tests' scripts start: "$APP" serve and "$APP" own.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) > 1 && os.Args[1] == "serve":
		fmt.Println("Error:", serve(os.Args[2:]))
		os.Exit(1)
	case len(os.Args) > 1 && os.Args[1] == "own":
		a, err := Start(context.Background(), Options{Dir: "."})
		if err != nil {
			panic(err)
		}
		fmt.Println(a.URL())
		time.Sleep(time.Minute)
		a.Stop()
	}
	os.Exit(m.Run())
}

func serve(args []string) error {
	flags := flag.NewFlagSet("serve", flag.ExitOnError)
	host := flags.String("host", "127.0.0.1", "")
	port := flags.String("port", os.Getenv("PORT"), "")
	fallback := flags.String("default", "0", "the port if there is no PORT")
	kind := flags.String("kind", "page", "page, api, tcp, tls or warming")
	name := flags.String("name", "ours", "what the body says")
	say := flags.String("say", "", "what to print, with %d for the port")
	move := flags.Bool("move", false, "take another port if this one is taken")
	_ = flags.Parse(args)
	l, err := net.Listen("tcp", net.JoinHostPort(*host, cmp.Or(*port, *fallback)))
	if err != nil && *move {
		fmt.Printf("Port %s is in use, trying another one...\n", *port)
		l, err = net.Listen("tcp", net.JoinHostPort(*host, "0"))
	}
	if err != nil {
		return err
	}
	if *say != "" {
		fmt.Printf(*say+"\n", portOf(l))
	}
	for *kind == "tcp" {
		conn, err := l.Accept()
		if err != nil {
			return err
		}
		_ = conn.Close()
	}
	requests := make(chan struct{}, 3)
	s := &httptest.Server{Listener: l, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/exit":
			os.Exit(1)
		case *kind == "api":
			w.Header().Set("Content-Type", "application/json")
		case *kind == "warming" && len(requests) < cap(requests):
			requests <- struct{}{}
			http.Error(w, "not yet", http.StatusBadGateway)
			return
		}
		_, _ = fmt.Fprintf(w, "<h1>%s</h1>", *name)
	})}}
	if *kind == "tls" {
		s.StartTLS()
	} else {
		s.Start()
	}
	time.Sleep(5 * time.Minute)
	return errors.New("left running")
}

func portOf(l net.Listener) int { return l.Addr().(*net.TCPAddr).Port }

// project makes a folder with these files, as name and content in turn, none of them executable.
func project(t testing.TB, files ...string) Options {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "my projé")
	must(t, os.Mkdir(dir, 0o755))
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(files[i+1]), 0o644))
	}
	self, err := os.Executable()
	must(t, err)
	return Options{Dir: dir, Env: proc.Environ(nil, "APP="+self, "PORT="), Log: filepath.Join(t.TempDir(), "logs", "app.log")}
}

func script(t testing.TB, source string) Options { return project(t, "init.sh", source) }

// hasty is for tests whose outcome comes from waiting in vain.
var hasty = patience{
	brief: 100 * time.Millisecond, fair: time.Second, late: time.Second,
	busy: 20 * time.Second, silence: time.Minute, total: time.Minute,
}

// endless is for tests whose outcome must not come from waiting: if it did, they would never end.
var endless = patience{brief: time.Hour, fair: time.Hour, late: time.Hour, busy: time.Hour, silence: time.Hour, total: time.Hour}

func try(t testing.TB, o Options, p patience) (*App, error) {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	a, err := start(ctx, o, p)
	if err == nil {
		t.Cleanup(a.Stop)
	}
	return a, err
}

func up(t testing.TB, o Options, p patience) *App {
	t.Helper()
	a, err := try(t, o, p)
	if err != nil {
		t.Fatalf("%v\n%s", err, LogTail(o.Log, 2000))
	}
	return a
}

func refused(t *testing.T, o Options, p patience, foreign bool, why string) Error {
	t.Helper()
	a, err := try(t, o, p)
	if err == nil {
		t.Fatalf("started at %q\n%s", a.URL(), LogTail(o.Log, 2000))
	}
	var e *Error
	if !errors.As(err, &e) || e.Foreign != foreign || !strings.Contains(e.Why, why) {
		t.Fatalf("got %#v, want foreign=%v and %q", err, foreign, why)
	}
	return *e
}

// get is the body at a URL, or "" if nothing answers.
func get(url string) string {
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get(url)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

const ours, theirs = "<h1>ours</h1>", "<h1>theirs</h1>"

// stranger is a web server that the app did not start. It returns the port.
func stranger(t *testing.T, port string) string {
	t.Helper()
	var l net.Listener
	wait.Until(t, "port "+port+" is free", func() bool { // A process that has just ended keeps its port a moment longer.
		var err error
		l, err = net.Listen("tcp", "127.0.0.1:"+port)
		return err == nil
	})
	s := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, theirs) })}
	go func() { _ = s.Serve(l) }()
	t.Cleanup(func() { _ = s.Close() })
	return strconv.Itoa(portOf(l))
}

var portsGiven atomic.Int32

// closedPort lies below the ports that the system hands out, so that no other test's process gets it meanwhile.
func closedPort(t testing.TB) (port string) {
	wait.Until(t, "a port is free", func() bool {
		n, err := tryPort(20000 + os.Getpid()%100*100 + int(portsGiven.Add(1)))
		port = strconv.Itoa(n)
		return err == nil
	})
	return port
}

func exists(o Options, name string) bool {
	_, err := os.Stat(filepath.Join(o.Dir, name))
	return err == nil
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
