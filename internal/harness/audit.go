package harness

import (
	"cmp"
	"context"
	"slices"

	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/git"
	"example.com/longhaul/internal/history"
	"example.com/longhaul/internal/spec"
	"example.com/longhaul/internal/text"
)

// Audit says whether the seal holds, what each pass is worth, and what was changed.
type Audit struct {
	OK    bool  `json:"ok"`
	State State `json:"state"`
	Total int   `json:"total"`
	// Passing counts only passes that the records back.
	Passing    int           `json:"passing"`
	Grades     map[Grade]int `json:"grades"`
	Violations []string      `json:"violations"`
	// Base is the commit since which amendments and changed checks are listed.
	Base string `json:"base,omitempty"`
	// Rules holds the rules that differ from the defaults.
	Rules      []string    `json:"rules,omitempty"`
	Amendments []Amendment `json:"amendments"`
	Attention  []Item      `json:"attention"`
	Warnings   []string    `json:"warnings,omitempty"`
}

// Audit examines the stored files and git's history. It runs nothing and writes nothing.
func (p *Project) Audit(ctx context.Context, base string) (Audit, error) {
	base, err := p.resolveBase(ctx, base)
	if err != nil {
		return Audit{}, err
	}
	v, l, c, err := p.look(ctx, base)
	if err != nil {
		return Audit{}, err
	}
	if c == nil {
		return Audit{}, refuse(NotInitialized, "longhaul has not adopted this project").
			then("`longhaul audit --history` works all the same. `longhaul init` adopts it.")
	}
	st, err := v.status(l, c)
	if err != nil {
		return Audit{}, err
	}
	a := Audit{
		OK: len(v.violations) == 0, State: st.State, Total: st.Total, Passing: st.Passing, Grades: st.Grades, Violations: v.violations,
		Base: base, Rules: defaultRules().changesTo(v.seal.Rules), Amendments: v.seal.Amendments, Warnings: v.warnings(),
	}
	lost, err := v.lostNotes(ctx, c)
	if err != nil {
		return a, err
	}
	if lost != "" {
		a.Warnings = append(a.Warnings, lost)
	}
	if a.Attention, err = v.attention(); err != nil || base == "" {
		return a, err
	}
	return a, v.keepSince(ctx, base, &a)
}

func (p *Project) resolveBase(ctx context.Context, base string) (string, error) {
	if base == "" {
		return "", nil
	}
	repo, err := p.Repo(ctx)
	if err != nil {
		return "", err
	}
	commit, err := repo.Resolve(ctx, base)
	if err != nil || commit == "" {
		return "", refuse(BadInput, "git knows no commit %q", text.Clip(base, 80)).then("Fetch it first. In CI, check out with full history.")
	}
	head, _, err := repo.Head(ctx)
	if err != nil {
		return "", err
	}
	// What the base branch has gained since this one left it is no fault of this one.
	if fork, err := repo.MergeBase(ctx, commit, head); err == nil && fork != "" {
		return fork, nil
	}
	return commit, nil
}

// keepSince drops from an audit the changes that the base commit had already.
func (v *view) keepSince(ctx context.Context, base string, a *Audit) error {
	paths := []string{sealPath}
	for _, item := range a.Attention {
		paths = append(paths, item.paths...)
	}
	slices.Sort(paths)
	paths = slices.Compact(paths)
	files, err := v.repo.Show(ctx, versionsAt(base, paths)...)
	if err != nil {
		return err
	}
	then := func(path string) []byte {
		i, _ := slices.BinarySearch(paths, path)
		return files[i]
	}
	if seal := decodeSeal(then(sealPath)); seal != nil && v.seal.follows(seal.Sum) {
		a.Amendments = a.Amendments[min(len(seal.Amendments), len(a.Amendments)):]
	}
	a.Attention = slices.DeleteFunc(a.Attention, func(item Item) bool {
		return len(item.paths) > 0 && !slices.ContainsFunc(item.paths, func(path string) bool {
			return then(path) != nil && checkDigest(string(then(path))) != v.p.digestOf(path) || then(path) == nil && disk.Exists(v.p.abs(path))
		})
	})
	return nil
}

// History audits the past versions of the list: the project's own, or the one named.
// The project need not be adopted.
func (p *Project) History(ctx context.Context, list, base string) (history.Report, error) {
	repo, err := p.Repo(ctx)
	if err != nil {
		return history.Report{}, err
	}
	if base, err = p.resolveBase(ctx, base); err != nil {
		return history.Report{}, err
	}
	if list, err = p.listForHistory(ctx, repo, list); err != nil {
		return history.Report{}, err
	}
	return history.Audit(ctx, repo, list, history.Options{Base: base, Explain: explain})
}

func (p *Project) listForHistory(ctx context.Context, repo *git.Repo, given string) (string, error) {
	if given != "" {
		return p.projectPath(given)
	}
	v, err := p.read(ctx, repo, nil, askGit, "")
	if err != nil {
		return "", err
	}
	if v.seal.List == "" {
		return "", cmp.Or(v.requireOneList(false), error(refuse(ListInvalid, "found no feature list in %s", p.Dir).then("Name it with --list.")))
	}
	return v.seal.List, nil
}

// explain reports whether longhaul's records account for one commit's change to the list:
// the list is the sealed one, the seal follows the one before, and each new pass has a proof.
func explain(step history.Step) bool {
	seal := decodeSeal(step.File(sealPath))
	if seal == nil || step.After == nil || !spec.Compare(seal.Features, step.After).Same() {
		return false
	}
	before := decodeSeal(step.FileBefore(sealPath))
	if before == nil && !step.Diff.Same() || before != nil && !seal.follows(before.Sum) {
		return false
	}
	return !slices.ContainsFunc(step.Passed, func(i int) bool {
		e := seal.Features[i]
		path := featureKey(e.ID).proofPath()
		if r := decodeRecord(path, step.File(path)); r != nil && r.Standing != "" {
			return r.Standing != Passing || r.Meaning != e.Meaning
		}
		return before == nil || !slices.Contains(seal.Inherited, e.ID)
	})
}
