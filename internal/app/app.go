// Package app starts a project's app, finds its URL, and makes sure that what answers there is ours.
package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"example.com/longhaul/internal/proc"
)

// Options say what to start and how.
type Options struct {
	Dir      string
	Config   Config
	Env      []string // nil is proc.Environ(nil).
	Log      string   // A file for the app's output, emptied at the start and bounded in size; "" for none.
	External bool     // The owner allows servers that we did not start at Config.URL and Config.Origins.
	Port     int      // App.Port of the last start, or a wish for PORT. Config.URL and Env come first, and it must be free.
}

// An Error says why the app did not start.
type Error struct {
	Foreign bool   // Something that we did not start holds the port or URL.
	Why     string // The cause and the way forward.
	Log     string // The last useful lines of output, under 1,200 bytes.
}

func (e *Error) Error() string { return e.Why }

// An App is a started project, with or without a server. Its methods are safe for concurrent use.
type App struct {
	options  Options
	patience patience
	log      *log
	launches []*launch
	port     int
	portUse  portUse

	given   site      // Config.URL's; the zero site if there is none.
	origins []site    // Config.Origins'.
	before  listeners // What listened before we started anything.
	atReady listeners // What listened when the app was ready.
	server  server    // The zero server if there is none.

	stop    sync.Once
	stopped atomic.Bool
}

// Start runs init.sh if there is one, then Config.Start if there is one, and waits until
// the app answers. A project that starts no server is an App whose URL is "". ctx bounds
// only the start. The error is ctx's or an *Error, and nothing is left running after one.
func Start(ctx context.Context, o Options) (*App, error) {
	return start(ctx, o, usualPatience)
}

func start(ctx context.Context, o Options, p patience) (*App, error) {
	if o.Config.Timeout > 0 {
		p.silence, p.total = o.Config.Timeout, o.Config.Timeout
	}
	a, err := attempt(ctx, o, p)
	if o.Port == NoPort && ctx.Err() == nil && (err != nil || a.portUse.servers < 2) {
		a.Stop() // The app has changed since it was better off without PORT.
		o.Port = 0
		a, err = attempt(ctx, o, p)
	}
	if a.misledByPort() && ctx.Err() == nil {
		a, err = retryWithoutPort(ctx, a, o)
	}
	if err != nil {
		return nil, err
	}
	return a, nil
}

// attempt starts the app once. Even with an error it returns an App, which is stopped.
func attempt(ctx context.Context, o Options, p patience) (*App, error) {
	output, err := openLog(o.Log)
	a := &App{options: o, patience: p, log: output}
	if err != nil {
		return a, &Error{Why: "cannot write the app's log: " + err.Error()}
	}
	if err = a.run(ctx); err == nil {
		return a, nil
	}
	failure := &Error{Why: err.Error()}
	errors.As(err, &failure)
	failure.Log = usefulLines(output.recent.String(), errorSize)
	a.end(!failure.Foreign) // The stop command might end the stranger.
	if ctx.Err() != nil {
		return a, ctx.Err()
	}
	return a, failure
}

