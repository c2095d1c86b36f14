package harness

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/longhaul/internal/check"
	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/git"
)

// A run is a folder of details that do not fit in a reply: a log, and pictures.
const (
	runsDir  = "runs"
	keptRuns = 40
	runLog   = "log.txt"
)

// newRun names a new run's folder, and clears away the oldest runs.
func newRun(repo *git.Repo) string {
	old, _ := os.ReadDir(localDir(repo, runsDir)) // No folder, no runs.
	for _, e := range old[:max(len(old)-keptRuns+1, 0)] {
		_ = os.RemoveAll(localDir(repo, runsDir, e.Name())) // The next run tries again.
	}
	stamp := strings.Replace(time.Now().UTC().Format("060102-150405.000"), ".", "", 1)
	return localDir(repo, runsDir, stamp+strings.ToLower(rand.Text()[:2]))
}

// writeLog stores a run's log and returns its path, or "" if it cannot: a reply without
// its log is better than none.
func writeLog(run, content string) string {
	path := filepath.Join(run, runLog)
	if os.MkdirAll(run, 0o755) != nil || os.WriteFile(path, []byte(content), 0o600) != nil {
		return ""
	}
	return path
}

func logOf(name string, r check.Result) string {
	return fmt.Sprintf("== %s\n%s\n%s\n", name, JSON(r), r.Log)
}

// SaveLog stores text that is too long for a reply and returns its path. It returns ""
// for a project that is not adopted, where nothing may be written.
func (p *Project) SaveLog(ctx context.Context, content string) string {
	repo, err := p.Repo(ctx)
	if err != nil || !disk.Exists(p.abs(sealPath)) {
		return ""
	}
	return writeLog(newRun(repo), content)
}

// RunFile returns a log or a picture of a run.
func (p *Project) RunFile(ctx context.Context, run, name string) ([]byte, error) {
	dir, err := p.LocalDir(ctx, runsDir)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err == nil {
		defer root.Close()
		var data []byte
		if data, err = root.ReadFile(filepath.Join(run, name)); err == nil {
			return data, nil
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = refuse(BadInput, "run %q has no file %q; the newest %d runs are kept", run, name, keptRuns).then("Run the check again.")
	}
	return nil, err
}

// picturesDir holds the pictures of a feature's latest proof.
func picturesDir(repo *git.Repo, k key) string { return sharedDir(repo, "pictures", string(k)) }

func (v *view) pictures(k key) []string {
	if v.repo == nil {
		return nil
	}
	dir := picturesDir(v.repo, k)
	entries, _ := os.ReadDir(dir) // No folder, no pictures.
	return mapped(entries, func(e os.DirEntry) string { return filepath.Join(dir, e.Name()) })
}

// keepPictures makes a proof's pictures the feature's own.
func (o *op) keepPictures(k key, result check.Result) error {
	dir := picturesDir(o.repo, k)
	if err := os.RemoveAll(dir); err != nil || result.Picture == nil {
		return err
	}
	err := errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, "the-end.jpg"), result.Picture, 0o600))
	for _, shot := range result.Shots {
		if disk.Exists(shot) { // A name that the check used twice has moved already.
			err = errors.Join(err, os.Rename(shot, filepath.Join(dir, filepath.Base(shot))))
		}
	}
	return err
}
