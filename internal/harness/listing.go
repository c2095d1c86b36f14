package harness

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"example.com/longhaul/internal/text"
)

// Brief is a feature in a list.
type Brief struct {
	ID       string `json:"id"`
	Title    string `json:"title"`
	Category string `json:"category,omitempty"`
	Priority string `json:"priority,omitempty"`
	// Status is blocked, claimed (by another agent), regressed or reopened, or empty for a feature that is none of those.
	Status   string   `json:"status,omitempty"`
	WaitsFor []string `json:"waits_for,omitempty"`
}

// Detail is a feature in full.
type Detail struct {
	Brief
	Description string   `json:"description,omitempty"`
	Steps       []string `json:"steps"`
	DependsOn   []string `json:"depends_on,omitempty"`
	Passes      bool     `json:"passes"`
	Grade       Grade    `json:"grade,omitempty"`
	Reason      string   `json:"reason,omitempty"`
	Attempts    int      `json:"attempts,omitempty"`
	LastGreen   string   `json:"last_green,omitempty"`
	// Check is the saved check. Contract is the one agreed at the claim, where they differ,
	// and ContractDiff has the lines that the saved one dropped (-) and gained (+).
	Check        string   `json:"check,omitempty"`
	Contract     string   `json:"contract,omitempty"`
	ContractDiff []string `json:"contract_diff,omitempty"`
	NoBrowser    string   `json:"no_browser,omitempty"`
	Replaced     string   `json:"replaced_for,omitempty"`
	Pictures     []string `json:"pictures,omitempty"`
}

func (v *view) brief(f *feature) Brief {
	b := Brief{ID: f.id, Title: text.Line(f.Title, 160), Category: text.Line(f.Category, 40), Priority: text.Line(f.Priority, 20)}
	if f.record.Blocked {
		b.Status = string(ConcernBlocked)
	} else if !f.passing && v.roster.taken(f.id) {
		b.Status = string(Claimed)
	} else if !f.passing && f.record.Standing != Passing {
		b.Status = string(f.record.Standing)
	}
	waits := v.waitsFor(f)
	b.WaitsFor = waits[:min(len(waits), 10)]
	return b
}

func (v *view) detail(f *feature) Detail {
	r := f.record
	d := Detail{
		Brief: v.brief(f), Description: f.Description, Steps: f.Steps, DependsOn: f.DependsOn, Passes: f.passing,
		Reason: r.Reason, Attempts: r.Attempts, LastGreen: r.LastGreen, Replaced: r.replacedFor(),
	}
	if d.Title = f.Title; f.passing {
		d.Grade = f.grade()
	}
	if r.Proof != nil {
		d.Check, d.NoBrowser, d.Pictures = v.checks[f.key], r.Proof.NoBrowser, v.pictures(f.key)
	}
	if r.Contract != nil && r.Contract.Check != d.Check {
		if d.Contract = r.Contract.Check; d.Check != "" {
			d.ContractDiff = lineDiff(strings.Split(d.Contract, "\n"), strings.Split(d.Check, "\n"))
		}
	}
	return d
}

// lineDiff returns the lines that only before has, after "- ", then those that only
// after has, after "+ ".
func lineDiff(before, after []string) []string {
	only := func(sign string, lines, others []string) (diff []string) {
		left := map[string]int{}
		for _, line := range others {
			left[line]++
		}
		for _, line := range lines {
			if left[line]--; left[line] < 0 {
				diff = append(diff, sign+line)
			}
		}
		return diff
	}
	return append(only("- ", before, after), only("+ ", after, before)...)
}

// ListRequest selects features.
type ListRequest struct {
	Category string
	Query    string
	ID       string
	Limit    int
	Cursor   string
}

// ListReply is one page of the failing features, or one feature in full.
type ListReply struct {
	Features   []Brief  `json:"features"`
	Feature    *Detail  `json:"feature,omitempty"`
	Total      int      `json:"total"`
	Cursor     string   `json:"cursor,omitempty"`
	Violations []string `json:"violations,omitempty"`
	Next       string   `json:"next"`
}

const (
	defaultPage = 10
	// pageBytes leaves room in a reply for what goes beside the features.
	pageBytes = 3400
)

// List returns the failing features in working order. It writes nothing.
func (p *Project) List(ctx context.Context, req ListRequest) (ListReply, error) {
	v, err := p.load(ctx, ifChanged, "")
	if err != nil {
		return ListReply{}, err
	}
	if err := v.requireReadableList(ctx); err != nil {
		return ListReply{}, err
	}
	if v, err = v.withTeam(ctx); err != nil {
		return ListReply{}, err
	}
	reply := ListReply{Violations: v.violations, Next: "Take the first: give its `id` here for its steps, or call claim_feature."}
	if req.ID != "" {
		f, err := v.find(req.ID)
		if err != nil {
			return reply, err
		}
		reply.Features, reply.Feature, reply.Total = []Brief{v.brief(f)}, new(v.detail(f)), 1
		if reply.Next = "Build it, then call set_feature_pass with a check that has a `step N` for each step."; f.proved() {
			reply.Next = "It passes. To see it work, give its check to try_check."
		}
	} else if err := v.page(req, &reply); err != nil {
		return reply, err
	}
	switch {
	case len(v.violations) > 0:
		reply.Next = v.howToMend()
	case !v.sealed:
		reply.Next = "Call init_project before any work."
	case reply.Total == 0:
		reply.Next = "No failing feature matches. Call read_progress for the project's state."
	}
	return reply, nil
}

func (v *view) page(req ListRequest, reply *ListReply) error {
	start, err := strconv.Atoi(cmp.Or(req.Cursor, "0"))
	if err != nil || start < 0 || req.Limit < 0 {
		return refuse(BadInput, "the cursor or the limit is not one that this tool takes").then("Give a `cursor` from an earlier reply or none, and a positive `limit`.")
	}
	matching := v.queue()
	if ready := v.workable(); v.roster != nil {
		matching = append(v.roster.arrange(ready), matching[len(ready):]...)
	}
	if req.Category != "" || req.Query != "" {
		words := strings.Fields(strings.ToLower(req.Query))
		matching = slices.DeleteFunc(slices.Clone(matching), func(f *feature) bool { return !f.matches(req.Category, words) })
	}
	reply.Total = len(matching)
	size := len(JSON(reply.Violations))
	for i := start; i < len(matching); i++ {
		b := v.brief(matching[i])
		if size += len(JSON(b)) + 1; i > start && (size > pageBytes || i-start == cmp.Or(req.Limit, defaultPage)) {
			reply.Cursor = strconv.Itoa(i)
			break
		}
		reply.Features = append(reply.Features, b)
	}
	return nil
}

func (f *feature) matches(category string, words []string) bool {
	if category != "" && !strings.EqualFold(strings.TrimSpace(category), f.Category) {
		return false
	}
	if len(words) == 0 {
		return true
	}
	all := strings.ToLower(strings.Join(append([]string{f.id, f.Title, f.Description}, f.Steps...), "\n"))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(all, word) })
}

// Summary is a feature and its state.
type Summary struct {
	Brief
	Passes bool  `json:"passes"`
	Grade  Grade `json:"grade,omitempty"`
}

// Features returns every feature, in file order.
func (p *Project) Features(ctx context.Context) ([]Summary, error) {
	v, err := p.load(ctx, ifChanged, "")
	if err != nil {
		return nil, err
	}
	return mapped(v.features, func(f *feature) Summary {
		s := Summary{Brief: v.brief(f), Passes: f.passing}
		if f.passing {
			s.Grade = f.grade()
		}
		return s
	}), v.requireReadableList(ctx)
}
