package e2e

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/longhaul/internal/browser"
	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/rig"
	"example.com/longhaul/internal/rig/wait"
	"example.com/longhaul/internal/spec"
)

var (
	kills   = flag.Int("kills", 40, "how many times TestCrashAtAnyPoint kills the server")
	updates = flag.Int("updates", 48, "how many updates TestRaceLosesNoUpdate makes")
)

// TestCrashAtAnyPoint kills the server during a writing call, at a random fraction of the
// time that such a call takes. The same call must then work, with no alarm.
func TestCrashAtAnyPoint(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	took := map[string]time.Duration{}
	killed := 0
	for killed < *kills {
		p := rig.New(t)
		p.Write(list, rig.Features(2), rules, "agent_may_add = true\n"+gateLine)
		crash := func(tool string, arguments args, alarmExpected bool) rig.Reply {
			if limit, known := took[tool]; known {
				victim, done := p.Connect(), make(chan struct{})
				ctx, cancel := context.WithCancel(context.Background())
				go func() {
					defer close(done)
					_, _ = victim.Try(ctx, tool, arguments) // It may or may not get its answer.
				}()
				select {
				case <-time.After(time.Duration(random.Int64N(int64(limit)))):
					killed++
				case <-done:
				}
				kill(t, victim)
				cancel()
				<-done
			}
			a := p.Connect()
			defer a.Quit()
			if violations := a.Must("read_progress", nil).Violations; len(violations) > 0 && !alarmExpected {
				t.Fatalf("a false alarm after a kill in %s: %v", tool, violations)
			}
			started := time.Now()
			reply := a.Must(tool, arguments)
			if _, known := took[tool]; !known {
				took[tool] = time.Since(started)
			}
			return reply
		}
		crash("init_project", nil, false)
		crash("add_features", args{"features": []spec.Draft{{Description: "Feature number 3 works", Steps: []string{"Run it"}}}}, false)
		for n := 1; n <= 3; n++ {
			crash("start_session", nil, false)
			p.Write("junk.txt", fmt.Sprint("junk ", n))
			crash("rollback", args{"what": "work"}, false)
			rig.Contains(t, p.Git("log", "--glob=refs/longhaul/saved", "-p", "--", "junk.txt"), fmt.Sprint("junk ", n))
			p.Replace(list, "number 2", "number two")
			crash("rollback", args{"what": "spec"}, true)
			crash("smoke_test", nil, false)
			p.Build(n)
			crash("set_feature_pass", rig.Pass(n, rig.Check(n)), false)
			rig.Equal(t, "passing", crash("commit_checkpoint", args{"message": fmt.Sprint("Part ", n), "end_session": true}, false).Passing, n)
		}
		rig.Equal(t, "git status", p.Git("status", "--porcelain"), "")
		rig.Contains(t, p.Clone().MustRun("audit"), "done", "3 of 3")
	}
}

func TestRaceLosesNoUpdate(t *testing.T) {
	t.Parallel()
	const processes = 8
	each := *updates / processes / 3
	p := rig.Sealed(t, processes*each, "features_per_session = 0", "agent_may_add = true", "replay_seconds = 0")
	for n := range processes * each {
		p.Build(n + 1)
	}
	p.Connect().Must("start_session", nil)
	var wg sync.WaitGroup
	for w := range processes {
		a := p.Connect()
		wg.Go(func() {
			for i := range each {
				n := w*each + i + 1
				for _, call := range []struct {
					tool string
					args args
				}{
					{"set_feature_pass", rig.Pass(n, rig.Check(n))},
					{"read_progress", nil},
					{"add_features", args{"features": []spec.Draft{{Description: fmt.Sprint("Extra ", n)}}}},
					{"list_failing_features", nil},
					{"commit_checkpoint", args{"message": fmt.Sprintf("Note %d.", n)}},
				} {
					if r, err := a.Try(context.Background(), call.tool, call.args); err != nil || r.Refused != "" || len(r.Violations) > 0 {
						t.Errorf("%s: %v %s", call.tool, err, r.JSON)
					}
				}
			}
		})
	}
	wg.Wait()
	clone := p.Clone()
	rig.Contains(t, clone.MustRun("audit"), fmt.Sprintf("%d of %d", processes*each, 2*processes*each))
	for n := range processes * each {
		rig.Contains(t, clone.Read("claude-progress.txt"), fmt.Sprintf("Note %d.", n+1))
	}
}

// waitingCheck returns a check that runs until a file named go appears in outside.
func waitingCheck(outside *rig.Project) string {
	return fmt.Sprintf("run cd '%s'; echo $$ >> started; until [ -e go ]; do sleep 0.05; done", outside.Dir)
}

