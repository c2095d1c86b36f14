package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/longhaul/internal/text"
	"example.com/longhaul/server"
)

func callCommand() *cobra.Command {
	options := server.Options{Hold: -1, OneCall: true}
	cmd := &cobra.Command{
		Use:   "call TOOL [JSON]",
		Short: "Call one tool, and print its reply",
		Long: `Call one tool, wait until it has finished, and print its reply as JSON. With "-" for JSON,
the arguments are read from standard input. An app that the call started ends with it.
The exit code is 1 if the call was refused or its check failed.`,
		Example: `  longhaul call read_progress
  longhaul call try_check '{"check": "goto /\nsee Welcome"}'`,
		Args: cobra.RangeArgs(1, 2),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			s, err := server.New(options)
			if err != nil || len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return toolNames(s), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := server.New(options)
			if err != nil {
				return misuse{err}
			}
			defer s.Close()
			if s.MCP().GetTool(args[0]) == nil {
				return misusef("there is no tool %q; the tools are %s", args[0], strings.Join(toolNames(s), ", "))
			}
			arguments, err := readArguments(cmd.InOrStdin(), args[1:])
			if err != nil {
				return misusef("the arguments must be one JSON object: %w", err)
			}
			ctx, stop := interruptible(cmd)
			defer stop()
			reply, err := s.Call(ctx, args[0], arguments)
			if err != nil {
				return err
			}
			if _, err := fmt.Fprintf(cmd.OutOrStdout(), "%s\n", reply.JSON); err != nil {
				return err
			}
			verdict := struct{ OK bool }{true}
			if err := json.Unmarshal(reply.JSON, &verdict); err != nil || verdict.OK && !reply.Refused {
				return err
			}
			return exitNo
		},
	}
	cmd.Flags().StringArrayVar(&options.Roots, "root", nil, "a `folder` in or under which projects lie, as for serve")
	return cmd
}

func toolNames(s *server.Server) []string { return slices.Sorted(maps.Keys(s.MCP().ListTools())) }

func readArguments(stdin io.Reader, args []string) (map[string]json.RawMessage, error) {
	arguments := map[string]json.RawMessage{}
	if len(args) == 0 {
		return arguments, nil
	}
	source := args[0]
	if source == "-" {
		data, err := io.ReadAll(stdin)
		if err != nil {
			return nil, err
		}
		if source, err = text.Decode(data); err != nil {
			return nil, err
		}
	}
	err := json.Unmarshal([]byte(source), &arguments)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = errors.New("this is a JSON " + wrong.Value)
	}
	return arguments, err
}
