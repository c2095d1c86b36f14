package harness

import (
	"cmp"
	"context"
	"errors"
	"maps"
	mathrand "math/rand/v2"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/longhaul/internal/text"
)

// claim is one file of the claims branch.
type claim struct {
	Feature  string `json:"feature"`
	Holder   string `json:"holder"`
	Worktree string `json:"worktree,omitempty"`
	// Until is when others take the agent for dead, if they cannot see its process.
	Until      time.Time `json:"until"`
	Unattended bool      `json:"unattended,omitempty"`
}

const claimsDir = "current_tasks"

func claimPath(id string) string { return claimsDir + "/" + string(featureKey(id)) + ".lock" }

// roster says who is working on what. A nil one is that of a project that works alone.
type roster struct {
	*team
	mine []claim
	// others holds the claims of other agents that live, by feature.
	others map[string]claim
	// landed holds the features that were proved or blocked in work that is not merged here yet.
	landed map[string]bool
	// passes holds the state of each feature whose record that work has changed.
	passes map[string]bool
	// trouble says why other agents could not be reached in this call.
	trouble string
}

func (t *team) readRoster(ctx context.Context, commit string) (*roster, error) {
	r := &roster{team: t, others: map[string]claim{}, landed: map[string]bool{}, passes: map[string]bool{}}
	files, err := t.repo.Files(ctx, commit, claimsDir)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		var c claim
		switch {
		case json.Unmarshal(files[path], &c) != nil || claimPath(c.Feature) != path:
		case c.Holder == t.holder(t.repo.GitDir):
			r.mine = append(r.mine, c)
		case t.lives(c):
			r.others[c.Feature] = c
		}
	}
	return r, err
}

func (r *roster) noteLanded(ctx context.Context, head, tip string) error {
	if tip == "" || tip == head {
		return nil
	}
	fork, err := r.repo.MergeBase(ctx, head, tip)
	if err != nil || fork == tip {
		return err
	}
	changed, err := r.repo.Changed(ctx, fork, tip)
	if err != nil {
		return err
	}
	files, err := r.repo.Read(ctx, tip, slices.DeleteFunc(changed, func(path string) bool { return !inDir(path, proofsDir) })...)
	for path, data := range files {
		if record := decodeRecord(path, data); record != nil && keyOf(proofsDir, path).isFeature() {
			if r.passes[record.ID] = record.Standing == Passing; r.passes[record.ID] || record.Blocked {
				r.landed[record.ID] = true
			}
		}
	}
	return err
}

// passingOverall counts the features that pass here, or in work that is not merged here yet.
func (v *view) passingOverall() int {
	if v.roster == nil {
		return v.passing()
	}
	return len(v.where(func(f *feature) bool {
		passes, changed := v.roster.passes[f.id]
		return passes || !changed && f.passing
	}))
}

func (r *roster) finishedElsewhere() []string { return slices.Sorted(maps.Keys(r.landed)) }

func (r *roster) warnings() []string {
	switch {
	case r != nil && r.trouble != "":
		return []string{"This code may lack other agents' work: " + r.trouble}
	case r != nil && len(r.landed) > 0 && !r.guest():
		return []string{"This checkout lacks other agents' work on " + text.Count(len(r.landed), "feature") + ". The next agent session merges it, and so does: " + r.mergeCommand()}
	}
	return nil
}

func (r *roster) held() []string {
	if r == nil {
		return nil
	}
	return mapped(r.mine, func(c claim) string { return c.Feature })
}

func (r *roster) holds(id string) bool { return slices.Contains(r.held(), id) }

// taken reports whether a feature is another agent's.
func (r *roster) taken(id string) bool {
	if r == nil {
		return false
	}
	_, claimed := r.others[id]
	return claimed || r.landed[id]
}

// arrange puts this agent's features first, after any regression, and other agents' last.
func (r *roster) arrange(features []*feature) []*feature {
	if r == nil {
		return features
	}
	rank := func(f *feature) int {
		switch {
		case r.taken(f.id):
			return 4
		case f.isRegressed() && r.holds(f.id):
			return 0
		case f.isRegressed():
			return 1
		case r.holds(f.id) && !f.record.Blocked:
			return 2
		}
		return 3
	}
	return slices.SortedStableFunc(slices.Values(features), func(a, b *feature) int { return rank(a) - rank(b) })
}

// open returns those of the workable features that this agent may take. While others are
// mending the regressions, that is none.
func (r *roster) open(workable []*feature) []*feature {
	if r == nil || len(workable) == 0 {
		return workable
	}
	return slices.DeleteFunc(r.arrange(workable), func(f *feature) bool { return r.taken(f.id) || workable[0].isRegressed() && !f.isRegressed() })
}

// toJudge narrows the passes that wait for review to those that this work tree holds, or
// if it holds nothing, to those that nobody does.
func (r *roster) toJudge(waiting []*feature, underRun bool) []*feature {
	return slices.DeleteFunc(waiting, func(f *feature) bool { return r.taken(f.id) || underRun && len(r.held()) > 0 && !r.holds(f.id) })
}

// mostRaces is how often a race for a shared ref may be lost in a row.
const mostRaces = 60

var errRacesLost = errors.New("other agents kept winning the race for the shared branch")

