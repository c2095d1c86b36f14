package git

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/text"
)

const (
	hugeSize = 10 << 20
	// sniffSize is how much of a file is searched for a key.
	sniffSize = 1 << 20
)

// Hazard is something that must not be committed unless the owner allows it. Path ends in
// a slash for a folder. Why says what it is, as in "a private key".
type Hazard struct{ Path, Why string }

// Covers reports whether path is the hazard, or lies inside it.
func (h Hazard) Covers(path string) bool {
	name := strings.TrimSuffix(h.Path, "/")
	return path == name || name != h.Path && strings.HasPrefix(path, h.Path)
}

// Hazards finds, in the order of changes, new secrets, dependency folders and nested
// repositories, files that have become huge, and changes that a commit should not or cannot
// carry. allow holds the owner's patterns, which are read as in .gitignore.
func (r *Repo) Hazards(changes []Change, allow []string) []Hazard {
	allowed := matcher(allow)
	changes = slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return c.Deleted && !c.Hidden || allowed(c.Path) })
	huge := r.huge(changes)
	folders := map[string]string{".": ""}
	var hazards []Hazard
	reported := map[string]bool{}
	for _, c := range changes {
		h := Hazard{Path: c.Path}
		if c.New && path.Base(c.Path) == "node_modules" { // A link, which "node_modules/" does not ignore.
			h.Why = "a link to a dependency folder"
		}
		if c.New {
			if dir := r.dependencyFolder(path.Dir(c.Path), folders); dir != "" {
				h = Hazard{dir + "/", "a dependency folder"}
			}
		}
		if h.Why == "" {
			h.Why = r.secret(c)
		}
		switch {
		case h.Why != "":
		case c.Repo:
			h.Why = "a git repository of its own, whose files a commit would not hold"
		case c.Dirty:
			h.Why = "a submodule with uncommitted changes, which must be committed inside it first"
		case c.Hidden:
			h.Why = "changed, but hidden from git by `git update-index --assume-unchanged` or `--skip-worktree`"
		case huge[c.Path]:
			h.Why = fmt.Sprintf("a huge file (%.1f MB; the limit is %d MB)", float64(c.Size)/(1<<20), hugeSize>>20)
		}
		if h.Why != "" && !reported[h.Path] {
			reported[h.Path] = true
			hazards = append(hazards, h)
		}
	}
	return hazards
}

func matcher(patterns []string) func(path string) bool {
	var parsed []gitignore.Pattern
	for _, pattern := range patterns {
		pattern = strings.TrimSpace(pattern)
		if rest, ok := strings.CutPrefix(pattern, "./"); ok {
			pattern = "/" + rest
		}
		if pattern != "" {
			parsed = append(parsed, gitignore.ParsePattern(pattern, nil))
		}
	}
	m, exact := gitignore.NewMatcher(parsed), setOf(cleaned(patterns))
	delete(exact, ".")
	return func(path string) bool {
		return len(parsed) > 0 && (under(exact, path) || m.Match(strings.Split(path, "/"), false))
	}
}

// huge picks the changes over the size limit, less those that LFS takes and those that were
// as large in HEAD. When git cannot say, a file counts as huge.
func (r *Repo) huge(changes []Change) map[string]bool {
	var paths []string
	for _, c := range changes {
		if c.Size > hugeSize {
			paths = append(paths, c.Path)
		}
	}
	huge := setOf(paths)
	if len(paths) == 0 {
		return huge
	}
	ctx := context.Background()
	// The attribute alone does nothing where LFS is not set up.
	if _, err := r.Run(ctx, nil, "config", "--get-regexp", `^filter\.lfs\.(clean|process)$`); err == nil {
		out, _ := r.Run(ctx, joinZ(paths), "check-attr", "-z", "--stdin", "filter")
		for f := splitZ(out); len(f) >= 3; f = f[3:] { // PATH ATTRIBUTE VALUE
			huge[f[0]] = f[2] != "lfs"
		}
	}
	for _, c := range changes {
		if huge[c.Path] && !c.New {
			out, _ := r.line(ctx, "cat-file", "-s", "HEAD:"+r.Prefix+c.Path)
			size, _ := strconv.Atoi(out)
			huge[c.Path] = size <= hugeSize
		}
	}
	return huge
}

// dependencyFolder returns the outermost folder at or above dir that a package manager
// fills, or "". known remembers the answers.
func (r *Repo) dependencyFolder(dir string, known map[string]string) string {
	found, ok := known[dir]
	if !ok {
		if found = r.dependencyFolder(path.Dir(dir), known); found == "" && r.holdsDependencies(dir) {
			found = dir
		}
		known[dir] = found
	}
	return found
}

