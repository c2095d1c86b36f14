package check

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"example.com/longhaul/internal/browser"
)

// A Runner runs checks. It starts a browser when one is needed, starts another after a crash, and
// ends it when it has been idle for a while. It is safe for concurrent use.
type Runner struct {
	find    func() (string, error)
	maxIdle time.Duration

	mu      sync.Mutex
	browser *browser.Browser
	holders int
	idle    *time.Timer
	closed  bool
}

// NewRunner costs nothing until a check needs the browser.
func NewRunner() *Runner { return &Runner{find: browser.Find, maxIdle: 90 * time.Second} }

// Close ends the browser for good.
func (r *Runner) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	r.endBrowser()
}

func (r *Runner) endBrowser() {
	if r.browser != nil {
		r.browser.Close()
		r.browser = nil
	}
}

// hold gives a running browser, which stays until release.
func (r *Runner) hold(ctx context.Context) (*browser.Browser, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, errors.New("longhaul is shutting down")
	}
	if r.browser == nil || !r.browser.Alive() {
		r.endBrowser()
		path, err := r.find()
		if err != nil {
			return nil, err
		}
		if r.browser, err = browser.Launch(ctx, path); err != nil {
			return nil, err
		}
	}
	r.holders++
	return r.browser, nil
}

func (r *Runner) release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.holders--
	if r.idle != nil {
		r.idle.Stop()
	}
	r.idle = time.AfterFunc(r.maxIdle, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.holders == 0 {
			r.endBrowser()
		}
	})
}

// Run runs a check once, in a fresh browser context if it has pages.
func (r *Runner) Run(ctx context.Context, c *Check, env Env, o Options) Result {
	return r.run(ctx, newRun(c, env, o))
}

// RunNull runs a check against the null project: dir, and a server that answers everything with a blank 200.
// Nothing there can change by waiting, so no line waits.
func (r *Runner) RunNull(ctx context.Context, c *Check, dir string, environ []string) Result {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return Result{Unavailable: true, Why: "the null project's server does not start: " + err.Error()}
	}
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
	})}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()
	url := "http://" + listener.Addr().String()
	run := newRun(c, Env{
		Dir: dir, URL: url,
		// As a proxy, the null server also takes the requests of a run line that spells out the real app's port.
		Environ: append(slices.Clip(orOurs(environ)), "http_proxy="+url, "HTTP_PROXY="+url, "no_proxy=", "NO_PROXY="),
		Restart: func(context.Context) (string, error) { return url, nil },
	}, Options{})
	run.null = true
	result := r.run(ctx, run)
	result.Unavailable = result.Unavailable || result.browserLost && !result.OK // That failure says nothing of the check.
	return result
}

func (r *Runner) run(ctx context.Context, run *run) Result {
	start := time.Now()
	var b *browser.Browser
	if run.check.pages && run.env.URL != "" {
		var err error
		if b, err = r.hold(ctx); err != nil {
			result := Result{Unavailable: ctx.Err() == nil, Why: err.Error(), Elapsed: time.Since(start)}
			result.fit()
			return result
		}
		defer r.release()
		run.visit = b.NewVisit(browser.Rules{Ours: run.app.owns, Pending: run.check.pending})
		defer run.visit.Close()
		start = time.Now()
	}
	result := run.all(ctx)
	result.Elapsed, result.browserLost = time.Since(start), b != nil && !b.Alive()
	return result
}
