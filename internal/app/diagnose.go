package app

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/longhaul/internal/text"
)

const (
	inUse   = `EADDRINUSE|(address|port\b.{0,20}) (is )?already (in use|allocated|taken)|only one usage of each socket`
	already = inUse + `|already (running|up|listening|started|serving)|\bin use\b`
	crashed = `app crashed|Failed running`
)

// Signs in a script's output.
var (
	inUseSign   = text.Pattern(`(?i)` + inUse)
	diedSign    = text.Pattern(`(?i)\b\w*Error:.*(` + inUse + `)|in use by another program`) // As opposed to moving to another port.
	takenSign   = text.Pattern(`(?i)\bin use\b|` + inUse)
	alreadySign = text.Pattern(`(?i)` + already)
	watcherSign = text.Pattern(crashed) // A file watcher outlives the server that it runs.
	stuckSign   = text.Pattern(`(?i)` + already + `|` + crashed)
	crashSign   = text.Pattern(`(?m)^(Traceback |panic: |npm (ERR!|error) |\w*(Error|Exception)\b[^\n]*:)|command not found|No such file or directory`)
	portNumber  = text.Pattern(`\b\d{2,5}\b`)
)

// Signs in a script's text.
var (
	backgroundSign  = text.Pattern(`(?m)^[^#\n]*[^&>|\n]&([ \t]|$)`)
	endlessSign     = text.Pattern(`while\s+(true|:)|sleep\s+(inf|[2-9]\d|\d{3}|\d+[mhd])`)
	pauseSign       = text.Pattern(`(?m)^[^#\n]*\bsleep\s+(\d+)`)
	portSign        = text.Pattern(`\$\{?PORT\b`)
	portDefaultSign = text.Pattern(`\$\{PORT:?[-=]`)
	promptSign      = text.Pattern(`(?m)(^|;|&&|\b(do|then))\s*(read|select)\s|/dev/tty`)
	serviceSign     = text.Pattern(`(?m)^\s*(sudo\s+)?(docker|podman|kubectl|systemctl|launchctl|pm2|supabase|ddev|brew services)\b`)
)

const noInput = "It gets no input, so a question in it fails: give each a default."

func foreign(what string) *Error {
	return &Error{Foreign: true, Why: what + ". A server that longhaul did not start is no evidence about this code. " +
		"If you started it, stop it (for a container, also set stop in .longhaul/app.toml). Otherwise make the app listen on $PORT or another free port."}
}

// namedPorts are the numbers that may be ports in the lines of output that have a sign.
func (w *watch) namedPorts(sign *regexp.Regexp) []uint16 {
	var ports []uint16
	for line := range strings.Lines(w.output) {
		if !sign.MatchString(line) {
			continue
		}
		for _, number := range portNumber().FindAllString(line, -1) {
			if port, err := strconv.ParseUint(number, 10, 16); err == nil && !slices.Contains(ports, uint16(port)) {
				ports = append(ports, uint16(port))
			}
		}
	}
	return ports
}

// heldPorts are the namedPorts that were open before the app started.
func (w *watch) heldPorts(sign *regexp.Regexp) []uint16 {
	return slices.DeleteFunc(w.namedPorts(sign), func(port uint16) bool { return !w.app.before.has(port) })
}

// partlyForeign is the error for an app that answers at s but leans on a stranger, or nil.
// Its API may have lost its port to a stale copy, or s may have been taken as it started.
func (w *watch) partlyForeign(ctx context.Context, l *launch, s server) error {
	if !s.own && !w.app.options.External && slices.Contains(w.namedPorts(takenSign()), s.port) {
		return needsPort(l, s.port)
	}
	for _, port := range w.heldPorts(diedSign()) {
		if w.speaksHTTP(ctx, port) {
			return needsPort(l, port)
		}
	}
	return nil
}

func needsPort(l *launch, port uint16) error {
	return foreign(fmt.Sprintf("%s needs port %d, which another process holds", l.name, port))
}

// speaksHTTP tells a web server from a database, which is no fault to find already running.
func (w *watch) speaksHTTP(ctx context.Context, port uint16) bool {
	ctx, cancel := context.WithTimeout(ctx, w.app.patience.fair)
	defer cancel()
	return ask(ctx, site{"http", "localhost", port}.String()).status != 0
}

