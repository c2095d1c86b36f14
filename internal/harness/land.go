package harness

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"slices"

	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/git"
	"example.com/longhaul/internal/text"
)

// landing is a checkpoint's attempt to follow the shared branch's tip.
type landing struct {
	tip string
	// trouble is why the commit cannot be shared now. It is made all the same.
	trouble error
}

// errOvertaken says that the shared branch moved while a checkpoint was being tested.
var errOvertaken = errors.New("another agent landed first")

// landCheckpoint is checkpoint among many agents. The work is first moved on top of theirs,
// so what is tested and committed is the merged code.
func (o *op) landCheckpoint(ctx context.Context, h Handoff) (CheckpointReply, error) {
	if o.roster == nil {
		return o.checkpoint(ctx, h)
	}
	// The agents of one repository queue, so that none of them tests in vain.
	tell(ctx, "waiting for other agents' checkpoints", 0, 0)
	unlock, err := lock(ctx, sharedDir(o.repo, "landing.lock"))
	if err != nil {
		return CheckpointReply{}, err
	}
	defer unlock()
	for lost := range mostRaces {
		sidestep(ctx, lost)
		if err := cmp.Or(o.requireResolved(), o.requireSafeCommit(ctx)); err != nil {
			return CheckpointReply{}, err
		}
		tip, err := o.catchUp(ctx, true)
		if _, busy := errors.AsType[*git.BusyError](err); busy {
			return CheckpointReply{}, AsRefusal(err).then("Do that, then call commit_checkpoint again.")
		}
		o.landing = &landing{tip, err}
		if err := cmp.Or(o.requireResolved(), o.requireSealIntact()); err != nil {
			return CheckpointReply{}, err
		}
		reply, err := o.checkpoint(ctx, h)
		if refusal, ok := errors.AsType[*Refusal](err); ok && len(o.local.Session.Merged) > 0 && (refusal.Code == Regression || refusal.Code == GateFailed) {
			refusal.Why += ". Other agents' work on " + text.Some(o.local.Session.Merged, 5) + " is now merged into yours, and both must work together"
		}
		if err == nil {
			o.afterLanding(ctx, &reply)
		}
		if !errors.Is(err, errOvertaken) {
			return reply, err
		}
	}
	return CheckpointReply{}, refuse(GitBusy, "%v", errRacesLost).then("Call commit_checkpoint again.")
}

// land puts a checkpoint's commit on the shared branch. Its only error is errOvertaken.
func (o *op) land(ctx context.Context, commit string) error {
	l := o.landing
	if l == nil || l.trouble != nil || !o.roster.lands(l.tip) {
		return nil
	}
	tell(ctx, "sharing the commit", 0, 0)
	won, err := o.roster.shared.Advance(ctx, l.tip, commit)
	if l.trouble = err; !won && err == nil {
		return errOvertaken
	}
	return nil
}

func (o *op) afterLanding(ctx context.Context, reply *CheckpointReply) {
	s := o.local.Session
	if trouble := o.landing.trouble; trouble != nil {
		reply.Unshared = "Committed here, but other agents do not have it yet. The next checkpoint tries again. " + text.Line(trouble.Error(), 400)
		return
	}
	s.Merged = nil
	// A claim that cannot be given up now is on work that everybody can see is finished.
	_, _ = o.roster.hold(ctx, false, func(r *roster) ([]string, error) {
		return slices.DeleteFunc(r.held(), func(id string) bool { return !s.isOpen() || id != s.Claimed }), nil
	})
}

var conflictMarker = regexp.MustCompile(`(?m)^(?:<{7}|>{7}) [0-9a-f]{40}`)

// requireResolved refuses while the conflicts of the last merge stand.
func (o *op) requireResolved() error {
	if !o.conflicted {
		o.local.Conflicts = slices.DeleteFunc(o.local.Conflicts, func(path string) bool {
			data, _ := disk.Read(o.p.abs(path)) // A folder has no markers.
			return !conflictMarker.Match(data)
		})
	}
	if len(o.local.Conflicts) == 0 {
		return nil
	}
	return refuse(GitBusy, "your work conflicts with other agents' in %s", text.Some(o.local.Conflicts, 8)).
		then("Edit each file so that both changes work: yours is above the ======= marker, and theirs below. " +
			"Remove the markers, then call commit_checkpoint again. No git command is needed.")
}

