package check

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/longhaul/internal/rig/wait"
)

func TestHTTP(t *testing.T) {
	t.Parallel()
	runOn(t, shared, []scenario{
		{"json", "", `header X-Token t ; http POST /echo {"items": [{"name": "a \"b\"", "n": 1.0}, null], "id": 9007199254740993} ; status 200 ; received X-Type json ; received X-Token = t
			json items.0.n 1 ; json items.length >= 2 ; json items.-1 null ; json items.0 {"n": 1, "name": "a \"b\""} ; json id != 9007199254740992 ; body lacks secret
			save name items.0.name ; http PUT /echo {"again": "{{name}}"} ; json again 'a "b"' ; !json missing lacks x`, `has no "missing"; it has again`},
		{"form and cookies", "", `http GET /say?Set-Cookie=a%3D1 ; http POST /echo a=1 ; received X-Type form ; received X-Cookie a=1 ; user b ; http GET /echo ; !received X-Cookie a=1`, "should have"},
		{"redirects", "", `http GET /say?status=302&Location=/echo ; status 200 ; http GET /say?status=302&Location=/echo ; status 302 ; received Location = /echo`, ""},
		{"server error", "", `!http GET /say?status=500`, "answered 500"},
		{"allowed server error", "", `allow errors ; http GET /say?status=500 ; status 500`, ""},
		{"no answer", "", `timeout 200ms ; !http GET /say?delay=60000`, "no full answer within 200ms"},
		{"not JSON", "", `http GET / ; !json a 1`, "not JSON"},
		{"empty saved value", "", `http POST /echo {"a": ""} ; save a a ; !body {{a}}`, "empty"},
	})
}

func TestRun(t *testing.T) {
	const saveCode = `http POST /echo {"v": "a  b'\"; touch bad; $(touch bad) *"} ; save v v ; `
	t.Parallel()
	runOn(t, shared, []scenario{
		{"exit and output", "", `run printf '\033[31mred\033[0m 12\n' >&2 ; output = "red 12" ; save n from output matches '\d+' ; run exit {{n}} ; output = "" ; exit 12 ; !run false`, "exited with 1"},
		{"wrong exit", "", `run true ; !exit 1`, `exit is "0"`},
		{"address", "", `run test "$LONGHAUL_URL" = {{url}} && echo "{{.Id}} {{{{x}}" ; output "{{.Id}} {{{{x}}"`, ""},
		{"values stay data", "", saveCode + `run printf '%s|' {{v}} "{{v}}" '{{v}}' $'{{v}}' "$(echo {{v}})" ; output = "{{v}}|{{v}}|{{v}}|{{v}}|{{v}}|" ; run test ! -f bad`, ""},
		{"value for an inner shell", "", saveCode + `run sh -c 'echo {{unique}}' ; !run sh -c 'echo {{v}}'`, "as code"},
		{"value in arithmetic", "", saveCode + `!run echo $(({{v}}))`, "as code"},
		{"never ends", "", `timeout 200ms ; !run sleep 600`, "did not end within 200ms"},
		{"timeout written last", "", `!run sleep 600 ; timeout 200ms`, "did not end within 200ms"},
		{"prints without end", "", `!run yes $(seq -s - 2000)`, "over 32 MB"},
	})
}

func TestCleanupAlwaysRuns(t *testing.T) {
	env := Env{Dir: t.TempDir()}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for name, ctx := range map[string]context.Context{"failed": t.Context(), "cancelled": ended} {
		result := shared.Run(ctx, parse(t, "run false\ncleanup\nrun touch "+name), env, Options{})
		if _, err := os.Stat(filepath.Join(env.Dir, name)); err != nil || result.Line != 1 {
			t.Errorf("%s: %v, %s", name, err, toJSON(result))
		}
	}
	result := shared.Run(t.Context(), parse(t, "run true\ncleanup\nrun false\nrun exit 2"), env, Options{})
	if !result.OK || len(result.Errors) != 2 {
		t.Errorf("a failed cleanup gives %s", toJSON(result))
	}
}

