package harness

import (
	"context"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// A claim lasts while its agent lives. Within one repository a file lock shows that, and
// goes with the process however it ends. Other machines see a heartbeat.
const (
	presenceLock = "presence.lock"
	// LeaseVariable names the environment variable that says how long a claim outlasts its last heartbeat.
	LeaseVariable = "LONGHAUL_LEASE"
	defaultLease  = 5 * time.Minute
	// unattendedLease is for an agent that has only `longhaul call`. Its calls are its heartbeat.
	unattendedLease = time.Hour
)

type presence struct {
	mu    sync.Mutex
	lock  *flock.Flock
	stop  context.CancelFunc
	beats sync.WaitGroup
}

func (t *team) lease() time.Duration {
	if lease, err := time.ParseDuration(os.Getenv(LeaseVariable)); err == nil && lease >= time.Second {
		return lease
	}
	if t.unattended {
		return unattendedLease
	}
	return defaultLease
}

// attend keeps the work tree's claims alive until the project is closed.
func (p *Project) attend(ctx context.Context, r *roster) error {
	s := &p.presence
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lock == nil {
		l := flock.New(localDir(r.repo, presenceLock))
		if _, err := l.TryRLockContext(ctx, 5*time.Millisecond); err != nil {
			return err
		}
		s.lock = l
	}
	switch t := r.team; {
	case p.options.Run != "": // The run that started this agent attends for it.
	case t.unattended && slices.ContainsFunc(r.mine, func(c claim) bool { return c.Unattended && time.Until(c.Until) < t.lease()*4/5 }):
		t.renew(ctx)
	case !t.unattended && t.claims.Remote != "" && s.stop == nil:
		ctx, s.stop = context.WithCancel(context.Background())
		s.beats.Go(func() {
			for {
				select {
				case <-ctx.Done():
					return
				case <-time.After(t.lease() / 5):
					t.renew(ctx)
				}
			}
		})
	}
	return nil
}

// renew extends the claims that the work tree has. If it fails, the next try is soon enough.
func (t *team) renew(ctx context.Context) {
	if known, err := t.claims.Known(ctx); err == nil {
		if r, err := t.readRoster(ctx, known); err == nil && len(r.mine) > 0 {
			_, _ = t.hold(ctx, true, func(r *roster) ([]string, error) { return r.held(), nil })
		}
	}
}

func (s *presence) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stop != nil {
		s.stop()
		s.beats.Wait()
	}
	if s.lock != nil {
		_ = s.lock.Close() // Closing the file frees the lock whatever it returns.
	}
	s.lock, s.stop = nil, nil
}

// attended reports whether a process is at work in one of this repository's work trees.
func (t *team) attended(gitDir string) bool {
	l := flock.New(underGit(gitDir, t.repo, []string{presenceLock}), flock.SetFlag(os.O_RDWR))
	defer l.Close()
	free, err := l.TryLock()
	return err == nil && !free
}

// lives reports whether the agent that made a claim is still there.
func (t *team) lives(c claim) bool {
	var m member
	gitDir := t.gitDirOf(c.Worktree)
	local := readLocal(underGit(gitDir, t.repo, []string{memberFile}), &m) == nil && m.holder(gitDir) == c.Holder
	if local && t.attended(gitDir) {
		return true
	}
	return time.Now().Before(c.Until) && (local && c.Unattended || !local && t.claims.Remote != "")
}
