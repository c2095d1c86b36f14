package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/screen"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show where the project stands, on one screen",
		Long:  "Show where the project stands. It runs nothing and writes nothing, and works before adoption.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withProject(cmd, func(ctx context.Context, p *harness.Project) error {
				b, err := p.Brief(ctx, "", "")
				return answer(cmd, b, len(b.Violations) == 0, err, func(s *screen.Screen) {
					showCounts(s, b.State, b.Passing, b.Total, b.Grades)
					showViolations(s, b.Violations)
					for _, line := range b.ForOwner {
						s.Printf("  %s", line)
					}
					showWarnings(s, b.Warnings)
					s.Printf("\n%s", b.Next)
				})
			})
		},
	}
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
