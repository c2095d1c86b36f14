package check

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"example.com/longhaul/internal/browser"
	"example.com/longhaul/internal/proc"
	"example.com/longhaul/internal/text"
)

// How long a line may take where no timeout line says.
const (
	defaultWait = 5 * time.Second
	defaultLoad = 30 * time.Second // a development server compiles a page when it is first asked for
	defaultRun  = 10 * time.Minute
	nullRun     = 20 * time.Second
	// baseLimit bounds a whole check, besides the time given to run, restart and lines under a timeout.
	baseLimit = 3 * time.Minute
	// grace is how long a page may take to answer after a line's time is up, before it counts as hung.
	grace = 8 * time.Second
)

// A run is one execution of a check.
type run struct {
	check   *Check
	env     Env
	options Options
	null    bool
	app     *app
	visit   *browser.Visit // nil without pages

	values   map[string]string
	people   map[string]*person
	person   *person
	stubs    []placedStub
	response *response
	ran      *commandResult
	// output is of the latest run or http line.
	output           string
	fault            string // a 5xx answer to an http line
	lastVerb         string
	heldBefore       *command // an assertion that held even before the last action
	dialogsSeen      int
	clipboardCleared bool
	hung             bool
	shots            []string
	log              proc.Tail
}

// A person is one user of the app, in the browser and over HTTP alike.
type person struct {
	user    *browser.User // nil until needed
	tab     *browser.Tab
	jar     http.CookieJar // used only without pages
	headers http.Header
}

type placedStub struct {
	stub *browser.Stub
	by   *command
}

func newRun(c *Check, env Env, o Options) *run {
	r := &run{check: c, env: env, options: o, app: &app{origins: env.Origins}, people: map[string]*person{}, log: proc.Tail{Limit: 56 << 10}}
	// Letters at both ends keep it a word, whatever it is put beside.
	r.values = map[string]string{"unique": "u" + strings.ToLower(rand.Text()[:8]) + "x"}
	r.moveTo(env.URL)
	r.become("1")
	return r
}

func (r *run) moveTo(url string) {
	r.app.moveTo(url)
	r.values["url"] = strings.TrimSuffix(url, "/")
}

func (r *run) become(name string) {
	if r.people[name] == nil {
		r.people[name] = &person{headers: http.Header{}}
	}
	r.person = r.people[name]
}

// all runs the check and its cleanup.
func (r *run) all(ctx context.Context) Result {
	failed, err := r.lines(ctx, r.check.body)
	if err == nil && len(r.check.body) > 0 {
		failed, err = r.finish(ctx)
	}
	result := Result{OK: err == nil}
	if err != nil {
		result.Line, result.Command, result.Why = failed.line, failed.text, err.Error()
	}
	r.describe(ctx, &result, err != nil && (oneOf(failed.verb, "run|http") || oneOf(failed.needs(), "run|http")))
	if len(r.check.cleanup) > 0 {
		r.cleanUp(ctx, &result)
	}
	result.Shots, result.Log = r.shots, r.log.String()
	result.fit()
	return result
}

// cleanUp runs even after the caller has given up, briefly. Its failure is told, but is not the check's.
func (r *run) cleanUp(ctx context.Context, result *Result) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(2*time.Second, cancel) })()
	r.check = &Check{allowErrors: true, cleanup: r.check.cleanup}
	for i := range r.check.cleanup {
		if r.hung && r.check.cleanup[i].needs() == "goto" {
			continue
		}
		if failed, err := r.lines(lasting, r.check.cleanup[i:i+1]); err != nil {
			result.Errors = append(result.Errors, fmt.Sprintf("cleanup, line %d: %v", failed.line, err))
		}
	}
	if !r.hung {
		_ = r.drain(lasting, defaultWait) // only so that the last request is sent
	}
}

// limit is how long a command may take or wait.
func (r *run) limit(c *command) time.Duration {
	usual := defaultWait
	switch {
	case c.verb == "run" && r.null:
		return min(cmp.Or(c.timeout, nullRun), nullRun)
	case oneOf(c.verb, "run|restart"):
		usual = defaultRun
	case oneOf(c.verb, "goto|reload|back|forward|http"):
		if usual = defaultLoad; r.null {
			return usual
		}
	case r.null:
		return 0
	}
	return cmp.Or(c.timeout, usual)
}

// lines runs commands until one fails.
func (r *run) lines(ctx context.Context, commands []command) (failed *command, err error) {
	total := baseLimit
	for i := range commands {
		if c := &commands[i]; c.timeout > 0 || oneOf(c.verb, "run|restart") {
			total += r.limit(c)
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, total, fmt.Errorf("the check took over %v in all; split it, or put a `timeout` before its slow lines", total))
	defer cancel()
	for i := range commands {
		c, start := &commands[i], time.Now()
		err := r.line(ctx, c, commands[i+1:])
		r.lastVerb = c.verb
		// An error in the app explains a line that failed after it better than the line's own complaint.
		if fault := r.firstFault(); fault != nil && err != nil {
			err = fmt.Errorf("%w. Also, %w", err, fault)
		} else if fault != nil {
			err = fault
		}
		fmt.Fprintf(&r.log, "%d: %s (%v)\n", c.line, text.Line(c.text, 300), time.Since(start).Round(time.Millisecond))
		if err != nil {
			fmt.Fprintf(&r.log, "failed: %v\n", err)
			return c, err
		}
	}
	return nil, nil
}

func (r *run) firstFault() error {
	fault := r.fault
	if r.visit != nil && fault == "" {
		if faults := r.visit.Report().Faults; len(faults) > 0 {
			fault = faults[0]
		}
	}
	if fault == "" || r.check.allowErrors {
		return nil
	}
	return fmt.Errorf("the app had an error: %s", fault)
}

// finish waits for what the last line set going, and fails on an error in that or a stub that was never asked.
func (r *run) finish(ctx context.Context) (*command, error) {
	last := &r.check.body[len(r.check.body)-1]
	if err := cmp.Or(r.drain(ctx, defaultWait), r.firstFault()); err != nil {
		return last, err
	}
	for _, placed := range r.stubs {
		if !r.visit.Used(placed.stub) {
			return placed.by, errors.New("the page never made this request, so the stub proved nothing")
		}
	}
	return nil, nil
}

var errHung = errors.New("no answer")

// onPage calls do with a context that ends if the page hangs.
func (r *run) onPage(ctx context.Context, limit time.Duration, do func(ctx context.Context, until time.Time) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit+grace, errHung)
	defer cancel()
	err := do(ctx, time.Now().Add(limit))
	if errors.Is(err, errHung) && r.person.tab != nil {
		r.hung = true
		return r.person.tab.Stuck()
	}
	return err
}

