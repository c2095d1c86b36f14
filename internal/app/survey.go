package app

import (
	"context"
	"slices"
	"time"

	"example.com/longhaul/internal/proc"
)

// A server is a place where the app may answer.
type server struct {
	site
	url     string
	own     bool // One of our processes holds the port, as opposed to a container or a service.
	printed bool // The app printed its URL.
	latest  bool // It belongs to the launch that is being awaited.
	answer
}

// A view is the state of the starting app at one moment.
type view struct {
	drained bool // All of the launch's processes have ended, and we have all their output.
	exited  bool // The launch's first process has.
	members []proc.Member
	open    []server // The ports that are the app's, whether or not they speak HTTP.
	asking  bool     // One of them has not answered its first request yet.
	loose   []string // The names of processes that may yet bring up a server.
}

// A probe asks one URL again and again until it gives a real answer.
type probe struct {
	result  chan probeResult // nil between requests.
	last    probeResult
	tries   int
	nextTry time.Time
}

type probeResult struct {
	answer
	tls bool // It answered only over TLS.
}

// look surveys the app, and notes any sign that it is still at work.
func (w *watch) look(ctx context.Context, l *launch) view {
	v := view{drained: !l.process.Running(), exited: l.process.ExitCode() >= 0}
	if v.drained {
		l.process.Stop() // Waits for the end of its output.
	}
	var latest listeners
	for _, each := range w.app.launches {
		members := each.process.Members()
		v.members, latest = append(v.members, members...), listenersOf(members)
	}
	v.loose = looseNames(v.members)
	w.noteOutput()
	w.noteCPU(v.members)
	for _, s := range w.candidates(listenersOf(v.members)) {
		result, tries := w.probe(ctx, s)
		if s.answer, s.latest = result.answer, latest.has(s.port); result.tls {
			s.scheme = "https"
			s.url = s.String()
		}
		v.asking = v.asking || tries == 0
		v.open = append(v.open, s)
	}
	return v
}

func (w *watch) noteOutput() {
	const mostSites = 50
	if total := w.app.log.total(); total != w.outputSize {
		w.outputSize, w.lastOutput, w.output = total, time.Now(), w.app.log.recent.String()
		for _, s := range printedSites(w.output) {
			if len(w.printed) < mostSites && !slices.Contains(w.printed, s) {
				w.printed = append(w.printed, s)
			}
		}
	}
}

// noteCPU counts a twelfth of a core as work, which an idle file watcher or job queue stays below.
func (w *watch) noteCPU(members []proc.Member) {
	const window, share = 200 * time.Millisecond, 12
	elapsed := time.Since(w.cpuAt)
	if elapsed < window {
		return
	}
	var used time.Duration
	cpu := map[int]time.Duration{}
	for _, member := range members {
		cpu[member.Pid] = member.CPU
		used += member.CPU - w.cpu[member.Pid]
	}
	if w.cpu, w.cpuAt = cpu, time.Now(); used > elapsed/share {
		w.lastWork = w.cpuAt
	}
}

// candidates are the open ports that count as the app's: those that its processes hold, and
// those given or printed that were closed before it started. No other port is ever asked.
func (w *watch) candidates(own listeners) []server {
	a := w.app
	if len(own) == 0 && len(w.printed) == 0 && a.given == (site{}) {
		return nil
	}
	all := listeners(proc.Listeners())
	strangers := all.without(own)
	var servers []server
	add := func(s server) {
		if !slices.ContainsFunc(servers, func(other server) bool { return other.port == s.port }) {
			servers = append(servers, s)
		}
	}
	if a.given != (site{}) && (all.has(a.given.port) || a.options.External) {
		add(server{site: a.given, url: a.options.Config.URL, own: own.has(a.given.port)})
	}
	for _, port := range own.ports() {
		hosts := own.hosts(port, strangers)
		if len(hosts) == 0 {
			continue
		}
		s := server{site: site{"http", hosts[0], port}, own: true}
		for _, printed := range slices.Backward(w.printed) {
			if printed.port == port {
				if s.printed, s.scheme = true, printed.scheme; slices.Contains(hosts, printed.host) {
					s.host = printed.host
				}
			}
		}
		s.url = s.String()
		add(s)
	}
	for _, s := range w.printed {
		if strangers.has(s.port) && !a.before.has(s.port) {
			add(server{site: s, url: s.String(), printed: true})
		}
	}
	return servers
}

// probe gives a server's latest answer and how many requests to it have finished. It never waits.
func (w *watch) probe(ctx context.Context, s server) (probeResult, int) {
	p := w.probes[s.url]
	if p == nil {
		p = &probe{}
		w.probes[s.url], w.lastWork = p, time.Now()
	}
	select {
	case p.last = <-p.result:
		p.result, p.tries = nil, p.tries+1
		p.nextTry = time.Now().Add(min(time.Duration(p.tries)*25*time.Millisecond, time.Second))
	default:
	}
	if p.result == nil && (p.last.status == 0 || p.last.warming()) && !time.Now().Before(p.nextTry) {
		result := make(chan probeResult, 1)
		p.result = result
		tryTLS := s.scheme == "http" && s.site != w.app.given && !s.printed
		go func() {
			r := probeResult{answer: ask(ctx, s.url)}
			if r.status == 0 && tryTLS {
				r.answer = ask(ctx, site{"https", s.host, s.port}.String())
				r.tls = r.status != 0
			}
			result <- r
			select {
			case w.wake <- struct{}{}:
			default:
			}
		}()
	}
	return p.last, p.tries
}

// looseNames names the processes that have nothing to do with a listening one, being neither
// above nor below it. With none, the script has nothing left to do but serve. Programs that
// only pass output along, and shells that wait for them, do not count.
func looseNames(members []proc.Member) []string {
	byPid := map[int]proc.Member{}
	isParent := map[int]bool{}
	for _, member := range members {
		byPid[member.Pid], isParent[member.Parent] = member, true
	}
	var names []string
	for _, member := range members {
		if isParent[member.Pid] || slices.Contains([]string{"tail", "tee", "cat"}, member.Name) {
			continue
		}
		serves := false
		for p, depth := member, 0; p.Pid != 0 && !serves && depth < len(members); p, depth = byPid[p.Parent], depth+1 {
			serves = len(p.Listeners) > 0
		}
		if !serves {
			names = append(names, member.Name)
		}
	}
	return names
}

// best is the answering server that is most likely the app's front door.
func (v view) best(port int) (best server, ok bool) {
	rank := func(s server) (n int) {
		for _, good := range []bool{s.page, s.latest, s.own, s.status < 400, s.printed, int(s.port) == port} {
			if n *= 2; good {
				n++
			}
		}
		return n
	}
	for _, s := range v.open {
		if s.status != 0 && (!ok || rank(s) > rank(best)) {
			best, ok = s, true
		}
	}
	return best, ok
}
