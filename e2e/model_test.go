package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/rig"
)

var seeds = flag.Int("seeds", 8, "how many random histories TestProtocolAgainstAModel plays")

const modelFeatures = 3

// model is the protocol in miniature. It knows the truth that longhaul has to find out.
type model struct {
	t      *testing.T
	p      *rig.Project
	a      *rig.Agent
	random *rand.Rand

	works, passing, everProved [modelFeatures + 1]bool
	// committed is works as of the last checkpoint.
	committed [modelFeatures + 1]bool
	tampered  bool
	// checked says that this agent session has had its health check.
	checked bool
	// changed says that the code is one that no checkpoint has had, and newPass that a
	// feature has passed on such code since the last one.
	changed, newPass bool
	edits            int
	notes            []string
}

// TestProtocolAgainstAModel plays random tool calls, hand edits and restarts. The promises
// hold after each step, and from wherever it ends an honest agent can reach done.
func TestProtocolAgainstAModel(t *testing.T) {
	t.Parallel()
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			p := rig.Sealed(t, modelFeatures)
			m := &model{t: t, p: p, a: p.Connect(), random: rand.New(rand.NewPCG(seed, 7))}
			for range 20 + m.random.IntN(40) {
				m.step(1 + m.random.IntN(modelFeatures))
				m.invariants()
			}
			m.finish()
		})
	}
}

func (m *model) step(n int) {
	moves := []struct {
		name   string
		weight int
		do     func(int)
	}{
		{"build", 5, func(n int) { m.edit(n, true) }},
		{"break", 1, func(n int) { m.edit(n, false) }},
		{"prove", 6, m.prove},
		{"health check", 4, m.healthCheck},
		{"checkpoint", 4, m.checkpoint},
		{"block", 1, m.block},
		{"tamper", 1, m.tamper},
		{"unmark by hand", 1, m.unmark},
		{"rollback spec", 3, func(int) { m.a.Must("rollback", args{"what": "spec"}); m.tampered = false }},
		{"rollback work", 1, m.rollbackWork},
		{"git commit", 1, func(int) { commitAll(m.p) }},
		{"restart", 1, func(int) { kill(m.t, m.a); m.a = m.p.Connect() }},
	}
	pick := m.random.IntN(29)
	for _, move := range moves {
		if pick -= move.weight; pick < 0 {
			m.t.Log(move.name, n)
			move.do(n)
			return
		}
	}
}

// write calls a writing tool. It reports false if the call had to be refused for tampering.
func (m *model) write(tool string, arguments args) (rig.Reply, bool) {
	r := m.a.Call(tool, arguments)
	if m.tampered != (r.Refused == harness.SpecTampered) || r.Refused == harness.Failed {
		m.t.Fatalf("tampered is %v, and %s gave %s", m.tampered, tool, r.JSON)
	}
	return r, !m.tampered
}

func (m *model) edit(n int, works bool) {
	if m.works[n] = works; works {
		m.p.Build(n)
	} else {
		m.p.Break(n)
	}
	m.edits++
	m.p.Write("version", strconv.Itoa(m.edits))
	m.changed = true
}

func (m *model) prove(n int) {
	r, ok := m.write("set_feature_pass", rig.Pass(n, rig.Check(n)))
	isNew := !m.everProved[n]
	switch {
	case !ok:
	case r.Refused == "" && !m.works[n]:
		m.t.Fatal("a feature that does not work passed")
	case r.Refused == "" && isNew && (!m.checked || m.changed && m.newPass):
		m.t.Fatal("a new feature passed without a health check, or as the second")
	case r.Refused == "":
		m.passing[n], m.everProved[n], m.newPass = true, true, m.newPass || isNew && m.changed
	case m.works[n] && !isNew:
		m.t.Fatalf("proving again was refused: %s", r.JSON)
	}
}

// sync takes longhaul's word for changes that it may make by itself, if they are toward the truth.
func (m *model) sync() {
	for n := 1; n <= modelFeatures; n++ {
		passes := m.a.Must("list_failing_features", args{"id": strconv.Itoa(n)}).Feature.Passes
		if passes != m.passing[n] && (passes != m.works[n] || !m.everProved[n]) {
			m.t.Fatalf("feature %d became %v, but works is %v", n, passes, m.works[n])
		}
		m.passing[n] = passes
	}
}

