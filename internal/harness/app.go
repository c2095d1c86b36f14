package harness

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"example.com/longhaul/internal/app"
	"example.com/longhaul/internal/check"
	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/proc"
	"example.com/longhaul/internal/text"
)

// supervisor owns this process's one running copy of the app, and its test data.
type supervisor struct {
	mu      sync.Mutex
	running *app.App
	options app.Options
	// code is the fingerprint that the app was started on, and setup a digest of how.
	code, setup string

	data       string
	removeData func()
}

func (s *supervisor) current() *app.App {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.running
}

func (s *supervisor) serving() bool { return s.url() != "" }

func (s *supervisor) url() string {
	if a := s.current(); a != nil {
		return a.URL()
	}
	return ""
}

func (s *supervisor) stop() {
	s.mu.Lock()
	a := s.running
	s.running = nil
	s.mu.Unlock()
	if a != nil {
		a.Stop()
	}
}

// start replaces the running app, on the same port if it can.
func (s *supervisor) start(ctx context.Context, options app.Options) error {
	s.stop()
	options.Port = s.options.Port
	a, err := app.Start(ctx, options)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	options.Port = a.Port()
	s.running, s.options = a, options
	return nil
}

func (s *supervisor) close() {
	s.stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.removeData != nil {
		s.removeData()
		s.data, s.removeData = "", nil
	}
}

// environ is the environment of the app, the gates and the checks.
func (s *supervisor) environ(rules Rules) ([]string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.data == "" {
		var err error
		if s.data, s.removeData, err = proc.TempDir("longhaul-data-"); err != nil {
			return nil, err
		}
	}
	return proc.Environ(rules.PassEnv, "LONGHAUL_DATA="+s.data), nil
}

const appLog = "app.log"

// appOptions reads how to start the app, and gives a digest that changes when that does.
func (v *view) appOptions(log string) (options app.Options, setup string, err error) {
	data, err := disk.Read(v.p.abs(AppPath))
	if err != nil {
		return options, "", err
	}
	options = app.Options{Dir: v.p.Dir, Log: log, External: v.seal.Rules.ExternalApp}
	if options.Config, err = app.ParseConfig(data); err != nil {
		return options, "", refuse(AppFailed, "%s: %v", AppPath, err).then("Mend that file, then call run_init.")
	}
	var script []byte
	if path := app.FindScript(v.p.Dir); path != "" {
		if script, err = disk.Read(v.p.abs(path)); err != nil {
			return options, "", err
		}
	}
	options.Env, err = v.p.app.environ(v.seal.Rules)
	v.useOwnPort(&options)
	return options, text.Digest(string(data), string(script), v.seal.Sum), err
}

// appRefusal explains a failed start.
func appRefusal(err error, log string) error {
	failure, ok := errors.AsType[*app.Error](err)
	if !ok {
		return err
	}
	refusal := refuse(AppFailed, "%s", failure.Why).then("Mend init.sh or the app, then call run_init.")
	if failure.Foreign {
		refusal.Code = ForeignApp
		refusal.Next = "Evidence must come from an app that longhaul starts. Stop that server if you started it, " +
			"or have the app listen on $PORT. Then call run_init."
	}
	refusal.Output, refusal.Log = failure.Log, log
	return refusal
}

// requireCurrentApp keeps promise 4: evidence comes from an app that longhaul started
// on this very code. It starts or restarts the app as need be.
func (o *op) requireCurrentApp(ctx context.Context) error {
	c, err := o.scan(ctx)
	if err != nil {
		return err
	}
	log := localDir(o.repo, appLog)
	options, setup, err := o.appOptions(log)
	if err != nil {
		return err
	}
	s := &o.p.app
	if a := s.current(); a != nil && s.setup == setup && (s.code == c.fingerprint || options.Config.Reloads) && a.Alive() {
		return nil
	}
	tell(ctx, "starting the app", 0, 0)
	start := func() error { return s.start(ctx, options) }
	if o.hasStartScript(options) {
		err = o.watch(ctx, start)
	} else {
		err = start()
	}
	if err != nil {
		err = appRefusal(err, log)
		if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.Code == AppFailed && o.local.AppWorkedOn == c.fingerprint {
			refusal.Why += ". It has started on this same code before, so suspect the machine"
		}
		return err
	}
	s.code, s.setup = o.code.fingerprint, setup
	if o.hasStartScript(options) {
		o.local.AppWorkedOn = s.code
	}
	return nil
}

// distrustReloading drops the app and the results that rest on app.toml's word that the
// app picks up changed code, so that done never rests on it.
func (o *op) distrustReloading() error {
	options, _, err := o.appOptions("")
	if err != nil || !options.Config.Reloads {
		return nil //nolint:nilerr // Starting the app reports a broken app.toml.
	}
	o.p.app.stop()
	err = o.loadLedger()
	for _, t := range o.local.ledger {
		t.Session = ""
	}
	return err
}

