package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/screen"
	"example.com/longhaul/internal/text"
)

func auditCommand() *cobra.Command {
	var history bool
	var base, list string
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Check the seal and the proofs, or the list's whole history",
		Long: `Check that the seal is intact and that each pass has a proof, and list amendments, replaced
checks and changed test files. It runs no check and writes nothing. Exit 1 on a violation.

With --history, read every past version of the list in any repository, adopted or not, and
show the commits that dropped, reworded or mass-flipped features. Exit 1 if no amendment or
proof explains one.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if list != "" && !history {
				return misusef("--list goes with --history")
			}
			return withProject(cmd, func(ctx context.Context, p *harness.Project) error {
				if history {
					report, err := p.History(ctx, absolute(list), base)
					return answer(cmd, report, report.Unexplained() == 0, err, func(*screen.Screen) { report.Print(cmd.OutOrStdout()) })
				}
				audit, err := p.Audit(ctx, base)
				return answer(cmd, audit, audit.OK, err, func(s *screen.Screen) { showAudit(s, audit) })
			})
		},
	}
	cmd.Flags().BoolVar(&history, "history", false, "audit the list's past versions")
	cmd.Flags().StringVar(&base, "base", "", "list only what has changed since this `commit`")
	cmd.Flags().StringVar(&list, "list", "", "with --history, the list's `path` if it is unusual or there are several")
	jsonFlag(cmd)
	return cmd
}

func showAudit(s *screen.Screen, a harness.Audit) {
	showCounts(s, a.State, a.Passing, a.Total, a.Grades)
	if s.Printf(""); a.OK {
		s.Printf("%s The seal is intact, and each pass is what its grade says.", screen.Green.Text("✓"))
	}
	showViolations(s, a.Violations)
	showWarnings(s, a.Warnings)
	if a.Base != "" {
		s.Printf("Changes are listed since %.10s.", a.Base)
	}
	if len(a.Rules) > 0 {
		s.Printf("\n%s\n%s", screen.Bold.Text("Rules that differ from the defaults"), screen.Indent("  ", strings.Join(a.Rules, "\n")))
	}
	if len(a.Amendments) > 0 {
		s.Printf("\n%s", screen.Bold.Text("Amendments"))
	}
	for _, m := range a.Amendments {
		s.Printf("  %s  by the %s  %s", m.Time.Local().Format(time.DateTime), m.By, text.Line(m.Reason, 200))
		for _, line := range m.Summary() {
			s.Printf("      %s", line)
		}
	}
	var inherited []string
	var last harness.Concern
	for _, item := range a.Attention {
		if item.Concern == harness.ConcernInherited {
			inherited = append(inherited, item.ID)
			continue
		}
		if item.Concern != last {
			s.Printf("\n%s", screen.Bold.Text(text.Capitalize(string(item.Concern))))
		}
		if last = item.Concern; item.Detail == "" {
			s.Printf("  %s  %s", item.ID, text.Line(item.Title, 100))
		} else {
			s.Printf("  %s  %s\n      %s", item.ID, text.Line(item.Title, 100), screen.Dim.Text(text.Line(item.Detail, 300)))
		}
	}
	if len(inherited) > 0 {
		s.Printf("\n%s\n  %s", screen.Bold.Text("Inherited, and never checked"), text.Some(inherited, 40))
	}
}
