package app

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func TestScriptsThatServe(t *testing.T) {
	t.Parallel()
	const strict = "#!/usr/bin/env bash\nset -euo pipefail\ncd \"$(dirname \"${BASH_SOURCE[0]}\")\"\ntest -f init.sh\nif true; then\n  \"$APP\" serve\nfi\n"
	crlf := strings.ReplaceAll(strict, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	must(t, err)
	for name, files := range map[string][]string{
		"blocks, silent":       {"init.sh", strict},
		"execs":                {"init.sh", `exec "$APP" serve`},
		"backgrounds":          {"init.sh", `nohup "$APP" serve >/dev/null 2>&1 &`},
		"opens after return":   {"init.sh", `(sleep 1; "$APP" serve) >/dev/null 2>&1 &`},
		"slow":                 {"init.sh", `echo installing; sleep 1; "$APP" serve`},
		"prompts":              {"init.sh", `read -p "Go? " a; read b </dev/tty; "$APP" serve`},
		"pipes its output":     {"init.sh", `"$APP" serve | tee out.log`},
		"follows its log":      {"init.sh", `"$APP" serve >out.log & touch out.log; tail -f out.log`},
		"CRLF":                 {"init.sh", crlf},
		"byte-order mark":      {"init.sh", "\ufeff" + strict},
		"UTF-16":               {"init.sh", utf16},
		"outside the root":     {"scripts/init.sh", `test -f marker && "$APP" serve`, "marker", ""},
		"outside, CRLF":        {"scripts/init.sh", strings.Replace(crlf, "init.sh", "../marker", 1), "marker", ""},
		"bash called sh":       {"init.sh", "#!/bin/sh\nargs=(serve)\n[[ 1 ]] && \"$APP\" \"${args[@]}\""},
		"another interpreter":  {"init.sh", "#!/usr/bin/env -S git -c alias.go=!\"$APP\"${IFS}serve go\n"},
		"only IPv6":            {"init.sh", `"$APP" serve -host ::1`},
		"a colourful URL":      {"init.sh", `"$APP" serve -port 0 -say $'\e[36mhttp://localhost:\e[1m%d\e[22m/\e[39m'`},
		"prints 0.0.0.0":       {"init.sh", `"$APP" serve -port 0 -say "on http://0.0.0.0:%d."`},
		"an API, then pages":   {"init.sh", `"$APP" serve -kind api -name api -say http://localhost:%d & sleep 1; "$APP" serve -port 0 -say http://localhost:%d`},
		"a database and pages": {"init.sh", `"$APP" serve -kind tcp -port 0 & "$APP" serve & wait`},
		"warms up":             {"init.sh", `"$APP" serve -kind warming`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := up(t, project(t, files...), endless)
			if got := get(a.URL()); got != ours || !a.Alive() || !a.ServesPages(t.Context()) {
				t.Fatalf("%q gave %q; alive %v", a.URL(), got, a.Alive())
			}
			a.Stop()
			if len(a.members()) > 0 || a.Alive() {
				t.Fatal("still up after Stop")
			}
		})
	}
}

func TestScriptsThatServeNothing(t *testing.T) {
	t.Parallel()
	advice := endless
	advice.brief = hasty.brief
	database := up(t, script(t, `"$APP" serve -kind tcp & "$APP" serve -port 0 -say http://localhost:%d`), endless)
	for name, c := range map[string]struct {
		o Options
		p patience
	}{
		"no script":                     {project(t), endless},
		"installs":                      {script(t, "echo installed; echo see https://example.com/docs"), endless},
		"gives advice":                  {script(t, "echo now run npm start and open http://localhost:"+closedPort(t)), advice},
		"leaves a worker":               {script(t, "sleep 300 &"), hasty},
		"blocks on a port without HTTP": {script(t, `"$APP" serve -kind tcp`), hasty},
		"finds its database running":    {script(t, fmt.Sprint("echo PostgreSQL is already running on port ", database.Port())), endless},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if a := up(t, c.o, c.p); a.URL() != "" || !a.Alive() || a.ServesPages(t.Context()) {
				t.Fatalf("URL %q, alive %v", a.URL(), a.Alive())
			}
		})
	}
}

