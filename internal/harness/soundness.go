package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/longhaul/internal/app"
	"example.com/longhaul/internal/check"
	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/proc"
	"example.com/longhaul/internal/text"
)

func (v *view) flows(name string) (string, bool) {
	source, ok := v.checks[flowKey(name)]
	return source, ok
}

// parse reads a check that the agent gave.
func (v *view) parse(source string, args ...string) (*check.Check, error) {
	if isBlank(source) {
		refusal := refuse(CheckRequired, "no check was given").then("Call again with `check`: a script that longhaul runs.")
		refusal.Syntax = check.Summary
		return nil, refusal
	}
	c, err := check.Parse(source, v.flows, args...)
	if err != nil {
		refusal := refuse(CheckInvalid, "%v", err).then("Mend the check and call again. The resource longhaul://guide/checks has the whole language.")
		if bad, ok := errors.AsType[*check.ParseError](err); ok {
			refusal.Line = bad.Line
		}
		refusal.Syntax = check.Summary
		return nil, refusal
	}
	return c, nil
}

// trial is one run of a check, with the code that it ran on.
type trial struct {
	check.Result
	code string
	// log is set when the run failed or was looked at.
	log string
	// appOutput is what the app printed during a run that failed.
	appOutput string
}

// try runs a check on the current code.
func (o *op) try(ctx context.Context, c *check.Check, options check.Options) (trial, error) {
	var t trial
	if err := o.appFor(ctx, c); err != nil {
		return t, err
	}
	env, err := o.checkEnv()
	if err != nil {
		return t, err
	}
	t.code, options.Shots = o.code.fingerprint, newRun(o.repo)
	tell(ctx, "running the check", 0, 0)
	overheard := func() string { return "" }
	if a := o.p.app.current(); a != nil {
		overheard = a.Overhear(700)
	}
	if err := o.watch(ctx, func() error {
		t.Result = o.p.runner.Run(ctx, c, env, options)
		return nil
	}); err != nil {
		return t, err
	}
	if t.Unavailable {
		return t, refuse(Unavailable, "%s", t.Why).then("Install it, or ask the owner to. Checks made of `http` and `run` lines need no browser.")
	}
	if !t.OK {
		t.appOutput = overheard()
	}
	if !t.OK || options.Look {
		t.log = writeLog(options.Shots, logOf("check", t.Result))
	}
	return t, nil
}

func whyFailed(r check.Result) string {
	if r.Line == 0 {
		return r.Why
	}
	return fmt.Sprintf("line %d `%s`: %s", r.Line, text.Line(r.Command, 120), r.Why)
}

// requirePassingCheck keeps promise 2: longhaul runs the check, and it passes.
func (o *op) requirePassingCheck(ctx context.Context, c *check.Check) (trial, error) {
	t, err := o.try(ctx, c, check.Options{Picture: true})
	if err == nil && !t.OK {
		o.local.sawRed(c.Essence, t.code)
		err = refuse(CheckFailed, "%s", whyFailed(t.Result)).showing(t).
			then("Mend the app, or the check if it is wrong, and call again. If you cannot, call commit_checkpoint with end_session and say why.")
	}
	return t, err
}

// requireCompleteCheck is the part of promise 3 that needs no run: the check asserts
// something, covers each written step, and is no other feature's.
func (v *view) requireCompleteCheck(f *feature, c *check.Check) error {
	if !c.Asserts {
		return refuse(CheckVacuous, "the check asserts nothing").
			then("Add a line that fails unless the feature works, such as `see`, `expect`, `json` or `output`.")
	}
	covered := append(slices.Clone(c.Steps), mapped(c.Skips, func(s check.Skip) int { return s.Step })...)
	var missing []string
	for i, step := range f.Steps {
		if !slices.Contains(covered, i+1) {
			missing = append(missing, fmt.Sprintf("%d %q", i+1, text.Line(step, 100)))
		}
	}
	if len(missing) > 0 {
		return refuse(CheckIncomplete, "the check has no lines for step %s", text.Some(missing, 8)).
			then("Put `step N` (or `step N-M`) before the lines that carry out each written step. " +
				"For a step that no machine can check, put `skip \"why\"` under it: the owner must then accept the pass.")
	}
	if last := slices.Max(append(covered, 0)); last > max(len(f.Steps), 1) {
		return refuse(CheckIncomplete, "the check names step %d, but feature %s has %s", last, f.id, text.Count(len(f.Steps), "written step")).
			then("Number the steps as list_failing_features shows them for this id.")
	}
	for _, other := range v.features {
		if other != f && other.record.Proof != nil && other.record.Proof.Essence == c.Essence {
			return refuse(CheckDuplicate, "this is the check of feature %s", other.id).
				then("Write a check for what feature %s alone promises.", f.id)
		}
	}
	return nil
}

