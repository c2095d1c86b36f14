package harness

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/longhaul/internal/check"
	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/proc"
	"example.com/longhaul/internal/text"
)

// VerifyRequest says what to replay.
type VerifyRequest struct {
	// Files are checks to run in place of the project's saved ones.
	Files []string
	// URL is an app that is running already. Without it the project's app is started.
	URL string
	// Shard, from 1, picks one of Shards even parts of the suite. The first runs the gates.
	Shard, Shards int
	Workers       int
	// Live includes the checks that cost money or reach the outside world.
	Live bool
}

// Outcome is how one case of a verification went.
type Outcome string

// The outcomes. A flaky case passed on its second try.
const (
	OutcomePassed      Outcome = "passed"
	OutcomeFlaky       Outcome = "flaky"
	OutcomeFailed      Outcome = "failed"
	OutcomeUnavailable Outcome = "unavailable"
	OutcomeSkipped     Outcome = "skipped"
)

// Case is one check or gate of a verification.
type Case struct {
	ID      string  `json:"id"`
	Title   string  `json:"title,omitempty"`
	Outcome Outcome `json:"outcome"`
	Line    int     `json:"line,omitempty"`
	Why     string  `json:"why,omitempty"`
	Output  string  `json:"output,omitempty"`
	Millis  int64   `json:"ms"`
}

// Verification is the result of replaying everything.
type Verification struct {
	OK         bool     `json:"ok"`
	Violations []string `json:"violations,omitempty"`
	Cases      []Case   `json:"cases"`
	// Unchecked counts the features that are marked passing and have no check to run.
	Unchecked int   `json:"unchecked,omitempty"`
	Millis    int64 `json:"ms"`
}

// Verify replays checks with no time budget and no reuse, and changes no record.
func (p *Project) Verify(ctx context.Context, req VerifyRequest) (Verification, error) {
	started := time.Now()
	result := Verification{Cases: []Case{}}
	v, err := p.viewToVerify(ctx, req)
	if err != nil {
		return result, err
	}
	cases, jobs, err := v.casesToVerify(req)
	if err != nil {
		return result, err
	}
	var gates []string
	if len(req.Files) == 0 {
		if result.Violations = v.violations; req.Shard <= 1 {
			gates = v.seal.Rules.Gates
			result.Unchecked = v.passing() - len(v.where((*feature).proved))
		}
	}
	if req.URL == "" && len(jobs)+len(gates) > 0 {
		stop, err := v.startToVerify(ctx)
		if err != nil {
			return result, err
		}
		defer stop()
	}
	env, err := v.checkEnv()
	if err != nil {
		return result, err
	}
	if req.URL != "" {
		env.URL = strings.TrimSuffix(req.URL, "/")
	}
	if !v.sealed && env.URL == "" && slices.ContainsFunc(jobs, func(j check.Job) bool { return j.Check.NeedsApp }) {
		return result, refuse(BadInput, "these checks need an app, and there is no project here to start one").then("Start the app, and give its address with --url.")
	}
	for _, gate := range gates {
		result.Cases = append(result.Cases, v.verifyGate(ctx, gate, env))
	}
	outcomes := p.runner.Replay(ctx, jobs, env, check.ReplayOptions{
		Reset: v.reset(env), Workers: req.Workers, Progress: func(done, total int) { tell(ctx, "replaying checks", done, total) },
	})
	for i := range cases {
		if cases[i].Outcome == "" {
			cases[i].fill(outcomes[0])
			outcomes = outcomes[1:]
		}
	}
	result.Cases, result.Millis = append(result.Cases, cases...), time.Since(started).Milliseconds()
	result.OK = len(result.Violations) == 0 && result.Count(OutcomeFailed)+result.Count(OutcomeUnavailable) == 0
	return result, ctx.Err()
}

// Count returns how many cases had this outcome.
func (v Verification) Count(outcome Outcome) int {
	n := 0
	for _, c := range v.Cases {
		if c.Outcome == outcome {
			n++
		}
	}
	return n
}