func TestScriptsThatFail(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ source, why, log string }{
		"exits":               {"seq 5000; printf '\\e[31mno module named x\\e[0m\\n' >&2; exit 3", "init.sh exited with code 3", "5000\nno module named x"},
		"shebang flags":       {"#!/bin/bash -e\necho one; false\necho two", "code 1", "one"},
		"needs an answer":     {"set -e\nread -p 'Go? ' a\n", "gets no input", ""},
		"no such interpreter": {"#!/opt/none/no-such-shell\n", "no-such-shell", ""},
		"background crash":    {`"$APP" serve -port nonsense &`, "has crashed", "unknown port"},
		"crash in a watcher":  {"echo '[nodemon] app crashed - waiting for file changes'; sleep 300", "has crashed", "file changes"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := endless
			p.brief, p.fair = hasty.brief, hasty.fair
			if e := refused(t, script(t, c.source), p, false, c.why); !strings.HasSuffix(e.Log, c.log) || len(e.Log) >= 1200 {
				t.Fatalf("log: %q", e.Log)
			}
		})
	}
}

func TestHangingScriptIsBounded(t *testing.T) {
	t.Parallel()
	for _, source := range []string{"sleep 300", `until [ "$a" = y ]; do echo 'y or n?'; read a; sleep 0.01; done`} {
		o := script(t, source)
		o.Config = Config{Timeout: 500 * time.Millisecond, Stop: "touch stopped"}
		if refused(t, o, usualPatience, false, "opened no port"); !exists(o, "stopped") {
			t.Error("the stop command did not run")
		}
	}
}

func TestContextBoundsOnlyTheStart(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	a, err := Start(ctx, script(t, `"$APP" serve`))
	must(t, err)
	defer a.Stop()
	if cancel(); get(a.URL()) != ours {
		t.Error("the app ended with the context")
	}

	ctx, cancel = context.WithCancel(t.Context())
	o := script(t, "trap 'touch ended' EXIT; touch began; sleep 300")
	go func() {
		for !exists(o, "began") && ctx.Err() == nil {
			time.Sleep(5 * time.Millisecond)
		}
		cancel()
	}()
	if _, err := Start(ctx, o); !errors.Is(err, context.Canceled) || !exists(o, "ended") {
		t.Errorf("got %v; script ended: %v", err, exists(o, "ended"))
	}
}

func TestStartCommand(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, start string }{
		"after an installer":      {"sleep 0.2; touch installed; echo open http://localhost:$PORT", `test -f installed && "$APP" serve`},
		"after a blocking API":    {`"$APP" serve -kind api -name api -port $PORT`, `"$APP" serve -port 0 -say http://localhost:%d`},
		"the same as the script":  {`"$APP" serve`, `"$APP" serve`},
		"the same as its daemon":  {`"$APP" serve &`, `"$APP" serve`},
		"replaces script's pages": {`"$APP" serve -name docs`, `"$APP" serve -port 0 -say http://localhost:%d`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := script(t, c.script)
			o.Config.Start = c.start
			p := endless
			p.brief = hasty.brief
			if a := up(t, o, p); get(a.URL()) != ours {
				t.Fatalf("%q gave %q", a.URL(), get(a.URL()))
			}
		})
	}
}

func TestWaitsForTheRestOfTheApp(t *testing.T) {
	t.Parallel()
	o := script(t, `"$APP" serve & sleep 1; touch seeded; "$APP" serve -port 0 -kind api -name api`)
	a := up(t, o, endless)
	var bodies []string
	for _, origin := range a.Origins() {
		bodies = append(bodies, get(origin))
	}
	if !exists(o, "seeded") || a.Origins()[0] != a.URL() || bodies[0] != ours || !slices.Contains(bodies, "<h1>api</h1>") {
		t.Fatalf("%q gave %q", a.Origins(), bodies)
	}
}

func TestDoesNotWaitForAnIdleCompanion(t *testing.T) {
	t.Parallel()
	p := endless
	p.brief = hasty.brief
	if a := up(t, script(t, `"$APP" serve & while true; do sleep 1; done`), p); get(a.URL()) != ours {
		t.Fatal(a.URL())
	}
}

func TestAPIAndTLS(t *testing.T) {
	t.Parallel()
	if a := up(t, script(t, `"$APP" serve -kind api`), endless); a.URL() == "" || a.ServesPages(t.Context()) {
		t.Errorf("API at %q", a.URL())
	}
	if a := up(t, script(t, `"$APP" serve -kind tls`), endless); !strings.HasPrefix(a.URL(), "https://") || !a.ServesPages(t.Context()) {
		t.Errorf("TLS at %q", a.URL())
	}
}

// The tests from here on name ports, so they run one at a time.

