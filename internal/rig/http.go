package rig

import (
	"bufio"
	"io"
	"os"
	"strings"
)

// ServeHTTP starts `longhaul serve --http` in the project, on a free loopback port and with
// the given flags. It returns the endpoint and the token that the server printed, if it
// made one. The server ends with the test.
func (p *Project) ServeHTTP(flags ...string) (url, token string) {
	p.T.Helper()
	cmd := p.Command(append([]string{"serve", "--http", "0"}, flags...)...)
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		p.T.Fatal(err)
	}
	p.T.Cleanup(func() {
		_ = cmd.Process.Signal(os.Interrupt) // Wait tells how it ended.
		rest, _ := io.ReadAll(stderr)
		if err := cmd.Wait(); err != nil {
			p.T.Errorf("the server ended with %v:\n%s", err, rest)
		}
	})
	var printed []string
	for lines := bufio.NewScanner(stderr); lines.Scan(); printed = append(printed, lines.Text()) {
		if made, ok := strings.CutPrefix(lines.Text(), "Token: "); ok {
			token = made
		} else if url, ok := strings.CutPrefix(lines.Text(), "Listening on "); ok {
			return url, token
		}
	}
	p.T.Fatalf("the server did not listen:\n%s", strings.Join(printed, "\n"))
	return "", ""
}
