package loop

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"strconv"
	"sync"

	"example.com/longhaul/internal/git"
	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/text"
)

// workInParallel sets the project up in the owner's checkout, if it needs that, and then
// gives each agent a work tree. The seats know of one another only through claims.
func (r *run) workInParallel(ctx context.Context, first *seat) error {
	if err := first.setUp(ctx); err != nil {
		if s, ok := errors.AsType[*stop](err); ok && s.ending == Done {
			r.clearAway(ctx)
		}
		return err
	}
	crew, err := r.owner.Crew(ctx, r.Parallel)
	if err != nil {
		return err
	}
	r.owner.Close() // It must not pass for an agent that is at work in the owner's checkout.
	ending := r.fillSeats(ctx, crew)
	return cmp.Or(r.gather(ctx, crew), ending)
}

// clearAway removes the work trees that an earlier run kept until the owner had merged them.
// The project is done whether or not that works.
func (r *run) clearAway(ctx context.Context) {
	if crew, err := r.owner.Crew(ctx, 0); err == nil {
		if _, err := os.Stat(crew.Folder); err == nil {
			r.owner.Close()
			_ = r.gather(ctx, crew)
		}
	}
}

func (r *run) gather(ctx context.Context, crew *harness.Crew) error {
	gathered, err := crew.Gather(context.WithoutCancel(ctx))
	switch {
	case gathered.Merge != "":
		r.display.say(0, "note", "Your checkout was left as it is. To get the agents' work, commit or stash yours and run: %s", gathered.Merge)
	case gathered.Kept > 0:
		r.display.say(0, "note", "%s with unfinished work or ignored files kept in %s", text.Count(gathered.Kept, "worktree"), crew.Folder)
	}
	return err
}

// setUp runs the planner and the initializer for as long as they are needed.
func (s *seat) setUp(ctx context.Context) error {
	for first := true; ; first = false {
		out, err := s.project.Outlook(ctx)
		if err != nil {
			return err
		}
		role, err := s.cast(out)
		if role != Planner && role != Initializer {
			if out.State == harness.NeedsOwner {
				return nil // The agents go by what is committed.
			}
			return err
		}
		if first && out.State == harness.Uninitialized {
			if err := s.requireNoEdits(ctx); err != nil {
				return err
			}
		}
		if err := s.turn(ctx); err != nil {
			return err
		}
	}
}

// requireNoEdits keeps the initializer's checkpoint from committing the owner's work in progress.
func (s *seat) requireNoEdits(ctx context.Context) error {
	repo, err := s.project.Repo(ctx)
	if errors.Is(err, git.ErrNoRepo) {
		return nil
	} else if err != nil {
		return err
	}
	status, err := repo.Status(ctx)
	if i := slices.IndexFunc(status.Changes, func(c git.Change) bool { return !c.New }); i >= 0 {
		return harness.Refuse(harness.NotInitialized, "setting the project up would commit your changes to "+status.Changes[i].Path,
			"Commit or stash them, or adopt the project with `longhaul init`. Then run again.")
	}
	return err
}

func (r *run) fillSeats(ctx context.Context, crew *harness.Crew) error {
	ports, err := freePorts(len(crew.Dirs))
	if err != nil {
		return err
	}
	seats := make([]*seat, len(crew.Dirs))
	for i, dir := range crew.Dirs {
		seats[i] = newSeat(r, i+1, harness.Open(dir, harness.Options{Port: ports[i]}))
		seats[i].port = ports[i]
		defer seats[i].project.Close()
		// Each seat takes up its old claims before any looks for new ones.
		if err := seats[i].closeLeftSession(ctx); err != nil {
			return err
		}
	}
	r.display.show(0, "trying two copies of the app side by side")
	err = harness.RequireSideBySide(ctx, seats[0].project, seats[1].project)
	if r.display.show(0, ""); err != nil {
		return err
	}
	endings := make([]error, len(seats))
	var all sync.WaitGroup
	for i, s := range seats {
		all.Go(func() { endings[i] = s.workBesideOthers(ctx) })
	}
	all.Wait()
	for _, err := range endings {
		if s, ok := errors.AsType[*stop](err); ok && s.ending == Done {
			return s
		}
	}
	return cmp.Or(r.whyWinding(), endings[0])
}

// workBesideOthers is work for one of several seats. Whatever stops it winds the run down,
// but for a stall while others make progress: then the rest go on without it.
func (s *seat) workBesideOthers(ctx context.Context) error {
	err := s.work(ctx)
	s.display.show(s.number, "")
	if ended, ok := errors.AsType[*stop](err); ok && ended.ending == Stalled && s.othersGoOn() {
		s.say("retire", "%s", ended.why)
	} else {
		s.windDown(err)
	}
	s.project.Close()
	s.announce()
	return err
}

// othersGoOn reports whether other seats are at work, or have made progress since this one did.
func (s *seat) othersGoOn() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.working > 0 || s.advances > s.seen
}

// beginsToWait reports, once, that a seat waits although no agent of this run is at work.
func (r *run) beginsToWait() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	begins := !r.waiting && r.working == 0
	r.waiting = r.waiting || begins
	return begins
}

// advance counts an agent session that made progress, and returns how many have.
func (r *run) advance() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.advances++
	return r.advances
}

// nextEnd returns a channel that the next announce closes.
func (r *run) nextEnd() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ended
}

// announce wakes the seats that wait for work.
func (r *run) announce() {
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.ended)
	r.ended = make(chan struct{})
}

// freePorts picks ports below those that systems hand out to connections, ten apart, so
// that an app's other servers can take the next ones.
func freePorts(n int) ([]int, error) {
	var ports []int
	for _, i := range rand.Perm(1000) {
		port := 20000 + 10*i
		if l, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil && l.Close() == nil {
			if ports = append(ports, port); len(ports) == n {
				return ports, nil
			}
		}
	}
	return nil, errors.New("found no free ports between 20000 and 30000")
}