func TestPort(t *testing.T) {
	o := script(t, `"$APP" serve`)
	first := up(t, o, endless)
	o.Port = first.Port()
	if second := up(t, o, endless); second.Port() == first.Port() || get(second.URL()) != ours {
		t.Errorf("a taken port gave %s", second.URL())
	}
	first.Stop()
	if again := up(t, o, endless); again.URL() != first.URL() {
		t.Errorf("a restart moved from %s to %s", first.URL(), again.URL())
	}

	port := closedPort(t)
	o.Env = append(o.Env, "PORT="+port)
	if a := up(t, o, endless); a.URL() != "http://localhost:"+port {
		t.Errorf("PORT=%s gave %s", port, a.URL())
	}
	o.Config.URL = "http://127.0.0.1:" + closedPort(t) + "/app"
	if a := up(t, o, endless); a.URL() != o.Config.URL || get(a.URL()) != ours {
		t.Errorf("%s gave %s", o.Config.URL, a.URL())
	}
}

func TestTwoServersKeepTheirOwnPorts(t *testing.T) {
	api, pages := closedPort(t), closedPort(t)
	fixed := `"$APP" serve -kind api -name api -default ` + api + ` & sleep 0.3; "$APP" serve -move -say http://localhost:%d `
	for name, c := range map[string]struct{ source, url string }{
		"the API takes PORT":            {fixed + "-port " + pages, ""},
		"the API takes the pages' port": {fixed + "-port " + pages, "http://localhost:" + pages},
		"both take PORT":                {fixed + "-move=false -default " + pages, ""},
	} {
		o := script(t, c.source)
		o.Config.URL = c.url
		a := up(t, o, endless)
		if a.URL() != "http://localhost:"+pages || get(a.URL()) != ours || get("http://localhost:"+api) != "<h1>api</h1>" || a.Port() != NoPort {
			t.Errorf("%s: %s with PORT %d, origins %q", name, a.URL(), a.Port(), a.Origins())
		}
		a.Stop()
	}

	needsPort := script(t, `(printenv PORT | grep -q . && "$APP" serve -kind api) & sleep 0.3; "$APP" serve -say http://localhost:%d -port `+pages)
	a := up(t, needsPort, endless)
	if get(fmt.Sprint("http://localhost:", a.Port())) != ours {
		t.Errorf("an API that needs PORT got %d", a.Port())
	}
	a.Stop()

	stranger(t, api)
	refused(t, script(t, fixed+"-port "+pages), endless, true, api)
}

func TestURLTakenDuringTheStart(t *testing.T) {
	port := closedPort(t)
	o := script(t, `touch asked; until [ -f opened ]; do sleep 0.02; done; "$APP" serve -move`)
	o.Config.URL, o.Env = "http://localhost:"+port, append(o.Env, "PORT="+port)
	opening := whenAsked(t, o, port)
	refused(t, o, endless, true, port)
	<-opening
}

// whenAsked opens a port from outside the app's tree, as a container's daemon does, once the
// script has made the file "asked". It then makes "opened".
func whenAsked(t *testing.T, o Options, port string) (done chan struct{}) {
	done = make(chan struct{})
	go func() {
		defer close(done)
		eventually(t, "the script runs", func() bool { return exists(o, "asked") })
		stranger(t, port)
		must(t, os.WriteFile(filepath.Join(o.Dir, "opened"), nil, 0o644))
	}()
	return done
}

func TestWrongURL(t *testing.T) {
	o := script(t, `"$APP" serve -port 0`)
	o.Config.URL = "http://localhost:" + closedPort(t)
	refused(t, o, hasty, false, "the app answers at http://localhost:")
	must(t, os.WriteFile(filepath.Join(o.Dir, "init.sh"), nil, 0o644))
	refused(t, o, hasty, false, "give `start`")
}

func TestStrangersAreRefused(t *testing.T) {
	t.Parallel()
	port := stranger(t, "0")
	url := "http://localhost:" + port
	for name, c := range map[string]struct {
		source string
		config Config
	}{
		"the given URL":             {`"$APP" serve`, Config{URL: url}},
		"an origin":                 {`"$APP" serve`, Config{Origins: []string{url}}},
		"address in use":            {`"$APP" serve -port ` + port, Config{}},
		"in the background":         {`"$APP" serve -port ` + port + ` &`, Config{}},
		"out of sight":              {`"$APP" serve -port ` + port + ` >/dev/null & echo Up at ` + url, Config{}},
		"under a watcher":           {`"$APP" serve -port ` + port + `; sleep 300`, Config{}},
		"already running, skipping": {"echo Server already running on port " + port + ", skipping", Config{}},
		"gives up":                  {"echo Port " + port + " is in use; exit 1", Config{}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := script(t, c.source)
			o.Config = c.config
			o.Config.Stop = "touch stopped"
			p := endless
			p.brief, p.fair = hasty.brief, hasty.fair
			if refused(t, o, p, true, port); get(url) != theirs || exists(o, "stopped") {
				t.Fatal("the stranger was put at risk")
			}
		})
	}
}

