package main

import (
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"example.com/longhaul/internal/hosts"
)

func hookCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "hook",
		Short: "Answer one of Claude Code's hooks",
		Long: `Answer one of Claude Code's hooks, whose event comes as JSON on standard input.
"longhaul install claude-code" sets this up.

  SessionStart  puts the briefing into the agent's context
  PreToolUse    denies edits of the list and of longhaul's files, and names the right tool
  Stop          asks once for a checkpoint or handoff, if work would be left without one

It is silent outside projects that longhaul has adopted, and a fault of its own blocks nothing.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if term.IsTerminal(int(os.Stdin.Fd())) {
				return misusef("hook reads an event from standard input; Claude Code runs it")
			}
			// An error must exit 1: to Claude Code, 2 means block.
			return hosts.Hook(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
}
