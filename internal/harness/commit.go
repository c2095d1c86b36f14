package harness

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/git"
	"example.com/longhaul/internal/text"
)

func (e *edit) paths() []string { return slices.Collect(maps.Keys(e.files)) }

// commit commits the given code with longhaul's own files, which go in even where the
// project ignores them: a clone without them would have no proofs.
func (o *op) commit(ctx context.Context, message string, code, own []string) (string, error) {
	code, own, err := o.withOwnFiles(ctx, code, own)
	if err != nil {
		return "", err
	}
	return o.repo.Commit(ctx, message, code, own...)
}

// ownCopies lists the files under OwnDir that longhaul has written and not yet committed.
func ownCopies(repo *git.Repo) ([]string, error) {
	records, recordsErr := listTree(copiesDir(repo), OwnDir, ".json")
	checks, err := listTree(copiesDir(repo), OwnDir, ".check")
	return mapped(append(records, checks...), func(f stampedFile) string { return f.path }), errors.Join(recordsErr, err)
}

// withOwnFiles returns the paths to commit, and those to commit even if they are ignored.
func (o *op) withOwnFiles(ctx context.Context, code, own []string) (paths, force []string, err error) {
	copies, err := ownCopies(o.repo)
	if err != nil {
		return nil, nil, err
	}
	// Git's status lists no ignored file, but longhaul knows what it has written.
	own = append(append(own, copies...), o.seal.List, o.seal.Notes)
	slices.Sort(own)
	var present, deleted []string
	for _, path := range slices.Compact(own) {
		if disk.Exists(o.p.abs(path)) {
			present = append(present, path)
		} else {
			deleted = append(deleted, path)
		}
	}
	if len(deleted) > 0 && o.past.head != "" {
		if deleted, err = o.repo.Differing(ctx, o.past.head, deleted...); err != nil {
			return nil, nil, err
		}
		code = append(code, deleted...)
	}
	return code, present, nil
}

func (o *op) afterCommit(ctx context.Context, commit string) error {
	return errors.Join(os.RemoveAll(copiesDir(o.repo)), o.dropAnchor(ctx, commit))
}

// commitOwn commits longhaul's files, and the given others, outside a checkpoint. When
// that would commit a pass without its code, or git refuses, the files wait for the next
// checkpoint, and the note says so.
func (o *op) commitOwn(ctx context.Context, message string, others ...string) (commit, note string, err error) {
	const later = "Not committed yet, so the next checkpoint will: "
	all, err := o.p.checkpoints()
	if err != nil {
		return "", "", err
	}
	o.code = nil
	c, err := o.scan(ctx)
	if err != nil {
		return "", "", err
	}
	if len(o.unsaved(all)) > 0 && !c.clean() {
		return "", later + "there is a pass whose code is not committed.", nil
	}
	o.code = nil
	if commit, err = o.commit(ctx, message, nil, append(git.Paths(c.own), others...)); err == nil {
		return commit, "", o.afterCommit(ctx, commit)
	}
	if hook, ok := errors.AsType[*git.HookError](err); ok {
		return "", later + "a git hook or signing failed: " + text.Tail(hook.Output, 400), nil
	}
	return "", "", err
}

// checkpointCommit finds the newest commit of a checkpoint with this code, or with any
// code if that is "". It returns "" if there is none.
func (v *view) checkpointCommit(ctx context.Context, code string) string {
	if v.repo == nil || v.past.head == "" {
		return ""
	}
	out, err := v.repo.Run(ctx, nil, "rev-list", "-1", "--basic-regexp", "--grep=^"+codeTrailer+code, v.past.head, "--", ".")
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(out))
}
