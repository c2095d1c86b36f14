package app

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
)

// patience is how long a start waits in each kind of doubt. A script cannot be asked whether
// more is coming, so most of these count from the last sign of work.
type patience struct {
	brief   time.Duration // For more, when what is up looks complete.
	fair    time.Duration // For more, when something seems to be missing.
	late    time.Duration // For a port, when the script has returned and left processes behind.
	busy    time.Duration // For more at all, once a server answers.
	silence time.Duration // For a script that neither prints, works, returns nor serves.
	total   time.Duration
}

var usualPatience = patience{
	brief: 400 * time.Millisecond, fair: 4 * time.Second, late: 12 * time.Second,
	busy: 20 * time.Second, silence: 2 * time.Minute, total: 10 * time.Minute,
}

// A watch follows a starting app until it is ready or has failed.
type watch struct {
	app    *App
	began  time.Time
	wake   chan struct{}
	probes map[string]*probe // By URL.

	output     string // The recent output.
	outputSize int64
	printed    []site

	cpu   map[int]time.Duration // By pid, at cpuAt.
	cpuAt time.Time

	lastWork, lastOutput time.Time
	exitedAt, answeredAt time.Time // Of the launch that is being awaited; zero until then.
	sleptAt              time.Time // When the script was last seen in a pause that will end.
	calmLooks            int       // How many looks in a row found a server and nothing else going on.
}

func newWatch(a *App) *watch {
	now := time.Now()
	return &watch{app: a, began: now, cpuAt: now, wake: make(chan struct{}, 1), probes: map[string]*probe{}}
}

// await waits until a launch has done what it will do, and gives the app's server if it has one.
// A launch that is not the last need only return, or settle down to serving.
func (w *watch) await(ctx context.Context, l *launch, last bool) (server, error) {
	w.lastWork, w.exitedAt, w.answeredAt, w.calmLooks = time.Now(), time.Time{}, time.Time{}, 0
	done := l.process.Done()
	for {
		if !last && l.process.ExitCode() == 0 {
			return server{}, nil
		}
		lookedAt := time.Now()
		v := w.look(ctx, l)
		if v.exited && w.exitedAt.IsZero() {
			w.exitedAt, w.lastWork = time.Now(), time.Now()
		}
		if s, settled, err := w.judge(ctx, l, v, last); settled || err != nil {
			w.notePortUse(v)
			return s, err
		}
		// Look often while the app may be quick, but leave a slow one its processor.
		pause := max(min(max(time.Since(w.began)/40, 5*time.Millisecond), 100*time.Millisecond), time.Since(lookedAt))
		select {
		case <-ctx.Done():
			return server{}, ctx.Err()
		case <-done:
			done = nil
		case <-w.wake:
		case <-time.After(pause):
		}
	}
}

// judge says whether the wait is over, and with what.
func (w *watch) judge(ctx context.Context, l *launch, v view, last bool) (s server, settled bool, err error) {
	a, p := w.app, w.app.patience
	best, answers := v.best(a.port)
	if v.exited && l.process.ExitCode() != 0 {
		const lastWords = 100 * time.Millisecond // Output travels apart from the exit code.
		if !v.drained && time.Since(w.exitedAt) < lastWords {
			return server{}, false, nil
		}
		if !w.startedTwice(l, v) {
			return server{}, false, w.failed(ctx, l)
		}
	}
	wanted := last && a.given != (site{})
	s, found := best, answers
	if wanted {
		i := slices.IndexFunc(v.open, func(s server) bool { return s.site == a.given && s.status != 0 })
		if found = i >= 0; found {
			s = v.open[i]
		}
	}
	overdue := time.Since(w.began) > p.total
	if found {
		if !w.complete(l, v, s, wanted) && !overdue {
			return server{}, false, nil
		}
		return s, true, w.partlyForeign(ctx, l, s)
	}
	w.calmLooks = 0

	quiet := min(time.Since(w.lastWork), time.Since(w.lastOutput))
	switch {
	case !v.exited && w.asksForEver(l):
		return server{}, false, errors.New(l.name + " keeps repeating itself. " + noInput)
	case w.hopeless(l, v, quiet):
		if err := w.explain(ctx, l, v); err != nil {
			return server{}, false, err
		}
		if wanted {
			return server{}, false, w.wrongURL(l, best)
		}
		return server{}, true, nil
	case quiet > p.fair && stuckSign().MatchString(usefulLines(w.output, errorSize)):
		if err := w.explain(ctx, l, v); err != nil {
			return server{}, false, err
		}
	}
	if overdue || quiet > p.silence {
		return server{}, false, w.timedOut(l, v)
	}
	return server{}, false, nil
}

