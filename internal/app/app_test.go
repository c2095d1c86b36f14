package app

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"example.com/longhaul/internal/rig/wait"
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

func TestAPauseBetweenTwoServersIsWaitedOut(t *testing.T) {
	t.Parallel()
	p := endless
	p.fair, p.brief = 3*time.Second, 3*time.Second
	a := up(t, script(t, `"$APP" serve -kind api -name api -port 0 -say http://localhost:%d & sleep 10; exec "$APP" serve`), p)
	if got := get(a.URL()); got != ours {
		t.Errorf("%s gave %q", a.URL(), got)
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
		"asks for ever":       {"until test \"$a\"; do read a; echo 'Answer y or n'\ndone", "gets no input", ""},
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
	wait.Until(t, "the app ends", func() bool { return get(url) == "" })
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