func (a *App) run(ctx context.Context) error {
	launches, err := a.plan()
	if err != nil || len(launches) == 0 && a.options.Config.URL == "" {
		return err
	}
	a.before = proc.Listeners()
	if err := a.vetConfig(ctx); err != nil {
		return err
	}
	if a.options.External && a.given != (site{}) && accepts(ctx, a.given) {
		a.server = server{site: a.given, url: a.options.Config.URL}
		return nil
	}
	if len(launches) == 0 {
		return fmt.Errorf("nothing answers at %s, and there is no init.sh or start command: give `start`, the command that starts the server", a.options.Config.URL)
	}
	if err := a.setEnv(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	w := newWatch(a)
	for i, l := range launches {
		if err := ctx.Err(); err != nil {
			return err
		}
		l.process, err = proc.Start(proc.Command{Args: l.args, Dir: a.options.Dir, Env: slices.Concat(a.options.Env, l.env), Output: a.log})
		if err != nil {
			return fmt.Errorf("%s did not start: %w", l.name, err)
		}
		a.launches = append(a.launches, l)
		if a.server, err = w.await(ctx, l, i == len(launches)-1); err != nil {
			return err
		}
	}
	if len(a.origins) > 0 {
		a.atReady = proc.Listeners()
	}
	return nil
}

func (a *App) plan() ([]*launch, error) {
	var launches []*launch
	if name := FindScript(a.options.Dir); name != "" {
		l, err := scriptLaunch(a.options.Dir, name)
		if err != nil {
			return nil, err
		}
		launches = append(launches, l)
	}
	if line := a.options.Config.Start; line != "" {
		l, err := commandLaunch(line)
		if err != nil {
			return nil, err
		}
		launches = append(launches, l)
	}
	return launches, nil
}

// vetConfig keeps app.toml, which the agent writes, from naming someone else's server.
func (a *App) vetConfig(ctx context.Context) (err error) {
	vet := func(key, url string) (site, error) {
		_, s, err := parseURL(url)
		switch {
		case err != nil || a.options.External:
			return s, err
		case !isHere(ctx, s.host):
			return s, &Error{Foreign: true, Why: fmt.Sprintf("%s in app.toml names %s, which is not on this machine, so it is no evidence about this code. "+
				"Name the app's localhost URL. Only the owner can allow another server.", key, s)}
		case a.before.has(s.port):
			return s, foreign(fmt.Sprintf("%s (%s in app.toml) was open before the app started", s, key))
		}
		return s, nil
	}
	config := &a.options.Config
	if config.URL != "" {
		if a.given, err = vet("url", config.URL); err != nil {
			return err
		}
		config.URL, _ = cleanURL(config.URL) // It has just been parsed.
	}
	for _, origin := range config.Origins {
		s, err := vet("origins", origin)
		if err != nil {
			return err
		}
		a.origins = append(a.origins, s)
	}
	return nil
}

func (a *App) setEnv() error {
	env := a.options.Env
	if env == nil {
		env = proc.Environ(nil)
	}
	if err := a.choosePort(proc.Getenv(env, "PORT")); err != nil {
		return err
	}
	a.options.Env = slices.Concat(
		[]string{"PYTHONUNBUFFERED=1"}, // Or Python keeps its URL and its errors to itself.
		env,
		[]string{"BROWSER=none"}, // Or each restart opens a tab.
	)
	if a.port != NoPort {
		a.options.Env = append(a.options.Env, "PORT="+strconv.Itoa(a.port))
	}
	return nil
}

// URL is where the app answers, or "" if it has no server.
func (a *App) URL() string { return a.server.url }

// Port is the PORT that the app was given and need not use, NoPort, or 0 if nothing was run.
// Pass it as Options.Port so that a restart has the same URL.
func (a *App) Port() int { return a.port }

// Origins are where checks may go, as scheme://host:port: the URL, each loopback name of
// each port that the app's processes listen on now, and Config.Origins.
func (a *App) Origins() []string {
	var origins []string
	add := func(s site) {
		if !slices.Contains(origins, s.String()) {
			origins = append(origins, s.String())
		}
	}
	if a.server.url != "" {
		add(a.server.site)
	}
	own := listenersOf(a.members())
	var strangers listeners
	if len(own) > 0 || len(a.origins) > 0 {
		strangers = listeners(proc.Listeners()).without(own)
	}
	for _, port := range own.ports() {
		scheme := "http"
		if port == a.server.port {
			scheme = a.server.scheme
		}
		for _, host := range own.hosts(port, strangers) {
			add(site{scheme, host, port})
		}
	}
	for _, s := range a.origins {
		// A port that someone else opened after the app was ready is not the script's doing.
		if a.options.External || len(strangers.on(s.port).without(a.atReady)) == 0 {
			add(s)
		}
	}
	return origins
}

// Alive reports whether the app is still up and still ours. One with no server is alive until Stop.
func (a *App) Alive() bool {
	switch {
	case a.stopped.Load():
		return false
	case a.server.url == "":
		return true
	case a.server.own:
		own := listenersOf(a.members())
		if len(own.on(a.server.port)) == 0 {
			return false
		}
		shared := listeners(proc.Listeners()).without(own).has(a.server.port)
		return !shared || !isLocalhost(a.server.host)
	}
	return accepts(context.Background(), a.server.site)
}

// ServesPages reports whether the URL answers with a successful HTML page.
func (a *App) ServesPages(ctx context.Context) bool {
	if a.server.url == "" {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, a.patience.busy)
	defer cancel()
	return ask(ctx, a.server.url).page
}

// Stop runs Config.Stop if there is one, then ends the app's processes. It leaves alone an
// external app that was already up. It may be called again.
func (a *App) Stop() { a.end(true) }

func (a *App) end(runStop bool) {
	a.stop.Do(func() {
		a.stopped.Store(true)
		if runStop && a.options.Config.Stop != "" && len(a.launches) > 0 {
			a.runStop()
		}
		var stops sync.WaitGroup
		for _, l := range a.launches {
			stops.Go(l.process.Stop)
		}
		stops.Wait()
		a.log.close()
	})
}

func (a *App) runStop() {
	const limit = 30 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	args, err := proc.ShellArgs(a.options.Config.Stop)
	if err == nil {
		_, err = proc.Run(ctx, proc.Command{Args: args, Dir: a.options.Dir, Env: a.options.Env, Output: a.log})
	}
	if err != nil {
		_, _ = fmt.Fprintln(a.log, "longhaul: the stop command did not finish:", err)
	}
}

func (a *App) members() []proc.Member {
	var members []proc.Member
	for _, l := range a.launches {
		members = append(members, l.process.Members()...)
	}
	return members
}

func listenersOf(members []proc.Member) listeners {
	var all listeners
	for _, member := range members {
		all = append(all, member.Listeners...)
	}
	return all
}
