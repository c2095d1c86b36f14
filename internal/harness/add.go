package harness

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/spec"
	"example.com/longhaul/internal/text"
)

// Proposal is features that an agent would add, waiting for the owner.
type Proposal struct {
	ID string `json:"id"`
	Signature
	Time     time.Time    `json:"time"`
	Features []spec.Draft `json:"features"`
}

func (p *Proposal) path() string { return proposalsDir + "/" + p.ID + ".json" }

// proposals returns the waiting proposals, oldest first.
func (p *Project) proposals() ([]*Proposal, error) {
	return signedFiles(p, &p.cache.proposals, proposalsDir, func(p *Proposal) time.Time { return p.Time })
}

// AddReply tells what was added.
type AddReply struct {
	Added int    `json:"added"`
	First string `json:"first_id,omitempty"`
	Last  string `json:"last_id,omitempty"`
	// Skipped counts features that the list has already.
	Skipped  int      `json:"skipped,omitempty"`
	Total    int      `json:"total"`
	Commit   string   `json:"commit,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Next     string   `json:"next"`
}

// AddFeatures appends failing features. Once work has begun that needs the owner's
// approval; without it they are kept as a proposal and the call is refused.
func (p *Project) AddFeatures(ctx context.Context, drafts []spec.Draft, approved bool) (AddReply, error) {
	return write(ctx, p, func(o *op) (reply AddReply, err error) {
		if len(drafts) == 0 {
			return reply, refuse(BadInput, "no features were given").then("Call again with `features`.")
		}
		list, fresh, err := appendDrafts(o.list, drafts)
		if err != nil {
			return reply, err
		}
		reply = AddReply{Added: len(fresh), Skipped: len(drafts) - len(fresh), Total: len(list.Features)}
		if reply.Next = "Add more while the list is not complete. Then call start_session."; len(fresh) == 0 {
			return reply, nil
		}
		proposal := &Proposal{ID: text.Digest(string(JSON(fresh)))[:8], Time: now(), Features: fresh}
		e := o.edit()
		amendment := Amendment{By: byAgent}
		if approved {
			amendment.By, amendment.Reason = byOwner, "approved in the agent's host"
			e.files[proposal.path()] = nil
		} else if o.additionsNeedOwner() {
			return reply, o.propose(ctx, proposal)
		}
		if err := cmp.Or(p.requireIdentity(ctx), o.repo.Busy()); err != nil {
			return reply, err
		}
		seal, diff := o.seal.over(list)
		amendment.Added = seal.ids(diff.Added)
		seal.amend(amendment)
		e.seal, e.files[seal.List] = seal, list.Bytes()
		if _, err := e.apply(ctx); err != nil {
			return reply, err
		}
		commit, note, err := o.commitOwn(ctx, "Add "+text.Count(len(fresh), "feature")+" to the list\n")
		reply.First, reply.Last, reply.Commit = amendment.Added[0], amendment.Added[len(amendment.Added)-1], commit
		reply.Warnings = slices.DeleteFunc(append(o.warnings(), note), isBlank)
		return reply, err
	})
}

// additionsNeedOwner reports whether work has begun, and the rules leave additions to the owner.
func (v *view) additionsNeedOwner() bool {
	return !v.seal.Rules.AgentMayAdd && slices.ContainsFunc(v.features, func(f *feature) bool { return f.record.Revision > 0 })
}

func (o *op) propose(ctx context.Context, proposal *Proposal) error {
	if !disk.Exists(o.p.abs(proposal.path())) {
		e := o.edit()
		e.files[proposal.path()] = sign(proposal.path(), proposal)
		if _, err := e.apply(ctx); err != nil {
			return err
		}
	}
	return refuse(OwnerNeeded, "work has begun, so only the owner can add features").
		then("They are kept as proposal %s, for `longhaul amend`. Carry on with the sealed list.", proposal.ID)
}

// appendDrafts returns list with those drafts that it lacks, and those drafts.
func appendDrafts(list *spec.List, drafts []spec.Draft) (*spec.List, []spec.Draft, error) {
	for i, d := range drafts {
		if isBlank(d.Description) || slices.ContainsFunc(d.Steps, isBlank) {
			return nil, nil, refuse(BadInput, "feature %d of this call has an empty description or step", i+1).then("Say what a user can do, then call again.")
		}
	}
	fresh := freshDrafts(list, drafts)
	if len(fresh) == 0 {
		return list, nil, nil
	}
	data, err := list.Append(fresh)
	if err == nil {
		list, err = spec.Parse(data)
	}
	if err != nil {
		return nil, nil, refuse(ListInvalid, "%v", err).then("Nothing was added. Mend that and call again.")
	}
	return list, fresh, nil
}

// freshDrafts drops the drafts that list has already, so that a repeated call adds nothing.
func freshDrafts(list *spec.List, drafts []spec.Draft) []spec.Draft {
	words := func(title string, steps []string) string {
		return strings.Join(strings.Fields(title+" | "+strings.Join(steps, " | ")), " ")
	}
	seen := map[string]bool{}
	if len(drafts) > 0 {
		for _, f := range list.Features {
			seen[words(f.Title, f.Steps)], seen[words(f.Description, f.Steps)] = true, true
		}
	}
	var fresh []spec.Draft
	for _, d := range drafts {
		if w := words(d.Description, d.Steps); !seen[w] {
			seen[w], fresh = true, append(fresh, d)
		}
	}
	return fresh
}
