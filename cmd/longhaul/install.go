package main

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/hosts"
	"example.com/longhaul/internal/screen"
	"example.com/longhaul/internal/text"
)

type installation struct {
	Host   string            `json:"host"`
	Undo   bool              `json:"undo"`
	DryRun bool              `json:"dry_run"`
	Files  []*hosts.Settings `json:"files"`
	// Path says how to put longhaul on PATH, if the settings need it there and it is not.
	Path string `json:"path_advice,omitempty"`
}

func installCommand() *cobra.Command {
	var in installation
	var names []string
	for _, h := range hosts.All {
		names = append(names, h.Name)
	}
	cmd := &cobra.Command{
		Use:   "install HOST",
		Short: "Add longhaul to an agent's host, such as Claude Code",
		Long: `Add longhaul to a host's settings, and keep everything else in them as it is.

  claude-code     .mcp.json, and hooks in .claude/settings.json, in this project
  cursor          .cursor/mcp.json in this project
  vscode          .vscode/mcp.json in this project
  claude-desktop  your own settings, which then name this project
  codex           ~/.codex/config.toml, for every project
  gemini          ~/.gemini/settings.json, for every project

An agent that may call longhaul's tools can run shell commands through them.`,
		Example: `  longhaul install claude-code
  longhaul install codex --dry-run
  longhaul install cursor --undo`,
		ValidArgs: names,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || !slices.Contains(names, args[0]) {
				return misusef("name one of the hosts: %s", strings.Join(names, ", "))
			}
			host := hosts.All[slices.Index(names, args[0])]
			err := in.run(host)
			return answer(cmd, in, true, err, func(s *screen.Screen) { in.show(s, host) })
		},
	}
	cmd.Flags().BoolVar(&in.DryRun, "dry-run", false, "say what would change, and change nothing")
	cmd.Flags().BoolVar(&in.Undo, "undo", false, "take longhaul out of the settings again")
	jsonFlag(cmd)
	return cmd
}

func (in *installation) run(host hosts.Host) error {
	project, err := harness.Locate(".")
	if err != nil && host.NeedsProject() {
		return harness.Refuse(harness.BadInput, err.Error(), "Go to the project's folder, or name it with -C, and run this again.")
	}
	if in.Files, err = host.Plan(project, in.Undo); err != nil {
		return harness.Refuse(harness.BadInput, err.Error(), "Nothing was changed. Mend the file, and run this again.")
	}
	if in.Host = host.Name; host.Shared() && !in.Undo {
		in.Path = hosts.PathAdvice()
	}
	for _, file := range in.Files {
		if err == nil && !in.DryRun {
			err = file.Save()
		}
	}
	return err
}

func (in *installation) show(s *screen.Screen, host hosts.Host) {
	changed := false
	for _, file := range in.Files {
		if len(file.Edits) == 0 {
			continue
		}
		changed = true
		verb := "change"
		if !file.Existed {
			verb = "create"
		} else if file.Emptied {
			verb = "delete"
		}
		if in.DryRun {
			verb = "Would " + verb
		} else {
			verb = text.Capitalize(verb) + "d"
		}
		s.Printf("%s %s\n%s", screen.Green.Text(verb), nearby(file.Path), screen.Indent("  ", strings.Join(file.Edits, "\n")))
	}
	switch {
	case !changed && in.Undo:
		s.Printf("Nothing to undo: longhaul is not set up for %s here.", host.Title)
	case !changed:
		s.Printf("Nothing to change: longhaul is already set up for %s.", host.Title)
	case in.Undo || in.DryRun:
	case host.Shared():
		s.Printf("\nCommit these settings: they hold no personal paths.\n%s", host.Next)
	default:
		s.Printf("\n%s", host.Next)
	}
	if in.Path != "" {
		s.Printf("%s longhaul is not on your PATH, so %s cannot start it yet.\n%s", screen.Yellow.Text("But"), host.Title, in.Path)
	}
}

// nearby shortens a path that lies under the working directory.
func nearby(path string) string {
	if wd, ok := harness.Within(".", "."); ok {
		if rel, err := filepath.Rel(wd, path); err == nil && filepath.IsLocal(rel) {
			return rel
		}
	}
	return path
}
