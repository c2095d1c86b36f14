package main

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/screen"
	"example.com/longhaul/internal/text"
)

func verifyCommand() *cobra.Command {
	var req harness.VerifyRequest
	var shard, junit string
	cmd := &cobra.Command{
		Use:   "verify [FILE.check…]",
		Short: "Start the app, and run the gates and every saved check",
		Long: `Start the app, and run the gates and the saved check of every passing feature, with no time
budget. It changes no record. On a clean machine it is the last word. Exit 1 on any failure.

Given files and --url, it runs those checks against that app, and needs no project.`,
		Example: `  longhaul verify --shard 2/4 --junit results.xml
  longhaul verify --url http://localhost:3000 checks/*.check`,
		RunE: func(cmd *cobra.Command, files []string) error {
			if err := parseShard(shard, &req); err != nil {
				return err
			}
			if u, err := url.Parse(req.URL); req.URL != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
				return misusef("--url must be like http://localhost:3000")
			}
			if req.Workers < 0 {
				return misusef("--workers must be 1 or more")
			}
			req.Files = files
			dir, err := harness.Locate(".")
			if err != nil && len(files) == 0 {
				return err
			}
			return withProjectAt(cmd, dir, func(ctx context.Context, p *harness.Project) error {
				result, err := verifyShowingProgress(ctx, p, req)
				var unsaved error
				if err == nil && junit != "" {
					unsaved = saveJUnit(junit, result)
				}
				err = answer(cmd, result, result.OK, err, func(s *screen.Screen) { showVerification(s, result) })
				return cmp.Or(unsaved, err)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&req.URL, "url", "", "use the app that is running at this `URL`")
	flags.StringVar(&shard, "shard", "", "run part `I/N` of the checks; part 1 also runs the gates")
	flags.StringVar(&junit, "junit", "", "write JUnit XML to this `file`")
	flags.IntVar(&req.Workers, "workers", 0, "checks to run at once (default: by the number of cores)")
	flags.BoolVar(&req.Live, "live", false, "also run the checks marked live, which may cost money")
	jsonFlag(cmd)
	return cmd
}

func parseShard(shard string, req *harness.VerifyRequest) error {
	if shard == "" {
		return nil
	}
	i, n, _ := strings.Cut(shard, "/")
	req.Shard, _ = strconv.Atoi(i)
	req.Shards, _ = strconv.Atoi(n)
	if req.Shard < 1 || req.Shard > req.Shards {
		return misusef("--shard must be I/N with I from 1 to N, such as 2/4")
	}
	return nil
}

// verifyShowingProgress keeps a clock running, so that a slow check does not look like a hang.
func verifyShowingProgress(ctx context.Context, p *harness.Project, req harness.VerifyRequest) (harness.Verification, error) {
	s, started := screen.New(os.Stderr), time.Now()
	updates := make(chan string)
	var drawing sync.WaitGroup
	drawing.Go(func() {
		defer s.Live()
		for doing, open := <-updates; open; {
			s.Live(fmt.Sprintf("%s  %s", doing, time.Since(started).Round(time.Second)))
			select {
			case doing, open = <-updates:
			case <-time.After(250 * time.Millisecond):
			}
		}
	})
	defer drawing.Wait()
	defer close(updates)
	return p.Verify(harness.WithProgress(ctx, func(doing string, done, total int) {
		if total > 0 {
			doing = fmt.Sprintf("%s %d/%d", screen.Bar(done, total, 30), done, total)
		}
		updates <- doing
	}), req)
}

func showVerification(s *screen.Screen, v harness.Verification) {
	showViolations(s, v.Violations)
	styles := map[harness.Outcome]screen.Style{harness.OutcomeFailed: screen.Red, harness.OutcomeUnavailable: screen.Red}
	for _, c := range v.Cases {
		if c.Outcome == harness.OutcomePassed {
			continue
		}
		style, bad := styles[c.Outcome]
		if !bad {
			style = screen.Yellow
		}
		s.Printf("%s %s", style.Text(string(c.Outcome)), strings.TrimSpace(c.ID+"  "+c.Title))
		if detail := strings.TrimSpace(c.Why + "\n" + text.Tail(c.Output, 1200)); detail != "" {
			s.Printf("%s", screen.Indent("    ", detail))
		}
	}
	if v.Unchecked > 0 {
		s.Printf("%s %s marked passing with no saved check", screen.Yellow.Text("not verified:"), text.Count(v.Unchecked, "feature"))
	}
	mark := screen.Green.Text("✓")
	if !v.OK {
		mark = screen.Red.Text("✗")
	}
	counts := fmt.Sprintf("%d passed, %d failed", v.Count(harness.OutcomePassed)+v.Count(harness.OutcomeFlaky), v.Count(harness.OutcomeFailed))
	for _, outcome := range []harness.Outcome{harness.OutcomeUnavailable, harness.OutcomeSkipped} {
		if n := v.Count(outcome); n > 0 {
			counts += fmt.Sprintf(", %d %s", n, outcome)
		}
	}
	s.Printf("%s %s in %.1f s", mark, counts, float64(v.Millis)/1000)
}
