package git

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// HasWorktrees reports, without running git, whether the repository has linked work trees.
func (r *Repo) HasWorktrees() bool {
	linked, _ := os.ReadDir(filepath.Join(r.CommonDir, "worktrees")) // No folder, no work trees.
	return len(linked) > 0
}

// MainBranch returns the branch of the main work tree, or "" if that is detached.
func (r *Repo) MainBranch(ctx context.Context) (string, error) {
	ref, err := r.line(ctx, "--git-dir="+r.CommonDir, "symbolic-ref", "--quiet", "HEAD")
	if saidNo(err) {
		return "", nil
	}
	return strings.TrimPrefix(ref, "refs/heads/"), err
}

// AddWorktree checks a branch out in a new folder. A branch that is not there yet starts at HEAD.
func (r *Repo) AddWorktree(ctx context.Context, top, branch string) error {
	commit, err := r.Resolve(ctx, "refs/heads/"+branch)
	if err != nil {
		return err
	}
	// Force takes over the entry of a work tree whose folder was deleted.
	args := []string{"worktree", "add", "--quiet", "--force", top, branch}
	if commit == "" {
		args = []string{"worktree", "add", "--quiet", "--force", "--no-track", "-b", branch, top, "HEAD"}
	}
	_, err = r.Run(ctx, nil, args...)
	return err
}

// RemoveWorktree deletes a linked work tree with all that it holds, and its branch.
func (r *Repo) RemoveWorktree(ctx context.Context, top, branch string) error {
	_, err := r.Run(ctx, nil, "worktree", "remove", "--force", top)
	if err == nil {
		_, err = r.Run(ctx, nil, "-c", noHooks, "update-ref", "-d", "refs/heads/"+branch)
	}
	return err
}

// Strays lists the whole work tree's uncommitted files, and its ignored files that do not lie
// in an ignored folder.
func (r *Repo) Strays(ctx context.Context) (uncommitted, ignored []string, err error) {
	out, err := r.Run(ctx, nil, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching")
	for _, record := range splitZ(out) {
		if record[0] != '!' {
			uncommitted = append(uncommitted, record[3:])
		} else if !strings.HasSuffix(record, "/") {
			ignored = append(ignored, record[3:])
		}
	}
	return uncommitted, ignored, err
}
