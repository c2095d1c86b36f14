package report

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/git"
	"example.com/longhaul/internal/harness"
)

// signature is in the head of every page, so that a later report knows what it may replace.
const signature = `<meta name="generator" content="longhaul">`

// Save writes the page and sets r.Path. With no path it goes where no checkpoint can
// commit it: into the git directory, or a temporary file outside a repository. It replaces
// no file but an earlier report.
func (r *Report) Save(ctx context.Context, p *harness.Project, path string) error {
	html, err := r.Page()
	if err != nil {
		return err
	}
	if path == "" {
		path, err = defaultPath(ctx, p)
	} else {
		err = requireReplaceable(path)
	}
	if err != nil {
		return err
	}
	if r.Path, err = filepath.Abs(path); err != nil {
		return err
	}
	return disk.Write(r.Path, html, 0o644)
}

func defaultPath(ctx context.Context, p *harness.Project) (string, error) {
	path, err := p.LocalDir(ctx, "report.html")
	if !errors.Is(err, git.ErrNoRepo) {
		return path, err
	}
	f, err := os.CreateTemp("", "longhaul-report-*.html")
	if err != nil {
		return "", err
	}
	return f.Name(), f.Close()
}

func requireReplaceable(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		old, err := os.ReadFile(path)
		if err != nil || len(old) == 0 || bytes.Contains(old[:min(len(old), 400)], []byte(signature)) {
			return err
		}
	}
	return harness.Refuse(harness.BadInput, fmt.Sprintf("%s is there already, and is not a report", path),
		"Give --out the name of a new file, or - for standard output.")
}
