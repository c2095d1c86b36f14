package harness

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/spec"
	"example.com/longhaul/internal/text"
)

// requireSealIntact keeps promise 1: once sealed, only a feature's state changes.
func (v *view) requireSealIntact() error {
	if !v.sealed {
		return refuse(NotInitialized, "longhaul has not adopted this project").then("Call init_project.")
	}
	if len(v.violations) == 0 {
		return nil
	}
	refusal := refuse(SpecTampered, "sealed files were changed outside longhaul").then("%s", v.howToMend())
	refusal.Violations = v.violations
	return refusal
}

func (v *view) howToMend() string {
	if v.beyondMending {
		return "Git has no sound copy to restore. Stop and ask the owner to run `longhaul amend`."
	}
	return `Call rollback with what "spec": it saves the edits to a git ref and restores the sealed files. Only the owner can accept them; put remarks in a handoff.`
}

func (v *view) violate(format string, args ...any) {
	v.violations = append(v.violations, fmt.Sprintf(format, args...))
}

// readSeal finds the seal that the project should have.
func (v *view) readSeal(ctx context.Context, files stamps) error {
	st, present := files[sealPath]
	if !present && len(v.past.seals) == 0 {
		v.seal = unsealed(v.p.Dir)
		return nil
	}
	v.sealed = true
	var err error
	if present {
		v.seal, err = v.p.cache.seals.get(v.p.Dir, sealPath, st, func(_ string, data []byte) *Seal { return decodeSeal(data) })
		if err != nil || v.seal != nil && v.seal.Format == Format && v.seal.follows(v.past.seals...) {
			return err
		}
	}
	data, err := disk.Read(v.p.abs(sealPath))
	if err != nil {
		return err
	}
	switch header := peekSeal(data); {
	case header.Format > Format && (v.seal != nil || !slices.Contains(v.past.seals, header.Sum)):
		return refuse(FormatNewer, "this project is stored in format %d, and this longhaul reads format %d", header.Format, Format).
			then("Ask the owner to upgrade longhaul. Nothing was changed.")
	case !present:
		v.violate("%s was deleted", sealPath)
	case v.seal == nil:
		v.violate("%s was edited", sealPath)
	default:
		v.violate("%s was swapped for an older or another seal", sealPath)
	}
	newest := v.seal
	data, err = v.recoverFile(ctx, sealPath, func(data []byte) bool {
		seal := decodeSeal(data)
		if seal != nil && (newest == nil || seal.follows(v.past.seals...)) {
			newest = seal
		}
		return seal != nil && seal.follows(v.past.seals...)
	})
	if v.seal = newest; newest == nil {
		v.seal = unsealed(v.p.Dir)
	}
	v.mendWith(sealPath, data)
	return err
}

func (v *view) mendWith(path string, recovered []byte) {
	if recovered == nil {
		v.beyondMending = true
	} else {
		v.mends[path] = recovered
	}
}

// findViolations fills the view of a sealed project.
func (v *view) findViolations(ctx context.Context, files sources) error {
	if err := errors.Join(v.readRules(ctx), v.readRecords(ctx, files.proofs), v.readChecks(ctx, files.checks)); err != nil {
		return err
	}
	marked, err := v.readSealedList(ctx)
	if err != nil {
		return err
	}
	v.makeFeatures()
	var flipped []string
	states := map[int]bool{}
	for i, f := range v.features {
		passes, listed := marked(i)
		if passes && !f.backed() {
			flipped = append(flipped, f.id)
		}
		if f.passing = f.backed() && (passes || !listed); f.passing != f.Passes {
			states[i] = f.passing
		}
	}
	if len(flipped) > 0 {
		v.violate("marked passing with no proof: %s", named(flipped, 10))
	}
	if v.list != nil && (v.list != v.working.list || len(states) > 0) {
		v.mends[v.seal.List], err = v.list.WithStates(states)
	}
	return err
}

func (v *view) readRules(ctx context.Context) error {
	data, err := disk.Read(v.p.abs(RulesPath))
	if err != nil {
		return err
	}
	rules, err := parseRules(data)
	switch {
	case data == nil:
		v.violate("%s was deleted", RulesPath)
	case err != nil:
		v.violate("%v", err)
	case !rules.equal(v.seal.Rules):
		v.violate("%s was changed: %s", RulesPath, strings.Join(v.seal.Rules.changesTo(rules), "; "))
	default:
		return nil
	}
	data, err = v.recoverFile(ctx, RulesPath, func(data []byte) bool {
		rules, err := parseRules(data)
		return err == nil && rules.equal(v.seal.Rules)
	})
	if v.mends[RulesPath] = data; data == nil {
		v.mends[RulesPath] = v.seal.Rules.file()
	}
	return err
}

func (r Rules) equal(other Rules) bool { return string(JSON(r)) == string(JSON(other)) }