func (c *Case) fill(o check.Outcome) {
	r := o.Result
	switch c.Millis = r.Elapsed.Milliseconds(); {
	case r.OK && o.Retried:
		c.Outcome, c.Why = OutcomeFlaky, "it passed alone, but at first: "+whyFailed(o.First)
	case r.OK:
		c.Outcome = OutcomePassed
	case r.Unavailable:
		c.Outcome, c.Why = OutcomeUnavailable, r.Why
	default:
		c.Outcome, c.Line, c.Why = OutcomeFailed, r.Line, whyFailed(r)
		c.Output = strings.TrimSpace(strings.Join(r.Errors, "\n") + "\n" + r.Output)
	}
}

func (p *Project) viewToVerify(ctx context.Context, req VerifyRequest) (*view, error) {
	if len(req.Files) > 0 && !disk.Exists(p.abs(sealPath)) {
		return &view{p: p, seal: &Seal{Rules: defaultRules()}}, nil
	}
	v, err := p.load(ctx, askGit, "")
	if err == nil && !v.sealed {
		err = refuse(NotInitialized, "longhaul has not adopted this project, so it has no saved checks").
			then("Run `longhaul init`, or name .check files to run.")
	}
	return v, err
}

// casesToVerify returns this shard's cases, and a job for each that has no outcome yet.
func (v *view) casesToVerify(req VerifyRequest) (cases []Case, jobs []check.Job, err error) {
	n := 0
	add := func(c Case, parsed *check.Check, parseErr error) {
		if n++; req.Shards > 1 && (n-1)%req.Shards != req.Shard-1 {
			return
		}
		switch {
		case parseErr != nil:
			c.Outcome, c.Why = OutcomeFailed, parseErr.Error()
			if bad, ok := errors.AsType[*check.ParseError](parseErr); ok {
				c.Line = bad.Line
			}
		case parsed.Live && !req.Live:
			c.Outcome, c.Why = OutcomeSkipped, "live checks run only with --live"
		default:
			jobs = append(jobs, check.Job{ID: c.ID, Check: parsed})
		}
		cases = append(cases, c)
	}
	for _, file := range req.Files {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, nil, refuse(BadInput, "%v", err).then("Name .check files that exist.")
		}
		source, err := text.Decode(data)
		if err != nil {
			return nil, nil, err
		}
		parsed, err := check.Parse(source, v.flowsBeside(file))
		add(Case{ID: file}, parsed, err)
	}
	if len(req.Files) > 0 {
		return cases, jobs, nil
	}
	for _, s := range v.savedChecks() {
		if !s.regressed() {
			add(Case{ID: s.id, Title: s.failure(check.Result{}).Title}, s.check, s.err)
		}
	}
	return cases, jobs, nil
}

// flowsBeside finds flows among the project's, then in a flows folder beside a check file.
func (v *view) flowsBeside(file string) check.Flows {
	return func(name string) (string, bool) {
		if source, ok := v.flows(name); ok || !isPlainName(name) {
			return source, ok
		}
		data, _ := disk.Read(filepath.Join(filepath.Dir(file), string(flowKey(name))+".check")) // Unreadable is as good as absent.
		source, err := text.Decode(data)
		return source, data != nil && err == nil
	}
}

func (v *view) startToVerify(ctx context.Context) (stop func(), err error) {
	dir, remove, err := proc.TempDir("longhaul-verify-")
	if err != nil {
		return nil, err
	}
	tell(ctx, "starting the app", 0, 0)
	options, _, err := v.appOptions(filepath.Join(dir, appLog))
	if err == nil {
		err = appRefusal(v.p.app.start(ctx, options), "")
	}
	if err != nil {
		remove()
		return nil, err
	}
	return func() { v.p.app.stop(); remove() }, nil
}

func (v *view) verifyGate(ctx context.Context, command string, env check.Env) Case {
	tell(ctx, "running the gate "+text.Line(command, 60), 0, 0)
	started := time.Now()
	output, err := runCommand(ctx, command, env)
	c := Case{ID: "gate", Title: command, Outcome: OutcomePassed, Millis: time.Since(started).Milliseconds()}
	if err != nil {
		c.Outcome, c.Why, c.Output = OutcomeFailed, err.Error(), text.Tail(output, 2000)
		if v.records[gateKey(command)] == nil && v.passing() < len(v.features) {
			c.Outcome, c.Why = OutcomeSkipped, c.Why+"; it has never been green, so it binds only once every feature passes"
		}
	}
	return c
}
