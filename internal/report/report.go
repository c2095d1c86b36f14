// Package report tells the owner what happened and whether to believe it: as one
// self-contained HTML page, and on one screen of a terminal.
package report

import (
	"context"
	"errors"
	"time"

	"example.com/longhaul/internal/git"
	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/history"
)

// Report is everything that the page shows.
type Report struct {
	// Path is where the page was saved, once it has been.
	Path string    `json:"path,omitempty"`
	Time time.Time `json:"time"`
	harness.Account
	// History is nil where the list's past cannot be read, and NoHistory then says why.
	History   *history.Report `json:"history,omitempty"`
	NoHistory string          `json:"no_history,omitempty"`
}

// Gather reads a project, adopted or not. It runs no check and writes nothing.
func Gather(ctx context.Context, p *harness.Project) (*Report, error) {
	account, err := p.Account(ctx)
	if err != nil {
		return nil, err
	}
	r := &Report{Time: time.Now().Truncate(time.Second), Account: account}
	switch past, err := p.History(ctx, "", ""); {
	case err == nil:
		r.History = &past
	case errors.Is(err, git.ErrNoRepo):
		r.NoHistory = "this folder is not in a git repository"
	default:
		r.NoHistory = err.Error()
	}
	return r, ctx.Err()
}
