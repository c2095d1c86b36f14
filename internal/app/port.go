package app

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
)

// NoPort as Options.Port or App.Port means that PORT is left unset and the app uses its own defaults.
const NoPort = -1

// choosePort decides on PORT, given what the environment has there.
func (a *App) choosePort(inEnv string) (err error) {
	fixed, err := strconv.ParseUint(inEnv, 10, 16)
	a.portUse.ourIdea = err != nil && a.options.Port != NoPort
	u, _, urlErr := parseURL(a.options.Config.URL)
	switch {
	case err != nil && a.options.Port == NoPort:
		a.port = NoPort
	case urlErr == nil && u.Port() != "":
		a.port = int(a.given.port)
	case err == nil:
		a.port = int(fixed)
	default:
		if a.port, err = freePort(a.options.Port, a.before); err != nil {
			return fmt.Errorf("cannot find a free port: %w", err)
		}
	}
	return nil
}

// portUse is what came of giving the app a PORT.
type portUse struct {
	ourIdea bool // The environment had none.
	servers int  // How many of the app's own servers answered.
	byAPI   bool // A server without pages took it, beside one with pages.
	clash   bool // More than one server wanted it.
}

// misledByPort reports whether PORT did harm. One PORT suits one server. With two, the pages mostly
// look for their API at a fixed port, which the API leaves when it finds PORT set.
// A script that relies on PORT has taken care of that.
func (a *App) misledByPort() bool {
	return a.portUse.ourIdea && (a.portUse.byAPI || a.portUse.clash) && !slices.ContainsFunc(a.launches, func(l *launch) bool {
		return portSign().MatchString(l.source) && !portDefaultSign().MatchString(l.source)
	})
}

func (w *watch) notePortUse(v view) {
	a := w.app
	servers := slices.DeleteFunc(slices.Clone(v.open), func(s server) bool { return !s.own || s.status == 0 })
	a.portUse.servers = len(servers)
	a.portUse.byAPI = slices.ContainsFunc(servers, func(s server) bool { return s.page }) &&
		slices.ContainsFunc(servers, func(s server) bool { return !s.page && int(s.port) == a.port })
	a.portUse.clash = len(a.launches) == 1 && slices.Contains(w.namedPorts(alreadySign()), uint16(a.port))
}

// retryWithoutPort starts the app as a person would, with no PORT. If that is no better, it
// goes back to the first way, unless the port that the app is wired to is a stranger's.
func retryWithoutPort(ctx context.Context, first *App, o Options) (*App, error) {
	first.Stop()
	unset := o
	unset.Port = NoPort
	a, err := attempt(ctx, unset, first.patience)
	if err == nil && a.portUse.servers >= first.portUse.servers {
		return a, nil
	}
	if failure, ok := errors.AsType[*Error](err); ok && failure.Foreign {
		return a, err
	}
	a.Stop()
	return attempt(ctx, o, first.patience)
}

// freePort is preferred if nothing listens there, and otherwise a port that the system chooses.
func freePort(preferred int, busy listeners) (int, error) {
	if preferred > 0 && preferred < 1<<16 && !busy.has(uint16(preferred)) {
		if port, err := tryPort(preferred); err == nil {
			return port, nil
		}
	}
	return tryPort(0)
}

func tryPort(port int) (int, error) {
	l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	if err != nil {
		return 0, err
	}
	return l.Addr().(*net.TCPAddr).Port, l.Close()
}
