package harness

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/longhaul/internal/check"
	"example.com/longhaul/internal/proc"
	"example.com/longhaul/internal/text"
)

// Failure is a saved check or a gate that did not pass.
type Failure struct {
	ID    string `json:"id"`
	Title string `json:"title,omitempty"`
	Line  int    `json:"line,omitempty"`
	Why   string `json:"why"`
	// LastGreen is the last commit on which it is known to have passed.
	LastGreen string `json:"last_green,omitempty"`
}

func failureIDs(failures []Failure) []string {
	return mapped(failures, func(f Failure) string { return f.ID })
}

// saved is a saved check that is in force, or whose feature has regressed.
type saved struct {
	id      string
	key     key
	record  *Record
	feature *feature     // Nil for the smoke check.
	check   *check.Check // Nil if it no longer parses, and then err says why.
	err     error
}

func (s saved) regressed() bool { return s.feature != nil && !s.feature.passing }

func (s saved) failure(r check.Result) Failure {
	f := Failure{ID: s.id, Line: r.Line, Why: text.Clip(whyFailed(r), 400)}
	if s.feature != nil {
		f.Title = text.Line(s.feature.Title, 80)
	}
	return f
}

// savedChecks returns the smoke check, then the features' checks in file order.
func (v *view) savedChecks() []saved {
	var all []saved
	if r := v.records[smokeKey]; r != nil && r.Proof != nil {
		all = append(all, saved{id: string(smokeKey), key: smokeKey, record: r})
	}
	for _, f := range v.features {
		if f.proved() || f.isRegressed() && f.record.Proof != nil {
			all = append(all, saved{id: f.id, key: f.key, record: f.record, feature: f})
		}
	}
	for i := range all {
		all[i].check, all[i].err = v.parseSaved(all[i].key)
	}
	return all
}

// evidence is a digest of the checks, flows and gates that are in force.
func (v *view) evidence() string {
	parts := slices.Clone(v.seal.Rules.Gates)
	for _, f := range v.where((*feature).proved) {
		parts = append(parts, f.record.Proof.Check)
	}
	for k, r := range maps.All(v.records) {
		if !k.isFeature() && r.Proof != nil {
			parts = append(parts, r.Proof.Check)
		}
	}
	slices.Sort(parts)
	return text.Digest(parts...)
}

// Replayed tells how a replay went.
type Replayed struct {
	Ran    int       `json:"ran"`
	Reused int       `json:"reused,omitempty"`
	NotRun int       `json:"not_run"`
	Failed []Failure `json:"failed"`
	// Unavailable checks failed for want of something on this machine.
	Unavailable []Failure `json:"unavailable,omitempty"`
	// Restored features had regressed, and pass again.
	Restored []string `json:"restored,omitempty"`
	// Flaky checks failed once and then passed alone.
	Flaky []string `json:"flaky,omitempty"`
	Log   string   `json:"log,omitempty"`
}

// replayPlan says how much to replay.
type replayPlan struct {
	// all ignores the time budget, and live includes the live checks.
	all, live bool
	// must names checks to run whatever the budget.
	must []string
}