// portTaken is the error for output that says so, or nil.
func (w *watch) portTaken(l *launch) error {
	if ports := w.heldPorts(inUseSign()); len(ports) > 0 {
		return needsPort(l, ports[0])
	}
	if inUseSign().MatchString(usefulLines(w.output, errorSize)) {
		if ports := w.namedPorts(inUseSign()); slices.ContainsFunc(ports, listenersOf(w.app.members()).has) {
			return fmt.Errorf("%s starts two servers on one port: give each its own", l.name)
		}
		return foreign(l.name + " needs a port that another process holds")
	}
	return nil
}

// startedTwice reports whether the start command failed only because init.sh had started the same server.
func (w *watch) startedTwice(l *launch, v view) bool {
	return l != w.app.launches[0] && inUseSign().MatchString(w.output) && len(w.heldPorts(inUseSign())) == 0 &&
		slices.ContainsFunc(v.open, func(s server) bool { return s.own })
}

// failed explains a launch that exited with an error.
func (w *watch) failed(ctx context.Context, l *launch) error {
	if err := w.portTaken(l); err != nil {
		return err
	}
	if err := w.leftToStranger(ctx, l); err != nil {
		return err
	}
	why := fmt.Sprintf("%s exited with code %d.", l.name, l.process.ExitCode())
	if promptSign().MatchString(l.source) {
		why += " " + noInput
	}
	return errors.New(why + " Fix the cause and start the app again.")
}

// leftToStranger is the error for a launch that found a web server "already running", or nil.
func (w *watch) leftToStranger(ctx context.Context, l *launch) error {
	for _, port := range w.heldPorts(alreadySign()) {
		if w.speaksHTTP(ctx, port) {
			return foreign(fmt.Sprintf("%s found port %d already open and started no server", l.name, port))
		}
	}
	return nil
}

// explain finds the fault, if there is one, behind a launch that has no server to show.
func (w *watch) explain(ctx context.Context, l *launch, v view) error {
	if err := w.portTaken(l); err != nil {
		return err
	}
	if err := w.leftToStranger(ctx, l); err != nil {
		return err
	}
	for _, s := range w.printed {
		if v.exited && len(v.open) == 0 && w.app.before.has(s.port) {
			err := foreign(fmt.Sprintf("%s started no server, and %s, which it names, was open before it ran", l.name, s))
			err.Why += " If the script only says how to start the app, give that command as `start`."
			return err
		}
	}
	if own := listenersOf(v.members); len(own) > 0 && len(v.open) == 0 {
		return fmt.Errorf("the app listens only on %s: make it listen on localhost", own[0])
	}
	end := usefulLines(w.output, errorSize)
	if watcherSign().MatchString(end) || len(v.members) == 0 && backgroundSign().MatchString(l.source) && crashSign().MatchString(end) {
		return fmt.Errorf("the server that %s started has crashed. Fix the cause and start the app again", l.name)
	}
	return nil
}

// wrongURL explains why nothing answers at Config.URL. other is what does answer, if anything.
func (w *watch) wrongURL(l *launch, other server) error {
	url := w.app.options.Config.URL
	if other.url != "" {
		return fmt.Errorf("the app answers at %s, not at %s: give the right `url`, or make the app listen on $PORT", other.url, url)
	}
	return fmt.Errorf("%s started nothing that answers at %s: give `start`, the command that starts the server", l.name, url)
}

func (w *watch) timedOut(l *launch, v view) error {
	what := "it opened no port"
	if w.app.given != (site{}) {
		what = "nothing answered at " + w.app.options.Config.URL
	} else if len(v.open) > 0 {
		what = "nothing answered at " + v.open[0].url
	}
	if len(v.loose) > 0 {
		what += ", and was running " + text.Line(text.Some(v.loose, 3), 80)
	}
	return fmt.Errorf("%s was stopped after %s: %s. It must start a server or return, without asking for input. "+
		"If it needs longer, set timeout in .longhaul/app.toml", l.name, time.Since(w.began).Round(time.Second), what)
}
