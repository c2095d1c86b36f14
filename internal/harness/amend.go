package harness

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/spec"
	"example.com/longhaul/internal/text"
)

// AmendRequest is what the owner asks for, beside accepting edits of the list and rules.
// Features are named by the ids that they have once amended.
type AmendRequest struct {
	Reason string
	// Attest marks failing features as passing, on the owner's word.
	Attest []string
	// Accept accepts partial and inherited passes, replaced checks and changed test
	// files. "all" stands for every feature, and for the smoke check.
	Accept []string
	// Unblock gives blocked features back to the agent.
	Unblock []string
	// Adopt and Decline name proposals.
	Adopt, Decline []string
	// NewList archives the sealed list and starts afresh: with the list in the work
	// tree if the owner has replaced it, else with an empty one.
	NewList bool
	// List is the list's new path, if it has moved.
	List string
}

// AmendPlan shows the owner what an amendment would do.
type AmendPlan struct {
	// Lines is the difference from the seal, for reading. It is empty if there is none.
	Lines []string
	// token changes if anything that Lines tells of does.
	token string
}

// Amended tells what an amendment did.
type Amended struct {
	Commit string
	// Saved is the git ref of the hand edits to checks and proofs that were not accepted.
	Saved string
	Note  string
}

// Proposals returns the proposals that wait for the owner.
func (p *Project) Proposals() ([]*Proposal, error) { return p.proposals() }

// PlanAmend works out an amendment without making it.
func (p *Project) PlanAmend(ctx context.Context, req AmendRequest) (AmendPlan, error) {
	return locked(ctx, p, func(o *op) (AmendPlan, error) {
		a, err := o.planAmend(req)
		if err != nil {
			return AmendPlan{}, err
		}
		return a.plan(), nil
	})
}

// Amend seals the project again, provided that the amendment is still the one shown.
func (p *Project) Amend(ctx context.Context, req AmendRequest, shown AmendPlan) (Amended, error) {
	return locked(ctx, p, func(o *op) (done Amended, err error) {
		a, err := o.planAmend(req)
		if err != nil {
			return done, err
		}
		if a.plan().token != shown.token {
			return done, refuse(BadInput, "the project changed while you were reading").then("Run `longhaul amend` again.")
		}
		if err := cmp.Or(requireShort("reason", req.Reason), p.requireIdentity(ctx), o.repo.Busy()); err != nil {
			return done, err
		}
		if len(a.undone) > 0 {
			present := slices.DeleteFunc(a.undone, func(path string) bool { return !disk.Exists(p.abs(path)) })
			if done.Saved, err = o.saveBeforeReplacing(ctx, "amend", present); err != nil {
				return done, err
			}
		}
		a.record.Replaces = slices.Clone(o.past.seals)
		for _, other := range o.past.anchor.Lineage {
			if !o.seal.follows(other) {
				a.record.Replaces = append(a.record.Replaces, other)
			}
		}
		a.seal.amend(a.record)
		a.e.seal = a.seal
		if _, err := a.e.apply(ctx); err != nil {
			return done, err
		}
		done.Commit, done.Note, err = o.commitOwn(ctx, "Amend the seal\n\n"+text.Plain(req.Reason)+"\n", a.e.paths()...)
		return done, err
	})
}

// amendment is an amendment being worked out.
type amendment struct {
	o      *op
	e      *edit
	seal   *Seal
	list   *spec.List
	record Amendment
	// features are those of the new seal, each with the record that follows it.
	features []*feature
	lines    []string
	// undone are hand-edited files that go back to what longhaul wrote.
	undone []string
}

func (a *amendment) say(format string, args ...any) {
	a.lines = append(a.lines, fmt.Sprintf(format, args...))
}

func (a *amendment) plan() AmendPlan {
	return AmendPlan{Lines: a.lines, token: text.Digest(append(slices.Clone(a.lines), string(a.e.files[a.seal.List]), string(JSON(a.seal.Rules)))...)}
}

func (o *op) planAmend(req AmendRequest) (*amendment, error) {
	if !o.sealed {
		return nil, o.requireSealIntact()
	}
	a := &amendment{o: o, e: o.edit(), record: Amendment{By: byOwner, Reason: req.Reason, NewList: req.NewList}}
	base := *o.seal
	if err := a.readOwnersFiles(&base, req); err != nil {
		return nil, err
	}
	for _, path := range slices.Sorted(maps.Keys(o.mends)) {
		if inDir(path, proofsDir) || inDir(path, checksDir) {
			a.e.files[path], a.undone = o.mends[path], append(a.undone, path)
			a.say("! %s was changed by hand, and goes back to what longhaul wrote", path)
		}
	}
	if o.beyondMending || o.mends[sealPath] != nil {
		a.say("! the seal, or the list that it was made from, was changed or lost; this makes a new one")
	}
	if req.NewList {
		if err := a.archive(&base); err != nil {
			return nil, err
		}
	}
	if err := a.takeProposals(req); err != nil {
		return nil, err
	}
	var diff spec.Diff
	a.seal, diff = base.over(a.list)
	a.describe(&base, diff)
	a.carryRecords(&base, diff)
	if err := a.decide(req); err != nil {
		return nil, err
	}
	return a, a.markList()
}