// drain lets the pages finish what they have begun.
func (r *run) drain(ctx context.Context, limit time.Duration) error {
	if r.visit == nil || r.hung {
		return nil
	}
	return r.onPage(ctx, limit, r.visit.Drain)
}

// line runs one command, given those that follow it.
func (r *run) line(ctx context.Context, written *command, following []command) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	c, err := r.expand(written)
	if err != nil {
		return err
	}
	// These would cut off, or overtake, a request that the page has begun.
	if oneOf(c.verb, "goto|reload|back|forward|http|run|restart|offline|user") {
		if err := r.drain(ctx, defaultWait); err != nil {
			return err
		}
	}
	limit := r.limit(c)
	switch {
	case c.verb == "run":
		return r.shell(ctx, c, limit)
	case c.verb == "http":
		return r.request(ctx, c, limit)
	case c.verb == "header":
		r.person.headers.Set(c.args[0], c.args[1])
		return nil
	case c.verb == "user":
		r.become(c.args[0])
		return nil
	case c.verb == "restart":
		return r.restart(ctx, limit)
	case c.needs() == "http", c.needs() == "run":
		return r.judgeAnswer(c)
	}
	if err := r.open(ctx); err != nil {
		return err
	}
	// Waiting for the page takes nothing from the wait for an element.
	if err := r.onPage(ctx, max(limit, defaultWait), func(ctx context.Context, until time.Time) error {
		switch {
		case written == r.heldBefore:
			return r.person.tab.Pause(ctx, until, browser.Brief)
		case c.needs() == "goto" && !c.asserts() && c.verb != "save":
			return r.ready(ctx, until, c, following)
		}
		return nil
	}); err != nil {
		return err
	}
	return r.onPage(ctx, limit, func(ctx context.Context, until time.Time) error {
		if c.asserts() || c.verb == "save" {
			return r.judgePage(ctx, until, c)
		}
		return r.act(ctx, until, c)
	})
}

// open makes sure that the current person has a tab.
func (r *run) open(ctx context.Context) error {
	switch {
	case r.env.URL == "":
		return errNoApp
	case r.visit == nil:
		return errors.New("this line is for the browser, but the check has no `goto`")
	case r.person.tab != nil:
		return nil
	case len(r.people) > 10:
		return errors.New("a check may have up to 10 users in the browser")
	}
	return r.onPage(ctx, defaultLoad, func(ctx context.Context, _ time.Time) (err error) {
		if r.person.user, err = r.visit.NewUser(ctx); err == nil {
			r.person.tab, err = r.person.user.NewTab(ctx)
		}
		return err
	})
}

func (r *run) restart(ctx context.Context, limit time.Duration) error {
	if r.env.Restart == nil {
		return errors.New("longhaul did not start this app, so it cannot restart it")
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	url, err := r.env.Restart(ctx)
	if err != nil {
		return fmt.Errorf("the app does not start again: %w", err)
	}
	r.moveTo(url)
	return nil
}

// expand gives a copy of a command with its placeholders filled.
func (r *run) expand(written *command) (_ *command, err error) {
	c := *written
	fill := func(s string, quote func(string) string) string {
		return fillIn(s, "{{", func(name string) string {
			value, ok := r.values[name]
			if !ok {
				err = fmt.Errorf("{{%s}} was never saved", name)
			}
			return quote(value)
		})
	}
	plain := func(s string) string { return s }
	c.words, c.args, c.targets = slices.Clone(c.words), slices.Clone(c.args), slices.Clone(c.targets)
	for i, word := range c.words {
		c.words[i] = fill(word, plain)
	}
	for i, arg := range c.args {
		if oneOf(c.verb, "http|stub") && i >= 2 && isJSON(arg) {
			c.args[i] = fill(arg, escapeJSON)
		} else {
			c.args[i] = fill(arg, plain)
		}
	}
	for i := range c.targets {
		c.targets[i] = slices.Clone(c.targets[i])
		for j, part := range c.targets[i] {
			if c.targets[i][j].Name = fill(part.Name, plain); part.Name != "" && strings.TrimSpace(c.targets[i][j].Name) == "" && err == nil {
				err = fmt.Errorf("%s is empty, and so names nothing", part.Name)
			}
		}
	}
	c.subject.arg = fill(c.subject.arg, plain)
	if c.match.op == "matches" {
		c.match.want = fill(c.match.want, regexp.QuoteMeta)
	} else {
		c.match.want = fill(c.match.want, plain)
	}
	if err == nil && c.match.op != "" && c.match != written.match && oneOf(c.match.op, "has|lacks|at|matches") {
		err = c.match.validate(false)
	}
	return &c, err
}
