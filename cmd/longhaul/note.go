package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/screen"
)

func noteCommand() *cobra.Command {
	var withdraw bool
	cmd := &cobra.Command{
		Use:   "note [TEXT]",
		Short: "Leave a note for the next agent",
		Long: `Leave a note that briefings show, until an agent that started after it has finished.
It changes no file of the project, so it is safe while agents work. With no text, show
the notes that wait.`,
		Example: `  longhaul note "Use the colours in brand.css, not new ones"`,
		RunE: func(cmd *cobra.Command, args []string) error {
			return withProject(cmd, func(ctx context.Context, p *harness.Project) (err error) {
				if withdraw {
					err = p.WithdrawNotes(ctx)
				}
				if err == nil && len(args) > 0 {
					err = p.LeaveNote(ctx, strings.Join(args, " "))
				}
				var result struct {
					Notes []string `json:"notes"`
				}
				if err == nil {
					result.Notes, err = p.WaitingNotes(ctx)
				}
				return answer(cmd, result, true, err, func(s *screen.Screen) {
					if len(result.Notes) == 0 {
						s.Printf("No note is waiting.")
						return
					}
					s.Printf("The next briefing shows:")
					for _, note := range result.Notes {
						s.Printf("%s", screen.Indent("  ", note))
					}
				})
			})
		},
	}
	cmd.Flags().BoolVar(&withdraw, "clear", false, "withdraw the notes that wait")
	jsonFlag(cmd)
	return cmd
}