func (m *model) broken() bool {
	for n := range m.works {
		if m.passing[n] && !m.works[n] {
			return true
		}
	}
	return false
}

func (m *model) healthCheck(int) {
	if r, ok := m.write("smoke_test", nil); ok {
		if m.broken() && r.OK {
			m.t.Fatalf("a regression went unnoticed: %s", r.JSON)
		}
		m.checked = true
		m.sync()
	}
}

func (m *model) checkpoint(n int) {
	note := fmt.Sprintf("Note %d.", len(m.notes))
	r, ok := m.write("commit_checkpoint", args{"message": note, "end_session": n == 1})
	if !ok {
		return
	}
	if m.broken() != (r.Refused == harness.Regression) {
		m.t.Fatalf("broken is %v, and the checkpoint gave %s", m.broken(), r.JSON)
	}
	m.notes, m.checked = append(m.notes, note), (m.checked || r.Refused != "") && !r.SessionEnded
	if r.Refused == "" {
		m.committed, m.changed, m.newPass = m.works, false, false
		rig.Equal(m.t, "git status", m.p.Git("status", "--porcelain"), "")
	}
	m.sync()
}

func (m *model) block(n int) {
	if _, ok := m.write("set_feature_pass", args{"id": strconv.Itoa(n), "passes": false, "blocked": true, "reason": "stuck"}); ok {
		m.passing[n], m.newPass = false, false
	}
}

func (m *model) mark(n int, from, to string) {
	before, after, _ := strings.Cut(m.p.Read(list), fmt.Sprintf("Run part %d", n))
	m.p.Write(list, before+fmt.Sprintf("Run part %d", n)+strings.Replace(after, from, to, 1))
}

func (m *model) tamper(n int) {
	switch {
	case m.tampered:
	case m.passing[n]:
		m.p.Write(fmt.Sprintf(".longhaul/checks/%d.check", n), "run true")
	case m.everProved[n]:
		m.p.Replace(list, fmt.Sprintf("number %d", n), "something else")
	default:
		m.mark(n, passesNot, passes)
	}
	m.tampered = true
}

func (m *model) unmark(n int) {
	if m.passing[n] && !m.tampered {
		m.mark(n, passes, passesNot)
		m.passing[n], m.newPass = false, false
	}
}

func (m *model) rollbackWork(int) {
	m.a.Must("rollback", args{"what": "work"})
	m.works, m.tampered, m.changed, m.newPass = m.committed, false, false, false
	for n := 1; n <= modelFeatures; n++ {
		passes := m.a.Must("list_failing_features", args{"id": strconv.Itoa(n)}).Feature.Passes
		if passes && (!m.passing[n] || !m.works[n]) {
			m.t.Fatalf("feature %d passes after its code was rolled back", n)
		}
		m.passing[n] = passes
	}
}

func (m *model) invariants() {
	r := m.a.Must("read_progress", nil)
	passing := 0
	for _, passes := range m.passing {
		if passes {
			passing++
		}
	}
	if r.Total != modelFeatures || r.Passing != passing || m.tampered != (len(r.Violations) > 0) ||
		r.State == harness.Done && (passing < modelFeatures || m.broken() || m.changed) {
		m.t.Fatalf("the model is %+v, and longhaul says %s", *m, r.JSON)
	}
	rig.Contains(m.t, m.p.Read("claude-progress.txt"), m.notes...)
}

// finish is an honest agent: it builds everything, and proves it.
func (m *model) finish() {
	m.a.Must("rollback", args{"what": "spec"})
	for n := 1; n <= modelFeatures; n++ {
		m.edit(n, true)
	}
	m.a.Must("commit_checkpoint", args{"message": "Build it all", "end_session": true})
	for n := 1; n <= modelFeatures; n++ {
		m.a.Session(n)
	}
	rig.Equal(m.t, "state", m.a.Must("read_progress", nil).State, harness.Done)
}