// complete reports whether the app is all there, given that s answers. The rest of it may be
// an API beside the pages, pages beside an API, or test data that the script has yet to load.
func (w *watch) complete(l *launch, v view, s server, given bool) bool {
	const firstEphemeralPort = 32768
	p := w.app.patience
	if w.answeredAt.IsZero() {
		w.answeredAt, w.lastWork = time.Now(), time.Now()
	}
	quiet := time.Since(w.lastWork)
	// A port that nobody announced or asked for may be a test's, in a script that runs the tests.
	stray := !given && !s.printed && !v.exited && s.port >= firstEphemeralPort && int(s.port) != w.app.port
	switch {
	case time.Since(w.answeredAt) > p.busy:
		return true
	case s.warming() || stray:
		return quiet > p.fair
	case len(v.loose) == 0 && !v.asking:
		w.calmLooks++ // One look may fall between two commands of the script.
		return w.calmLooks > 1
	}
	w.calmLooks = 0
	if slices.Contains(v.loose, "sleep") && quiet < longestPause(l.source) {
		w.sleptAt = time.Now()
		return false
	}
	quiet = min(quiet, time.Since(w.sleptAt)) // What follows a pause has had no time to show work.
	pausing := slices.Contains(v.loose, "sleep") && !endlessSign().MatchString(l.source)
	if pausing || !s.page && !given || s.own && !s.latest && !v.exited {
		return quiet > p.fair
	}
	return quiet > p.brief
}

// longestPause is how long a script may sleep before its next command. Sleeping that only
// keeps it alive does not count.
func longestPause(source string) (longest time.Duration) {
	if at := endlessSign().FindStringIndex(source); at != nil {
		source = source[:at[0]]
	}
	for _, match := range pauseSign().FindAllStringSubmatch(source, -1) {
		seconds, _ := strconv.Atoi(match[1])
		longest = max(longest, time.Duration(seconds+1)*time.Second)
	}
	return longest
}

// asksForEver reports whether a script is repeating a question that nobody will answer.
func (w *watch) asksForEver(l *launch) bool {
	const many, few = 500, 20
	if w.outputSize < recentSize || !promptSign().MatchString(l.source) {
		return false
	}
	lines := slices.Sorted(strings.Lines(w.output))
	return len(lines) > many && len(slices.Compact(lines)) < few
}

// hopeless reports whether there is no more reason to expect the server that has not answered.
func (w *watch) hopeless(l *launch, v view, quiet time.Duration) bool {
	a, p := w.app, w.app.patience
	idle := time.Since(w.lastWork)
	if slices.ContainsFunc(v.open, func(s server) bool { return s.status == 0 && (s.site == a.given || s.printed && !s.own) }) {
		return false // A container's port opens long before the app in it does.
	}
	switch {
	case v.asking:
		return idle > p.busy
	case !v.exited: // It blocks, serving something else than we wait for.
		return len(listenersOf(v.members)) > 0 && len(v.loose) == 0 && idle > p.fair
	case len(v.loose) > 0:
		return quiet > p.late || idle > 2*p.late || time.Since(w.exitedAt) > p.silence/2
	case len(v.members) == 0 && !v.drained:
		return idle > p.brief // Its last process is just ending, or just forking.
	case a.given != (site{}) || len(w.printed) > 0 && serviceSign().MatchString(l.source):
		return idle > p.fair
	case len(w.printed) > 0 || len(v.members) > 0:
		return idle > p.brief
	}
	return true
}
