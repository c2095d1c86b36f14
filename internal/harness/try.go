package harness

import (
	"context"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/shell"

	"example.com/longhaul/internal/check"
)

// TryRequest asks for a check to be run.
type TryRequest struct {
	Check string
	// Screenshot forces or forbids a picture. Nil gives one only on failure.
	Screenshot *bool
	// SaveAs is "smoke", or a flow's name followed by arguments to try it with.
	SaveAs string
}

// TryReply tells what a check saw.
type TryReply struct {
	check.Result
	AppOutput string   `json:"app_output,omitempty"`
	Saved     string   `json:"saved,omitempty"`
	Generated []string `json:"generated,omitempty"`
	LogPath   string   `json:"log,omitempty"`
	Note      string   `json:"note,omitempty"`
	Took      Seconds  `json:"elapsed_s,omitempty"`
	Next      string   `json:"next"`
}

// Try runs a check and changes no feature.
func (p *Project) Try(ctx context.Context, req TryRequest) (TryReply, error) {
	started := time.Now()
	return write(ctx, p, func(o *op) (reply TryReply, err error) {
		saveAs, err := shell.Fields(req.SaveAs, func(string) string { return "" })
		if err != nil || len(saveAs) > 0 && !isPlainName(saveAs[0]) {
			return reply, refuse(BadInput, "save_as cannot be %q", req.SaveAs).
				then("Give `smoke`, or a flow's name in letters, digits and dashes, followed by any sample arguments.")
		}
		c, err := o.parse(req.Check, saveAs[min(1, len(saveAs)):]...)
		if err != nil {
			if len(saveAs) == 1 && strings.Contains(req.Check, "{{1}}") {
				err = AsRefusal(err).then("Put a sample for each argument after the flow's name, as in save_as %q.", saveAs[0]+" sample")
			}
			return reply, err
		}
		asked := req.Screenshot != nil
		t, err := o.try(ctx, c, check.Options{Look: true, Picture: asked && *req.Screenshot})
		if err != nil {
			return reply, err
		}
		reply = TryReply{Result: t.Result, AppOutput: t.appOutput, LogPath: t.log, Generated: o.code.generatedNames(), Note: p.oneCallNote()}
		if asked && !*req.Screenshot {
			reply.Picture = nil
		}
		switch {
		case !t.OK:
			o.local.sawRed(c.Essence, t.code)
			reply.Next = "Mend the app or the check, and try again. Outline entries paste in as targets."
		case len(saveAs) == 0:
			reply.Next = "When a check covers each step of your feature, give it to set_feature_pass."
		case strings.EqualFold(saveAs[0], string(smokeKey)):
			reply.Saved, reply.Next = string(smokeKey), "It now runs in every health check and checkpoint."
			err = o.saveSmoke(ctx, c, t)
		default:
			reply.Saved, reply.Next = saveAs[0], "Checks can now say `use "+req.SaveAs+"`."
			err = o.saveFlow(ctx, saveAs[0], c, t)
		}
		reply.Took = Since(started)
		return reply, err
	})
}

func (o *op) saveSmoke(ctx context.Context, c *check.Check, t trial) error {
	if _, err := check.Parse(c.Source, o.flows); err != nil || !c.Asserts || c.Live {
		return refuse(CheckVacuous, "the smoke check must assert something, take no arguments and not be live").
			then("Add a line that fails when the app is broken, such as `see`.")
	}
	if err := o.requireSoundCheck(ctx, c, false); err != nil {
		return err
	}
	return o.saveShared(ctx, smokeKey, string(smokeKey), c, t)
}

// saveFlow stores a flow, unless that would leave a saved check broken or unable to fail.
func (o *op) saveFlow(ctx context.Context, name string, c *check.Check, t trial) error {
	for k, r := range o.records {
		if k != flowKey(name) && strings.EqualFold(string(k), string(flowKey(name))) {
			return refuse(BadInput, "there is a flow %q, and some systems cannot tell the names apart", r.ID).then("Use that spelling, or another name.")
		}
	}
	flows := func(other string) (string, bool) {
		if other == name {
			return c.Source, true
		}
		return o.flows(other)
	}
	for _, s := range o.savedChecks() {
		if s.check == nil || !slices.Contains(s.check.Flows, name) {
			continue
		}
		user, err := check.Parse(s.check.Source, flows)
		if err != nil {
			return refuse(CheckInvalid, "with this flow, the check of %s would not parse: %v", s.id, err).
				then("Keep the flow's arguments as they were, or save it under a new name.")
		}
		if user.Live != s.check.Live || len(user.Skips) != len(s.check.Skips) {
			return refuse(CheckInvalid, "this flow would change what the check of %s runs or skips", s.id).then("Save it under a new name.")
		}
		if user.Essence != s.check.Essence {
			if err := o.requireNotVacuous(ctx, user); err != nil {
				refusal := AsRefusal(err)
				refusal.Why = "with this flow, for " + s.id + ", " + refusal.Why
				return refusal
			}
		}
	}
	return o.saveShared(ctx, flowKey(name), name, c, t)
}

func (o *op) saveShared(ctx context.Context, k key, id string, c *check.Check, t trial) error {
	e := o.edit()
	proof := &Proof{Check: checkDigest(c.Source), Essence: c.Essence, Code: t.code, Time: now()}
	e.saveCheck(e.record(k, id), k, c, proof, "saved again with try_check")
	if s := o.local.mine(o.p.options.Run); s != nil && k == smokeKey {
		s.settle(id)
	}
	_, err := e.apply(ctx)
	return err
}
