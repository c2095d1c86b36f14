package harness

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/git"
	"example.com/longhaul/internal/progress"
	"example.com/longhaul/internal/spec"
	"example.com/longhaul/internal/text"
)

// view is the project as its sealed files and records describe it. Where they have been
// tampered with, it holds what they should say, and violations tells the difference.
// A view never changes once it is made.
type view struct {
	p    *Project
	repo *git.Repo // Nil outside a repository.
	past *past
	// roster is nil unless withTeam has found other agents.
	roster *roster

	// sealed says that the project has been adopted. Otherwise seal is only a draft
	// over whatever list is there.
	sealed   bool
	seal     *Seal
	list     *spec.List // The sealed list; nil if no copy can be found.
	working  listFile   // The list in the work tree.
	features []*feature
	byID     map[string]*feature
	records  map[key]*Record
	checks   map[key]string

	violations []string
	// mends holds, by project path, what would put each violation right; nil removes the file.
	mends map[string][]byte
	// beyondMending says that only the owner can clear the violations.
	beyondMending bool

	plan  func() spec.Plan
	queue func() []*feature
}

// feature is one sealed feature, with what is known of it.
type feature struct {
	spec.Feature
	id        string
	key       key
	index     int
	passing   bool
	inherited bool
	record    *Record // Never nil: revision 0 is a feature with no record yet.
}

// backed reports whether the feature may be marked as passing.
func (f *feature) backed() bool {
	return f.record.Standing == Passing || f.inherited && f.record.Standing == ""
}

func (f *feature) grade() Grade {
	if f.record.Standing == Passing {
		return f.record.Grade
	}
	return Inherited
}

// proved reports whether the feature passes by a saved check.
func (f *feature) proved() bool {
	return f.passing && f.record.Proof != nil && f.grade() != Attested && f.grade() != Inherited
}

// freshness says how hard a load looks.
type freshness int

const (
	// ifChanged reuses the last view, without asking git, while no file has changed.
	ifChanged freshness = iota
	askGit
)

// load returns the project's current view.
func (p *Project) load(ctx context.Context, fresh freshness, base string) (*view, error) {
	repo, err := p.Repo(ctx)
	if err != nil && !errors.Is(err, git.ErrNoRepo) {
		return nil, err
	}
	v, err := p.read(ctx, repo, nil, fresh, base)
	if repo == nil || err == nil && len(v.violations) == 0 && !unsettled(repo) {
		return v, err
	}
	if !disk.Exists(localDir(repo, filesLock)) {
		return v, err // Nobody has ever written here, and reading must not start to.
	}
	// What looks like tampering may be a batch half done, by a live or a killed writer.
	lockErr := settled(ctx, repo, func() error {
		v, err = p.read(ctx, repo, nil, askGit, base)
		return nil
	})
	if lockErr != nil && unsettled(repo) {
		return nil, lockErr
	}
	return v, err
}

// read makes a view, against the given past if the caller already knows it.
func (p *Project) read(ctx context.Context, repo *git.Repo, known *past, fresh freshness, base string) (*view, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	files, err := p.listSources(repo)
	if err != nil {
		return nil, err
	}
	if last := p.cache.view; last != nil && fresh == ifChanged && last.repo == repo {
		files.addFile(last.seal.List, p.abs(last.seal.List))
		if files.equal(p.cache.sources) {
			return last, nil
		}
		delete(files.stamps, last.seal.List)
	}

	v := &view{p: p, repo: repo, past: known, mends: map[string][]byte{}}
	if known == nil {
		if v.past, err = p.readPast(ctx, repo, base); err != nil {
			return nil, err
		}
	}
	keep := files.settled()
	if err := v.readSeal(ctx, files.stamps); err != nil {
		return nil, err
	}
	if err := errors.Join(p.confine(v.seal.List), p.confine(v.seal.Notes), p.confine(OwnDir)); err != nil {
		return nil, err
	}
	if err := v.requireCheckedOut(ctx); err != nil {
		return nil, err
	}
	files.addFile(v.seal.List, p.abs(v.seal.List))
	keep = keep && files.stamps[v.seal.List].settled()
	if v.working, err = p.readList(v.seal.List, files.stamps); err != nil {
		return nil, err
	}
	if v.sealed {
		err = v.findViolations(ctx, files)
	} else {
		v.draft()
	}
	if err != nil {
		return nil, err
	}
	v.plan = sync.OnceValue(v.makePlan)
	v.queue = sync.OnceValue(v.makeQueue)
	if p.cache.view = nil; keep && v.sealed && len(v.violations) == 0 && base == "" {
		p.cache.view, p.cache.sources = v, files
	}
	return v, nil
}

func (p *Project) readList(path string, files stamps) (listFile, error) {
	st, ok := files[path]
	if !ok || path == "" {
		return listFile{err: fs.ErrNotExist}, nil
	}
	if st.Size > spec.MaxBytes {
		_, err := spec.Read(p.abs(path))
		return listFile{err: err}, nil
	}
	return p.cache.lists.get(p.Dir, path, st, func(_ string, data []byte) listFile {
		list, err := spec.Parse(data)
		return listFile{list, err}
	})
}