func TestOnlyThisMachineIsHere(t *testing.T) {
	for host, want := range map[string]bool{"localhost": true, "app.localhost": true, "127.0.0.2": true, "::1": true, "2001:db8::1": false, "203.0.113.9": false} {
		if isHere(t.Context(), host) != want { // Literal addresses are judged without any traffic.
			t.Errorf("%s: want %v", host, want)
		}
	}
}

func TestStrangerBesideTheApp(t *testing.T) {
	port := stranger(t, "0")
	for name, source := range map[string]string{
		"the app moves on":    `echo Starting http://localhost:` + port + `; "$APP" serve -move -say http://localhost:%d -port ` + port,
		"the other IP family": `"$APP" serve -host ::1 -say http://localhost:%d -port ` + port,
	} {
		a := up(t, script(t, source), endless)
		for _, origin := range append(a.Origins(), a.URL()) {
			if get(origin) != ours || !a.Alive() {
				t.Errorf("%s: %s gave %q", name, origin, get(origin))
			}
		}
	}
}

func TestStrangerAfterTheApp(t *testing.T) {
	o := script(t, `"$APP" serve`)
	port := closedPort(t)
	o.Config.Origins = []string{"http://localhost:" + port}
	a := up(t, o, endless)
	if !slices.Contains(a.Origins(), o.Config.Origins[0]) {
		t.Errorf("origins: %q", a.Origins())
	}
	if stranger(t, port); slices.Contains(a.Origins(), o.Config.Origins[0]) {
		t.Error("a stranger that came later is an origin")
	}
	get(a.URL() + "/exit")
	eventually(t, "the app is seen to be down", func() bool { return !a.Alive() })
	if stranger(t, strconv.Itoa(a.Port())); a.Alive() {
		t.Error("a stranger on its port keeps the app alive")
	}
}

func TestExternal(t *testing.T) {
	o := script(t, "touch ran")
	o.External = true
	o.Config = Config{URL: "http://localhost:" + stranger(t, "0"), Origins: []string{"http://localhost:" + stranger(t, "0")}, Stop: "touch ran"}
	a := up(t, o, endless)
	if get(a.URL()) != theirs || !a.Alive() || !slices.Equal(a.Origins(), []string{o.Config.URL, o.Config.Origins[0]}) {
		t.Errorf("%s, %q", a.URL(), a.Origins())
	}
	if a.Stop(); exists(o, "ran") {
		t.Error("an app that was already up was started or stopped")
	}
}

func TestContainer(t *testing.T) {
	for _, given := range []bool{false, true} {
		port := closedPort(t)
		url := "http://localhost:" + port
		o := script(t, "touch asked; until [ -f opened ]; do sleep 0.02; done; [ $PORT = "+port+" ] || echo Up at "+url)
		if o.Config.Stop = "touch stopped"; given {
			o.Config.URL = url
		}
		opening := whenAsked(t, o, port)
		a := up(t, o, endless)
		if <-opening; a.URL() != url || !a.Alive() {
			t.Fatalf("given %v: %s", given, a.URL())
		}
		if a.Stop(); !exists(o, "stopped") {
			t.Error("the stop command did not run")
		}
	}
}

func TestAppDiesWithItsOwner(t *testing.T) {
	o := script(t, `nohup "$APP" serve >/dev/null 2>&1 &`)
	self, err := os.Executable()
	must(t, err)
	owner := exec.Command(self, "own")
	owner.Dir, owner.Env = o.Dir, o.Env
	out, err := owner.StdoutPipe()
	must(t, err)
	must(t, owner.Start())
	url, _ := bufio.NewReader(out).ReadString('\n')
	if url = strings.TrimSpace(url); get(url) != ours {
		t.Errorf("%q does not answer", url)
	}
	must(t, owner.Process.Kill())
	_ = owner.Wait()
	eventually(t, "the app ends", func() bool { return get(url) == "" })
}

func BenchmarkRestart(b *testing.B) {
	o := script(b, `"$APP" serve`)
	for b.Loop() {
		up(b, o, usualPatience).Stop()
	}
}

func BenchmarkAlive(b *testing.B) {
	a := up(b, script(b, `"$APP" serve`), usualPatience)
	for b.Loop() {
		a.Alive()
	}
}
