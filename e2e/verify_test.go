package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/rig"
)

func TestVerifyFilesNeedsNoProject(t *testing.T) {
	t.Parallel()
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, bareGuestbook) }))
	defer app.Close()
	p := rig.New(t)
	p.Write("flows/home.check", "goto /\n", "page.check", "use home\nsee Guestbook\n",
		"flaky.check", "run test -e tried || { touch tried; exit 3; }\n", "live.check", "live\nrun touch paid\n")

	out := p.MustRun("verify", "--url", app.URL, "--junit", "reports/all.xml", "page.check", "flaky.check", "live.check")
	rig.Contains(t, out, "flaky flaky.check", "exited with 3", "2 passed, 0 failed, 1 skipped")
	rig.Contains(t, p.Read("reports/all.xml"), `tests="3" failures="0" errors="0" skipped="1"`, "exited with 3")
	rig.Equal(t, "ran the live check", p.Has("paid"), false)
	rig.Equal(t, "made a project", p.Has(".longhaul") || p.Has(".git"), false)
	p.MustRun("verify", "--live", "live.check")
	rig.Equal(t, "ran the live check", p.Has("paid"), true)

	out, exit := p.Run("verify", "page.check")
	rig.Equal(t, "exit with no app", exit, 1)
	rig.Contains(t, out, "--url")
	p.Env = []string{"LONGHAUL_BROWSER=no-such-browser"}
	out, exit = p.Run("verify", "--url", app.URL, "page.check")
	rig.Equal(t, "exit with no browser", exit, 1)
	rig.Contains(t, out, "0 failed, 1 unavailable")
}

func TestVerifyShardsRunEverythingOnce(t *testing.T) {
	t.Parallel()
	p := rig.New(t)
	p.Write("feature_list.json", strings.Replace(rig.Features(4), "false", "true", 1), ".longhaul/rules.toml", "features_per_session = 0\ngates = ['true']\n")
	p.MustRun("init")
	a := p.Connect()
	a.Must("start_session", nil)
	for n := 2; n <= 4; n++ {
		p.Build(n)
		a.Must("set_feature_pass", rig.Pass(n, rig.Check(n)))
	}
	var got []string
	for _, shard := range []string{"1/2", "2/2"} {
		var v harness.Verification
		if err := json.Unmarshal([]byte(p.MustRun("verify", "--json", "--shard", shard)), &v); err != nil {
			t.Fatal(err)
		}
		for _, c := range v.Cases {
			got = append(got, c.ID)
		}
		got = append(got, fmt.Sprintf("(%d unchecked)", v.Unchecked))
	}
	rig.Equal(t, "cases", strings.Join(got, " "), "gate 2 4 (1 unchecked) 3 (0 unchecked)")
	rig.Contains(t, p.MustRun("verify"), "1 feature marked passing with no saved check")
}

func TestACheckThatPassesOnlyAloneIsRemembered(t *testing.T) {
	t.Parallel()
	p, outside := rig.Sealed(t, 3, "features_per_session = 0"), rig.New(t)
	a := p.Connect()
	a.Must("start_session", nil)
	for n, line := range []string{"rm trip 2>/dev/null && exit 1; echo 1 >> ran", "sleep 0.3; echo 2 >> ran"} {
		p.Build(n + 1)
		a.Must("set_feature_pass", rig.Pass(n+1, fmt.Sprintf("%srun cd '%s'; %s", rig.Check(n+1), outside.Dir, line)))
	}
	for i, flaky := range []bool{true, false} {
		if outside.Remove("ran"); flaky {
			outside.Write("trip", "")
		}
		p.Write("README", fmt.Sprint(i))
		rig.Equal(t, "flaky", strings.Contains(a.Must("smoke_test", args{"scope": "all"}).JSON, `"flaky":["1"]`), flaky)
		rig.Equal(t, "order", outside.Read("ran"), "2\n1\n")
	}
}
