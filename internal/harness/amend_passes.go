package harness

import (
	"slices"
	"strings"

	"example.com/longhaul/internal/check"
	"example.com/longhaul/internal/spec"
	"example.com/longhaul/internal/text"
)

// carryRecords lets each proof follow its feature. A removed or reworded feature's go.
func (a *amendment) carryRecords(base *Seal, diff spec.Diff) {
	o := a.o
	followed := map[key]bool{}
	a.seal.Inherited = nil
	for i, entry := range a.seal.Features {
		f := &feature{Feature: a.list.Features[i], id: entry.ID, key: featureKey(entry.ID), index: i, record: &Record{}}
		if from := diff.From[i]; from >= 0 && base.Features[from].Meaning == entry.Meaning {
			old := o.features[from]
			if f.record, f.inherited = old.record, old.inherited; f.inherited {
				a.seal.Inherited = append(a.seal.Inherited, f.id)
			}
			if followed[old.key] = old.key == f.key; old.key != f.key && old.record.Revision > 0 {
				if a.touch(f); old.record.Proof != nil {
					a.e.files[f.key.checkPath()] = []byte(o.checks[old.key])
				}
			}
		}
		a.features = append(a.features, f)
	}
	for _, old := range o.where(func(f *feature) bool { return f.record.Revision > 0 && !followed[f.key] }) {
		r := a.e.records[old.key]
		if r == nil {
			a.e.files[old.key.proofPath()] = nil
		}
		if r == nil || r.Proof == nil {
			a.e.files[old.key.checkPath()] = nil
		}
	}
}

// touch returns the next revision of f's record, under the id that f has now.
func (a *amendment) touch(f *feature) *Record {
	if a.e.records[f.key] == nil {
		r := f.record.edited()
		if there := a.o.records[f.key]; there != nil {
			r.Revision = max(r.Revision, there.Revision+1)
		}
		if r.Proof == nil {
			a.e.files[f.key.checkPath()] = nil
		}
		r.ID, r.Meaning = f.id, f.Meaning
		f.record, a.e.records[f.key] = r, r
	}
	return f.record
}

// decide carries out the owner's word on single features.
func (a *amendment) decide(req AmendRequest) error {
	all := slices.Contains(req.Accept, "all")
	known := map[string]bool{"all": true, string(smokeKey): true}
	digests := map[string]string{}
	for _, f := range a.features {
		known[f.id] = true
		label := a.seal.label(f.index)
		if f.passing = f.backed() && f.Passes; slices.Contains(req.Attest, f.id) {
			r := a.touch(f)
			r.restore()
			r.Grade, r.Reason, f.passing = Attested, req.Reason, true
			a.record.Attested = append(a.record.Attested, f.id)
			a.say("* attested %s: it passes on your word, and is not replayed", label)
		}
		if f.Passes && !f.passing {
			a.say("! %s is marked passing with no proof, and goes back to failing (--attest vouches for it)", label)
		}
		if f.record.Blocked && (slices.Contains(req.Unblock, f.id) || slices.Contains(req.Unblock, "all")) {
			r := a.touch(f)
			r.Blocked, r.Attempts = false, 0
			a.record.Unblocked = append(a.record.Unblocked, f.id)
			a.say("* unblocked %s", label)
		}
		if all || slices.Contains(req.Accept, f.id) {
			a.accept(f, label, digests, !all)
		}
	}
	if r := a.o.records[smokeKey]; r != nil && r.replacedFor() != "" && (all || slices.Contains(req.Accept, r.ID)) {
		a.e.record(smokeKey, r.ID).markSeen()
		a.record.Accepted = append(a.record.Accepted, r.ID)
		a.say("* accepted the replaced smoke check")
	}
	for _, id := range slices.Concat(req.Attest, req.Accept, req.Unblock) {
		if !known[id] || !slices.ContainsFunc(a.features, func(f *feature) bool { return f.id == id }) && slices.Contains(req.Attest, id) {
			return refuse(UnknownFeature, "no feature has the id %q", text.Clip(id, 80)).then("`longhaul audit` lists the ids that wait for you.")
		}
	}
	return nil
}

// accept clears what was flagged about a feature. Naming one accepts its pass in any case,
// which also stands for an evaluator's review.
func (a *amendment) accept(f *feature, label string, digests map[string]string, named bool) {
	var what []string
	if f.needsAccepting() || named && f.passing && f.record.AcceptedBy != byOwner {
		what = append(what, "its "+string(f.grade())+" pass")
	} else if f.proved() && f.record.Proof.NoBrowser != "" && f.record.AcceptedBy == "" {
		what = append(what, "its proof without a browser")
	}
	passAccepted := len(what) > 0
	if f.record.replacedFor() != "" {
		what = append(what, "its replaced check")
	}
	changed := f.proved() && len(a.o.changedUses(f.record.Proof, digests)) > 0
	if changed {
		what = append(what, "its changed test files")
	}
	if len(what) == 0 {
		return
	}
	source := a.o.checks[featureKey(f.record.ID)]
	r := a.touch(f)
	if r.markSeen(); passAccepted {
		r.AcceptedBy = byOwner
	}
	if c, err := check.Parse(source, a.o.flows); changed && err == nil {
		proof := *r.Proof
		proof.Uses, r.Proof = a.o.uses(c), &proof
	}
	a.record.Accepted = append(a.record.Accepted, f.id)
	a.say("* accepted %s: %s", label, strings.Join(what, ", "))
}

func (r *Record) markSeen() {
	for i := range r.Replaced {
		r.Replaced[i].Seen = true
	}
}

func (a *amendment) markList() (err error) {
	a.e.files[a.seal.List], err = a.list.WithStates(statesOf(a.features))
	return err
}
