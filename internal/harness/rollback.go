package harness

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/git"
	"example.com/longhaul/internal/progress"
	"example.com/longhaul/internal/text"
)

// RollbackRequest says what to put back.
type RollbackRequest struct {
	What   string // spec or work.
	To     string
	Reason string
}

// RollbackReply tells what was put back, and where what it replaced is.
type RollbackReply struct {
	Restored []string `json:"restored"`
	// Saved is the git ref that holds what was replaced, and Recover says how to get it back.
	Saved   string `json:"saved,omitempty"`
	Recover string `json:"recover,omitempty"`
	Commit  string `json:"commit,omitempty"`
	// Reopened features were proved on the code that was rolled back.
	Reopened []string `json:"reopened,omitempty"`
	// Kept files are secret, ignored or the app's own, and were left as they are.
	Kept []string `json:"kept,omitempty"`
	Next string   `json:"next"`
}

// Rollback restores the sealed files, or the code of an earlier commit.
func (p *Project) Rollback(ctx context.Context, req RollbackRequest) (RollbackReply, error) {
	return locked(ctx, p, func(o *op) (reply RollbackReply, err error) {
		switch {
		case !o.sealed || o.beyondMending:
			err = o.requireSealIntact()
		case req.What == "spec" && req.To == "":
			if err = o.restoreSpec(ctx, &reply); err == nil {
				err = o.commitRestored(ctx, &reply)
			}
		case req.What == "work":
			err = cmp.Or(requireShort("reason", req.Reason), o.repo.Busy())
			if err == nil {
				err = o.restoreWork(ctx, req, &reply)
			}
		default:
			err = refuse(BadInput, "`what` must be spec or work, and only work takes `to`").then("Call again.")
		}
		if err != nil {
			return reply, err
		}
		if reply.Saved != "" {
			reply.Recover = "git diff HEAD " + reply.Saved + " shows it; git restore --source=" + reply.Saved + " -- PATH brings a file back."
		}
		o.code = nil
		c, err := o.scan(ctx)
		if err != nil {
			return reply, err
		}
		st, err := o.status(o.local, c)
		reply.Next = st.Next
		return reply, err
	})
}

func (o *op) restoreSpec(ctx context.Context, reply *RollbackReply) (err error) {
	if len(o.violations) == 0 {
		return nil
	}
	paths := slices.Sorted(maps.Keys(o.mends))
	present := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !disk.Exists(o.p.abs(path)) })
	if reply.Saved, err = o.saveBeforeReplacing(ctx, "spec", present); err != nil {
		return err
	}
	e := o.edit()
	maps.Copy(e.files, o.mends)
	if err := o.restoreSessionLogs(ctx, e); err != nil {
		return err
	}
	if _, err := o.addNote(e, progress.Entry{
		Title: "Rollback", Message: "Restored the sealed files. The edits are at " + reply.Saved + ": " + text.Some(o.violations, 5),
	}); err != nil {
		return err
	}
	reply.Restored = append(reply.Restored, paths...)
	_, err = e.apply(ctx)
	return err
}

// commitRestored puts right a commit that holds the edits, where git is ready to.
func (o *op) commitRestored(ctx context.Context, reply *RollbackReply) error {
	if reply.Saved == "" || o.p.requireIdentity(ctx) != nil || o.repo.Busy() != nil {
		return nil
	}
	c, err := o.scan(ctx)
	if err == nil && slices.ContainsFunc(c.own, func(change git.Change) bool { return slices.Contains(reply.Restored, change.Path) }) {
		reply.Commit, _, err = o.commitOwn(ctx, "Restore the sealed files\n\nThe edits are at "+reply.Saved+".\n")
	}
	return err
}

// restoreSessionLogs brings back what went with a deleted OwnDir, beside the sealed files.
func (o *op) restoreSessionLogs(ctx context.Context, e *edit) error {
	commit := cmp.Or(o.checkpointCommit(ctx, ""), o.past.head)
	if commit == "" || disk.Exists(o.p.abs(sealPath)) {
		return nil
	}
	paths, err := o.repo.Differing(ctx, commit, sessionsDir, proposalsDir, archiveDir, AppPath)
	if err != nil {
		return err
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return disk.Exists(o.p.abs(path)) })
	files, err := o.repo.Show(ctx, versionsAt(commit, paths)...)
	for i, data := range files {
		e.files[paths[i]] = data
	}
	return err
}