// unsealed is the seal that adopting dir would start from. Its List is empty unless
// there is exactly one candidate.
func unsealed(dir string) *Seal {
	seal := &Seal{Format: Format, Rules: defaultRules(), Notes: progress.DefaultName}
	if lists := spec.Find(dir); len(lists) == 1 {
		seal.List = lists[0]
	}
	if notes := progress.Find(dir); notes != "" {
		seal.Notes = notes
	}
	return seal
}

// draft fills the view of a project that is not adopted yet.
func (v *view) draft() {
	v.list = cmp.Or(v.working.list, spec.New())
	v.seal, _ = v.seal.over(v.list)
	v.makeFeatures()
	for _, f := range v.features {
		f.passing, f.inherited = f.Passes, f.Passes
	}
}

// requireReadableList refuses to describe a project that is not adopted, when its list is
// broken or it is unclear which file is the list.
func (v *view) requireReadableList(ctx context.Context) error {
	if v.sealed {
		return nil
	}
	if v.seal.List != "" && v.working.err != nil {
		return v.brokenList(ctx, v.seal.List, v.working.err)
	}
	return v.requireOneList(v.p.options.Starting)
}

// requireOneList refuses to guess which file is the list. A caller that has a new
// project to start need not explain the files that were passed over.
func (v *view) requireOneList(starting bool) error {
	if v.seal.List != "" {
		return nil
	}
	const naming = "Name the list with `feature_file` in init_project, or with --list."
	if lists := spec.Find(v.p.Dir); len(lists) > 1 {
		return refuse(ListInvalid, "there are several feature lists: %s", text.Some(lists, 10)).then(naming)
	}
	if starting {
		return nil
	}
	if others := spec.PassedOver(v.p.Dir); len(others) > 0 {
		return refuse(ListInvalid, "found no feature list in the usual places. %s", text.Some(others, 5)).
			then(naming + " To start a new list, give init_project a goal or features.")
	}
	return nil
}

// brokenList explains why a list cannot be read, and where a good version is.
func (v *view) brokenList(ctx context.Context, path string, cause error) error {
	refusal := refuse(ListInvalid, "%s: %v", path, cause).then("Mend the file, or name the right one, then call again.")
	if bad, ok := errors.AsType[*spec.Error](cause); ok {
		refusal.Line = bad.Line
	}
	if v.repo == nil || v.past.head == "" {
		return refusal
	}
	commits, err := v.repo.Log(ctx, 50, []string{v.past.head}, path)
	for _, commit := range commits {
		if refusal.Saved != "" || err != nil {
			break
		}
		err = eachVersion(ctx, v.repo, path, []git.Commit{commit}, func(data []byte) bool {
			if _, err := spec.Parse(data); err == nil {
				refusal.Saved = short(commit.Hash) + ":./" + path
				refusal.Next += " The last good version is in git: git show " + refusal.Saved
			}
			return true
		})
	}
	return refusal
}

func short(commit string) string { return commit[:min(len(commit), 10)] }

func (v *view) makeFeatures() {
	all := make([]feature, len(v.seal.Features))
	v.features, v.byID = make([]*feature, len(all)), make(map[string]*feature, len(all))
	none := &Record{}
	for i, e := range v.seal.Features {
		f := &all[i]
		if f.Feature = (spec.Feature{Title: e.Title, Meaning: e.Meaning}); v.list != nil {
			f.Feature = v.list.Features[i]
		}
		f.id, f.key, f.index, f.record = e.ID, featureKey(e.ID), i, none
		if r := v.records[f.key]; r != nil && r.Meaning == e.Meaning {
			f.record = r
		}
		v.features[i], v.byID[e.ID] = f, f
	}
	for _, id := range v.seal.Inherited {
		if f := v.byID[id]; f != nil {
			f.inherited = true
		}
	}
}

// find returns the feature with this id.
func (v *view) find(id string) (*feature, error) {
	if f := v.byID[id]; f != nil {
		return f, nil
	}
	if i := slices.IndexFunc(v.features, func(f *feature) bool { return strings.EqualFold(f.id, strings.TrimSpace(id)) }); i >= 0 {
		return v.features[i], nil
	}
	refusal := refuse(UnknownFeature, "no feature has the id %q", text.Clip(id, 80))
	if n := len(v.features); n > 0 {
		refusal.Why += "; ids run from " + v.features[0].id + " to " + v.features[n-1].id
	}
	return nil, refusal.then("Call list_failing_features for ids.")
}

func idsOf(features []*feature) []string {
	ids := make([]string, len(features))
	for i, f := range features {
		ids[i] = f.id
	}
	return ids
}

// named writes ids so that they are not read as counts: "feature 6", "features 2, 6".
func named(ids []string, most int) string {
	if len(ids) == 1 {
		return "feature " + ids[0]
	}
	return "features " + text.Some(ids, most)
}

// where returns the features, in file order, that keep accepts.
func (v *view) where(keep func(*feature) bool) []*feature {
	var kept []*feature
	for _, f := range v.features {
		if keep(f) {
			kept = append(kept, f)
		}
	}
	return kept
}