// catchUp moves the work tree, with its uncommitted work, on top of the shared branch, and
// returns that branch's tip. Unless it must, it does nothing where code would conflict.
func (o *op) catchUp(ctx context.Context, must bool) (tip string, err error) {
	if tip, err = o.sharedTip(ctx); err != nil {
		return "", err
	}
	if current, err := o.repo.Contains(ctx, o.past.head, tip); err != nil || current || o.requireResolved() != nil {
		return tip, err
	}
	tell(ctx, "merging other agents' work", 0, 0)
	move, conflicts, err := o.planMove(ctx, tip)
	if err != nil || len(conflicts) > 0 && !must {
		return tip, err
	}
	if len(conflicts) > 0 {
		o.local.Conflicts = conflicts
		if err := cmp.Or(o.repo.SetRef(ctx, savedRef("merge"), move.Files), o.saveLocal(ctx)); err != nil {
			return tip, err
		}
	}
	if err := settled(ctx, o.repo, func() error { return o.repo.Move(ctx, move) }); err != nil {
		return tip, err
	}
	o.conflicted = len(conflicts) > 0
	return tip, o.afterMove(context.WithoutCancel(ctx))
}

// planMove merges the work tree's own commits with tip, if it has any, and its uncommitted
// work with the result.
func (o *op) planMove(ctx context.Context, tip string) (move git.Move, conflicts []string, err error) {
	o.code = nil
	c, err := o.scan(ctx)
	if err != nil {
		return move, nil, err
	}
	move = git.Move{Branch: o.past.branch, Head: o.past.head, NewHead: tip, NewFiles: tip}
	code, own, err := o.withOwnFiles(ctx, git.Paths(c.changes), git.Paths(c.own))
	if err != nil {
		return move, nil, err
	}
	if move.Files, err = o.repo.Snapshot(ctx, code, own...); err != nil {
		return move, nil, err
	}
	behind, err := o.repo.Contains(ctx, tip, move.Head)
	if err != nil {
		return move, nil, err
	}
	if !behind {
		m, err := o.merge(ctx, move.Head, tip)
		if err != nil {
			return move, nil, err
		}
		if move.NewHead, err = o.repo.Conclude(ctx, m, "Merge the work of other agents"); err != nil {
			return move, nil, err
		}
		move.NewFiles, conflicts = m.Commit, m.Conflicts
	}
	if move.Files == move.Head {
		return move, conflicts, nil
	}
	m, err := o.merge(ctx, move.Files, move.NewFiles)
	move.NewFiles = m.Commit
	return move, slices.Compact(slices.Sorted(slices.Values(append(conflicts, m.Conflicts...)))), err
}

// afterMove reads the project anew, and notes which checks have arrived.
func (o *op) afterMove(ctx context.Context) error {
	before := o.view
	v, err := o.p.read(ctx, o.repo, nil, askGit, "")
	if err != nil {
		return err
	}
	o.view, o.code = v.with(before.roster), nil
	clear(o.roster.landed)
	clear(o.roster.passes)
	if s := o.local.Session; s.isOpen() && s.Health != nil {
		s.Merged = append(s.Merged, idsOf(o.where(func(f *feature) bool {
			return f.proved() && o.checks[f.key] != before.checks[f.key] && !slices.Contains(s.Merged, f.id)
		}))...)
	}
	if len(o.violations) > 0 {
		return nil
	}
	copies, err := ownCopies(o.repo)
	if err != nil {
		return err
	}
	var b batch
	for _, path := range copies {
		data, err := disk.Read(o.p.abs(path))
		if err != nil {
			return err
		}
		b.put(filepath.Join(copiesDir(o.repo), path), data)
	}
	if _, err := b.apply(ctx, o.repo); err != nil {
		return err
	}
	return o.tidy(ctx)
}

// sharedTip returns the shared branch's tip, or "" if there is none. It first takes in what
// the owner has committed on the base branch, unless that conflicts: then the owner merges.
func (o *op) sharedTip(ctx context.Context) (string, error) {
	t := o.roster.team
	for lost := range mostRaces {
		sidestep(ctx, lost)
		tip, err := t.shared.Latest(ctx)
		// An agent in the owner's checkout lands its own commits, once they are tested.
		if err != nil || !t.guest() || tip != "" && t.attended(t.repo.CommonDir) {
			return tip, err
		}
		next, err := o.withOwnersCommits(ctx, tip)
		if err != nil || next == tip {
			return tip, err
		}
		if won, err := t.shared.Advance(ctx, tip, next); won || err != nil {
			return next, err
		}
	}
	return "", errRacesLost
}

func (o *op) withOwnersCommits(ctx context.Context, tip string) (string, error) {
	base := o.roster.Base
	owners, err := o.repo.Resolve(ctx, "refs/heads/"+base)
	if err != nil || owners == "" || tip == "" {
		return cmp.Or(tip, owners), err
	}
	switch fork, err := o.repo.MergeBase(ctx, tip, owners); {
	case err != nil || fork == owners:
		return tip, err
	case fork == tip:
		return owners, nil
	}
	m, err := o.merge(ctx, tip, owners)
	if _, refused := errors.AsType[*Refusal](err); refused || len(m.Conflicts) > 0 {
		return tip, nil
	} else if err != nil {
		return tip, err
	}
	return o.repo.Conclude(ctx, m, "Merge branch '"+base+"' with the agents' work")
}