// readOwnersFiles takes the list and the rules as they are in the work tree.
func (a *amendment) readOwnersFiles(base *Seal, req AmendRequest) (err error) {
	p := a.o.p
	if req.List != "" {
		if base.List, err = p.projectPath(req.List); err != nil {
			return err
		}
		a.say("~ the list is now %s", base.List)
	}
	if a.list, err = spec.Read(p.abs(cmp.Or(base.List, defaultList))); err != nil {
		return refuse(ListInvalid, "%s: %v", base.List, err).then("Mend the list, or give its new path with --list.")
	}
	base.List = cmp.Or(base.List, defaultList)
	data, err := disk.Read(p.abs(RulesPath))
	if err != nil {
		return err
	}
	if data == nil {
		data = base.Rules.file()
		a.say("! %s was deleted, and comes back", RulesPath)
	}
	a.e.files[RulesPath] = data
	if base.Rules, err = parseRules(data); err != nil {
		return refuse(BadInput, "%v", err).then("Mend that file, then run `longhaul amend` again.")
	}
	a.record.Rules = a.o.seal.Rules.changesTo(base.Rules)
	for _, change := range a.record.Rules {
		a.say("~ rule %s", change)
	}
	return nil
}

// archive moves the sealed list, with its checks and proofs, out of the way.
func (a *amendment) archive(base *Seal) error {
	o := a.o
	if left := len(o.features) - o.passing(); left > 0 {
		a.say("! the old list is not finished: %s failing", text.Count(left, "feature"))
	}
	earlier, _ := os.ReadDir(o.p.abs(archiveDir)) // No folder, no earlier lists.
	dir := archiveDir + "/" + strconv.Itoa(len(earlier)+1) + "/"
	if o.list != nil {
		old, err := o.list.WithStates(statesOf(o.features))
		if err != nil {
			return err
		}
		a.e.files[dir+"list.json"] = old
	}
	for _, f := range o.where(func(f *feature) bool { return f.record.Revision > 0 }) {
		a.e.files[dir+string(f.key)+".json"] = JSON(f.record)
		if f.record.Proof != nil {
			a.e.files[dir+string(f.key)+".check"] = []byte(o.checks[f.key])
		}
		a.e.files[f.key.proofPath()], a.e.files[f.key.checkPath()] = nil, nil
	}
	if spec.Compare(base.Features, a.list).Same() {
		a.list = spec.New()
	}
	a.say("- the list of %s goes to %s with its checks, which are no longer replayed", text.Count(len(o.features), "feature"), dir)
	base.Features, base.Inherited = nil, nil
	return nil
}

func statesOf(features []*feature) map[int]bool {
	states := map[int]bool{}
	for _, f := range features {
		if f.passing != f.Passes {
			states[f.index] = f.passing
		}
	}
	return states
}

func (a *amendment) takeProposals(req AmendRequest) error {
	proposals, err := a.o.p.proposals()
	if err != nil {
		return err
	}
	for _, p := range proposals {
		switch {
		case slices.Contains(req.Adopt, p.ID):
			if a.list, _, err = appendDrafts(a.list, p.Features); err != nil {
				return err
			}
			a.say("+ proposal %s is adopted", p.ID)
		case slices.Contains(req.Decline, p.ID):
			a.say("- proposal %s is declined: %s", p.ID, text.Some(mapped(p.Features, func(d spec.Draft) string { return d.Description }), 3))
			a.undone = append(a.undone, p.path())
		default:
			continue
		}
		a.e.files[p.path()] = nil
	}
	return nil
}

// describe tells how the list differs from the sealed one.
func (a *amendment) describe(base *Seal, diff spec.Diff) {
	r, now := &a.record, a.list.Features
	r.Added, r.Edited, r.Moved = a.seal.ids(diff.Added), a.seal.ids(diff.Edited), a.seal.ids(diff.Moved)
	r.Removed = mapped(diff.Removed, base.label)
	r.Reworded = mapped(diff.Reworded, func(i int) string { return base.label(diff.From[i]) })
	for _, label := range r.Removed {
		a.say("- removed %s", label)
	}
	for _, i := range diff.Added {
		a.say("+ added %s", a.seal.label(i))
		for _, line := range wording(now[i])[1:] {
			a.say("    + %s", line)
		}
	}
	for _, i := range slices.Concat(diff.Reworded, diff.Edited) {
		old := a.o.features[diff.From[i]]
		switch {
		case old.Meaning == now[i].Meaning:
			a.say("~ edited %s", a.seal.label(i))
		case old.passing:
			a.say("~ reworded %s, which loses its pass", base.label(diff.From[i]))
		default:
			a.say("~ reworded %s", base.label(diff.From[i]))
		}
		for _, line := range lineDiff(wording(old.Feature), wording(now[i])) {
			a.say("    %s", line)
		}
	}
	for _, i := range diff.Moved {
		a.say("~ moved %s to place %d", a.seal.label(i), i+1)
	}
}

// wording is a feature as lines that can be compared, its title first.
func wording(f spec.Feature) []string {
	lines := []string{f.Title}
	for _, field := range [][2]string{
		{"description", f.Description}, {"category", f.Category}, {"priority", f.Priority}, {"depends on", strings.Join(f.DependsOn, ", ")},
	} {
		if field[1] != "" {
			lines = append(lines, field[0]+": "+field[1])
		}
	}
	return append(lines, mapped(f.Steps, func(step string) string { return "step: " + step })...)
}
