package check

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"
)

// A Job is one check to replay.
type Job struct {
	ID       string
	Check    *Check
	Alone    bool          // it is known to pass only alone
	Must     bool          // it runs whatever the budget
	Estimate time.Duration // how long it took last time, if known
	Shots    string        // as in Options
}

// An Outcome is what became of a Job.
type Outcome struct {
	ID      string
	Ran     bool
	Result  Result
	Retried bool   // it failed at first, and Result is the second try, made alone
	First   Result // the try that failed, if Retried
	Crowded bool   // the first try ran beside others, and was not cut short by the browser's death
}

// ReplayOptions tune a replay.
type ReplayOptions struct {
	Budget   time.Duration               // no job starts that would end after it; 0 is no limit
	Reset    func(context.Context) error // called before each second try
	Progress func(done, total int)       // never called twice at once
	Workers  int                         // how many checks run side by side; 0 chooses by the number of cores
}

// Replay runs jobs side by side, taking them in order, and gives each that fails a second try alone.
// Outcomes are in the order of jobs. A job that the budget leaves out, or that ctx cuts short, has Ran false.
// The first job that is not a must always runs too, so that a check longer than the budget still gets its turn.
func (r *Runner) Replay(ctx context.Context, jobs []Job, env Env, o ReplayOptions) []Outcome {
	if o.Workers <= 0 {
		o.Workers = min(3*runtime.GOMAXPROCS(0), 16)
	}
	p := &replay{runner: r, jobs: jobs, env: env, options: o, outcomes: make([]Outcome, len(jobs))}
	for i, job := range jobs {
		p.outcomes[i].ID = job.ID
	}
	if o.Progress != nil && len(jobs) > 0 {
		o.Progress(0, len(jobs))
	}
	p.firstTries(ctx)
	for i, first := range p.outcomes {
		if first.Ran && !settled(jobs[i], first.Result) {
			p.secondTry(ctx, i)
		}
	}
	return p.outcomes
}

type replay struct {
	runner   *Runner
	jobs     []Job
	env      Env
	options  ReplayOptions
	outcomes []Outcome

	mu   sync.Mutex
	done int
}

// settled reports whether a first try is the last. A live check costs money, so it gets no second.
func settled(job Job, first Result) bool { return first.OK || first.Unavailable || job.Check.Live }

// firstTries runs the jobs that can share the app, then those that cannot. The latter book their time
// at their own place in the order, or a budget would always leave them out.
func (p *replay) firstTries(ctx context.Context) {
	start := time.Now()
	var booked time.Duration
	var alone, crowd []int
	var running sync.WaitGroup
	slots := make(chan struct{}, p.options.Workers)
	oldest := slices.IndexFunc(p.jobs, func(job Job) bool { return !job.Must })
	for i, job := range p.jobs {
		slots <- struct{}{}
		switch budget := p.options.Budget; {
		case ctx.Err() != nil, i > oldest && !job.Must && budget > 0 && time.Since(start)+booked+job.Estimate > budget:
			p.progress()
			<-slots
		case job.Alone || job.Check.Alone:
			alone = append(alone, i)
			if booked += job.Estimate; job.Estimate == 0 {
				booked += time.Second
			}
			<-slots
		default:
			crowd = append(crowd, i)
			running.Go(func() {
				p.firstTry(ctx, i, p.env)
				<-slots
			})
		}
	}
	running.Wait()
	for _, i := range crowd {
		p.outcomes[i].Crowded = len(crowd) > 1 && p.options.Workers > 1 && !p.outcomes[i].Result.browserLost
	}
	// From here on one check runs at a time, and each sees the address that the last restart gave.
	if restart := p.env.Restart; restart != nil {
		p.env.Restart = func(ctx context.Context) (string, error) {
			url, err := restart(ctx)
			if err == nil {
				p.env.URL = url
			}
			return url, err
		}
	}
	for _, i := range alone {
		p.firstTry(ctx, i, p.env)
	}
}

func (p *replay) firstTry(ctx context.Context, i int, env Env) {
	if ctx.Err() != nil {
		return
	}
	job := p.jobs[i]
	result := p.runner.Run(ctx, job.Check, env, Options{Shots: job.Shots})
	if result.OK || ctx.Err() == nil {
		p.outcomes[i].Ran, p.outcomes[i].Result = true, result
	}
	if settled(job, result) {
		p.progress()
	}
}

func (p *replay) secondTry(ctx context.Context, i int) {
	defer p.progress()
	outcome := &p.outcomes[i]
	var resetErr error
	if p.options.Reset != nil && ctx.Err() == nil {
		resetErr = p.options.Reset(ctx)
	}
	result := p.runner.Run(ctx, p.jobs[i].Check, p.env, Options{Shots: p.jobs[i].Shots})
	if !result.OK && ctx.Err() != nil {
		*outcome = Outcome{ID: outcome.ID}
		return
	}
	if !result.OK && resetErr != nil {
		result.Errors = append([]string{"reset failed: " + resetErr.Error()}, result.Errors...)
		result.fit()
	}
	outcome.First, outcome.Result, outcome.Retried = outcome.Result, result, true
}

func (p *replay) progress() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.done++; p.options.Progress != nil {
		p.options.Progress(p.done, len(p.jobs))
	}
}
