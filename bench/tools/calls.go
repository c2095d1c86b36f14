package main

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/rig"
)

// samples holds the times of named things, in the order that the names first came.
type samples struct {
	names []string
	times map[string][]time.Duration
}

func (s *samples) add(name string, took time.Duration) {
	if s.times == nil {
		s.times = map[string][]time.Duration{}
	}
	if s.times[name] == nil {
		s.names = append(s.names, name)
	}
	s.times[name] = append(s.times[name], took)
}

func (s *samples) median(name string) time.Duration {
	sorted := slices.Sorted(slices.Values(s.times[name]))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

func timed(fn func()) time.Duration {
	start := time.Now()
	fn()
	return time.Since(start)
}

// repeat runs fn as many times as -runs says, or fewer if that would take long.
func repeat(fn func()) {
	const enough = 4 * time.Second
	for n, start := 0, time.Now(); n < *runs && time.Since(start) < enough; n++ {
		fn()
	}
}

// A profile is every tool and command, timed on one project.
type profile struct {
	shape
	stdio, http, call, commands samples
	// memory is the stdio server's after its calls, and largest is the longest reply.
	memory, largest int
}

// measure times a project through each interface, and by its commands.
func measure(p *project) *profile {
	r := &profile{shape: p.shape}
	s := p.stdio()
	r.stdio.add("first call", timed(func() { s.call("read_progress", nil) }))
	repeat(func() { r.round(p, s.call, &r.stdio) })
	r.memory = s.memory()
	s.close()
	s = p.http()
	r.http.add("first call", timed(func() { s.call("read_progress", nil) }))
	repeat(func() { r.round(p, s.call, &r.http) })
	s.close()
	repeat(func() { r.round(p, p.commandLine, &r.call) })
	r.commands.add("init", p.adoption)
	repeat(func() { r.runCommands(p) })
	return r
}

// measureInTurn times projects through stdio and by their commands, a round of each at a
// time, so that a busy spell slows them alike.
func measureInTurn(projects ...*project) (profiles []*profile) {
	var servers []*server
	for _, p := range projects {
		s := p.stdio()
		defer s.close()
		s.call("read_progress", nil)
		servers, profiles = append(servers, s), append(profiles, &profile{shape: p.shape})
	}
	for range min(*runs, 3) {
		for i, r := range profiles {
			r.round(projects[i], servers[i].call, &r.stdio)
			r.memory = servers[i].memory()
			r.runCommands(projects[i])
		}
	}
	return profiles
}

// round calls each tool once: an agent session that builds a feature, and an evaluator's
// that rejects it, so that the next round finds the project as this one did.
func (r *profile) round(p *project, call caller, times *samples) {
	p.rounds++
	p.shortenReplay()
	n := p.proven + 1
	id, source := strconv.Itoa(n), rig.Check(n)
	do := func(name string, args rig.Args) {
		tool, _, _ := strings.Cut(name, " ")
		var reply string
		times.add(name, timed(func() { reply = call(tool, args) }))
		r.largest = max(r.largest, len(reply))
	}
	do("start_session", rig.Args{"agent": "scripted"})
	do("read_progress", nil)
	do("read_progress with a query", rig.Args{"query": "no such words"})
	do("list_failing_features", nil)
	do("claim_feature", rig.Args{"id": id})
	do("run_init", nil)
	p.shortenReplay()
	p.edit(n)
	do("try_check", rig.Args{"check": source})
	do("set_feature_pass", rig.Pass(n, source))
	do("commit_checkpoint", rig.Args{"message": "Build part " + id, "next": handoff, "end_session": true})
	do("smoke_test", nil)
	do("review_feature", rig.Args{"id": id, "accept": false, "notes": "Build it once more."})
	p.Break(n)
	do("rollback", rig.Args{"what": "work"})
	do("add_features", rig.Args{"features": []rig.Args{{"description": fmt.Sprintf("Extra %d works", p.rounds)}}})
	do("init_project again", nil)
}

// edit writes new code for feature n.
func (p *project) edit(n int) {
	p.Write(fmt.Sprintf("parts/%d.sh", n), fmt.Sprintf("echo part %d works # %d\n", n, time.Now().UnixNano()))
}

func (r *profile) runCommands(p *project) {
	for _, line := range []string{"status", "status --rules", "report", "audit", "audit --history", "amend", "doctor", "install cursor --dry-run", "note Hello"} {
		r.commands.add(line, timed(func() { p.MustRun(strings.Fields(line)...) }))
	}
	r.commands.add("verify, one check", timed(func() { p.MustRun("verify", "--shard", fmt.Sprintf("1/%d", max(p.proven, 1))) }))
	for _, event := range []rig.Args{
		{"hook_event_name": "SessionStart"},
		{"hook_event_name": "PreToolUse", "tool_name": "Edit", "tool_input": rig.Args{"file_path": "src/0/0.js"}},
		{"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": rig.Args{"command": "npm test > out.log"}},
		{"hook_event_name": "Stop"},
	} {
		event["cwd"] = p.Dir
		cmd := p.Command("hook")
		cmd.Stdin = bytes.NewReader(harness.JSON(event))
		name := fmt.Sprint("hook ", event["hook_event_name"])
		if tool, ok := event["tool_name"].(string); ok {
			name += ", " + tool
		}
		r.commands.add(name, timed(func() { must(p.T, cmd.Run()) }))
	}
}

// checkpointCost times checkpoints, less the check that each replays, in turn with plain
// commits of one changed file.
func checkpointCost(p *project) (checkpoint, plain time.Duration) {
	s := p.stdio()
	defer s.close()
	var times samples
	for n := p.proven + 1; n < min(p.proven+1+3**runs, p.features); n++ {
		p.shortenReplay()
		s.call("start_session", nil)
		p.shortenReplay()
		p.edit(n)
		s.call("set_feature_pass", rig.Pass(n, rig.Check(n)))
		took := timed(func() { s.call("commit_checkpoint", rig.Args{"message": "Build a part"}) })
		times.add("checkpoint", took-p.replayed())
		p.timings[n] = p.slowRun(n, time.Now())
		p.edit(n)
		times.add("plain", timed(func() { p.Git("add", "-A"); p.Git("commit", "-qm", "Build a part") }))
	}
	return times.median("checkpoint"), times.median("plain")
}
