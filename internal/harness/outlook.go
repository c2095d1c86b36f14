package harness

import (
	"context"
	"slices"
	"strconv"

	"example.com/longhaul/internal/disk"
)

// Outlook is all that whoever starts agents may decide from.
type Outlook struct {
	// Status counts as passing what other agents have landed, too.
	Status
	Achieved
	// HasList says that there is a feature list, adopted or not.
	HasList bool
	Rules   Rules
	// Shared says that other agents may be at work, and Held what this work tree has claimed.
	Shared bool
	Held   []string
	// Awaited, which only Reserve sets, is what other agents have, when that is all the work there is for now.
	Awaited []string

	view *view
}

// Achieved is what has become of a project's features.
type Achieved struct {
	// Proved holds the features that pass by a check, and SetAside those that are blocked.
	Proved, Accepted, SetAside []string
	// Milestones names everything that has been achieved. A new name is progress.
	Milestones []string
	// Attempts counts the failed attempts.
	Attempts int
}

// Outlook returns the project's state and what it has achieved. It writes nothing.
func (p *Project) Outlook(ctx context.Context) (Outlook, error) {
	v, l, c, err := p.look(ctx, "")
	if err != nil {
		return Outlook{}, err
	}
	return v.outlook(l, c)
}

func (v *view) outlook(l local, c *code) (Outlook, error) {
	st, err := v.status(l, c)
	out := Outlook{Status: st, HasList: v.seal.List != "", Rules: v.seal.Rules, Shared: v.roster != nil, Held: v.roster.held(), view: v}
	out.Passing, out.Achieved = v.passingOverall(), out.achieved(v.features)
	return out, err
}

// About narrows what has been achieved to some features, to leave out other agents' work.
func (out Outlook) About(ids []string) Outlook {
	out.Achieved = out.achieved(out.view.where(func(f *feature) bool { return slices.Contains(ids, f.id) }))
	return out
}

func (out Outlook) achieved(features []*feature) (a Achieved) {
	add := func(to *[]string, name string, is bool) {
		if is {
			*to = append(*to, name)
		}
	}
	v := out.view
	add(&a.Milestones, "planned", !v.sealed && disk.Exists(v.p.abs(GoalPath)))
	add(&a.Milestones, "sealed", v.sealed)
	add(&a.Milestones, "listed", v.sealed && out.Total > 0)
	add(&a.Milestones, "done", out.State == Done)
	for _, f := range features {
		a.Attempts += f.record.Attempts
		add(&a.SetAside, f.id, f.record.Blocked)
		add(&a.Proved, f.id, f.proved())
		add(&a.Accepted, f.id, f.proved() && f.record.reviewed())
		add(&a.Milestones, "proved "+f.id, f.proved())
		add(&a.Milestones, "accepted "+f.id, f.proved() && f.record.reviewed())
		// Only the first verdicts count, or a builder and an evaluator could disagree all night.
		add(&a.Milestones, "judged "+f.id+" "+strconv.Itoa(min(len(f.record.Verdicts), 3)), len(f.record.Verdicts) > 0)
	}
	return a
}

// Glance is what the latest agent session is doing.
type Glance struct {
	// Run is the agent session's value of RunVariable.
	Run string
	// Claimed is nil while no feature is.
	Claimed *Brief
	// Proved holds the features that have passed in it.
	Proved []string
	// Judged counts its verdicts.
	Judged, Passing, Total int
}

// Glance looks at the latest agent session. It is cheap while nothing changes.
func (p *Project) Glance(ctx context.Context) (Glance, error) {
	v, err := p.load(ctx, ifChanged, "")
	if err != nil {
		return Glance{}, err
	}
	g := Glance{Passing: v.passing(), Total: len(v.features)}
	l, err := readLocalState(v.repo)
	if s := l.Session; s != nil {
		g.Judged = len(v.judgedIn(s))
		if g.Run, g.Proved = s.Run, s.Proved; v.byID[s.Claimed] != nil {
			g.Claimed = new(v.brief(v.byID[s.Claimed]))
		}
	}
	return g, err
}

// Interrupt is Abandon for an agent that was stopped through no fault of its own: it
// costs no feature an attempt.
func (p *Project) Interrupt(ctx context.Context, why string) error {
	_, err := locked(ctx, p, func(o *op) (string, error) {
		s := o.local.Session
		if !o.sealed || !s.isOpen() {
			return "", nil
		}
		if s.Claimed != "" {
			why += " It was working on feature " + s.Claimed + "."
		}
		s.Claimed, s.Health = "", nil
		return o.handOff(ctx, Handoff{Message: why, EndSession: true}, "interrupted")
	})
	return err
}
