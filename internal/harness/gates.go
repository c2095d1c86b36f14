package harness

import (
	"context"
	"slices"
	"time"

	"example.com/longhaul/internal/text"
)

// gated tells how the gates went.
type gated struct {
	// red gates have never been green, and unavailable ones were green on this code.
	// Both hold back only done.
	red, unavailable []Failure
}

// runGates runs the owner's gates on the current code. One that has ever been green,
// and now fails, refuses the checkpoint.
func (o *op) runGates(ctx context.Context, s *session, all checkpoints) (gated, error) {
	var g gated
	if err := o.loadLedger(); err != nil {
		return g, err
	}
	env, err := o.checkEnv()
	if err != nil {
		return g, err
	}
	for _, command := range o.seal.Rules.Gates {
		k, before := gateKey(command), o.code
		t := o.local.ledger.of(k, string(k))
		if t.reusable(before.fingerprint, s) && o.records[k] != nil {
			continue
		}
		tell(ctx, "running the gate "+text.Line(command, 60), 0, 0)
		started := time.Now()
		var output string
		var gateErr error
		if err := o.watch(ctx, func() error {
			output, gateErr = runCommand(ctx, command, env)
			return nil
		}); err != nil {
			return g, err
		}
		o.local.charge("gates", started)
		if gateErr == nil {
			o.local.ledger.green(k, string(k), before, s, time.Since(started))
			if err := o.bind(ctx, k, command); err != nil {
				return g, err
			}
			continue
		}
		failure := Failure{ID: command, Why: gateErr.Error() + ": " + text.Tail(output, 300)}
		greenHere := slices.ContainsFunc(all, func(c Checkpoint) bool { return c.Complete && c.Code == before.fingerprint })
		if o.records[k] == nil {
			g.red = append(g.red, failure)
			continue
		}
		t.red(greenHere || t.wasGreenOn(before.fingerprint))
		if !t.Unavailable {
			refusal := refuse(GateFailed, "the gate `%s` failed: %v", text.Line(command, 200), gateErr).then("Mend what it reports, then call commit_checkpoint again.")
			refusal.Output, refusal.Log = text.Tail(output, 2000), writeLog(newRun(o.repo), output)
			return g, refusal
		}
		g.unavailable = append(g.unavailable, failure)
	}
	return g, nil
}

// bind records that a gate has been green. The record is the same on every branch.
func (o *op) bind(ctx context.Context, k key, command string) error {
	if o.records[k] != nil {
		return nil
	}
	e := o.edit()
	e.record(k, command).Standing = Passing
	_, err := e.apply(ctx)
	return err
}
