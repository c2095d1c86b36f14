package harness

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/longhaul/internal/app"
	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/git"
	"example.com/longhaul/internal/proc"
)

// MostAgents is how many work trees one run may have.
const MostAgents = 64

// Crew is the work trees in which agents work for the owner's checkout, and not in it.
// They lie beside it: hosts and dev servers will not touch files in a git directory.
type Crew struct {
	// Dirs holds the project's folder in each work tree.
	Dirs []string
	// Folder holds the work trees.
	Folder string

	team *team
}

// place returns the top of the nth work tree, and its branch.
func (c *Crew) place(n int) (top, branch string) {
	name := c.team.Base
	if prefix := c.team.repo.Prefix; prefix != "" {
		name += "-" + string(featureKey(strings.ReplaceAll(strings.TrimSuffix(prefix, "/"), "/", "-")))
	}
	name = strings.ReplaceAll(name, "/", "-") + "-" + strconv.Itoa(n)
	return filepath.Join(c.Folder, name), "longhaul-agents/" + name
}

// Crew makes n work trees from the committed project, or takes up those of an earlier run.
func (p *Project) Crew(ctx context.Context, n int) (*Crew, error) {
	v, err := p.load(ctx, askGit, "")
	if err != nil {
		return nil, err
	}
	if err := v.requireShareable(ctx); err != nil {
		return nil, err
	}
	c := &Crew{Folder: v.repo.Top + ".agents"}
	if c.team, err = v.teamOf(ctx, member{Branch: v.past.branch, Base: v.past.branch}); err != nil {
		return nil, err
	}
	for i := 1; i <= n; i++ {
		top, branch := c.place(i)
		if !disk.Exists(top) {
			if err := v.repo.AddWorktree(ctx, top, branch); err != nil {
				return nil, err
			}
		}
		repo, err := git.Open(ctx, filepath.Join(top, v.repo.Prefix))
		if err != nil || repo.CommonDir != v.repo.CommonDir || repo.GitDir == v.repo.GitDir {
			return nil, refuse(BadInput, "%s is not a work tree of this project", top).then("Move it aside, then run again.")
		}
		t := &team{repo: repo}
		err = readLocal(localDir(repo, memberFile), &t.member)
		t.Branch, t.Base = branch, v.past.branch
		if err := cmp.Or(err, t.enrol(ctx)); err != nil {
			return nil, err
		}
		c.Dirs = append(c.Dirs, repo.Dir)
	}
	return c, nil
}

func (v *view) requireShareable(ctx context.Context) error {
	if v.past.branch == "" {
		return refuse(BadInput, "no branch is checked out, so the agents' work would have nowhere to go").then("Switch to a branch, then run again.")
	}
	files, err := v.repo.Read(ctx, v.past.head, sealPath)
	if err != nil {
		return err
	}
	if peekSeal(files[sealPath]).Sum != v.seal.Sum {
		return refuse(BadInput, "the seal is not committed, and parallel agents start from the last commit").
			then("Commit %s and %s, then run again.", OwnDir, v.seal.List)
	}
	if share, err := v.repo.Setting(ctx, "longhaul.share", true); !share {
		return cmp.Or(err, error(refuse(BadInput, "git's longhaul.share is false here").then("Unset it, or run without --parallel.")))
	}
	return nil
}

// Gathered tells where a crew's work is.
type Gathered struct {
	// Merge is the command that brings the work into the owner's checkout, if it is not there.
	Merge string
	// Kept counts the work trees that are still there.
	Kept int
}

// Gather fast-forwards the owner's checkout, if nothing in it is uncommitted and no agent is
// there. Once that has the agents' work, it removes the work trees that hold nothing more.
func (c *Crew) Gather(ctx context.Context) (g Gathered, err error) {
	t := c.team
	tip, err := t.shared.Known(ctx)
	if err != nil {
		return g, err
	}
	merged, err := c.fastForward(ctx, tip)
	if err != nil {
		return g, err
	}
	if !merged {
		g.Merge = t.mergeCommand()
	}
	for i := 1; i <= MostAgents; i++ {
		top, branch := c.place(i)
		if !disk.Exists(top) {
			continue
		}
		if !merged || !c.spent(ctx, top) || t.repo.RemoveWorktree(ctx, top, branch) != nil {
			g.Kept++
		} else if err := disk.Remove(anchorPath(t.repo, branch)); err != nil {
			return g, err
		}
	}
	_ = os.Remove(c.Folder) // It stays unless it is empty.
	if merged && t.shared.Remote == "" && !t.repo.HasWorktrees() {
		err = errors.Join(t.shared.Forget(ctx), t.claims.Forget(ctx))
	}
	return g, err
}

