package main

import (
	"github.com/spf13/cobra"

	"example.com/longhaul/server"
)

func serveCommand() *cobra.Command {
	var options server.Options
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the MCP server",
		Long:  "Run the MCP server on standard input and output. An agent's host starts this.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := server.New(options)
			if err != nil {
				return misuse{err}
			}
			defer s.Close()
			ctx, stop := interruptible(cmd)
			defer stop()
			return s.ServeStdio(ctx, cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringArrayVar(&options.Roots, "root", nil, "a `folder` in or under which projects lie; repeatable, the first is the default project")
	cmd.Flags().DurationVar(&options.Hold, "hold", server.DefaultHold, "how long a call waits before it answers that it is still running")
	return cmd
}
