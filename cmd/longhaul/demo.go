package main

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"example.com/longhaul/cmd/longhaul/demo"
	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/report"
	"example.com/longhaul/internal/screen"
)

func demoCommand() *cobra.Command {
	var serveApp bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a scripted agent build an app, and have its shortcuts refused",
		Long:  "Watch a scripted agent build a small web app in a temporary folder. It needs git and a browser, and no model.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if serveApp {
				return demo.ServeApp()
			}
			ctx, stop := interruptible(cmd)
			defer stop()
			parent, err := os.MkdirTemp("", "longhaul-demo-")
			if err != nil {
				return err
			}
			dir := filepath.Join(parent, "shopping-list")
			if err := os.Mkdir(dir, 0o755); err != nil {
				return err
			}
			s, started := screen.New(cmd.OutOrStdout()), time.Now()
			if err := demo.Run(ctx, s, dir); err != nil {
				_ = os.RemoveAll(parent) // It holds nothing but the script's files.
				return err
			}
			s.Printf("\n%s Three shortcuts were refused, and each pass was proved. It took %.0f seconds.", screen.Green.Text("Done."), time.Since(started).Seconds())
			s.Printf("The project is in %s", dir)
			return withProjectAt(cmd, dir, func(ctx context.Context, p *harness.Project) error {
				r, err := report.Gather(ctx, p)
				if err != nil {
					return err
				}
				if err := r.Save(ctx, p, filepath.Join(parent, "report.html")); err != nil {
					return err
				}
				s.Printf("Open its report: %s", screen.Bold.Text(r.Path))
				return nil
			})
		},
	}
	cmd.Flags().BoolVar(&serveApp, "serve-app", false, "be the demo project's web server")
	cmd.Flags().Lookup("serve-app").Hidden = true
	return cmd
}
