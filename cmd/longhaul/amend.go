package main

import (
	"bufio"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/screen"
	"example.com/longhaul/internal/text"
)

func amendCommand() *cobra.Command {
	var req harness.AmendRequest
	cmd := &cobra.Command{
		Use:   "amend",
		Short: "Accept your edits of the list or the rules, and seal again",
		Long: `The owner's door. Edit the feature list or .longhaul/rules.toml, then run this: it shows how they
differ from the seal, offers the agent's proposals, asks, and seals again. A reworded feature
loses its pass. It always asks at a terminal, so that an agent cannot use it in passing.`,
		Example: `  longhaul amend --reason "Dropped the export feature"
  longhaul amend --attest 17 --reason "I heard the chime myself"
  longhaul amend --accept all --reason "Read them all"`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withProject(cmd, func(ctx context.Context, p *harness.Project) error {
				req.List = absolute(req.List)
				return amend(ctx, p, req, newDialogue(cmd))
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&req.Reason, "reason", "", "why; recorded in the seal, and asked for if not given")
	flags.StringSliceVar(&req.Attest, "attest", nil, "pass these feature `ids` on your word, for what no machine can check")
	flags.StringSliceVar(&req.Accept, "accept", nil, "accept the partial or inherited passes, replaced checks and changed test files of these `ids`, or all")
	flags.StringSliceVar(&req.Unblock, "unblock", nil, "give these blocked `ids`, or all, back to the agent")
	flags.BoolVar(&req.NewList, "new-list", false, "archive the sealed list and its checks, and start a new one")
	flags.StringVar(&req.List, "list", "", "the list's new `path`, if you have moved it")
	return cmd
}

func amend(ctx context.Context, p *harness.Project, req harness.AmendRequest, d *dialogue) error {
	proposals, err := p.Proposals()
	if err != nil {
		return err
	}
	for _, proposal := range proposals {
		d.Printf("%s", screen.Bold.Text("The agent proposes (proposal "+proposal.ID+"):"))
		for _, f := range proposal.Features {
			d.Printf("  + %s", f.Description)
			for _, step := range f.Steps {
				d.Printf("      %s", screen.Dim.Text(step))
			}
		}
		switch strings.ToLower(d.ask(ctx, "Add? [y]es, [n]o, or Enter to decide later:")) {
		case "y", "yes":
			req.Adopt = append(req.Adopt, proposal.ID)
		case "n", "no":
			req.Decline = append(req.Decline, proposal.ID)
		}
	}
	plan, err := p.PlanAmend(ctx, req)
	if err != nil {
		return err
	}
	showPlan(d.Screen, plan)
	if d.lines == nil && len(plan.Lines)+len(proposals) > 0 {
		return errors.New("only the owner can amend, at a terminal; nothing was changed")
	} else if len(plan.Lines) == 0 {
		return nil
	}
	if answer := strings.ToLower(d.ask(ctx, "Seal this? [y/N]")); answer != "y" && answer != "yes" {
		return errors.New("nothing was changed")
	}
	if req.Reason == "" {
		if req.Reason = d.ask(ctx, "Why, for the record?"); req.Reason == "" {
			return errors.New("an amendment needs a reason; nothing was changed")
		}
	}
	done, err := p.Amend(ctx, req, plan)
	if err != nil {
		return err
	}
	d.Printf("%s %s%.10s", screen.Green.Text("Sealed."), done.Note, done.Commit)
	if done.Saved != "" {
		d.Printf("What was not accepted is saved at %s.", done.Saved)
	}
	return nil
}

func showPlan(s *screen.Screen, plan harness.AmendPlan) {
	if len(plan.Lines) == 0 {
		s.Printf("Nothing differs from the seal.")
	}
	styles := map[string]screen.Style{"+": screen.Green, "-": screen.Red, "!": screen.Yellow, "~": screen.Bold, "*": screen.Bold}
	for _, line := range plan.Lines {
		s.Printf("%s", styles[strings.TrimSpace(line)[:1]].Text(strings.ReplaceAll(line, "\n", " ")))
	}
}

// dialogue is a conversation with the person at the terminal, if there is one.
type dialogue struct {
	*screen.Screen
	lines chan string // Nil off a terminal.
}

func newDialogue(cmd *cobra.Command) *dialogue {
	d := &dialogue{Screen: screen.New(cmd.OutOrStdout())}
	if term.IsTerminal(int(os.Stdin.Fd())) && os.Getenv(harness.RunVariable) == "" {
		d.lines = make(chan string)
		go func() {
			defer close(d.lines)
			for in := bufio.NewScanner(os.Stdin); in.Scan(); {
				d.lines <- in.Text()
			}
		}()
	}
	return d
}

// ask returns the person's answer, or "" if there is nobody or they interrupt.
func (d *dialogue) ask(ctx context.Context, question string) string {
	if d.lines == nil {
		return ""
	}
	d.Printf("\n%s", screen.Bold.Text(question))
	select {
	case line := <-d.lines:
		return text.Line(line, 4000)
	case <-ctx.Done():
		return ""
	}
}