func (c *Crew) fastForward(ctx context.Context, tip string) (merged bool, err error) {
	repo := c.team.repo
	if merged, err = repo.Contains(ctx, "refs/heads/"+c.team.Base, tip); merged || err != nil {
		return merged, err
	}
	_, branch, err := repo.Head(ctx)
	if err != nil {
		return false, err
	}
	uncommitted, _, err := repo.Strays(ctx)
	if err != nil || branch != c.team.Base || len(uncommitted) > 0 || c.team.attended(repo.GitDir) || repo.Busy() != nil {
		return false, err
	}
	// Whatever git has against it, the owner hears when they merge.
	_, refused := repo.Run(ctx, nil, "merge", "--quiet", "--ff-only", "--no-overwrite-ignore", "--no-autostash", tip)
	return refused == nil, nil
}

// spent reports whether a work tree holds nothing that anybody could miss. Ignored folders
// are taken for dependencies and build output.
func (c *Crew) spent(ctx context.Context, top string) bool {
	repo, err := git.Open(ctx, top)
	if err != nil || repo.CommonDir != c.team.repo.CommonDir || c.team.attended(repo.GitDir) {
		return false
	}
	head, _, err := repo.Head(ctx)
	if err != nil {
		return false
	}
	merged, _ := repo.Contains(ctx, "refs/heads/"+c.team.Base, head) // In doubt, it stays.
	uncommitted, ignored, err := repo.Strays(ctx)
	return merged && err == nil && !slices.ContainsFunc(append(uncommitted, ignored...), func(path string) bool { return !isData(path) })
}

// useOwnPort lets a copy of the app run beside those of other work trees: the work tree's
// PORT takes the place of a port that app.toml's url names.
func (v *view) useOwnPort(options *app.Options) {
	if port := v.p.options.Port; port != 0 {
		options.Env = append(slices.DeleteFunc(options.Env, func(pair string) bool { return strings.HasPrefix(pair, "PORT=") }), "PORT="+strconv.Itoa(port))
	}
	port := proc.Getenv(options.Env, "PORT")
	if v.roster == nil || !v.roster.guest() || options.External || port == "" {
		return
	}
	options.Config = options.Config.OnPort(port)
}

// RequireSideBySide refuses an app of which two work trees cannot each run a copy. One
// that does not start at all is for an agent to mend.
func RequireSideBySide(ctx context.Context, a, b *Project) error {
	const advice = "Have every server of the app listen on $PORT, or on a port worked out from it, and leave `origins` out of " + AppPath +
		". Commit that and run again, or run without --parallel."
	var options app.Options
	start := func(p *Project) error {
		_, err := write(ctx, p, func(o *op) (_ bool, err error) {
			if options, _, err = o.appOptions(""); err != nil || options.External && options.Config.URL != "" {
				return false, err
			}
			return true, o.requireCurrentApp(ctx)
		})
		return err
	}
	defer a.app.stop()
	defer b.app.stop()
	err := start(a)
	switch {
	case options.External && options.Config.URL != "":
		return refuse(ForeignApp, "with external_app, all agents would test one app, and none its own code").then("Run without --parallel.")
	case err == nil && a.app.serving():
		err = start(b)
	case !options.Config.NamesPort():
		return ctx.Err()
	}
	if refusal, ok := errors.AsType[*Refusal](err); ok && (refusal.Code == AppFailed || refusal.Code == ForeignApp) {
		return refuse(refusal.Code, "parallel agents each need a copy of the app on a port of their own, and that fails: %s", refusal.Why).then(advice)
	}
	return ctx.Err()
}