func TestNothingReachesBeyondTheApp(t *testing.T) {
	onEachBrowser(t, func(t *testing.T, r *Runner) {
		var hits atomic.Int32
		other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			hits.Add(1)
			fmt.Fprint(w, "Elsewhere")
		}))
		defer other.Close()
		env := serve(t, `<a href="`+other.URL+`/docs">Docs</a>`)
		host := strings.TrimPrefix(other.URL, "http://")
		for _, line := range []string{
			"!goto " + other.URL, "!goto //" + host, "!goto {{url}}@" + host, "!goto file://" + env.Dir, "!goto data:text/html,Hi", "!http GET " + other.URL,
			"!goto /say?status=302&Location=" + other.URL, "!http GET /say?status=307&Location=" + other.URL,
			"goto / ; click link:Docs ; url " + other.URL + "/docs ; !gone Error",
		} {
			scenario{check: line, why: "app's origins"}.run(t, r, env)
		}
		if hits.Load() > 0 {
			t.Errorf("the other server got %d requests", hits.Load())
		}
		env.Origins = func() []string { return []string{other.URL} }
		scenario{check: "goto / ; click link:Docs ; see Elsewhere ; http GET " + other.URL + " ; body Elsewhere"}.run(t, r, env)
	})
}

func TestUploadReadsOnlyTheProject(t *testing.T) {
	onEachBrowser(t, func(t *testing.T, r *Runner) {
		env := serve(t, `<label>Photo <input id=f type=file hidden onchange="files[0].text().then(s => { o.append(s); value = '' })"></label><button onclick="f.click()">Pick</button><p id=o>`)
		outside := filepath.Join(t.TempDir(), "private")
		write(t, outside, "private")
		write(t, filepath.Join(env.Dir, "a b.txt"), "cat")
		if err := os.Symlink(outside, filepath.Join(env.Dir, "link")); err != nil {
			t.Fatal(err)
		}
		scenario{check: `goto / ; upload label:Photo "a b.txt" ; see cat ; upload button:Pick "a b.txt" ; see catcat ; !upload label:Photo missing`, why: "no file"}.run(t, r, env)
		for _, name := range []string{"link", outside, filepath.Join("..", filepath.Base(filepath.Dir(outside)), "private")} {
			scenario{check: "goto / ; !upload label:Photo " + name, why: "outside the project"}.run(t, r, env)
		}
	})
}

func TestRestartMovesToTheNewAddress(t *testing.T) {
	t.Parallel()
	env, after := serve(t, "Before"), serve(t, "After")
	scenario{check: "!restart", why: "did not start this app"}.run(t, shared, env)
	env.Restart = func(context.Context) (string, error) { return after.URL, nil }
	scenario{check: "goto / ; see Before ; restart ; goto / ; see After ; run test $LONGHAUL_URL = " + after.URL}.run(t, shared, env)
}

func TestNullProject(t *testing.T) {
	t.Parallel()
	app := serve(t, "Hi")
	for source, vacuous := range map[string]bool{
		"run true":                                 true,
		"goto /\ngone Error\nrestart":              true,
		"goto " + app.URL + "/a\nurl /a":           true,
		"http GET " + app.URL + "\nstatus 200":     true,
		"timeout 1h\ngoto " + app.URL + "\nsee Hi": false,
		"timeout 1h\ngoto /\nclick button":         false,
		"stub GET /* 500 Hi\ngoto /\nsee Hi":       false,
		"run test -f app.js":                       false,
	} {
		if result := shared.RunNull(t.Context(), parse(t, source), t.TempDir(), nil); result.OK != vacuous || result.Unavailable {
			t.Errorf("%q gives %s", source, toJSON(result))
		}
	}
}

func TestOutlinePastesInAsTargets(t *testing.T) {
	t.Parallel()
	page := `<h1>Stock "A"</h1><nav><a href=/>Home</a></nav><a href=/>Home</a><input id=q><label>Find <input value=tea></label><b data-testid=n>2000</b>
		<p>` + strings.Repeat("Long words. ", 30) + `</p><button>{{x}}</button><button><svg width=9 height=9></svg></button><table>`
	for n := range 2000 {
		page += fmt.Sprintf("<tr><td>Item %d<td><input type=checkbox><td><button>Delete</button>", n)
	}
	env := serve(t, page+"</table><button disabled>Next</button><script>console.error('hm'); alert('Hi')</script>")
	shots := t.TempDir()
	result := shared.Run(t.Context(), parse(t, "goto /\nshot home"), env, Options{Look: true, Picture: true, Shots: shots})
	outline := strings.Join(result.Outline, "\n")
	for _, want := range []string{`navigation>>link:Home`, `textbox:Find (value tea)`, `row:"Item 1">>button:Delete`, `… 1996 more`, `"Item 1999"`, `button:Next (disabled)`} {
		if !strings.Contains(outline, want) {
			t.Errorf("no %s in\n%s", want, outline)
		}
	}
	if len(toJSON(result)) >= 3300 || len(result.Dialogs) != 1 || len(result.Errors) != 1 || !bytes.HasPrefix(result.Picture, []byte("\xff\xd8")) ||
		fmt.Sprint(result.Shots) != fmt.Sprint([]string{filepath.Join(shots, "home.jpg")}) {
		t.Errorf("got %s with shots %v", toJSON(result), result.Shots)
	}
	check := "goto /"
	for _, entry := range result.Outline {
		if target, _, _ := strings.Cut(entry, " ("); !strings.HasPrefix(entry, "…") {
			check += " ; expect " + target + " visible"
		}
	}
	scenario{check: check}.run(t, shared, env)
}