func (r *Repo) holdsDependencies(dir string) bool {
	has := func(name string) bool { return disk.Exists(r.abs(dir + "/" + name)) }
	switch path.Base(dir) {
	case "node_modules", "bower_components", "jspm_packages", ".pnpm-store", ".venv", "site-packages", "__pypackages__", ".tox", ".nox", ".terraform", ".gradle":
		return true
	case "vendor": // Composer's. Other vendor folders are meant to be committed.
		return has("autoload.php") && has("composer")
	case "bundle":
		return path.Base(path.Dir(dir)) == "vendor" && has("ruby")
	case "Pods":
		return has("Manifest.lock")
	case "target":
		return has(".rustc_info.json") || has("CACHEDIR.TAG")
	}
	return has("pyvenv.cfg") || has("conda-meta")
}

var (
	// A key's header alone appears in code that reads keys, so its body must follow.
	privateKey = text.Pattern(`-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn]|[\w-]+: .*\n)*[A-Za-z0-9+/]{40}`)
	// A setting with a secret's name, and a value that is not a reference to a variable.
	credential = text.Pattern(`(?im)^[^#;\n=]*(?:token|_auth|authident|password|secret|_key)["']?[ \t]*[=:][ \t]*["']?[^\s"'$]`)
)

// secret says what kind of secret a change would bring into the repository, or gives "".
func (r *Repo) secret(c Change) string {
	if info, err := os.Lstat(r.abs(c.Path)); err == nil && !info.Mode().IsRegular() {
		return "" // Of a link, git stores only the target's name.
	}
	if why := secretByName(c.Path); why != "" && c.New {
		return why
	}
	why := secretByContent(c.Path, r.sniff(c.Path))
	if why != "" && !c.New {
		old, err := r.Show(context.Background(), Version{"HEAD", c.Path})
		if err == nil && secretByContent(c.Path, old[0]) != "" {
			return ""
		}
	}
	return why
}

func secretByName(name string) string {
	base := strings.ToLower(path.Base(name))
	if isEnvFile(base) {
		return "an environment file, which may hold secrets"
	}
	switch base {
	case "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk", "master.key":
		return "a private key"
	case ".netrc", "_netrc", ".git-credentials", ".pgpass", ".pypirc", "credentials.json", ".credentials.json", "terraform.tfstate", "terraform.tfstate.backup":
		return "a credentials file"
	}
	switch path.Ext(base) {
	case ".p12", ".pfx", ".jks", ".keystore", ".ppk":
		if base != "debug.keystore" { // Android's is the same for everyone.
			return "a private key"
		}
	}
	for _, tail := range []string{"/.aws/credentials", "/.docker/config.json", "/.kube/config", "/.streamlit/secrets.toml"} {
		if strings.HasSuffix("/"+name, tail) {
			return "a credentials file"
		}
	}
	if strings.HasPrefix(base, "client_secret") && path.Ext(base) == ".json" {
		return "a credentials file"
	}
	return ""
}

func secretByContent(name string, data []byte) string {
	content, _ := text.Decode(data) // What does not decode holds no key that we could find.
	switch base := path.Base(name); {
	case strings.Contains(content, "PRIVATE KEY") && privateKey().MatchString(content):
		return "a private key"
	case (base == ".npmrc" || base == ".yarnrc.yml" || base == ".envrc") && credential().MatchString(content):
		return "a credentials file"
	}
	return ""
}

func isEnvFile(base string) bool {
	words := strings.FieldsFunc(base, func(r rune) bool { return strings.ContainsRune("._-~ ", r) })
	for _, word := range words {
		if slices.Contains([]string{"example", "examples", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema"}, word) {
			return false
		}
	}
	if slices.Contains([]string{".js", ".mjs", ".cjs", ".ts", ".md"}, path.Ext(base)) {
		return false
	}
	return strings.HasSuffix(base, ".env") || base == ".dev.vars" || strings.HasPrefix(base, ".env") && words[0] == "env"
}

// sniff returns the start of a file. One that cannot be read cannot be committed either.
func (r *Repo) sniff(name string) []byte {
	f, err := os.Open(r.abs(name))
	if err != nil {
		return nil
	}
	defer f.Close()
	data, _ := io.ReadAll(io.LimitReader(f, sniffSize))
	return data
}
