package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/longhaul/internal/screen"
	"example.com/longhaul/server"
)

func serveCommand() *cobra.Command {
	var (
		options server.Options
		address string
		hosts   []string
	)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the MCP server",
		Long: `Run the MCP server on standard input and output. An agent's host starts this.

With --http it speaks Streamable HTTP at /mcp instead, on loopback unless the address names
another interface. Clients send "Authorization: Bearer TOKEN". The token is taken from
` + server.TokenVariable + `, or made and printed. Whoever has it can run commands as you.`,
		Example: `  longhaul serve --http 8765
  longhaul serve --http 8765 --root ~/projects`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			overHTTP := cmd.Flags().Changed("http")
			if len(hosts) > 0 && !overHTTP {
				return misusef("--allow-host goes with --http")
			}
			s, err := server.New(options)
			if err != nil {
				return misuse{err}
			}
			defer s.Close()
			ctx, stop := interruptible(cmd)
			defer stop()
			if overHTTP {
				return serveHTTP(ctx, screen.New(cmd.ErrOrStderr()), s, address, hosts)
			}
			return s.ServeStdio(ctx, cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&address, "http", "", "serve over HTTP at this `address`: PORT or HOST:PORT; port 0 picks a free one")
	cmd.Flags().StringSliceVar(&hosts, "allow-host", nil, "a host `name` by which clients reach the server, besides localhost and IP addresses")
	cmd.Flags().StringArrayVar(&options.Roots, "root", nil, "a `folder` in or under which projects lie; repeatable, the first is the default project")
	cmd.Flags().DurationVar(&options.Hold, "hold", server.DefaultHold, "how long a call waits before it answers that it is still running")
	return cmd
}

func serveHTTP(ctx context.Context, out *screen.Screen, s *server.Server, address string, hosts []string) error {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil || port == "" || strings.Trim(port, "0123456789") != "" {
		return misusef("--http takes PORT or HOST:PORT, such as 8765")
	}
	host = cmp.Or(host, "127.0.0.1")
	given := strings.TrimSpace(os.Getenv(server.TokenVariable))
	token := cmp.Or(given, rand.Text())
	handler, err := s.Handler(server.HTTPOptions{Token: token, Hosts: append(hosts, host)})
	if err != nil {
		return misuse{err}
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return err
	}
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		out.Printf("%s other machines can connect, and the token travels unencrypted. Put a TLS proxy or a tunnel in front.", screen.Yellow.Text("Warning:"))
	}
	if given == "" {
		out.Printf("Token: %s", token)
	}
	out.Printf("Listening on http://%s/mcp", listener.Addr())

	mux := http.NewServeMux()
	mux.Handle("/mcp", handler)
	mux.Handle("/mcp/{$}", handler)
	web := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute}
	defer context.AfterFunc(ctx, func() { _ = web.Close() })() // Serve reports how it ended.
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
