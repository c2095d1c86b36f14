package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"example.com/longhaul/internal/proc"
	"example.com/longhaul/internal/text"
)

const (
	// callLimit ends a git call whose hook, filter or signing program hangs.
	callLimit = 10 * time.Minute
	// grace is how long git has to remove its locks once it is told to stop.
	grace = 2 * time.Second
	// outputLimit bounds the output that an error carries.
	outputLimit = 2000
)

var errTooSlow = fmt.Errorf("it did not finish in %v; a hook, filter or signing program may be waiting for an answer", callLimit)

// Error is a git call that ran and failed.
type Error struct {
	Command string // such as "merge"
	Exit    int
	Output  string // the end of what it wrote to standard error
}

func (e *Error) Error() string {
	if e.Output == "" {
		return fmt.Sprintf("git %s failed with exit status %d", e.Command, e.Exit)
	}
	return fmt.Sprintf("git %s failed: %s", e.Command, e.Output)
}

// saidNo tells git's answer "no" or "none", which is exit status 1, from a failure.
func saidNo(err error) bool {
	var failed *Error
	return errors.As(err, &failed) && failed.Exit == 1
}

// Run runs git in the project folder and returns its standard output, even with an *Error.
// Pathspecs are literal, nothing can prompt, and no optional lock is taken.
func (r *Repo) Run(ctx context.Context, stdin []byte, args ...string) ([]byte, error) {
	return r.runWith(ctx, nil, stdin, args...)
}

// runWith is Run with more environment variables.
func (r *Repo) runWith(ctx context.Context, env []string, stdin []byte, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, callLimit, errTooSlow)
	defer cancel()
	name := subcommand(args)
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = r.Dir
	cmd.Env = slices.Concat(r.environ(name), []string{"GIT_LITERAL_PATHSPECS=1"}, env)
	if stdin != nil {
		cmd.Stdin = bytes.NewReader(stdin)
	}
	var stdout bytes.Buffer
	stderr := &proc.Tail{Limit: outputLimit}
	cmd.Stdout, cmd.Stderr = &stdout, stderr
	cmd.WaitDelay = grace
	err := runDetached(ctx, cmd)

	var exit *exec.ExitError
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // A helper's daemon may keep git's pipes open.
		return stdout.Bytes(), nil
	case ctx.Err() != nil:
		return nil, fmt.Errorf("git %s was stopped: %w", name, context.Cause(ctx))
	case errors.Is(err, exec.ErrNotFound):
		return nil, ErrNoGit
	case errors.As(err, &exit):
		return stdout.Bytes(), &Error{Command: name, Exit: exit.ExitCode(), Output: shown(stderr)}
	}
	return nil, fmt.Errorf("git %s could not start: %w", name, err)
}

// line runs git and returns its one line of output.
func (r *Repo) line(ctx context.Context, args ...string) (string, error) {
	out, err := r.Run(ctx, nil, args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

func shown(output *proc.Tail) string {
	return text.Plain(strings.TrimSpace(output.String()))
}

func subcommand(args []string) string {
	for i := 0; i < len(args); i++ {
		if args[i] == "-c" || args[i] == "-C" {
			i++
		} else if !strings.HasPrefix(args[i], "-") {
			return args[i]
		}
	}
	return ""
}

// joinZ and splitZ write and read git's NUL-terminated lists.
func joinZ(items []string) []byte {
	out := []byte{}
	for _, item := range items {
		out = append(append(out, item...), 0)
	}
	return out
}

func splitZ(out []byte) []string {
	if len(out) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
}
