package harness

import (
	"context"
	"strconv"
)

// Outlook is all that whoever starts agents may decide from.
type Outlook struct {
	Status
	// HasList says that there is a feature list, adopted or not.
	HasList bool
	Rules   Rules
	// Proved holds the features that pass by a check, and SetAside those that are blocked.
	Proved, SetAside []string
	// Milestones names everything that has been achieved. A new name is progress.
	Milestones []string
	// Attempts counts the failed attempts of all features.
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
	out := Outlook{Status: st, HasList: v.seal.List != "", Rules: v.seal.Rules}
	reached := func(name string, is bool) {
		if is {
			out.Milestones = append(out.Milestones, name)
		}
	}
	reached("planned", !v.sealed && exists(v.p.abs(GoalPath)))
	reached("sealed", v.sealed)
	reached("listed", v.sealed && st.Total > 0)
	reached("done", st.State == Done)
	for _, f := range v.features {
		if out.Attempts += f.record.Attempts; f.record.Blocked {
			out.SetAside = append(out.SetAside, f.id)
		}
		if f.proved() {
			out.Proved = append(out.Proved, f.id)
		}
		reached("proved "+f.id, f.proved())
		reached("accepted "+f.id, f.proved() && f.record.reviewed())
		// Only the first verdicts count, or a builder and an evaluator could disagree all night.
		reached("judged "+f.id+" "+strconv.Itoa(min(len(f.record.Verdicts), 3)), len(f.record.Verdicts) > 0)
	}
	return out, err
}

// Glance is what the latest agent session is doing.
type Glance struct {
	// Run is the agent session's value of RunVariable.
	Run string
	// Claimed is nil while no feature is.
	Claimed *Brief
	// Proved counts the features that have passed in it, and Passing all that pass.
	Proved, Passing, Total int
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
		if g.Run, g.Proved = s.Run, len(s.Proved); v.byID[s.Claimed] != nil {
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
