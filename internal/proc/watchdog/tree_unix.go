//go:build unix

package watchdog

import (
	"os"
	"syscall"
	"time"
)

// An identity names one process for good: a pid is used again, but not with the same start time.
type identity struct {
	pid   int
	start int64
}

type process struct {
	identity
	parent, session int
	zombie          bool
	name            string
	cpu             time.Duration
}

// A Tree is the processes that came from one command: those in its session, those under
// its watchdog, and their descendants. It is not safe for concurrent use.
type Tree struct {
	watchdog identity
	session  int
	known    map[identity]bool // The last members seen, who stay members when orphaned.
}

// NewTree follows the command whose first process, a session leader, is child.
func NewTree(watchdog, child int) *Tree {
	p, _ := lookUp(watchdog) // If it has gone, its zero identity matches nothing.
	return &Tree{watchdog: p.identity, session: child}
}

// Visit calls f for each living member. On macOS cpu is always 0.
func (t *Tree) Visit(f func(pid, parent int, name string, cpu time.Duration)) {
	for _, p := range t.members() {
		f(p.pid, p.parent, p.name, p.cpu)
	}
}

func (t *Tree) members() []process {
	children := map[int][]process{}
	var queue, members []process
	inSession := false
	for _, p := range processes() {
		children[p.parent] = append(children[p.parent], p)
		if t.session != 0 && p.session == t.session {
			inSession = true
			queue = append(queue, p)
		} else if t.known[p.identity] || p.identity == t.watchdog && p.pid != 0 {
			queue = append(queue, p)
		}
	}
	if !inSession {
		t.session = 0 // Its number is free for a stranger to take.
	}
	t.known = map[identity]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		p := queue[0]
		if t.known[p.identity] {
			continue
		}
		t.known[p.identity] = true
		queue = append(queue, children[p.pid]...)
		if p.identity != t.watchdog && !p.zombie {
			members = append(members, p)
		}
	}
	return members
}

// End asks the members to end, kills those that outstay Grace, and returns when none is
// left or the rest cannot be killed. The watchdogs of a longhaul inside the tree are given
// longer, since their work begins when it dies.
func (t *Tree) End() {
	began := time.Now()
	asked := map[identity]bool{}
	for pause := time.Millisecond; ; pause = min(2*pause, 20*time.Millisecond) {
		members, waited := t.members(), time.Since(began)
		if len(members) == 0 || waited > 4*Grace {
			return
		}
		// Late arrivals are mostly the clean-up of an exit trap: they may work a while.
		ask := len(asked) == 0 || waited > Grace/2
		for _, p := range members {
			switch {
			case waited > 3*Grace || waited > Grace && !isWatchdog(p.pid):
				p.send(syscall.SIGKILL)
			case ask && !asked[p.identity]:
				asked[p.identity] = true
				p.send(syscall.SIGTERM, syscall.SIGCONT)
			}
		}
		time.Sleep(pause)
	}
}

// send signals p and never a later holder of its pid: on Linux the handle pins the process
// before its identity is confirmed.
func (p process) send(signals ...syscall.Signal) {
	handle, err := os.FindProcess(p.pid)
	if err != nil {
		return
	}
	if now, ok := lookUp(p.pid); ok && now.identity == p.identity {
		for _, signal := range signals {
			_ = handle.Signal(signal) // It may have just ended.
		}
	}
	_ = handle.Release()
}