// requireSoundCheck keeps promise 3 for a check that has just passed: it knows how to
// fail, and it passes a second time.
func (o *op) requireSoundCheck(ctx context.Context, c *check.Check, seenRed bool) error {
	defer o.local.charge("soundness", time.Now())
	if !seenRed {
		if err := o.requireNotVacuous(ctx, c); err != nil {
			return err
		}
	}
	if c.Live {
		return nil
	}
	t, err := o.try(ctx, c, check.Options{})
	if err == nil && !t.OK {
		err = refuse(CheckNotRepeatable, "the check passed once, then failed at %s", whyFailed(t.Result)).showing(t).
			then("It will be replayed on used data. Put {{unique}} in what it creates, or undo its changes under `cleanup`.")
	}
	return err
}

// usesNoBrowser reports whether the app has pages that the check does not look at.
func (o *op) usesNoBrowser(ctx context.Context, c *check.Check) bool {
	a := o.p.app.current()
	return !c.Browser && a != nil && a.URL() != "" && a.ServesPages(ctx)
}

// requireNotVacuous runs the check on the null project: the harness files and a server
// of blank pages.
func (o *op) requireNotVacuous(ctx context.Context, c *check.Check) error {
	tell(ctx, "making sure that the check can fail", 0, 0)
	scratch, remove, err := proc.TempDir("longhaul-null-")
	if err != nil {
		return err
	}
	defer remove()
	dir, data := filepath.Join(scratch, filepath.Base(o.p.Dir)), filepath.Join(scratch, ".data")
	err = errors.Join(os.Mkdir(dir, 0o755), os.Mkdir(data, 0o755))
	for _, path := range []string{o.seal.List, o.seal.Notes, GoalPath, app.FindScript(o.p.Dir), sealPath, RulesPath, AppPath} {
		if path != "" {
			err = errors.Join(err, copyFile(o.p.abs(path), filepath.Join(dir, path)))
		}
	}
	if err != nil {
		return err
	}
	result := o.p.runner.RunNull(ctx, c, dir, proc.Environ(nil, "LONGHAUL_DATA="+data))
	if ctx.Err() == nil && result.Unavailable {
		return refuse(Unavailable, "could not make sure that the check can fail: %s", result.Why).then("Call again.")
	}
	if ctx.Err() != nil || !result.OK {
		return ctx.Err()
	}
	return refuse(CheckVacuous, "the check also passes on an empty project with blank pages, so it proves nothing").
		then("Assert something that only this feature's code brings about. Name project files by relative paths.")
}

func copyFile(from, to string) error {
	data, err := disk.Read(from)
	if data == nil {
		return err
	}
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(to), 0o755), os.WriteFile(to, data, info.Mode().Perm()))
}

// uses returns digests of the flows and the project files that a check names.
func (v *view) uses(c *check.Check) map[string]string {
	paths := mapped(c.Flows, func(name string) string { return flowKey(name).checkPath() })
	for _, word := range c.Words {
		word, _, _ = strings.Cut(word, "::") // As in tests/test_a.py::test_b.
		if abs, ok := Within(v.p.Dir, word); ok {
			if rel, err := filepath.Rel(v.p.Dir, abs); err == nil && !v.isOwn(filepath.ToSlash(rel)) {
				paths = append(paths, filepath.ToSlash(rel))
			}
		}
	}
	digests := map[string]string{}
	for _, path := range paths {
		if digest := v.p.digestOf(path); digest != "" {
			digests[path] = digest
		}
	}
	return digests
}

// digestOf returns a digest of a text file that ignores its line endings. It is "" for
// anything else, such as a folder or a built program.
func (p *Project) digestOf(path string) string {
	if info, err := os.Stat(p.abs(path)); err != nil || !info.Mode().IsRegular() || info.Size() > 4<<20 {
		return ""
	}
	data, err := disk.Read(p.abs(path))
	if err != nil || slices.Contains(data, 0) {
		return ""
	}
	return checkDigest(string(data))
}

func skipsOf(c *check.Check) []string {
	return mapped(c.Skips, func(s check.Skip) string { return "step " + strconv.Itoa(s.Step) + ": " + s.Why })
}
