package harness

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/git"
)

// op is one writing call. It holds the work lock, and its view follows its own writes.
type op struct {
	*view
	local local
	code  *code // Nil until scanned, and after anything that may have changed files.
	// spoiled says that a batch failed, so that local tells of things that did not happen.
	spoiled bool
	// landing is set while a checkpoint is to be shared. Conflicted says that this call has left conflicts.
	landing    *landing
	conflicted bool
}

// write runs fn on a sealed project whose seal is intact, and counts any rule that fires.
func write[T any](ctx context.Context, p *Project, fn func(*op) (T, error)) (T, error) {
	return locked(ctx, p, func(o *op) (result T, err error) {
		started := time.Now()
		if err = o.requireSealIntact(); err == nil {
			err = o.tidy(ctx)
		}
		if err == nil {
			result, err = fn(o)
		}
		if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.Code.isRule() && o.sealed {
			o.local.charge(string(refusal.Code), started)
		}
		return result, err
	})
}

// locked runs fn under the work lock, whatever state the project is in.
func locked[T any](ctx context.Context, p *Project, fn func(*op) (T, error)) (T, error) {
	var zero T
	repo, err := p.Repo(ctx)
	if errors.Is(err, git.ErrNoRepo) {
		if disk.Exists(p.abs(sealPath)) {
			return zero, refuse(NotInitialized, "this project is not in a git repository").then("Call init_project, which makes one.")
		}
		err = new(view).requireSealIntact()
	}
	if err != nil {
		return zero, err
	}
	tell(ctx, "waiting for another call on this project", 0, 0)
	unlock, err := lock(ctx, localDir(repo, workLock))
	if err != nil {
		return zero, err
	}
	defer unlock()
	tell(ctx, "reading the project", 0, 0)
	o := &op{}
	if unsettled(repo) {
		if err := settled(ctx, repo, func() error { return nil }); err != nil {
			return zero, err
		}
	}
	if o.view, err = p.readWhole(ctx, repo); err != nil {
		return zero, err
	}
	repo.SetPassEnv(o.seal.Rules.PassEnv)
	if o.local, err = readLocalState(repo); err != nil {
		return zero, err
	}
	if err := o.join(ctx); err != nil {
		return zero, err
	}
	result, err := fn(o)
	if o.sealed && !o.spoiled {
		if saveErr := o.saveLocal(ctx); err == nil {
			err = saveErr
		}
	}
	return result, err
}

func (o *op) saveLocal(ctx context.Context) error {
	b := o.stateBatch()
	if _, err := b.apply(ctx, o.repo); err != nil || o.local.ledger == nil {
		return err
	}
	b = nil
	b.put(localDir(o.repo, ledgerFile), JSON(o.local.ledger))
	_, err := b.apply(ctx, o.repo)
	return err
}

func (o *op) stateBatch() batch {
	var b batch
	b.put(localDir(o.repo, stateFile), JSON(o.local))
	return b
}

// tidy records what happened harmlessly since the last call: features set back to
// failing by hand, and new commits.
func (o *op) tidy(ctx context.Context) error {
	e := o.edit()
	for _, f := range o.where(func(f *feature) bool { return f.backed() && !f.passing }) {
		e.feature(f).reopen(Reopened, "set back to failing by hand")
	}
	if len(e.records) > 0 {
		if _, err := e.apply(ctx); err != nil {
			return err
		}
	}
	return o.dropAnchor(ctx, o.past.head)
}

// dropAnchor notes that the branch is intact at commit.
func (o *op) dropAnchor(ctx context.Context, commit string) error {
	if a := o.past.anchor; a.Commit == commit && slices.Equal(a.Lineage, o.seal.lineage()) {
		return nil
	}
	var b batch
	o.putAnchor(&b, o.seal, commit)
	_, err := b.apply(ctx, o.repo)
	return err
}

func (o *op) putAnchor(b *batch, seal *Seal, commit string) {
	if branch := o.past.branch; branch != "" {
		b.put(anchorPath(o.repo, branch), JSON(anchor{Branch: branch, Commit: commit, Lineage: seal.lineage()}))
	}
}

// edit gathers changes to records, the list and other files, to be applied as one batch.
type edit struct {
	o       *op
	records map[key]*Record
	touched []*feature
	files   map[string][]byte // By project path; nil removes.
	seal    *Seal             // Set when the seal changes.
}

func (o *op) edit() *edit {
	return &edit{o: o, records: map[key]*Record{}, files: map[string][]byte{}}
}

// record returns the next revision of a record, to be filled in.
func (e *edit) record(k key, id string) *Record {
	if e.records[k] == nil {
		old := e.o.records[k]
		if old == nil {
			old = &Record{}
		}
		e.records[k] = old.edited()
		e.records[k].ID = id
	}
	return e.records[k]
}

// feature is record for a feature. The list's mark will follow the record's standing.
func (e *edit) feature(f *feature) *Record {
	if e.records[f.key] == nil {
		e.touched = append(e.touched, f)
		if r := e.record(f.key, f.id); r.Meaning != f.Meaning {
			// A record left by an earlier feature of this id says nothing about this one.
			*r = Record{ID: f.id, Revision: r.Revision, Meaning: f.Meaning}
			e.files[f.key.checkPath()] = nil
		}
	}
	return e.records[f.key]
}

// apply writes the edit with the agent session's state, and returns how to undo it.
func (e *edit) apply(ctx context.Context) (undo batch, err error) {
	o := e.o
	defer func() { o.spoiled = o.spoiled || err != nil }()
	if err := e.markList(); err != nil {
		return nil, err
	}
	b := o.stateBatch()
	for k, r := range e.records {
		e.files[k.proofPath()] = sign(k.proofPath(), r)
	}
	if e.seal != nil {
		e.files[sealPath] = sign(sealPath, e.seal)
		o.putAnchor(&b, e.seal, o.past.anchor.Commit)
	}
	for _, path := range slices.Sorted(maps.Keys(e.files)) {
		if err := o.p.confine(path); err != nil {
			return nil, err
		}
		b.put(o.p.abs(path), e.files[path])
		if e.needsCopy(path) {
			b.put(filepath.Join(copiesDir(o.repo), path), e.files[path])
		}
	}
	if undo, err = b.apply(ctx, o.repo); err != nil {
		return nil, err
	}
	return undo, o.reload(ctx)
}

// markList makes the list agree with the edited records. It starts from the file as it
// is now, since a check may have run for minutes since the view was made.
func (e *edit) markList() error {
	states := map[int]bool{}
	for _, f := range e.touched {
		after := *f
		if after.record = e.records[f.key]; after.backed() != f.Passes {
			states[f.index] = after.backed()
		}
	}
	if len(states) == 0 {
		return nil
	}
	current, err := e.o.p.read(context.Background(), e.o.repo, e.o.past, askGit, "")
	if err != nil {
		return err
	}
	if err := current.requireSealIntact(); err != nil {
		return err
	}
	e.files[current.seal.List], err = current.list.WithStates(states)
	return err
}

// needsCopy reports whether path must be restorable before it has been committed.
func (e *edit) needsCopy(path string) bool {
	if e.seal != nil && (path == e.seal.List || path == sealPath || path == RulesPath) {
		return true
	}
	return inDir(path, proofsDir) || inDir(path, checksDir)
}

func (o *op) reload(ctx context.Context) error {
	v, err := o.p.read(context.WithoutCancel(ctx), o.repo, o.past, askGit, "")
	if err == nil {
		o.view = v.with(o.roster)
	}
	return err
}
