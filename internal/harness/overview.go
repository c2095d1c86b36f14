package harness

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/progress"
	"example.com/longhaul/internal/text"
)

// Overview is what the owner needs to know of the project as a whole.
type Overview struct {
	Status
	// Name is the folder's, and Goal the first line of what is to be built.
	Name   string `json:"name"`
	Goal   string `json:"goal,omitempty"`
	List   string `json:"list,omitempty"`
	Branch string `json:"branch,omitempty"`
	Head   string `json:"head,omitempty"`
	// Rules holds the rules that differ from the defaults.
	Rules      []string    `json:"rules,omitempty"`
	Attention  []Item      `json:"attention"`
	Amendments []Amendment `json:"amendments"`
	// Checkpoint is the latest that was committed. Current says that it saw today's code and checks.
	Checkpoint *Checkpoint `json:"checkpoint,omitempty"`
	Current    bool        `json:"current,omitempty"`
	// Unavailable names the checks that were green on this code and fail on this machine.
	Unavailable []string `json:"unavailable,omitempty"`
	Warnings    []string `json:"warnings,omitempty"`
	// Sessions is oldest first, and includes the one that is open in this work tree.
	Sessions []SessionLog `json:"-"`
}

// Account is the overview with each feature and each agent session in full.
type Account struct {
	Overview
	Features []Story      `json:"features"`
	Log      []SessionLog `json:"sessions"`
	// Commits maps the time of a checkpoint to its commit, where this clone has it.
	Commits map[time.Time]string `json:"commits"`
	// Notes holds the newest notes of a project that has no agent session on record.
	Notes []string `json:"notes,omitempty"`
}

// Story is a feature with the evidence for it.
type Story struct {
	Detail
	// Proved is when its proof was made, by Agent; Commit is the checkpoint that took it.
	Proved time.Time `json:"proved,omitzero"`
	Agent  string    `json:"agent,omitempty"`
	Commit string    `json:"commit,omitempty"`
	// Green is the last time that its check is known to have passed.
	Green        time.Time     `json:"green,omitzero"`
	AcceptedBy   string        `json:"accepted_by,omitempty"`
	Replacements []Replacement `json:"replacements,omitempty"`
	Verdicts     []Verdict     `json:"verdicts,omitempty"`
}

// Overview describes the project, adopted or not. It runs nothing and writes nothing.
func (p *Project) Overview(ctx context.Context) (Overview, error) {
	v, l, c, err := p.look(ctx, "")
	if err != nil {
		return Overview{}, err
	}
	return v.overview(ctx, &l, c)
}

func (v *view) overview(ctx context.Context, l *local, c *code) (o Overview, err error) {
	o = Overview{
		Name: filepath.Base(v.p.Dir), Goal: v.p.goal(), List: v.seal.List, Branch: v.past.branch, Head: v.past.head,
		Rules: defaultRules().changesTo(v.seal.Rules), Amendments: v.seal.Amendments, Warnings: v.warnings(),
	}
	if err := l.loadLedger(v.repo); err != nil {
		return o, err
	}
	if o.Status, err = v.status(*l, c); err != nil || c == nil {
		return o, err
	}
	if o.Attention, err = v.attention(); err != nil {
		return o, err
	}
	o.Unavailable = v.unavailable(l.ledger)
	if o.Sessions, err = v.p.sessionsSoFar(*l); err != nil {
		return o, err
	}
	all, err := v.p.checkpoints()
	if err != nil {
		return o, err
	}
	if o.Checkpoint = all.on(c.fingerprint, v.evidence()); o.Checkpoint != nil {
		o.Current = true
	} else if len(all) > 0 {
		o.Checkpoint = &all[len(all)-1]
	}
	lost, err := v.lostNotes(ctx, c)
	if lost != "" {
		o.Warnings = append(o.Warnings, lost)
	}
	return o, err
}

// goal returns the first line of prose in the goal's file, or "".
func (p *Project) goal() string {
	if p.confine(GoalPath) != nil {
		return ""
	}
	data, _ := disk.Read(p.abs(GoalPath)) // It is a subtitle, and a page does without.
	source, _ := text.Decode(data)
	for line := range strings.Lines(source) {
		if line = strings.Trim(line, "#=- \t\r\n"); line != "" && line[0] != '<' {
			return text.Line(line, 200)
		}
	}
	return ""
}