func (v *view) hasStartScript(options app.Options) bool {
	return options.Config.Start != "" || app.FindScript(v.p.Dir) != ""
}

// tryApp is requireCurrentApp for work that may do without one. An app that has never
// started here is like a gate that has never been green: its failure comes back as
// excused, and stops nothing.
func (o *op) tryApp(ctx context.Context, needed bool) (excused *Refusal, err error) {
	err = o.requireCurrentApp(ctx)
	if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.Code == AppFailed && !needed && o.local.AppWorkedOn == "" {
		return refusal, nil
	}
	return nil, err
}

// appFor readies the app for one check.
func (o *op) appFor(ctx context.Context, c *check.Check) error {
	if _, err := o.tryApp(ctx, c.NeedsApp); err != nil || !c.NeedsApp || o.p.app.serving() {
		return err
	}
	return refuse(AppFailed, "the check needs a running app, and nothing started a server").then("%s", noServerAdvice)
}

const noServerAdvice = "If the project has a server, call run_init with `start`, the command that runs it. If it has none, write checks with `run` lines."

// checkEnv is where checks run.
func (v *view) checkEnv() (check.Env, error) {
	s := &v.p.app
	environ, err := s.environ(v.seal.Rules)
	env := check.Env{Dir: v.p.Dir, Environ: environ, URL: s.url()}
	if env.URL == "" {
		return env, err
	}
	env.Origins = func() []string {
		if a := s.current(); a != nil {
			return a.Origins()
		}
		return nil
	}
	env.Restart = func(ctx context.Context) (string, error) {
		err := s.start(ctx, s.options)
		return s.url(), err
	}
	return env, err
}

// AppRequest asks for something to be done with the app.
type AppRequest struct {
	Action string // start (the default), restart, stop or logs.
	Start  string
	URL    string
}

// AppReply tells how the app stands.
type AppReply struct {
	Up        bool     `json:"up"`
	URL       string   `json:"url,omitempty"`
	Output    string   `json:"output,omitempty"`
	Log       string   `json:"log"`
	Generated []string `json:"generated,omitempty"`
	Note      string   `json:"note,omitempty"`
	Elapsed   Seconds  `json:"elapsed_s,omitempty"`
	Next      string   `json:"next"`
}

// Seconds is a duration in a reply, to a tenth of a second.
type Seconds float64

// Since is the time since start.
func Since(start time.Time) Seconds {
	return Seconds(time.Since(start).Round(100*time.Millisecond).Milliseconds()) / 1000
}

// RunApp starts, restarts or stops the app, or shows its log.
func (p *Project) RunApp(ctx context.Context, req AppRequest) (AppReply, error) {
	started := time.Now()
	return write(ctx, p, func(o *op) (AppReply, error) {
		reply := AppReply{Log: localDir(o.repo, appLog), Next: "Call run_init to start the app. Tools that need it start it too."}
		switch req.Action {
		case "stop":
			p.app.stop()
			return reply, nil
		case "logs":
			reply.Output = app.LogTail(reply.Log, 3000)
			if a := p.app.current(); a != nil && a.Alive() {
				reply.Up, reply.URL, reply.Next = true, a.URL(), "Carry on. The whole log is in the file."
			}
			return reply, nil
		case "restart":
			p.app.stop()
		}
		if err := o.startWith(ctx, req); err != nil {
			return reply, err
		}
		reply.URL, reply.Generated, reply.Elapsed = p.app.url(), o.code.generatedNames(), Since(started)
		reply.Up, reply.Note = reply.URL != "", p.oneCallNote()
		if reply.Next = "Call try_check to look at the app."; o.local.mine(p.options.Run).health() == nil {
			reply.Next = "Call smoke_test."
		}
		if !reply.Up {
			reply.Next = "No server was started. " + noServerAdvice
		}
		return reply, nil
	})
}

// startWith starts the app, and remembers the given command and URL only if they work.
func (o *op) startWith(ctx context.Context, req AppRequest) error {
	if req.Start == "" && req.URL == "" {
		return o.requireCurrentApp(ctx)
	}
	data, err := disk.Read(o.p.abs(AppPath))
	if err != nil {
		return err
	}
	if data, err = app.SetConfig(data, req.Start, req.URL); err != nil {
		return refuse(BadInput, "%s: %v", AppPath, err).then("Mend that and call again.")
	}
	var b batch
	b.put(o.p.abs(AppPath), data)
	undo, err := b.apply(ctx, o.repo)
	if err != nil {
		return err
	}
	if err = o.requireCurrentApp(ctx); err != nil {
		if _, undoErr := undo.apply(ctx, o.repo); undoErr != nil {
			return fmt.Errorf("restoring %s: %w", AppPath, undoErr)
		}
	}
	return err
}

func (p *Project) oneCallNote() string {
	if p.options.OneCall && p.app.serving() {
		return "The app ends with this command. Each call that needs it starts it again."
	}
	return ""
}
