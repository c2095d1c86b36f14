package harness

import (
	"context"
	"crypto/rand"
	"path/filepath"
	"strings"

	"example.com/longhaul/internal/git"
	"example.com/longhaul/internal/text"
)

// team is how a work tree shares the project with other agents: those in the repository's
// other work trees, and with `remote` those on other machines.
type team struct {
	repo *git.Repo
	member
	// shared is where checkpoints land. Without a remote it is a ref that cannot be checked
	// out, so that it never moves under anybody.
	shared, claims git.Shared
	// unattended says that no process lasts from one of this agent's calls to the next.
	unattended bool
}

// member is what a work tree remembers of its team.
type member struct {
	Secret string `json:"secret"`
	// Branch is the work tree's own, and Base the one that the team's work is meant for.
	Branch string `json:"branch"`
	Base   string `json:"base"`
}

const (
	memberFile   = "member.json"
	claimsBranch = "longhaul/claims"
)

// holder names a work tree in claims. A copy of its folder is another one.
func (m member) holder(gitDir string) string { return text.Digest(m.Secret, gitDir) }

// guest reports whether the base branch is another work tree's.
func (t *team) guest() bool { return t.Base != t.Branch }

// lands reports whether checkpoints go to the shared branch, given its tip. The owner's
// checkout needs none until an agent has worked beside it.
func (t *team) lands(tip string) bool { return tip != "" || t.guest() || t.shared.Remote != "" }

func (t *team) mergeCommand() string { return "git merge " + strings.TrimPrefix(t.shared.Ref, "refs/") }

// findTeam returns nil for a project that works alone, which costs no process.
func (v *view) findTeam(ctx context.Context) (*team, error) {
	remote := v.seal.Rules.Remote
	if !v.sealed || v.repo == nil || remote == "" && !v.repo.HasWorktrees() || v.past.head == "" {
		return nil, nil
	}
	if share, err := v.repo.Setting(ctx, "longhaul.share", true); !share {
		return nil, err
	}
	var m member
	err := readLocal(localDir(v.repo, memberFile), &m)
	if m.Base == "" || m.Branch != v.past.branch {
		m.Branch = v.past.branch
		m.Base, err = v.baseBranch(ctx)
	}
	if err != nil || m.Base == "" {
		return nil, err
	}
	return v.teamOf(ctx, m)
}

func (v *view) teamOf(ctx context.Context, m member) (*team, error) {
	remote := v.seal.Rules.Remote
	t := &team{
		repo: v.repo, member: m, unattended: v.p.options.OneCall && v.p.options.Run == "",
		shared: git.Shared{Repo: v.repo, Ref: "refs/longhaul/shared/" + m.Base, Remote: remote, Branch: m.Base},
		claims: git.Shared{Repo: v.repo, Ref: "refs/heads/" + claimsBranch, Remote: remote, Branch: claimsBranch, Bookkeeping: true},
	}
	if remote != "" {
		t.shared.Ref, t.claims.Ref = "refs/longhaul/remote/"+m.Base, "refs/longhaul/remote-claims"
		return t, nil
	}
	// Git cannot keep longhaul/claims beside a branch named longhaul.
	namesake, err := v.repo.Resolve(ctx, "refs/heads/longhaul")
	if namesake != "" {
		t.claims.Ref = "refs/" + claimsBranch
	}
	return t, err
}

// baseBranch is the main work tree's branch, if that has this project, and else our own.
func (v *view) baseBranch(ctx context.Context) (string, error) {
	if v.repo.GitDir == v.repo.CommonDir {
		return v.past.branch, nil
	}
	main, err := v.repo.MainBranch(ctx)
	if err != nil || main == "" {
		return v.past.branch, err
	}
	files, err := v.repo.Read(ctx, "refs/heads/"+main, sealPath)
	if files[sealPath] == nil {
		return v.past.branch, err
	}
	return main, nil
}

// enrol stores the membership, so that it holds when the owner switches branch.
func (t *team) enrol(ctx context.Context) error {
	if t.Secret == "" {
		t.Secret = rand.Text()
	}
	var b batch
	b.put(localDir(t.repo, memberFile), JSON(t.member))
	_, err := b.apply(ctx, t.repo)
	return err
}

// withTeam returns v with what this repository has heard of other agents. It asks no remote.
func (v *view) withTeam(ctx context.Context) (*view, error) {
	t, err := v.findTeam(ctx)
	if t == nil {
		return v, err
	}
	claims, err := t.claims.Known(ctx)
	if err != nil {
		return nil, err
	}
	r, err := t.readRoster(ctx, claims)
	if err != nil {
		return nil, err
	}
	tip, err := t.shared.Known(ctx)
	if err != nil {
		return nil, err
	}
	return v.with(r), r.noteLanded(ctx, v.past.head, tip)
}

// join makes a writing call one of its team's, if it has one.
func (o *op) join(ctx context.Context) error {
	v, err := o.withTeam(ctx)
	if err != nil || v.roster == nil {
		return err
	}
	o.view = v
	if err := o.roster.enrol(ctx); err != nil {
		return err
	}
	return o.p.attend(ctx, o.roster)
}

// worktree names this work tree within its repository.
func (t *team) worktree() string {
	if t.repo.GitDir == t.repo.CommonDir {
		return ""
	}
	return filepath.Base(t.repo.GitDir)
}

// gitDirOf is the inverse of worktree.
func (t *team) gitDirOf(worktree string) string {
	if worktree == "" {
		return t.repo.CommonDir
	}
	return filepath.Join(t.repo.CommonDir, "worktrees", filepath.Base(worktree))
}