func TestOutlineIsInPageOrder(t *testing.T) {
	t.Parallel()
	keys := strings.Split("0123456789abcdef", "")
	env := serve(t, `<body><h1>Shop</h1>Welcome <button>Go</button> or stay<iframe title=Pay srcdoc="<button>Go</button>"></iframe><p>Bye <b>now</b></p>
		<div><button>`+strings.Join(keys, "</button><button>")+`</button></div>`)
	result := shared.Run(t.Context(), parse(t, "goto /\nexpect button:Go count 2"), env, Options{Look: true})
	want := `heading:Shop text:Welcome button:Go text:"or stay" iframe:Pay iframe:Pay>>button:Go text:"Bye now" button:` + strings.Join(keys, " button:")
	if got := strings.Join(result.Outline, " "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestResultFitsWhateverItHolds(t *testing.T) {
	huge := strings.Repeat("<\x00", 5000)
	many := strings.Split(strings.Repeat(huge+"\n", 200), "\n")
	result := Result{Command: huge, Why: huge, URL: huge, Output: huge, Outline: many, Errors: many, Dialogs: many}
	if result.fit(); len(toJSON(result)) >= 3300 || result.Why == "" {
		t.Errorf("got %d bytes: %s", len(toJSON(result)), toJSON(result))
	}
}

func TestAPageInTroubleFailsOnlyItsOwnCheck(t *testing.T) {
	onEachBrowser(t, func(t *testing.T, r *Runner) {
		for _, s := range []scenario{
			{"endless loop", `<button onclick="for (;;);">Go</button>`, `goto / ; !click button:Go`, "endless loop"},
			{"out of memory", `<button onclick="for (const a = [];;) a.push(new Array(1e7).fill(1.5))">Go</button>`, `goto / ; timeout 2m ; !click button:Go`, "crashed"},
			{"endless popups", `<button onclick="for (;;) window.open()">Go</button>`, `goto / ; timeout 2m ; !click button:Go`, "more than 20 tabs"},
		} {
			t.Run(s.name, func(t *testing.T) {
				t.Parallel()
				s.run(t, r, serve(t, s.page))
				scenario{check: "goto / ; see Hi"}.run(t, r, serve(t, "Hi"))
			})
		}
	})
}

func TestBrowserComesAndGoes(t *testing.T) {
	onEachBrowser(t, testBrowserComesAndGoes)
}

func testBrowserComesAndGoes(t *testing.T, like *Runner) {
	r := NewRunner()
	r.find = like.find
	defer r.Close()
	env, sound := serve(t, "Hi"), parse(t, "goto /\nsee Hi")
	env.Restart = func(context.Context) (string, error) {
		r.browser.Close()
		return env.URL, nil
	}
	if result := r.Run(t.Context(), parse(t, "goto /\nrestart\nsee Hi"), env, Options{}); result.Line != 3 || !result.browserLost || !strings.Contains(result.Why, "browser crashed") {
		t.Errorf("a killed browser gives %s", toJSON(result))
	}
	r.maxIdle = time.Millisecond
	if result := r.Run(t.Context(), sound, env, Options{}); !result.OK {
		t.Errorf("the next check gives %s", toJSON(result))
	}
	wait.Until(t, "the idle browser ends", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.browser == nil
	})

	for _, find := range []func() (string, error){
		func() (string, error) { return "", os.ErrNotExist },
		func() (string, error) { return "false", nil },
	} {
		r.find = find
		if result := r.Run(t.Context(), sound, env, Options{}); result.OK || !result.Unavailable {
			t.Errorf("no browser gives %s", toJSON(result))
		}
	}
	if result := r.Run(t.Context(), parse(t, "http GET /\nbody Hi"), env, Options{}); !result.OK {
		t.Errorf("http without a browser gives %s", toJSON(result))
	}
}

func TestAnotherNameForTheAppsPortLeadsToTheApp(t *testing.T) {
	t.Parallel()
	env := serve(t, "Hi") // It listens on 127.0.0.1 alone.
	source := "http GET " + strings.Replace(env.URL, "127.0.0.1", "[::1]", 1) + "\nbody Hi"
	if result := NewRunner().Run(t.Context(), parse(t, source), env, Options{}); !result.OK {
		t.Errorf("got %s", toJSON(result))
	}
}
