package git

import (
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"example.com/longhaul/internal/proc"
)

// SetPassEnv names the keys and tokens that hooks and filters may see: the owner's pass_env.
func (r *Repo) SetPassEnv(names []string) {
	names = slices.Clone(names)
	r.passEnv.Store(&names)
}

// environ is the environment of a git subcommand. Hooks and filters are project code, so
// they see no more than any other child, apart from what git needs to sign and to log in.
func (r *Repo) environ(subcommand string) []string {
	pass := []string{"SSH_AUTH_SOCK", "SSH_ASKPASS", "GIT_ASKPASS", "GPG_AGENT_INFO", "GIT_SSL_KEY"}
	if names := r.passEnv.Load(); names != nil {
		pass = append(pass, *names...)
	}
	switch subcommand {
	case "fetch", "push", "pull", "ls-remote", "clone":
		pass = append(pass, "GIT_*", "GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITLAB_TOKEN", "CI_JOB_TOKEN")
	}
	from := os.Environ()
	if last := lastEnviron.Load(); last != nil && slices.Equal(last.pass, pass) && slices.Equal(last.from, from) {
		return last.env
	}
	// LANGUAGE keeps git's messages in the words that this package looks for.
	env := proc.Environ(pass, "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "GIT_EDITOR=:", "GIT_OPTIONAL_LOCKS=0", "LANGUAGE=en")
	env = slices.Clip(slices.DeleteFunc(env, func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return strings.HasPrefix(name, "GIT_") && strings.HasSuffix(name, "_PATHSPECS")
	}))
	lastEnviron.Store(&environment{from, pass, env})
	return env
}

// lastEnviron saves sifting the environment anew for each of many short git calls.
var lastEnviron atomic.Pointer[environment]

type environment struct{ from, pass, env []string }
