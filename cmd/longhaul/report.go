package main

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/report"
	"example.com/longhaul/internal/screen"
)

func reportCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Write one HTML page that says what happened, and whether to believe it",
		Long: `Write one self-contained HTML page, and print its path: the state, what needs you, passing
features over time, each feature's steps beside its check, and the agent sessions. It runs no
check, and works before adoption. The page goes into the git directory, where no checkpoint
commits it. With --json, the page's data is printed too. Exit 1 on a violation.`,
		Example: `  open "$(longhaul report)"
  longhaul report --out ~/Desktop/morning.html`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if out == "-" && cmd.Flags().Changed("json") {
				return misusef("--json and --out - both want standard output")
			}
			return withProject(cmd, func(ctx context.Context, p *harness.Project) error {
				r, err := report.Gather(ctx, p)
				if err != nil {
					return answer(cmd, nil, false, err, nil)
				}
				if out != "-" {
					return answer(cmd, r, len(r.Violations) == 0, r.Save(ctx, p, out), func(s *screen.Screen) { s.Printf("%s", r.Path) })
				}
				page, err := r.Page()
				if err == nil {
					_, err = cmd.OutOrStdout().Write(page)
				}
				return answer(cmd, nil, len(r.Violations) == 0, err, func(*screen.Screen) {})
			})
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "write the page to this `file`, or - for standard output")
	jsonFlag(cmd)
	return cmd
}
