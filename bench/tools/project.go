package main

import (
	"bufio"
	"bytes"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/longhaul/internal/check"
	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/progress"
	"example.com/longhaul/internal/rig"
	"example.com/longhaul/internal/spec"
	"example.com/longhaul/internal/text"
)

// A shape is the size of a project. Each proven feature has a proof, a saved check and an
// agent session on record. Notes counts the entries of the progress file.
type shape struct{ features, proven, files, notes, commits int }

// lateInARun is the shape that a long run leaves: nine features in ten are proven.
func lateInARun(features, files, commits int) shape {
	proven := features * 9 / 10
	return shape{features, proven, files, proven, commits}
}

type project struct {
	*rig.Project
	shape
	// adoption is how long `longhaul init` took.
	adoption time.Duration
	timings  map[int]timing
	rounds   int
}

// build makes a project. Proving thousands of features through the tools would take hours,
// so it writes their records itself, and has `longhaul audit` vouch for them.
func build(t testing.TB, s shape) *project {
	t.Logf("building a project of %+v", s)
	p := &project{Project: rig.New(t), shape: s, timings: map[int]timing{}}
	p.Git("init", "-q")
	p.importCommits(func(h *importer) {
		h.commit("Add the code")
		for n := range s.files {
			h.file(fmt.Sprintf("src/%d/%d.js", n/100, n), fmt.Appendf(nil, "export const value = %d;\n", n))
		}
	})
	p.Write("feature_list.json", rig.Features(s.features), harness.RulesPath, "agent_may_add = true\nmax_attempts = 0\n")
	p.adoption = timed(func() { p.MustRun("init") })
	p.importCommits(p.pastWork)
	p.Git("repack", "-adq", "--window=0")

	var audit harness.Audit
	decode(t, p.MustRun("audit", "--json"), &audit)
	if audit.Passing != s.proven || !audit.OK {
		t.Fatalf("longhaul does not accept the project: %+v", audit)
	}
	return p
}

// pastWork spreads the proofs and the notes evenly over the commits.
func (p *project) pastWork(h *importer) {
	list := rig.Features(p.features)
	parsed, err := spec.Parse([]byte(list))
	must(p.T, err)
	notes, proven, noted := []byte(p.Read(progress.DefaultName)), 0, 0
	for i := 1; i <= p.commits; i++ {
		h.commit(fmt.Sprintf("Work, part %d\n\nLonghaul-Code: %s", i, text.Digest(strconv.Itoa(i))))
		if i == 1 {
			fmt.Fprintln(h, "from refs/heads/main^0")
		}
		due := p.proven * i / p.commits
		list = strings.Replace(list, `"passes": false`, `"passes": true`, due-proven)
		for ; proven < due; proven++ {
			p.prove(h, proven+1, parsed.Features[proven].Meaning)
		}
		for ; noted < p.notes*i/p.commits; noted++ {
			notes = fmt.Appendf(notes, "\n## Checkpoint %d (longhaul, %s)\n- Agent: scripted\n- Work: Build part %[1]d\n- Next: %[3]s\n",
				noted+2, h.now.Format("2006-01-02 15:04 UTC"), handoff)
		}
		h.file("feature_list.json", []byte(list))
		h.file(progress.DefaultName, notes)
	}
}

const handoff = "Each part is one script in parts/, which prints what it has done. Run it from that folder."

// timing is what a work tree remembers of a check's last run.
type timing struct {
	Essence string    `json:"essence"`
	Ran     time.Time `json:"ran"`
	Millis  int64     `json:"ms"`
	Green   time.Time `json:"green"`
	Code    string    `json:"code"`
	Session string    `json:"session"`
}

// prove writes what the agent session that built feature n would have left.
func (p *project) prove(h *importer, n int, meaning string) {
	id, source, at := strconv.Itoa(n), rig.Check(n), h.now.Add(time.Duration(n)*time.Millisecond)
	ran := p.slowRun(n, at)
	code, session := ran.Code, fmt.Sprintf("%s-%06d", at.Format("20060102-150405"), n)
	record := &harness.Record{ID: id, Revision: 1, Meaning: meaning, Standing: harness.Passing, Grade: harness.Green, Proof: &harness.Proof{
		Check: text.Digest(source), Essence: ran.Essence, Code: code, Time: at, Session: session, Agent: "scripted", New: true,
	}}
	log := &harness.SessionLog{ID: session, Agent: "scripted", Started: at, Ended: at, Checkpoints: []harness.Checkpoint{{
		Number: n + 1, Time: at, Message: "Build part " + id, Next: handoff, Passing: n, Total: p.features, Passed: []string{id}, Code: code,
	}}}
	h.signed(harness.OwnDir+"/proofs/"+id+".json", record, &record.Signature)
	h.signed(harness.OwnDir+"/sessions/"+session+".json", log, &log.Signature)
	h.file(harness.OwnDir+"/checks/"+id+".check", []byte(source))
	h.file("parts/"+id+".sh", fmt.Appendf(nil, "echo part %d works\n", n))
	p.timings[n] = ran
}

func (p *project) slowRun(n int, at time.Time) timing {
	parsed, err := check.Parse(rig.Check(n), nil)
	must(p.T, err)
	code := text.Digest(strconv.Itoa(n))
	return timing{parsed.Essence, at, time.Hour.Milliseconds(), at, code, at.Format("20060102-150405-000000")}
}

// shortenReplay has the old checks seem too slow for the replay's budget. A replay then
// runs just one of them, and what is timed is longhaul's own work.
func (p *project) shortenReplay() { p.Write(timingsPath, string(harness.JSON(p.timings))) }

const timingsPath = ".git/longhaul/timings.json"

// replayed is how long the old checks took that have run since shortenReplay.
func (p *project) replayed() (took time.Duration) {
	var now map[int]timing
	decode(p.T, p.Read(timingsPath), &now)
	for n, before := range p.timings {
		if now[n].Millis != before.Millis {
			took += time.Duration(now[n].Millis) * time.Millisecond
		}
	}
	return took
}

// importer writes a stream for `git fast-import`.
type importer struct {
	*bufio.Writer
	now time.Time
}

// importCommits adds commits to the branch, and checks the last one out.
func (p *project) importCommits(write func(*importer)) {
	var said bytes.Buffer
	cmd := exec.Command("git", "fast-import", "--quiet")
	cmd.Dir, cmd.Stderr = p.Dir, &said
	stdin, err := cmd.StdinPipe()
	must(p.T, err)
	must(p.T, cmd.Start())
	h := &importer{bufio.NewWriter(stdin), time.Now().UTC().Truncate(time.Second).Add(-time.Duration(p.commits+1) * time.Minute)}
	write(h)
	_, _ = h.Flush(), stdin.Close() // Git tells if the stream was cut short.
	if err := cmd.Wait(); err != nil {
		p.T.Fatalf("git fast-import: %v\n%s", err, &said)
	}
	p.Git("reset", "-q", "--hard")
}

func (h *importer) commit(message string) {
	h.now = h.now.Add(time.Minute)
	fmt.Fprintf(h, "commit refs/heads/main\ncommitter Test <test@example.com> %d +0000\ndata %d\n%s\n", h.now.Unix(), len(message), message)
}

func (h *importer) file(path string, data []byte) {
	fmt.Fprintf(h, "M 100644 inline %s\ndata %d\n%s\n", path, len(data), data)
}

func (h *importer) signed(path string, v any, s *harness.Signature) {
	s.Sum = text.Digest(path, string(harness.JSON(v)))
	h.file(path, harness.JSON(v))
}
