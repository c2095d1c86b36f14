// Command longhaul keeps a coding agent honest across a project too big for one context window.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/screen"
	"example.com/longhaul/server"
)

// exitCode ends the program without another word: the command has said its piece.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

const (
	exitNo     exitCode = 1
	exitMisuse exitCode = 2
)

// misuse is an error in how the program was called.
type misuse struct{ error }

func misusef(format string, args ...any) error { return misuse{fmt.Errorf(format, args...)} }

func main() { os.Exit(run()) }

func run() int {
	root, started := newRoot(), false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil {
			return err
		}
		if dir, _ := cmd.Flags().GetString("directory"); dir != "" {
			if err := os.Chdir(dir); err != nil {
				return err
			}
		}
		started = true
		return nil
	}
	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	stderr := screen.New(os.Stderr)
	stderr.Printf("%s %s", screen.Red.Text("longhaul:"), err)
	if _, ok := errors.AsType[misuse](err); ok || !started {
		stderr.Printf("See `%s --help`.", cmd.CommandPath())
		return int(exitMisuse)
	}
	if refusal, ok := errors.AsType[*harness.Refusal](err); ok {
		for _, line := range append(refusal.Violations, refusal.Output) {
			if line != "" {
				stderr.Printf("%s", screen.Indent("  ", line))
			}
		}
		stderr.Printf("%s", refusal.Next)
	}
	return int(exitNo)
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "longhaul",
		Short: "Keep a coding agent honest across a long project",
		Long: `longhaul keeps a coding agent honest across a project too big for one context window.
A feature passes only when longhaul itself has run a check for it, knows that the
check can fail, and replays it before later commits.

Exit codes: 0 yes, 1 no (refused, failed, tampered), 2 misuse.`,
		Version:       server.Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.PersistentFlags().StringP("directory", "C", "", "run as if started in this folder")
	cobra.EnableCommandSorting = false
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Set up:", []*cobra.Command{
			demoCommand(),
			initCommand(),
			installCommand(),
			doctorCommand(),
		}},
		{"For the owner:", []*cobra.Command{
			runCommand(),
			noteCommand(),
			statusCommand(),
			reportCommand(),
			auditCommand(),
			verifyCommand(),
			amendCommand(),
		}},
		{"For agents and hosts:", []*cobra.Command{
			serveCommand(),
			callCommand(),
			hookCommand(),
		}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	return root
}

// interruptible returns a context that ends when the program is told to stop.
func interruptible(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}

// withProject runs fn on the project that holds the working directory.
func withProject(cmd *cobra.Command, fn func(context.Context, *harness.Project) error) error {
	dir, err := harness.Locate(".")
	if err != nil {
		return answer(cmd, nil, false, err, nil)
	}
	return withProjectAt(cmd, dir, fn)
}

func withProjectAt(cmd *cobra.Command, dir string, fn func(context.Context, *harness.Project) error) error {
	ctx, stop := interruptible(cmd)
	defer stop()
	p := harness.Open(dir, harness.Options{Run: os.Getenv(harness.RunVariable), OneCall: true})
	defer p.Close()
	return fn(ctx, p)
}

// jsonFlag gives a command that reports the --json flag.
func jsonFlag(cmd *cobra.Command) { cmd.Flags().Bool("json", false, "print JSON") }

// answer ends a command that reports: with JSON if asked, else with show. It exits 1
// unless ok.
func answer(cmd *cobra.Command, result any, ok bool, err error, show func(*screen.Screen)) error {
	switch asJSON, _ := cmd.Flags().GetBool("json"); {
	case asJSON:
		if err != nil {
			result, ok = harness.AsRefusal(err), false
		}
		if _, err := fmt.Fprintf(cmd.OutOrStdout(), "%s\n", harness.JSON(result)); err != nil {
			return err
		}
	case err != nil:
		return err
	default:
		show(screen.New(cmd.OutOrStdout()))
	}
	if !ok {
		return exitNo
	}
	return nil
}
