package proc

import (
	"net/url"
	"os"
	"os/exec"
	"path"
	"runtime"
	"slices"
	"strings"

	"example.com/longhaul/internal/text"
)

// Environ is the environment for a project's commands: ours, without what looks like a key
// or token by its name or its value, without the variables that tie git to one repository,
// and without longhaul's own. passEnv lets secrets through by name or by a pattern such as
// "STRIPE_*". PATH gains the usual homes of developers' tools. extra, as "NAME=value", wins over all.
func Environ(passEnv []string, extra ...string) []string {
	var env []string
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if !isPrivate(name) && (passes(passEnv, name) || !isSecret(name, value)) {
			env = append(env, entry)
		}
	}
	env = append(wholeGitConfig(env), "PATH="+widen(os.Getenv("PATH")))
	return (&exec.Cmd{Env: append(env, extra...)}).Environ() // Keeps the last of each name.
}

func passes(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(foldName(strings.TrimSpace(pattern)), foldName(name)) // A bad pattern passes nothing.
		return ok
	})
}

// isPrivate reports whether a variable is about this process and would mislead a child.
func isPrivate(name string) bool {
	switch foldName(name) {
	case "LONGHAUL_TOKEN", "LONGHAUL_RUN",
		"GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX",
		"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE", "GIT_GRAFT_FILE",
		"GIT_SHALLOW_FILE", "GIT_QUARANTINE_PATH":
		return true
	}
	return false
}

var (
	// A secret's name has one of these words. Those of the first group also count at the
	// end of a longer word, as in PGPASSWORD.
	secretName = text.Pattern(`(?i)((token|secret|password|passwd|passphrase|credential|(api|access|secret|private|master|license)key)s?` +
		`|(^|[^a-z])(keys?|pass|pat|pw|auth|authorization|bearer|jwt|creds|cookie|dsn|webhook)` +
		`|_pwd|connection_?string|(custom|otlp)_headers)($|[^a-z])|^(OP|BW)_SESSION`)
	// These hold such a word but no secret: settings, and values that are published in a page anyway.
	harmlessName = text.Pattern(`(?i)^(GIT_CONFIG_KEY_\d+|GPG_KEYS?|(NEXT|EXPO|NUXT)_PUBLIC_.*)$|PUBLI(C|SHABLE)_KEY|(MAX|THINKING|OUTPUT)_TOKENS$`)
	secretValue  = text.Pattern(`(^|[^\w/.-])(sk-[\w-]{20}|[sr]k_(live|test)_\w{10}|gh[pousr]_\w{20}|github_pat_|glpat-|xox[a-z]-|npm_[A-Za-z0-9]{36}|hf_[A-Za-z0-9]{30}` +
		`|pypi-AgE|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{35}|eyJ[\w-]{8,}\.eyJ)|PRIVATE KEY-----|hooks\.slack\.com/` +
		`|(?i:authorization["']?\s*[:=]|\bbearer\s+\S{8}|(password|passwd|secret|token|api[_-]?key|accountkey|[?&]sig|[?&]key)["']?\s*[:=]\s*["']?[^\s"'/:])`)
	urlWithUser = text.Pattern(`(?i)[a-z][a-z0-9+.-]*://[^\s/@]+@[^\s/,;|"'?]*`)
)

func isSecret(name, value string) bool {
	upper := strings.ToUpper(name)
	switch {
	case slices.Contains([]string{"PATH", "PWD", "OLDPWD", "HOME", "LS_COLORS"}, upper):
		return false
	case slices.Contains([]string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}, upper):
		return false // Even with a password: behind a proxy nothing installs without it.
	case secretName().MatchString(name) && !harmlessName().MatchString(name):
		return true
	}
	return secretValue().MatchString(value) || slices.ContainsFunc(urlWithUser().FindAllString(value, -1), hasCredential)
}

// hasCredential reports whether a URL holds a password, or a token in the place of a user.
func hasCredential(address string) bool {
	const longestUser = 19
	u, err := url.Parse(address)
	if err != nil {
		return true
	}
	_, hasPassword := u.User.Password()
	return hasPassword || len(u.User.Username()) > longestUser
}

// wholeGitConfig drops git's numbered settings if one of them was withheld, since git
// refuses to run with a gap in them.
func wholeGitConfig(env []string) []string {
	numbered := func(entry string) bool {
		return strings.HasPrefix(entry, "GIT_CONFIG_KEY_") || strings.HasPrefix(entry, "GIT_CONFIG_VALUE_") || strings.HasPrefix(entry, "GIT_CONFIG_COUNT=")
	}
	if slices.ContainsFunc(os.Environ(), func(entry string) bool { return numbered(entry) && !slices.Contains(env, entry) }) {
		return slices.DeleteFunc(env, numbered)
	}
	return env
}

// Getenv is the value that a child with this environment sees for name, or "".
func Getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if key, value, _ := strings.Cut(entry, "="); foldName(key) == foldName(name) {
			return value
		}
	}
	return ""
}

func foldName(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}
