package main

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/screen"
	"example.com/longhaul/internal/text"
)

func initCommand() *cobra.Command {
	var req harness.InitRequest
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Adopt this project's feature list, or start an empty one",
		Long: `Adopt the feature list, notes and init.sh that this project has, as they are, or start with
an empty list for an agent to fill. It seals the list and commits those files only.`,
		Example: `  longhaul init --gate "npm test"
  longhaul init --goal "A recipe box for the family"`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withProject(cmd, func(ctx context.Context, p *harness.Project) error {
				req.FeatureFile = absolute(req.FeatureFile)
				reply, err := p.Init(ctx, req)
				return answer(cmd, reply, true, err, func(s *screen.Screen) { showInit(s, reply) })
			})
		},
	}
	cmd.Flags().StringVar(&req.Goal, "goal", "", "what to build; saved as app_spec.txt")
	cmd.Flags().StringArrayVar(&req.Gates, "gate", nil, "a test, lint or type-check `command` for each checkpoint; repeatable")
	cmd.Flags().StringVar(&req.FeatureFile, "list", "", "the feature list's `path`, if it is unusual or there are several")
	jsonFlag(cmd)
	return cmd
}

// absolute makes a path typed in this folder mean the same from the project's.
func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil && path != "" {
		return abs
	}
	return path
}

func showInit(s *screen.Screen, r harness.InitReply) {
	s.Printf("%s %s: %s, %d marked passing.", screen.Green.Text("Sealed"), r.List, text.Count(r.Total, "feature"), r.Passing)
	if len(r.Adopted) > 0 {
		s.Printf("  adopted  %s", strings.Join(r.Adopted, ", "))
	}
	if len(r.Created) > 0 {
		s.Printf("  created  %s", strings.Join(r.Created, ", "))
	}
	if r.Commit != "" {
		s.Printf("  commit   %.10s", r.Commit)
	}
	showWarnings(s, r.Warnings)
	if n := r.Grades[harness.Inherited]; n > 0 {
		s.Printf("\nPasses from before today count as inherited (%d): longhaul has never checked them.", n)
	}
	s.Printf("\nYour rules are in %s. Next, give your agent the tools with `longhaul install HOST`,\nor leave it working with `longhaul run --host HOST`.", harness.RulesPath)
}

func showWarnings(s *screen.Screen, warnings []string) {
	for _, warning := range warnings {
		s.Printf("%s %s", screen.Yellow.Text("note:"), warning)
	}
}