func (v *view) readRecords(ctx context.Context, files tree) error {
	v.records = make(map[key]*Record, len(files))
	var edited, lost []string
	for _, file := range files {
		path, st := file.path, file.stamp
		r, err := v.p.cache.records.get(v.p.Dir, path, st, decodeRecord)
		if err == nil && r == nil {
			edited = append(edited, path)
			v.mends[path], err = v.recoverFile(ctx, path, func(data []byte) bool {
				r = decodeRecord(path, data)
				return r != nil
			})
		}
		if err != nil {
			return err
		}
		if r != nil {
			v.records[keyOf(proofsDir, path)] = r
		}
	}
	for k, was := range v.past.records {
		if r := v.records[k]; (r == nil || r.Revision < was.Revision) && v.stillApplies(k, was) {
			lost = append(lost, k.proofPath())
			restored := *was
			v.records[k], v.mends[k.proofPath()] = was, sign(k.proofPath(), &restored)
		}
	}
	v.violatePaths("edited, or not written by longhaul", edited)
	v.violatePaths("deleted, or swapped for an older record", lost)
	return nil
}

// stillApplies reports whether an earlier record is about something that is sealed now.
func (v *view) stillApplies(k key, r *Record) bool {
	return !k.isFeature() || slices.ContainsFunc(v.seal.Features, func(e spec.Entry) bool {
		return e.ID == r.ID && e.Meaning == r.Meaning
	})
}

func (v *view) violatePaths(what string, paths []string) {
	if len(paths) > 0 {
		slices.Sort(paths)
		v.violate("%s: %s", what, text.Some(paths, 5))
	}
}

func (v *view) readChecks(ctx context.Context, files tree) error {
	v.checks = make(map[key]string, len(v.records))
	var stray, changed []string
	for _, file := range files {
		path, st := file.path, file.stamp
		k := keyOf(checksDir, path)
		if r := v.records[k]; r == nil || r.Proof == nil {
			stray, v.mends[path] = append(stray, path), nil
			continue
		}
		saved, err := v.p.cache.checks.get(v.p.Dir, path, st, func(_ string, data []byte) savedCheck {
			return savedCheck{tidyCheck(string(data)), checkDigest(string(data))}
		})
		if err != nil {
			return err
		}
		if saved.digest == v.records[k].Proof.Check {
			v.checks[k] = saved.source
		}
	}
	for k, r := range v.records {
		if r.Proof == nil || v.checks[k] != "" {
			continue
		}
		changed = append(changed, k.checkPath())
		data, err := v.recoverFile(ctx, k.checkPath(), func(data []byte) bool { return checkDigest(string(data)) == r.Proof.Check })
		if err != nil {
			return err
		}
		if v.mends[k.checkPath()] = data; data != nil {
			v.checks[k] = tidyCheck(string(data))
			continue
		}
		r = r.edited()
		r.Proof = nil
		r.reopen(Reopened, "its saved check was lost")
		v.records[k], v.mends[k.proofPath()] = r, sign(k.proofPath(), r)
	}
	v.violatePaths("saved check edited or deleted", changed)
	v.violatePaths("check not saved by longhaul", stray)
	return nil
}

type savedCheck struct{ source, digest string }

// readSealedList sets v.list. The function that it returns tells how the work tree's
// list marks the sealed feature at an index, and whether it lists it at all.
func (v *view) readSealedList(ctx context.Context) (marked func(int) (passes, listed bool), err error) {
	working, at := v.working.list, map[int]int{}
	switch {
	case errors.Is(v.working.err, fs.ErrNotExist):
		v.violate("%s was deleted", v.seal.List)
	case working == nil:
		v.violate("%s: %v", v.seal.List, v.working.err)
	default:
		diff := spec.Compare(v.seal.Features, working)
		if diff.Same() {
			v.list = working
			return func(i int) (bool, bool) { return working.Features[i].Passes, true }, nil
		}
		v.describe(diff)
		for i, from := range diff.From {
			at[from] = i
		}
	}
	data, err := v.recoverFile(ctx, v.seal.List, func(data []byte) bool {
		list, err := spec.Parse(data)
		if err == nil && spec.Compare(v.seal.Features, list).Same() {
			v.list = list
		}
		return v.list != nil
	})
	v.mendWith(v.seal.List, data)
	return func(i int) (bool, bool) {
		j, listed := at[i]
		return listed && working.Features[j].Passes, listed
	}, err
}

func (v *view) describe(diff spec.Diff) {
	sealed := func(i int) string { return v.seal.label(diff.From[i]) }
	for _, kind := range []struct {
		verb    string
		indexes []int
		name    func(int) string
	}{
		{"removed", diff.Removed, v.seal.label},
		{"reworded", diff.Reworded, sealed},
		{"edited", diff.Edited, sealed},
		{"moved", diff.Moved, sealed},
		{"added", diff.Added, func(i int) string { return fmt.Sprintf("%q", text.Line(v.working.list.Features[i].Title, 80)) }},
	} {
		if len(kind.indexes) > 0 {
			v.violate("%s %s in %s: %s", text.Count(len(kind.indexes), "feature"), kind.verb, v.seal.List,
				text.Some(mapped(kind.indexes, kind.name), 3))
		}
	}
}

func mapped[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}
