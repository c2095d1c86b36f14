package harness

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/git"
	"example.com/longhaul/internal/progress"
	"example.com/longhaul/internal/text"
)

// Briefing is what an agent with no memory needs to get its bearings.
type Briefing struct {
	Status
	// FromOwner holds the notes that the owner has left for the next agent.
	FromOwner []string `json:"from_owner,omitempty"`
	List      string   `json:"list,omitempty"`
	Branch    string   `json:"branch,omitempty"`
	Claimed   string   `json:"claimed,omitempty"`
	// Notes holds entries of the progress file, newest first; Cursor leads to older ones.
	Notes    []string `json:"notes"`
	Cursor   string   `json:"cursor,omitempty"`
	Commits  []string `json:"commits"`
	Warnings []string `json:"warnings,omitempty"`
}

// Brief returns the briefing. A query searches the notes. It writes nothing.
func (p *Project) Brief(ctx context.Context, query, cursor string) (Briefing, error) {
	v, l, c, err := p.look(ctx, "")
	if err != nil {
		return Briefing{}, err
	}
	budget := 1500
	if query != "" || cursor != "" {
		budget = 2400
	}
	return v.briefing(ctx, l, c, query, cursor, budget)
}

// look loads all that a read-only call needs to work out the state.
func (p *Project) look(ctx context.Context, base string) (v *view, l local, c *code, err error) {
	if v, err = p.load(ctx, askGit, base); err != nil {
		return nil, l, nil, err
	}
	if err := v.requireReadableList(ctx); err != nil {
		return nil, l, nil, err
	}
	if v, err = v.withTeam(ctx); err != nil {
		return nil, l, nil, err
	}
	if l, err = readLocalState(v.repo); err == nil && v.sealed && v.repo != nil {
		c, err = v.scanWith(ctx, l.Generated)
	}
	return v, l, c, err
}

// Status returns the project's state alone. It writes nothing.
func (p *Project) Status(ctx context.Context) (Status, error) {
	v, l, c, err := p.look(ctx, "")
	if err != nil {
		return Status{}, err
	}
	return v.status(l, c)
}

func (v *view) briefing(ctx context.Context, l local, c *code, query, cursor string, budget int) (Briefing, error) {
	b := Briefing{List: v.seal.List, Branch: v.past.branch, FromOwner: v.ownerNotes()}
	if l.Session.isOpen() {
		b.Claimed = l.Session.Claimed
	}
	var lost string
	var g errgroup.Group
	g.Go(func() (err error) {
		b.Status, err = v.status(l, c)
		return err
	})
	g.Go(func() error {
		page, err := progress.Read(v.p.abs(v.seal.Notes), query, cursor, budget)
		if errors.Is(err, progress.ErrCursor) {
			return refuse(BadInput, "%v", err).then("Call read_progress again with no cursor.")
		}
		b.Notes, b.Cursor = page.Notes, page.Cursor
		return err
	})
	if v.past.head != "" {
		g.Go(func() error {
			commits, err := v.repo.Log(ctx, 5, []string{v.past.head})
			b.Commits = mapped(commits, func(c git.Commit) string { return c.Hash[:7] + " " + text.Line(c.Subject, 72) })
			return err
		})
		g.Go(func() (err error) {
			lost, err = v.lostNotes(ctx, c)
			return err
		})
	}
	err := g.Wait()
	if b.Warnings = v.warnings(); lost != "" {
		b.Warnings = append(b.Warnings, lost)
	}
	return b, err
}

// warnings tells what is odd about the project without being wrong.
func (v *view) warnings() []string {
	var warnings []string
	if v.list != nil && len(v.list.UnknownStates) > 0 {
		warnings = append(warnings, "These words for a feature's state are unknown, and count as not passing: "+text.Some(v.list.UnknownStates, 5))
	}
	if problems := v.plan().Problems; len(problems) > 0 {
		warnings = append(warnings, text.Capitalize(text.Some(problems, 3)))
	}
	if v.repo != nil {
		if err := v.repo.Unfinished(); err != nil {
			warnings = append(warnings, "No checkpoint can be made while "+err.Error())
		}
	}
	return append(warnings, v.roster.warnings()...)
}

// lostNotes says so if notes that the last checkpoint had are gone.
func (v *view) lostNotes(ctx context.Context, c *code) (string, error) {
	if c == nil {
		return "", nil
	}
	commit := v.checkpointCommit(ctx, "")
	if commit == "" || commit == c.status.Head && len(c.own) == 0 {
		return "", nil
	}
	old, err := v.repo.Show(ctx, git.Version{Commit: commit, Path: v.seal.Notes})
	if err != nil {
		return "", err
	}
	notes, err := disk.Read(v.p.abs(v.seal.Notes))
	if n := progress.Lost(old[0], notes); n > 0 && err == nil {
		return fmt.Sprintf("%s of notes were deleted. Git has them: git show %s:./%s", text.Count(n, "line"), short(commit), v.seal.Notes), nil
	}
	return "", err
}

// Started is the answer to the whole start-up routine.
type Started struct {
	Briefing
	// NextFeature is the briefing's next feature, in full.
	NextFeature *Detail `json:"next_feature,omitempty"`
	Health      Health  `json:"health"`
	// Resumed tells what an interrupted agent session left.
	Resumed string  `json:"resumed,omitempty"`
	Note    string  `json:"note,omitempty"`
	Elapsed Seconds `json:"elapsed_s,omitempty"`
}

// Start opens or resumes an agent session, checks the project's health, and briefs.
func (p *Project) Start(ctx context.Context, agent string) (Started, error) {
	started := time.Now()
	return write(ctx, p, func(o *op) (reply Started, err error) {
		interrupted := o.local.Session.isOpen() && o.local.Session.Health != nil
		s, err := o.session(ctx)
		if err != nil {
			return reply, err
		}
		if agent != "" {
			s.Log.Agent = text.Line(agent, 80)
		}
		if reply.Health, err = o.checkIn(ctx, s, false); err != nil {
			return reply, err
		}
		c, err := o.scan(ctx)
		if err != nil {
			return reply, err
		}
		if reply.Briefing, err = o.briefing(ctx, o.local, c, "", "", 1100); err != nil {
			return reply, err
		}
		if f := o.nextFeature(s); f != nil {
			reply.NextFeature = new(o.detail(f))
		}
		if interrupted {
			reply.Resumed = "The last agent session left no handoff."
		}
		if len(c.changes) > 0 {
			reply.Resumed += " Uncommitted work is in " + text.Some(git.Paths(c.changes), 8) + `. Finish it, or drop it with rollback "work".`
		}
		reply.Resumed, reply.Note, reply.Elapsed = text.Line(reply.Resumed, 600), p.oneCallNote(), Since(started)
		return reply, nil
	})
}

// Notes returns the newest entries of the progress file, up to a size in bytes.
func (p *Project) Notes(ctx context.Context, budget int) ([]string, error) {
	v, err := p.load(ctx, ifChanged, "")
	if err != nil {
		return nil, err
	}
	page, err := progress.Read(p.abs(v.seal.Notes), "", "", budget)
	return page.Notes, err
}