func versionsAt(commit string, paths []string) []git.Version {
	return mapped(paths, func(path string) git.Version { return git.Version{Commit: commit, Path: path} })
}

// rollbackTarget returns the commit whose code is to be restored.
func (o *op) rollbackTarget(ctx context.Context, to string) (string, error) {
	if to == "" {
		if commit := cmp.Or(o.checkpointCommit(ctx, ""), o.past.head); commit != "" {
			return commit, nil
		}
		return "", refuse(BadInput, "nothing has been committed yet").then("Call commit_checkpoint first.")
	}
	commit, err := o.repo.Resolve(ctx, to)
	if err == nil && commit == "" {
		err = refuse(BadInput, "git knows no commit %q", text.Clip(to, 80)).then("Give a hash from read_progress or from `last_green`, or no `to` for the last checkpoint.")
	}
	return commit, err
}

func (o *op) restoreWork(ctx context.Context, req RollbackRequest, reply *RollbackReply) error {
	target, err := o.rollbackTarget(ctx, req.To)
	if err != nil {
		return err
	}
	c, err := o.scan(ctx)
	if err != nil {
		return err
	}
	moves := target != o.past.head
	if moves {
		if err := o.p.requireIdentity(ctx); err != nil {
			return err
		}
	}
	if len(c.changes) == 0 && !moves && len(o.violations) == 0 {
		return nil
	}
	if reply.Saved, err = o.saveBeforeReplacing(ctx, "work", git.Paths(slices.Concat(c.changes, c.own))); err != nil {
		return err
	}
	if err := o.restoreSpec(ctx, &RollbackReply{}); err != nil {
		return err
	}

	// Passes go first: killed half way, the project then claims too little, not too much.
	e := o.edit()
	if reply.Reopened, err = o.reopenSince(ctx, e, target); err != nil {
		return err
	}
	message := "Roll the code back to " + short(target) + "\n\n" + text.Plain(req.Reason)
	if _, err := o.addNote(e, progress.Entry{Title: "Rollback", Message: message + "\nThe work is at " + reply.Saved + "."}); err != nil {
		return err
	}
	if _, err := e.apply(ctx); err != nil {
		return err
	}
	reply.Kept = slices.Concat(c.generatedNames(), mapped(c.hazards, func(h git.Hazard) string { return h.Path }))
	changed, left, err := o.repo.Restore(context.WithoutCancel(ctx), target, c.status.Changes, func(path string) bool {
		_, generated := slices.BinarySearch(c.generated, path)
		return o.isOwn(path) || generated || c.isHazard(path)
	})
	reply.Restored, reply.Kept = changed, append(reply.Kept, left...)
	if err != nil || !moves {
		return err
	}
	o.code = nil
	if c, err = o.scan(ctx); err != nil {
		return err
	}
	// An older .gitignore may have uncovered files that were never meant for git.
	restored := slices.DeleteFunc(slices.Clone(c.changes), func(change git.Change) bool {
		return change.New && !change.Staged || slices.Contains(left, change.Path)
	})
	code, err := o.repo.Fingerprint(ctx, c.status.Head, restored, o.isOwn)
	if err != nil {
		return err
	}
	if reply.Commit, err = o.commit(ctx, message+"\n\n"+codeTrailer+code+"\n", git.Paths(restored), git.Paths(c.own)); err != nil {
		return err
	}
	return o.afterCommit(ctx, reply.Commit)
}

// reopenSince takes away the passes that the target commit did not have.
func (o *op) reopenSince(ctx context.Context, e *edit, target string) ([]string, error) {
	proved := o.where((*feature).proved)
	files, err := o.repo.Show(ctx, versionsAt(target, mapped(proved, func(f *feature) string { return f.key.proofPath() }))...)
	if err != nil {
		return nil, err
	}
	code, err := o.repo.Fingerprint(ctx, target, nil, o.isOwn)
	if err != nil {
		return nil, err
	}
	var reopened []string
	for i, f := range proved {
		then := decodeRecord(f.key.proofPath(), files[i])
		if f.record.Proof.Code != code && (then == nil || then.Standing != Passing || then.Proof == nil || then.Proof.Check != f.record.Proof.Check) {
			e.feature(f).reopen(Reopened, "its code was rolled back to "+short(target))
			reopened = append(reopened, f.id)
		}
	}
	if s := o.local.Session; s.isOpen() {
		s.Health = nil // It spoke of other code.
	}
	return reopened, nil
}
