package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"runtime"
	"time"

	"example.com/longhaul/internal/check"
	"example.com/longhaul/internal/proc"
)

// soak replays sound checks in one runner, as a server does over hours, while other processes keep every core busy.
// A first try that fails is a false failure, even though the second try would hide it.
func soak(url string, replays int) error {
	for range runtime.GOMAXPROCS(0) {
		args, err := proc.ShellArgs("while :; do :; done")
		if err != nil {
			return err
		}
		spinner, err := proc.Start(proc.Command{Args: args})
		if err != nil {
			return err
		}
		defer spinner.Stop()
	}
	runner := check.NewRunner()
	defer runner.Close()

	const batch = 100
	failures, start := 0, time.Now()
	fmt.Println("| Replays | False failures | Seconds | Goroutines | Go heap, MB | With the browser, MB |\n|--:|--:|--:|--:|--:|--:|")
	for done := 0; done < replays; {
		jobs := make([]check.Job, min(batch, replays-done))
		for i := range jobs {
			c, err := check.Parse(checkSource(done+i), nil)
			if err != nil {
				return err
			}
			jobs[i].Check = c
		}
		for _, outcome := range runner.Replay(context.Background(), jobs, check.Env{URL: url}, check.ReplayOptions{}) {
			if outcome.Retried || !outcome.Result.OK {
				failures++
				log.Print(cmp.Or(outcome.First.Why, outcome.Result.Why))
			}
		}
		done += len(jobs)
		runtime.GC()
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		fmt.Printf("| %d | %d | %.0f | %d | %.1f | %.0f |\n", done, failures, time.Since(start).Seconds(), runtime.NumGoroutine(), float64(memory.HeapAlloc)/1e6, float64(treeMemory())/1e6)
	}
	if failures > 0 {
		return fmt.Errorf("%d false failures", failures)
	}
	return nil
}
