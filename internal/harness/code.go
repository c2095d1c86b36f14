package harness

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/git"
)

// code is the work tree at one moment, its changes since HEAD sorted by kind.
type code struct {
	status git.Status
	// changes is the agent's work: what a checkpoint commits beside longhaul's files.
	changes []git.Change
	// own is changes to the list, the notes and longhaul's records.
	own []git.Change
	// generated is files that the app or a check wrote.
	generated   []string
	hazards     []git.Hazard
	fingerprint string
}

func (c *code) clean() bool { return len(c.changes) == 0 && len(c.hazards) == 0 }

func (c *code) isHazard(path string) bool {
	return slices.ContainsFunc(c.hazards, func(h git.Hazard) bool { return h.Covers(path) })
}

// generatedNames names the generated files for a reply. Many in one folder are named by it.
func (c *code) generatedNames() []string {
	const few = 5
	inFolder := map[string]int{}
	for _, file := range c.generated {
		top, _, _ := strings.Cut(file, "/")
		inFolder[top]++
	}
	var names []string
	for _, file := range c.generated {
		if top, _, _ := strings.Cut(file, "/"); inFolder[top] > few {
			file = fmt.Sprintf("%d files in %s/", inFolder[top], top)
		}
		names = append(names, file)
	}
	return slices.Compact(names)
}

// isOwn reports whether a path is left out of the fingerprint as longhaul's own.
func (v *view) isOwn(path string) bool {
	return path == v.seal.List || path == v.seal.Notes || inDir(path, OwnDir) && path != AppPath
}

// sortChanges makes a code from git's status. It forgets, in generated, the files that
// somebody other than the app has since changed or staged.
func (v *view) sortChanges(ctx context.Context, status git.Status, generated map[string]stamp) (*code, error) {
	c := &code{status: status}
	var rest []git.Change
	appUp := v.p.app.serving()
	for _, change := range status.Changes {
		was, marked := generated[change.Path]
		switch {
		case strings.HasSuffix(change.Path, disk.TempSuffix):
		case v.isOwn(change.Path):
			c.own = append(c.own, change)
		case marked && !change.Staged &&
			(was == stampOf(change.Size, change.ModTime) || isData(change.Path) || appUp && change.New):
			c.generated = append(c.generated, change.Path)
		default:
			rest = append(rest, change)
		}
	}
	for path := range generated {
		if _, found := slices.BinarySearch(c.generated, path); !found {
			delete(generated, path)
		}
	}
	c.hazards = v.repo.Hazards(rest, v.seal.Rules.CommitAllow)
	c.changes = slices.DeleteFunc(rest, func(change git.Change) bool { return c.isHazard(change.Path) })
	var err error
	c.fingerprint, err = v.repo.Fingerprint(ctx, status.Head, c.changes, v.isOwn)
	return c, err
}

func (v *view) scanWith(ctx context.Context, generated map[string]stamp) (*code, error) {
	status, err := v.repo.Status(ctx)
	if err != nil {
		return nil, err
	}
	return v.sortChanges(ctx, status, generated)
}

// scan returns the work tree as it was last seen in this call.
func (o *op) scan(ctx context.Context) (*code, error) {
	var err error
	if o.code == nil {
		o.code, err = o.scanWith(ctx, o.local.Generated)
	}
	return o.code, err
}

// watch runs the project's own programs through fn, and takes note of the files that
// they write, so that those stay out of the fingerprint and the commit.
func (o *op) watch(ctx context.Context, fn func() error) error {
	before, err := o.scan(ctx)
	if err != nil {
		return err
	}
	runErr := fn()
	o.code = nil
	status, err := o.repo.Status(context.WithoutCancel(ctx))
	if err != nil {
		return err
	}
	earlier := make(map[string]git.Change, len(before.status.Changes))
	for _, change := range before.status.Changes {
		earlier[change.Path] = change
	}
	for _, change := range status.Changes {
		was, known := earlier[change.Path]
		_, marked := o.local.Generated[change.Path]
		st := stampOf(change.Size, change.ModTime)
		written := !known || stampOf(was.Size, was.ModTime) != st
		// A tracked file that the agent had already edited stays the agent's.
		if written && !isSource(change.Path) && !o.isOwn(change.Path) && (marked || change.New || !known) {
			if o.local.Generated == nil {
				o.local.Generated = map[string]stamp{}
			}
			o.local.Generated[change.Path] = st
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if o.code, err = o.sortChanges(ctx, status, o.local.Generated); err != nil {
		return err
	}
	return runErr
}

// isSource reports whether a file is code, whoever wrote it. Leaving such a file out of
// a commit would let a check pass on code that the commit lacks.
func isSource(file string) bool {
	const extensions = " .astro .bash .c .cc .cjs .clj .cpp .cs .css .dart .erb .ex .exs .go .gradle .h .hpp .hs .htm .html" +
		" .java .js .jsx .kt .less .lock .lua .md .mjs .mod .php .pl .prisma .proto .py .r .rb .rs .scala .scss .sh .sql .sum" +
		" .svelte .swift .tmpl .toml .ts .tsx .vue .yaml .yml .zig .gitignore .gitattributes "
	const names = " composer.json dockerfile gemfile makefile package-lock.json package.json requirements.txt tsconfig.json "
	name := strings.ToLower(path.Base(file))
	return strings.Contains(extensions, " "+path.Ext(name)+" ") || strings.Contains(names, " "+name+" ")
}

// isData reports whether a file is of a kind that nobody edits by hand.
func isData(file string) bool {
	ext, _, _ := strings.Cut(path.Ext(file), "-") // As in app.db-wal.
	return slices.Contains([]string{".db", ".sqlite", ".sqlite3", ".log", ".pid", ".pyc"}, strings.ToLower(ext))
}
