package main

import (
	"slices"

	"github.com/spf13/cobra"

	"example.com/longhaul/internal/hosts"
	"example.com/longhaul/internal/screen"
	"example.com/longhaul/server"
)

type diagnosis struct {
	OK       bool            `json:"ok"`
	Version  string          `json:"version"`
	Findings []hosts.Finding `json:"findings"`
}

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check this machine and project, and say how to fix what is wrong",
		Long: `Check git, the shell, the browser, the feature list, the seal and the hosts' settings, and
give the fix for each that is wrong. It changes nothing. Exit 1 if there is a problem.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := interruptible(cmd)
			defer stop()
			d := diagnosis{Version: server.Version(), Findings: hosts.Diagnose(ctx, ".")}
			d.OK = !slices.ContainsFunc(d.Findings, func(f hosts.Finding) bool { return f.Health == hosts.Problem })
			return answer(cmd, d, d.OK, nil, d.show)
		},
	}
	jsonFlag(cmd)
	return cmd
}

func (d diagnosis) show(s *screen.Screen) {
	marks := map[hosts.Health]screen.Styled{hosts.Fine: screen.Green.Text("✓"), hosts.Note: screen.Yellow.Text("·"), hosts.Problem: screen.Red.Text("✗")}
	s.Printf("longhaul %s", d.Version)
	for _, f := range d.Findings {
		s.Printf("%s %-14s  %s", marks[f.Health], f.Part, f.Detail)
		if f.Fix != "" {
			s.Printf("%18s%s", "", screen.Bold.Text(f.Fix))
		}
	}
}
