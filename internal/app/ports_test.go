package app

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"example.com/longhaul/internal/rig/wait"
)

// Tests that name a port before it is open run one at a time.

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

	single := script(t, `"$APP" serve -say http://localhost:%d -default `+pages)
	if single.Port = NoPort; up(t, single, endless).Port() <= 0 {
		t.Error("an app that is down to one server still gets no PORT")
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
		wait.Until(t, "the script runs", func() bool { return exists(o, "asked") })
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
	wait.Until(t, "the app is seen to be down", func() bool { return !a.Alive() })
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