func TestLongCallCanBeJoined(t *testing.T) {
	t.Parallel()
	p, outside := rig.Sealed(t, 1), rig.New(t)
	a := p.Connect("--hold", "200ms")
	slow := args{"check": waitingCheck(outside)}
	rig.Equal(t, "running", a.Must("try_check", slow).Running, true)
	rig.Equal(t, "a read meanwhile", a.Must("read_progress", nil).Total, 1)
	rig.Equal(t, "still running", a.Must("try_check", slow).Running, true)
	outside.Write("go", "")
	wait.Until(t, "the check is green", func() bool { return a.Must("try_check", slow).OK })
	rig.Equal(t, "runs", strings.Count(outside.Read("started"), "\n"), 1)
}

func TestCancelStopsTheWork(t *testing.T) {
	t.Parallel()
	p, outside := rig.Sealed(t, 1), rig.New(t)
	a := p.Connect()
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		wait.Until(t, "the check has started", func() bool { return outside.Has("started") && outside.Read("started") != "" })
	}()
	if r, err := a.Try(ctx, "try_check", args{"check": waitingCheck(outside)}); err == nil {
		t.Fatalf("the call was not cancelled: %s", r.JSON)
	}
	rig.Equal(t, "the next call", a.Must("smoke_test", nil).OK, true)
	rig.Equal(t, "processes left", fmt.Sprint(processesMentioning(outside.Dir)), "[]")
}

// processesMentioning lists the processes with the text in their command line or environment.
func processesMentioning(text string) (commands []string) {
	dirs, _ := filepath.Glob("/proc/[0-9]*") // The pattern is sound.
	for _, dir := range dirs {
		command, _ := os.ReadFile(dir + "/cmdline") // The process may be gone.
		environ, _ := os.ReadFile(dir + "/environ")
		if strings.Contains(string(command)+string(environ), text) {
			commands = append(commands, string(command))
		}
	}
	return commands
}

func TestCrashLeavesNoAppBrowserOrProfile(t *testing.T) {
	t.Parallel()
	temp, err := os.MkdirTemp("", "t") // A browser's socket path must be short.
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(temp)
	p := guestbook(t)
	p.Write("page.html", bareGuestbook)
	p.Env = []string{"TMPDIR=" + temp}
	a := p.Connect()
	rig.Equal(t, "the check", a.Must("try_check", args{"check": titleCheck}).OK, true)
	kill(t, a)
	wait.Until(t, "no process or file is left", func() bool {
		left, err := os.ReadDir(temp)
		return err == nil && len(left) == 0 && len(processesMentioning(temp)) == 0
	})
}

func TestCrashOfTheBrowserOnTheNullProjectProvesNothing(t *testing.T) {
	t.Parallel()
	chromium, err := browser.Find()
	if err != nil {
		t.Fatal(err)
	}
	wrapper := filepath.Join(t.TempDir(), "browser")
	if err := os.WriteFile(wrapper, fmt.Appendf(nil, "#!/bin/sh\necho $$ >\"$0.pid\"\nexec '%s' \"$@\"\n", chromium), 0o755); err != nil {
		t.Fatal(err)
	}
	p := guestbook(t)
	p.Write("page.html", bareGuestbook)
	p.Env = []string{"LONGHAUL_BROWSER=" + wrapper}
	a := p.Connect()
	a.Must("smoke_test", nil)
	// It asserts nothing of the app, and ends the browser where there is no page.html.
	vacuous := "step 1\nrun test -f page.html || kill -9 -$(cat '" + wrapper + ".pid')\ngoto /\nstep 2\ngone Error"
	rig.Contains(t, a.Refused(harness.Unavailable, "set_feature_pass", rig.Pass(1, vacuous)).Why, "can fail")
	a.Must("set_feature_pass", rig.Pass(1, titleCheck))
}

// A folder in the way of a temporary file fails a write half-way through a batch, as a full
// disk would, for any user.
func TestCrashOfOneWriteUndoesTheRest(t *testing.T) {
	t.Parallel()
	p := rig.Sealed(t, 1)
	a := p.Connect()
	a.Must("start_session", nil)
	p.Build(1)
	p.Write(".gitignore", "*-tmp/\n", list+".longhaul-tmp/in-the-way", "")
	rig.Contains(t, a.Refused(harness.Failed, "set_feature_pass", rig.Pass(1, rig.Check(1))).Why, list)
	rig.Equal(t, "files", p.Has(proofOne) || p.Has(checkOne) || p.Read(list) != rig.Features(1), false)
	p.Remove(list + ".longhaul-tmp")
	rig.Equal(t, "state", a.Session(1).State, harness.Done)
}