// replay runs the saved checks on the current code, and restores regressed features
// that pass again. The app must be ready.
func (o *op) replay(ctx context.Context, s *session, checks []saved, plan replayPlan) (Replayed, error) {
	var report Replayed
	if err := o.loadLedger(); err != nil {
		return report, err
	}
	before := o.code
	jobs, byID := o.dueJobs(s, checks, plan, &report)
	if len(jobs) == 0 {
		return report, nil
	}
	env, err := o.checkEnv()
	if err != nil {
		return report, err
	}
	options := check.ReplayOptions{Reset: o.reset(env), Progress: func(done, total int) { tell(ctx, "replaying checks", done, total) }}
	if !plan.all {
		options.Budget = time.Duration(o.seal.Rules.ReplaySeconds) * time.Second
	}
	var outcomes []check.Outcome
	if err := o.watch(ctx, func() error {
		outcomes = o.p.runner.Replay(ctx, jobs, env, options)
		return nil
	}); err != nil {
		return report, err
	}
	all, err := o.p.checkpoints()
	if err != nil {
		return report, err
	}
	allGreenHere := slices.ContainsFunc(all, func(c Checkpoint) bool { return c.Full && c.Code == before.fingerprint })

	var log strings.Builder
	e := o.edit()
	for _, outcome := range outcomes {
		c, result := byID[outcome.ID], outcome.Result
		t := o.local.ledger.of(c.key, c.check.Essence)
		switch {
		case !outcome.Ran:
			report.NotRun++
			continue
		case result.OK:
			o.local.ledger.green(c.key, c.check.Essence, before, s, result.Elapsed)
			if outcome.Retried {
				t.Alone, report.Flaky = t.Alone || outcome.Crowded, append(report.Flaky, c.id)
			}
			if c.regressed() {
				e.feature(c.feature).restore()
				s.note(c.id)
				report.Restored = append(report.Restored, c.id)
			}
		default:
			proof := c.record.Proof
			greenHere := proof.Essence == c.check.Essence && (proof.Code == before.fingerprint || allGreenHere && !c.check.Live)
			// An app that claims to reload may have been green on older code.
			mayBeStale := c.check.NeedsApp && o.p.app.options.Config.Reloads
			blameMachine := result.Unavailable || !mayBeStale && (greenHere || t.wasGreenOn(before.fingerprint))
			t.red(blameMachine && !c.regressed())
			if t.Unavailable {
				report.Unavailable = append(report.Unavailable, c.failure(result))
			} else {
				failure := c.failure(result)
				failure.LastGreen = cmp.Or(c.record.LastGreen, short(t.Commit))
				report.Failed = append(report.Failed, failure)
			}
			log.WriteString(logOf(c.id, result))
		}
		report.Ran++
	}
	if log.Len() > 0 {
		report.Log = writeLog(newRun(o.repo), log.String())
	}
	if len(e.records) > 0 {
		_, err = e.apply(ctx)
	}
	return report, err
}

// dueJobs leaves out what need not run, and orders the rest: those that must run, then
// those that have gone longest without.
func (o *op) dueJobs(s *session, checks []saved, plan replayPlan, report *Replayed) ([]check.Job, map[string]saved) {
	var jobs []check.Job
	byID := map[string]saved{}
	for _, c := range checks {
		if c.err != nil {
			report.Failed = append(report.Failed, c.failure(check.Result{Why: c.err.Error()}))
			continue
		}
		t := o.local.ledger.of(c.key, c.check.Essence)
		switch {
		case c.check.Live && !plan.live:
		case t.reusable(o.code.fingerprint, s) && !c.regressed():
			report.Reused++
		default:
			byID[string(c.key)] = c
			jobs = append(jobs, check.Job{
				ID: string(c.key), Check: c.check, Alone: t.Alone, Estimate: time.Duration(t.Millis) * time.Millisecond,
				Must: c.feature == nil || slices.Contains(plan.must, c.id),
			})
		}
	}
	due := func(j check.Job) time.Time {
		if j.Must || byID[j.ID].regressed() {
			return time.Time{}
		}
		return o.local.ledger[key(j.ID)].Ran
	}
	slices.SortStableFunc(jobs, func(a, b check.Job) int { return due(a).Compare(due(b)) })
	return jobs, byID
}

// reset returns the owner's command for restoring test data, if there is one.
func (v *view) reset(env check.Env) func(context.Context) error {
	command := v.seal.Rules.Reset
	if command == "" {
		return nil
	}
	return func(ctx context.Context) error {
		output, err := runCommand(ctx, command, env)
		if err != nil {
			return fmt.Errorf("reset: %w: %s", err, text.Tail(output, 300))
		}
		return nil
	}
}

const commandLimit = 30 * time.Minute

// runCommand runs a gate or the reset command, and returns the end of its output.
func runCommand(ctx context.Context, line string, env check.Env) (string, error) {
	args, err := proc.ShellArgs(line)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, commandLimit, fmt.Errorf("still running after %v", commandLimit))
	defer cancel()
	// Test runners watch for changes for ever unless they believe that they are in CI.
	environ := append(slices.Clone(env.Environ), "CI=true", "LONGHAUL_URL="+env.URL)
	output := &proc.Tail{Limit: 64 << 10}
	exit, err := proc.Run(ctx, proc.Command{Args: args, Dir: env.Dir, Env: environ, Output: output})
	if err == nil && exit != 0 {
		err = fmt.Errorf("exit status %d", exit)
	}
	return output.String(), cmp.Or(context.Cause(ctx), err)
}

func needApp(checks []saved) bool {
	return slices.ContainsFunc(checks, func(c saved) bool { return c.check != nil && c.check.NeedsApp })
}
