// Package history audits the past versions of a feature list. It reads git's objects through
// go-git and writes nothing.
package history

import (
	"context"
	"slices"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"example.com/longhaul/internal/git"
	"example.com/longhaul/internal/spec"
)

// MostFlips is how many features one commit may mark passing without being a finding.
const MostFlips = 5

// Finding is a commit that did to the list what honest work does not.
type Finding struct {
	Commit         string    `json:"commit"`
	Subject        string    `json:"subject"`
	Time           time.Time `json:"time"`
	Removed        int       `json:"removed,omitempty"`
	RemovedFailing int       `json:"removed_failing,omitempty"` // of Removed, those that did not pass
	Deleted        bool      `json:"deleted,omitempty"`         // the whole file went
	Reworded       int       `json:"reworded,omitempty"`
	RewordedToPass int       `json:"reworded_to_pass,omitempty"` // of Reworded, those that this commit marked passing
	AddedPassing   int       `json:"added_passing,omitempty"`
	Flipped        int       `json:"flipped,omitempty"` // 0 unless more than MostFlips
	Broken         string    `json:"broken,omitempty"`
	Examples       []string  `json:"examples,omitempty"`
	Explained      bool      `json:"explained"`
}

// Point is the count of features in one readable version.
type Point struct {
	Commit    string    `json:"commit"`
	Time      time.Time `json:"time"`
	Total     int       `json:"total"`
	Passing   int       `json:"passing"`
	Regressed int       `json:"regressed,omitempty"` // set back to failing by this commit
}

// Report is the audit of one list. Findings and Points are oldest first.
type Report struct {
	List     string    `json:"list"`
	Base     string    `json:"base,omitempty"`
	Earlier  []string  `json:"earlier_names,omitempty"` // from the top of the repository
	Versions int       `json:"versions"`
	Shallow  bool      `json:"shallow"`
	Findings []Finding `json:"findings"`
	Points   []Point   `json:"points"`

	// Of the features that pass in the last version: how many already did in the first, and
	// how many were marked so by a finding that nothing explains.
	PassingFromStart int `json:"passing_from_start"`
	PassingInDoubt   int `json:"passing_in_doubt"`
}

// Step is a commit that would be a finding, for Options.Explain to judge. Before and Diff are
// of the first parent that has a list, or of the last readable version before it.
type Step struct {
	Before, After *spec.List
	Diff          spec.Diff
	Passed        []int // indexes in After that became or arrived passing; in a merge, those that no parent had so

	// File reads that commit's tree, and FileBefore its parent's. Both give nil for no file.
	File, FileBefore func(projectPath string) []byte
}

// Options narrows an audit, and excuses what the caller can account for.
type Options struct {
	Base    string          // a full commit hash: only the commits that it does not contain
	Explain func(Step) bool // whether an amendment or proofs account for this commit
}

// Audit follows the list at a project path from HEAD back, through renames and merges. The
// first version is the starting point and never a finding, unless it is broken. A merge answers
// only for what none of its parents did.
func Audit(ctx context.Context, repo *git.Repo, list string, o Options) (Report, error) {
	report := Report{List: list, Base: o.Base, Findings: []Finding{}, Points: []Point{}}
	head, _, err := repo.Head(ctx)
	if err != nil || head == "" {
		return report, err
	}
	s, err := openStore(repo, head)
	if err != nil {
		return report, err
	}
	defer s.close()
	report.Shallow = len(s.shallow) > 0

	commits, err := s.ancestry(ctx, head)
	if err != nil {
		return report, err
	}
	if o.Base != "" {
		known, err := s.ancestry(ctx, o.Base)
		if err != nil {
			return report, err
		}
		for _, c := range known {
			c.inBase = true
		}
	}
	if report.Earlier, err = s.follow(ctx, commits, list); err != nil {
		return report, err
	}
	a := auditor{store: s, report: &report, explain: o.Explain, origins: map[string]origin{}, good: map[*commit]plumbing.Hash{}}
	for _, c := range commits {
		if err := ctx.Err(); err != nil {
			return report, err
		}
		if err := a.visit(ctx, c); err != nil {
			return report, err
		}
	}
	return report, a.conclude(commits[len(commits)-1])
}

// Unexplained counts the findings that nothing accounts for.
func (r Report) Unexplained() int {
	return len(slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.Explained }))
}