// sidestep keeps the losers of a race from meeting again.
func sidestep(ctx context.Context, lost int) {
	select {
	case <-ctx.Done():
	case <-time.After(mathrand.N(time.Duration(min(lost, 20))*50*time.Millisecond + 1)):
	}
}

// hold makes the work tree's claims those that choose wants, given the latest roster. The
// ref update, or the push, lets one agent win; the other chooses again.
func (t *team) hold(ctx context.Context, renew bool, choose func(*roster) ([]string, error)) (*roster, error) {
	// The agents of one repository take turns, and so race only with other machines.
	unlock, err := lock(ctx, sharedDir(t.repo, "claims.lock"))
	if err != nil {
		return nil, err
	}
	defer unlock()
	for lost := range mostRaces {
		sidestep(ctx, lost)
		commit, err := t.claims.Latest(ctx)
		if err != nil {
			return nil, err
		}
		r, err := t.readRoster(ctx, commit)
		if err != nil {
			return nil, err
		}
		wanted, err := choose(r)
		if err != nil {
			return nil, err
		}
		files := r.rewrite(wanted, renew)
		if len(files) == 0 {
			return r, nil
		}
		message := cmp.Or(t.worktree(), "The main work tree") + " holds " + cmp.Or(text.Some(r.held(), 5), "nothing")
		next, err := t.repo.Extend(ctx, commit, message, files)
		if err != nil {
			return nil, err
		}
		if won, err := t.claims.Advance(ctx, commit, next); won || err != nil {
			return r, err
		}
	}
	return nil, errRacesLost
}

// rewrite makes wanted the roster's own claims, and returns the files that this changes.
func (r *roster) rewrite(wanted []string, renew bool) map[string][]byte {
	files, had := map[string][]byte{}, map[string]claim{}
	for _, c := range r.mine {
		files[claimPath(c.Feature)], had[c.Feature] = nil, c
	}
	r.mine = nil
	for _, id := range slices.Compact(slices.Sorted(slices.Values(wanted))) {
		c, ok := had[id]
		if ok && !renew && c.Unattended == r.unattended && time.Until(c.Until) > r.lease()/2 {
			delete(files, claimPath(id))
		} else {
			c = claim{Feature: id, Holder: r.holder(r.repo.GitDir), Worktree: r.worktree(), Until: now().Add(r.lease()), Unattended: r.unattended}
			files[claimPath(id)] = append(JSON(c), '\n')
		}
		r.mine = append(r.mine, c)
	}
	return files
}

// reserve makes the work tree's claims those that choose picks, from a view with the latest roster.
func (o *op) reserve(ctx context.Context, choose func(tip string) ([]string, error)) error {
	before := o.roster
	r, err := before.hold(ctx, false, func(r *roster) ([]string, error) {
		// A claim is given up after its work has landed, so claims must be read first.
		tip, err := r.shared.Latest(ctx)
		if err == nil {
			err = r.noteLanded(ctx, o.past.head, tip)
		}
		if err != nil {
			return nil, err
		}
		o.view = o.with(r)
		return choose(tip)
	})
	o.view = o.with(cmp.Or(r, before))
	if err == nil || ctx.Err() != nil {
		return err
	}
	return unreachable(err)
}

// finished lists the claims whose work is done. They last until that has landed.
func (v *view) finished() []string {
	return idsOf(v.where(func(f *feature) bool { return v.roster.holds(f.id) && (f.passing || f.record.Blocked) }))
}

func unreachable(err error) error {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal
	}
	return refuse(Unavailable, "cannot share work with other agents: %v", err).
		then("Call again in a while. If it lasts, call commit_checkpoint with end_session, and say so in `blockers`.")
}

func (v *view) with(r *roster) *view {
	shared := *v
	shared.roster = r
	return &shared
}

// requireUnclaimed keeps promise 6 among many agents: a feature is built by one of them.
func (r *roster) requireUnclaimed(f *feature) error {
	if !r.taken(f.id) {
		return nil
	}
	refusal := refuse(Claimed, "another agent is working on feature %s", f.id)
	if r.landed[f.id] {
		refusal.Why = "another agent has finished with feature " + f.id
	}
	return refusal.then(`Call claim_feature with no id for a free one. Drop any work on this one with rollback "work".`)
}

// checkIn is a health check, which among many agents is made on their latest work, and
// ends with a feature set apart for this one. Being offline does not stop it.
func (o *op) checkIn(ctx context.Context, s *session, all bool) (Health, error) {
	if o.roster == nil {
		return o.checkHealth(ctx, s, all)
	}
	c, trouble := o.scan(ctx)
	if trouble == nil && (s.Health == nil || c.clean()) {
		_, trouble = o.catchUp(ctx, false)
	}
	if err := o.requireSealIntact(); err != nil {
		return Health{}, err
	}
	h, err := o.checkHealth(ctx, s, all)
	// A run has chosen already, unless this check has found something more pressing.
	if err == nil && (o.p.options.Run == "" || len(h.Demoted) > 0) {
		trouble = cmp.Or(trouble, o.reserve(ctx, func(string) ([]string, error) { return append(o.nextID(s), o.finished()...), nil }))
	}
	if trouble != nil {
		o.roster.trouble = text.Line(trouble.Error(), 300)
	}
	return h, err
}

func (v *view) nextID(s *session) []string {
	if f := v.nextFeature(s); f != nil {
		return []string{f.id}
	}
	return nil
}
