// Command parallel times `longhaul run` with one agent and with many, on scripted agents that
// take a fixed time for each feature. It prints a Markdown table.
//
//	go run ./bench/parallel                                  # about 10 minutes
//	go run ./bench/parallel -agents 4 -features 8 -work 2s
package main

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"example.com/longhaul/internal/rig"
	"example.com/longhaul/internal/rig/scripted"
)

var (
	agents   = flag.Int("agents", 8, "how many agents to set against one")
	features = flag.Int("features", 24, "features to build")
	work     = flag.Duration("work", 20*time.Second, "how long an agent takes for a feature")
)

func main() {
	scripted.Main()
	if flag.Parse(); flag.NArg() > 0 || *agents < 2 || *features < 1 || *work < 0 {
		flag.Usage()
		os.Exit(2)
	}
	os.Exit(rig.Script(run))
}

func run(t testing.TB) {
	many, one := build(t, *agents), build(t, 1)
	fmt.Printf("| Agents | Seconds for %d features of %v each | Without longhaul's own work | Speed-up |\n|--:|--:|--:|--:|\n", *features, *work)
	row := func(agents int, took time.Duration) {
		rounds := (*features + agents - 1) / agents
		fmt.Printf("| %d | %.1f | %.0f | %.1fx |\n", agents, took.Seconds(), work.Seconds()*float64(rounds), float64(one)/float64(took))
	}
	row(1, one)
	row(*agents, many)
	fmt.Printf("\n%s/%s, %d cores, %s, %s.\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), rig.New(t).Git("version"))
}

// build times a whole run under the default rules, which must build each feature once.
func build(t testing.TB, agents int) time.Duration {
	t.Logf("running with --parallel %d", agents)
	p, plan := rig.Sealed(t, *features), scripted.Plan{Dir: t.TempDir(), Work: *work}
	started := time.Now()
	p.MustRun(append([]string{"run", fmt.Sprint("--parallel=", agents), "--"}, plan.Command()...)...)
	took := time.Since(started)
	rig.Equal(t, "builds", strings.Count(strings.Join(plan.Journal(), "\n"), "built "), *features)
	rig.Contains(t, p.MustRun("audit", "--json"), `"state":"done"`)
	return took
}
