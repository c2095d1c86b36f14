package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/report"
	"example.com/longhaul/internal/screen"
)

func statusCommand() *cobra.Command {
	var rules bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show where the project stands, on one screen",
		Long: `Show where the project stands: the top of the report, on one screen. It runs nothing and
writes nothing, and works before adoption. Exit 1 on a violation.

With --rules, show for each agent or model name how often each rule fired, what time it
cost, and which key in rules.toml switches it.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withProject(cmd, func(ctx context.Context, p *harness.Project) error {
				o, err := p.Overview(ctx)
				if rules {
					usage := struct {
						Agents []*report.Usage `json:"agents"`
					}{report.Rules(o.Sessions)}
					return answer(cmd, usage, true, err, func(s *screen.Screen) { report.PrintRules(s, usage.Agents) })
				}
				return answer(cmd, o, len(o.Violations) == 0, err, func(s *screen.Screen) {
					showCounts(s, o.State, o.Passing, o.Total, o.Grades)
					report.PrintStatus(s, o, time.Now())
				})
			})
		},
	}
	cmd.Flags().BoolVar(&rules, "rules", false, "show what each rule caught and cost")
	jsonFlag(cmd)
	return cmd
}

func showCounts(s *screen.Screen, state harness.State, passing, total int, grades map[harness.Grade]int) {
	style := map[harness.State]screen.Style{harness.Done: screen.Green, harness.Broken: screen.Red, harness.NeedsOwner: screen.Yellow}[state]
	if style == "" {
		style = screen.Bold
	}
	s.Printf("%s  %s  %d of %d passing", style.Text(string(state)), screen.Bar(passing, total, 24), passing, total)
	var parts []string
	for _, grade := range harness.Grades {
		if grades[grade] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", grades[grade], grade))
		}
	}
	if len(parts) > 0 {
		s.Printf("%s", screen.Dim.Text(strings.Join(parts, " · ")))
	}
}

func showViolations(s *screen.Screen, violations []string) {
	for _, violation := range violations {
		s.Printf("%s %s", screen.Red.Text("tampered:"), violation)
	}
}
