//go:build unix

package watchdog

import (
	"os"
	"slices"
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
	watchdog, leader identity
	session          int
	known            map[identity]bool // The last members seen, who stay members when orphaned.
}

// NewTree follows the command whose first process, a session leader, is child.
func NewTree(watchdog, child int) *Tree {
	// One that has gone has the zero identity, which matches nothing.
	guard, _ := lookUp(watchdog)
	leader, _ := lookUp(child)
	return &Tree{watchdog: guard.identity, leader: leader.identity, session: child}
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
	all := processes()
	// Once our session is empty, its number is free for a stranger to take.
	if !slices.ContainsFunc(all, func(p process) bool { return p.session == t.session }) ||
		slices.ContainsFunc(all, func(p process) bool { return p.pid == t.session && p.identity != t.leader }) {
		t.session = 0
	}
	for _, p := range all {
		children[p.parent] = append(children[p.parent], p)
		if t.session != 0 && p.session == t.session || t.known[p.identity] || p.pid != 0 && p.identity == t.watchdog {
			queue = append(queue, p)
		}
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
