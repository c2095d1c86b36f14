package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/loop"
	"example.com/longhaul/internal/text"
	"example.com/longhaul/prompts"
)

var runExits = map[loop.Ending]exitCode{loop.NeedsOwner: 3, loop.Stalled: 4, loop.OutOfBudget: 5, loop.Interrupted: 130}

func runCommand() *cobra.Command {
	c := loop.Config{Prompt: promptFor}
	var goalFile string
	cmd := &cobra.Command{
		Use:   "run [GOAL] (--host NAME | -- COMMAND...)",
		Short: "Start one fresh agent after another until the project is done",
		Long: `Start a fresh agent process for each agent session, until the project is done.
GOAL is a sentence or a file. It is needed only where there is no feature list yet.
A COMMAND gets its prompt on standard input, and reaches longhaul by MCP or ` + "`longhaul call`" + `.

Ctrl-C once lets the agents finish; twice stops them now. A new run picks up from there.

Exit codes: 0 done, 1 failed, 2 misuse, 3 needs the owner, 4 stalled, 5 out of budget,
130 interrupted.`,
		Example: `  longhaul run --host claude "A kanban board for a small team"
  longhaul run --host codex --parallel 4 --max-time 8h
  longhaul run -- ./my-agent --fast`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				args, c.Command = args[:dash], args[dash:]
			}
			if c.Goal, err = readGoal(args, c.Goal, goalFile); err != nil {
				return misuse{err}
			}
			if c.Dir, err = harness.Locate("."); err != nil {
				return err
			}
			if c.Program, err = os.Executable(); err != nil {
				return err
			}
			c.Output = cmd.OutOrStdout()
			c.JSON, _ = cmd.Flags().GetBool("json")
			ctx, finish, stop := twoInterrupts(cmd.Context())
			defer stop()
			ending, err := loop.Run(ctx, finish, c)
			if _, ok := errors.AsType[loop.UsageError](err); ok {
				return misuse{err}
			}
			if err != nil || ending == loop.Done {
				return err
			}
			return runExits[ending]
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&c.Host, "host", "", "the agent's host: "+strings.Join(loop.Hosts(), ", "))
	flags.StringVar(&c.Model, "model", "", "the model that the host is to use")
	flags.StringArrayVar(&c.HostArgs, "host-arg", nil, "one more `argument` for the host; repeatable")
	flags.StringVar(&c.Goal, "goal", "", "the goal, as a sentence or a file")
	flags.StringVar(&goalFile, "goal-file", "", "a `file` that holds the goal")
	flags.IntVar(&c.Parallel, "parallel", 1, "how many agents work at once, each in a worktree of its own")
	flags.IntVar(&c.MaxSessions, "max-sessions", 0, "stop after so many agent sessions")
	flags.DurationVar(&c.MaxTime, "max-time", 0, "stop after so long, such as 8h")
	flags.Float64Var(&c.MaxCost, "max-cost", 0, "stop at so many US `dollars`, where the host reports cost")
	flags.DurationVar(&c.HungAfter, "session-timeout", time.Hour, "end an agent that has proved or judged nothing for so long; 0 is never")
	flags.DurationVar(&c.RetryFor, "retry-for", 0, "how long to retry a host that fails at once (default 30s, or 6h once it has worked)")
	flags.Bool("json", false, "print each event as a line of JSON")
	cmd.MarkFlagsMutuallyExclusive("goal", "goal-file")
	return cmd
}

func promptFor(role loop.Role, goal string) string {
	return map[loop.Role]prompts.Prompt{
		loop.Planner: prompts.Planner, loop.Initializer: prompts.Initializer, loop.Builder: prompts.CodingSession, loop.Evaluator: prompts.Evaluator,
	}[role].Text(goal)
}

// readGoal returns the goal's text, whichever way it was given.
func readGoal(words []string, goal, file string) (string, error) {
	if len(words) > 0 && goal+file != "" {
		return "", errors.New("the goal was given twice; an agent's command goes after --")
	}
	goal += strings.Join(words, " ")
	// A mistyped file name must not become a night's work.
	if info, err := os.Stat(goal); err == nil && !info.IsDir() || len(strings.Fields(goal)) == 1 && strings.ContainsAny(goal, `./\`) {
		file = goal
	}
	if file == "" {
		return strings.TrimSpace(goal), nil
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	if goal, err = text.Unix(data); err == nil && strings.TrimSpace(goal) == "" {
		err = errors.New(file + " is empty")
	}
	return strings.TrimSpace(goal), err
}

// twoInterrupts closes finish at the first Ctrl-C. The context ends at the second, or when
// the program is told to stop in any other way.
func twoInterrupts(parent context.Context) (ctx context.Context, finish <-chan struct{}, stop func()) {
	ctx, cancel := context.WithCancel(parent)
	signals, first := make(chan os.Signal, 2), make(chan struct{})
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		if <-signals == os.Interrupt {
			close(first)
			<-signals
		}
		cancel()
	}()
	return ctx, first, func() {
		signal.Stop(signals)
		close(signals)
	}
}
