package git

import (
	"fmt"
	"testing"
	"time"

	"example.com/longhaul/internal/git/gittest"
)

// BenchmarkCheckpoint times the git work of a checkpoint, and reports how it compares with
// `git add -A && git commit` on the same edits.
func BenchmarkCheckpoint(b *testing.B) {
	for _, size := range []struct{ files, changed int }{{5000, 10}, {50000, 10}, {50000, 20000}} {
		b.Run(fmt.Sprintf("%d of %d files", size.changed, size.files), func(b *testing.B) {
			p, version := newProject(b), 0
			edit := func(files int) {
				version++
				for i := range files {
					p.put(fmt.Sprintf("src/%d/%d.js", i%200, i), fmt.Sprintln(i, version))
				}
			}
			edit(size.files)
			time.Sleep(time.Second) // Git reads files again that are as new as the index.
			gittest.Commit(b, p.Dir, "first")
			var plain time.Duration
			for b.Loop() {
				b.StopTimer()
				edit(size.changed)
				start := time.Now()
				p.git("add", "-A")
				p.git("commit", "-qm", "plain")
				plain += time.Since(start)
				edit(size.changed)
				time.Sleep(50 * time.Millisecond)
				b.StartTimer()

				p.fingerprint()
				status := p.state()
				must(p.Fingerprint(b.Context(), status.Head, status.Changes, nil))
				p.Hazards(status.Changes, nil)
				p.commit(Paths(status.Changes)...)
				p.fingerprint()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(plain), "x-plain")
		})
	}
}
