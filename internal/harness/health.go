package harness

import (
	"context"
	"errors"
	"slices"
	"time"

	"example.com/longhaul/internal/text"
)

// health is what an agent session's latest health check found.
type health struct {
	AppError string `json:"app_error,omitempty"`
	// Failing holds the checks that failed without their features being set back.
	Failing []string `json:"failing,omitempty"`
}

func (s *session) health() *health {
	if s == nil {
		return nil
	}
	return s.Health
}

func (h *health) failing() []string {
	if h == nil {
		return nil
	}
	return h.Failing
}

// ailment says what stands in the way of new work, or "".
func (v *view) ailment(h *health) string {
	if h != nil && h.AppError != "" {
		return "the app does not start: " + h.AppError
	}
	failing := idsOf(v.regressed())
	for _, id := range h.failing() {
		if f := v.byID[id]; f == nil && id == string(smokeKey) || f != nil && f.passing {
			failing = append(failing, id)
		}
	}
	if len(failing) > 0 {
		return nowFailing(failing)
	}
	return ""
}

func nowFailing(ids []string) string {
	if len(ids) == 1 {
		return "check " + ids[0] + " used to pass, and now fails"
	}
	return "checks " + text.Some(ids, 10) + " used to pass, and now fail"
}

const mendAdvice = "Mend that first, then call smoke_test. If the app changed on purpose, call set_feature_pass with a new check and a reason " +
	"(for the smoke check, try_check with save_as). If a feature is beyond you, call set_feature_pass with passes false and blocked."

// requireHealthy keeps promise 5: no new feature before this agent session's health
// check, nor while the app is broken or a feature has regressed.
func (o *op) requireHealthy(s *session) error {
	if s.Health == nil {
		return refuse(HealthCheckNeeded, "this agent session has not checked that the app still works").then("Call smoke_test, then call again.")
	}
	if ailment := o.ailment(s.Health); ailment != "" {
		return refuse(Unhealthy, "%s", ailment).then("%s", mendAdvice)
	}
	return nil
}

// Health is the result of a health check.
type Health struct {
	OK       bool   `json:"ok"`
	URL      string `json:"url,omitempty"`
	AppError string `json:"app_error,omitempty"`
	Output   string `json:"output,omitempty"`
	Replayed
	// Demoted features were set back to failing.
	Demoted   []string `json:"demoted,omitempty"`
	Generated []string `json:"generated,omitempty"`
}

// HealthReply is a health check on its own.
type HealthReply struct {
	Health
	Note    string  `json:"note,omitempty"`
	Elapsed Seconds `json:"elapsed_s,omitempty"`
	Next    string  `json:"next"`
}

// CheckHealth starts the app and replays the smoke check and the saved checks: all of
// them, or as many as the time budget allows.
func (p *Project) CheckHealth(ctx context.Context, all bool) (HealthReply, error) {
	started := time.Now()
	return write(ctx, p, func(o *op) (reply HealthReply, err error) {
		s, err := o.session(ctx)
		if err != nil {
			return reply, err
		}
		if reply.Health, err = o.checkIn(ctx, s, all); err != nil {
			return reply, err
		}
		status, err := o.status(o.local, o.code)
		reply.Next, reply.Note, reply.Elapsed = status.Next, p.oneCallNote(), Since(started)
		return reply, err
	})
}

func (o *op) checkHealth(ctx context.Context, s *session, all bool) (Health, error) {
	defer o.local.charge("health_check", time.Now())
	var h Health
	checks := o.savedChecks()
	excused, err := o.tryApp(ctx, needApp(checks))
	if err == nil && excused == nil && needApp(checks) && !o.p.app.serving() {
		err = refuse(AppFailed, "saved checks need a running app, and nothing started a server")
	}
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		h.AppError, h.Output, h.Log, h.NotRun = refusal.Why, refusal.Output, refusal.Log, len(checks)
		if refusal.Code == ForeignApp {
			h.AppError += ". " + refusal.Next
		}
		s.Health = &health{AppError: text.Clip(h.AppError, 500)}
		return h, nil
	} else if err != nil {
		return h, err
	}
	clean := o.code.clean()
	if h.Replayed, err = o.replay(ctx, s, checks, replayPlan{all: all, must: s.health().failing()}); err != nil {
		return h, err
	}
	h.URL, h.Generated = o.p.app.url(), o.code.generatedNames()
	if excused != nil {
		h.AppError, h.Output = excused.Why+". It has never started here, so this stops nothing yet", excused.Output
	}
	s.Health = &health{}
	e := o.edit()
	for i, failure := range h.Failed {
		switch f := o.byID[failure.ID]; {
		case f != nil && !f.passing:
		case f != nil && clean:
			r := e.feature(f)
			r.reopen(Regressed, "its check failed in a health check")
			if r.LastGreen = failure.LastGreen; r.LastGreen == "" {
				r.LastGreen = o.provedIn(ctx, f)
			}
			h.Failed[i].LastGreen, h.Demoted = r.LastGreen, append(h.Demoted, f.id)
		case !slices.Contains(s.Health.Failing, failure.ID):
			s.Health.Failing = append(s.Health.Failing, failure.ID)
		}
	}
	if len(e.records) > 0 {
		_, err = e.apply(ctx)
	}
	h.OK = excused == nil && o.ailment(s.Health) == ""
	return h, err
}

// provedIn returns the newest commit on which, by the committed records alone, f's check
// was green: the last checkpoint that replayed everything, or the one that proved it.
func (o *op) provedIn(ctx context.Context, f *feature) string {
	all, _ := o.p.checkpoints() // The commit is a hint; a demotion does not wait on it.
	for _, c := range slices.Backward(all) {
		if c.Full || slices.Contains(c.Passed, f.id) {
			return short(o.checkpointCommit(ctx, c.Code))
		}
	}
	return ""
}
