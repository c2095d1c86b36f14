package harness

import (
	"context"
	"errors"
	"slices"

	"example.com/longhaul/internal/git"
)

// omittedError says that a sparse checkout keeps harness files off the disk. Git still has
// them, so that is no tampering.
type omittedError struct {
	refusal *Refusal
	paths   []string
}

func (e *omittedError) Error() string { return e.refusal.Error() }
func (e *omittedError) Unwrap() error { return e.refusal }

// needed returns the paths that must be on the disk.
func (s *Seal) needed() []string {
	return slices.DeleteFunc([]string{OwnDir + "/", s.List, s.Notes}, isBlank)
}

func (v *view) requireCheckedOut(ctx context.Context) error {
	if v.repo == nil {
		return nil
	}
	omitted, err := v.repo.Omitted(ctx, v.seal.needed()...)
	if len(omitted) == 0 {
		return err
	}
	return &omittedError{
		refuse(Unavailable, "this sparse checkout leaves out %s", omitted[0]).
			then("Call start_session, or run `longhaul init`: either adds the harness files to it."),
		v.seal.needed(),
	}
}

// readWhole is read for a writing call, which may widen a sparse checkout.
func (p *Project) readWhole(ctx context.Context, repo *git.Repo) (*view, error) {
	v, err := p.read(ctx, repo, nil, askGit, "")
	for range 2 { // Only the seal tells where the list and the notes are.
		omitted, ok := errors.AsType[*omittedError](err)
		if !ok {
			break
		}
		if err = repo.Widen(ctx, omitted.paths...); err == nil {
			v, err = p.read(ctx, repo, nil, askGit, "")
		}
	}
	return v, err
}
