package loop_test

import (
	"bytes"
	"log"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/longhaul/internal/rig"
	"example.com/longhaul/internal/rig/scripted"
	"example.com/longhaul/internal/rig/wait"
)

func TestMain(m *testing.M) {
	scripted.Main()
	if len(os.Args) == 3 && os.Args[1] == "serve" {
		log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[2], http.NotFoundHandler()))
	}
	os.Exit(rig.Main(m))
}

type quirks = map[int]scripted.Quirk

// running is a `longhaul run` that has been started.
type running struct {
	t    *testing.T
	cmd  *exec.Cmd
	done chan struct{}

	mu  sync.Mutex
	out bytes.Buffer
}

func (r *running) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.out.Write(p)
}

func (r *running) output() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.out.String()
}

func start(t *testing.T, p *rig.Project, plan scripted.Plan, flags ...string) *running {
	t.Helper()
	r := &running{t: t, cmd: p.Command(slices.Concat([]string{"run"}, flags, []string{"--"}, plan.Command())...), done: make(chan struct{})}
	r.cmd.Stdout, r.cmd.Stderr = r, r
	if err := r.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = r.cmd.Wait()
		close(r.done)
	}()
	t.Cleanup(func() {
		_ = r.cmd.Process.Kill()
		<-r.done
	})
	return r
}

// ends waits for the run, which must exit with this code, and returns what it printed.
func (r *running) ends(exit int) string {
	r.t.Helper()
	<-r.done
	if got := r.cmd.ProcessState.ExitCode(); got != exit {
		r.t.Fatalf("run exited %d, want %d:\n%s", got, exit, r.output())
	}
	return r.output()
}

func (r *running) interrupt() {
	r.t.Helper()
	if err := r.cmd.Process.Signal(os.Interrupt); err != nil {
		r.t.Fatal(err)
	}
}

func (r *running) says(text string) {
	r.t.Helper()
	wait.Until(r.t, "the run saying "+text, func() bool { return strings.Contains(r.output(), text) })
}

// patiently is for a test of a real time limit, which a loaded machine may miss. It tries
// with a longer limit each time that try reports such a miss.
func patiently(t *testing.T, try func(limit time.Duration) (inTime bool)) {
	t.Helper()
	for _, limit := range []time.Duration{4 * time.Second, 16 * time.Second, time.Minute} {
		if try(limit) {
			return
		}
	}
	t.Fatal("even a limit of a minute was missed")
}

// deeds returns the rest of each line of the journal that starts with verb.
func deeds(plan scripted.Plan, verb string) []string {
	var found []string
	for _, line := range plan.Journal() {
		if rest, ok := strings.CutPrefix(line, verb+" "); ok {
			found = append(found, rest)
		}
	}
	return found
}

func did(plan scripted.Plan, verb string) string { return strings.Join(deeds(plan, verb), " ") }

func awaitDeed(t *testing.T, plan scripted.Plan, deed string) {
	t.Helper()
	wait.Until(t, deed, func() bool { return slices.Contains(plan.Journal(), deed) })
}

func attempts(p *rig.Project, id string) int {
	return p.Connect().Must("list_failing_features", rig.Args{"id": id}).Feature.Attempts
}