// sessionsSoFar returns the logs with what this work tree has not yet written to them.
func (p *Project) sessionsSoFar(l local) ([]SessionLog, error) {
	stored, err := p.sessionLogs()
	logs := mapped(stored, func(log *SessionLog) SessionLog { return *log })
	if l.Session == nil {
		return logs, err
	}
	i := slices.IndexFunc(logs, func(log SessionLog) bool { return log.ID == l.Session.Log.ID })
	if i < 0 && !l.Session.isOpen() {
		return logs, err // It belongs to another branch.
	} else if i < 0 {
		i, logs = len(logs), append(logs, l.Session.Log)
	}
	rules := map[string]Cost{}
	maps.Copy(rules, logs[i].Rules)
	for rule, cost := range l.Rules {
		rules[rule] = rules[rule].Plus(cost)
	}
	logs[i].Rules = rules
	return logs, err
}

// Plus returns the sum of two costs.
func (c Cost) Plus(other Cost) Cost { return Cost{c.Count + other.Count, c.Millis + other.Millis} }

// Account is Overview in full.
func (p *Project) Account(ctx context.Context) (a Account, err error) {
	v, l, c, err := p.look(ctx, "")
	if err != nil {
		return a, err
	}
	if a.Overview, err = v.overview(ctx, &l, c); err != nil {
		return a, err
	}
	if a.Log = a.Sessions; len(a.Log) == 0 {
		page, err := progress.Read(p.abs(v.seal.Notes), "", "", 8000)
		if a.Notes = page.Notes; err != nil {
			return a, err
		}
	}
	all, err := p.checkpoints()
	if err != nil {
		return a, err
	}
	if a.Commits, err = v.commitsOf(ctx, all); err != nil {
		return a, err
	}
	a.Features = v.stories(l.ledger, all, a.Commits)
	return a, nil
}

// commitsOf finds each checkpoint's commit by the fingerprint that ends its message.
func (v *view) commitsOf(ctx context.Context, all checkpoints) (map[time.Time]string, error) {
	if v.past.head == "" || len(all) == 0 {
		return nil, nil
	}
	out, err := v.repo.Run(ctx, nil, "rev-list", "--basic-regexp", "--grep=^"+codeTrailer, "--format=%x00%H%n%B", v.past.head, "--")
	byCode := map[string][]string{} // Newest first, since checkpoints may share their code.
	for entry := range strings.SplitSeq(string(out), "\x00") {
		if at := strings.LastIndex(entry, "\n"+codeTrailer); at >= 0 {
			commit, _, _ := strings.Cut(entry, "\n")
			code, _, _ := strings.Cut(entry[at+1+len(codeTrailer):], "\n")
			byCode[code] = append(byCode[code], commit)
		}
	}
	commits := map[time.Time]string{}
	for _, c := range slices.Backward(all) {
		if left := byCode[c.Code]; len(left) > 0 {
			commits[c.Time], byCode[c.Code] = left[0], left[1:]
		}
	}
	return commits, err
}

func (v *view) stories(timings ledger, all checkpoints, commits map[time.Time]string) []Story {
	var full, complete time.Time
	taken := map[string][]time.Time{}
	committed := map[string]time.Time{}
	for _, c := range all {
		if committed[short(commits[c.Time])] = c.Time; c.Full {
			full = c.Time
		}
		if c.Complete {
			complete = c.Time
		}
		for _, id := range c.Passed {
			taken[id] = append(taken[id], c.Time)
		}
	}
	return mapped(v.features, func(f *feature) Story {
		r := f.record
		s := Story{Detail: v.detail(f), AcceptedBy: r.AcceptedBy, Replacements: r.Replaced, Verdicts: r.Verdicts}
		if r.Proof == nil {
			return s
		}
		s.Proved, s.Agent = r.Proof.Time, r.Proof.Agent
		greens := []time.Time{s.Proved}
		if t := timings[f.key]; t != nil && t.Essence == r.Proof.Essence {
			greens = append(greens, t.Green)
		}
		if r.LastGreen != "" {
			greens = append(greens, committed[r.LastGreen])
		}
		if i := slices.IndexFunc(taken[f.id], func(t time.Time) bool { return !t.Before(s.Proved) }); i >= 0 {
			s.Commit = commits[taken[f.id][i]]
			if c, err := v.parseSaved(f.key); err == nil && f.proved() {
				if greens = append(greens, complete); !c.Live {
					greens = append(greens, full, slices.MaxFunc(taken[f.id], time.Time.Compare))
				}
			}
		}
		s.Green = slices.MaxFunc(greens, time.Time.Compare)
		return s
	})
}
