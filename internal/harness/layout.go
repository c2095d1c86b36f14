package harness

import (
	"context"
	"path"
	"path/filepath"
	"strings"

	"example.com/longhaul/internal/git"
	"example.com/longhaul/internal/text"
)

// Paths in the project's folder.
const (
	// OwnDir holds longhaul's committed files.
	OwnDir = ".longhaul"
	// AppPath is the one file in OwnDir that is the agent's to edit.
	AppPath = OwnDir + "/app.toml"
	// RulesPath is the owner's sealed rules.
	RulesPath = OwnDir + "/rules.toml"
	// GoalPath holds the goal that the feature list was made from.
	GoalPath = "app_spec.txt"

	defaultList   = "feature_list.json"
	defaultScript = "init.sh"
	sealPath      = OwnDir + "/seal.json"
	proofsDir     = OwnDir + "/proofs"
	checksDir     = OwnDir + "/checks"
	sessionsDir   = OwnDir + "/sessions"
	proposalsDir  = OwnDir + "/proposals"
	archiveDir    = OwnDir + "/archive"
)

// A key names a record and its saved check: a feature, the smoke check, a flow or a gate.
type key string

const smokeKey key = "smoke"

const (
	flowPrefix = "flows/"
	gatePrefix = "gates/"
)

func featureKey(id string) key {
	if isPlainName(id) && !strings.EqualFold(id, string(smokeKey)) {
		return key(id)
	}
	return key("_" + text.Digest(id))
}

func flowKey(name string) key    { return key(flowPrefix + name) }
func gateKey(command string) key { return key(gatePrefix + text.Digest(command)) }

func (k key) proofPath() string { return proofsDir + "/" + string(k) + ".json" }
func (k key) checkPath() string { return checksDir + "/" + string(k) + ".check" }
func (k key) isFeature() bool   { return k != smokeKey && !strings.Contains(string(k), "/") }

// keyOf is the inverse of proofPath and checkPath.
func keyOf(dir, file string) key {
	return key(strings.TrimSuffix(strings.TrimPrefix(file, dir+"/"), path.Ext(file)))
}

// isPlainName reports whether name can be a file's name on every system.
func isPlainName(name string) bool {
	if name == "" || len(name) > 64 || strings.ContainsAny(name[:1], "._-") {
		return false
	}
	for _, c := range name {
		if !strings.ContainsRune("._-", c) && (c < '0' || c > '9') && (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') {
			return false
		}
	}
	stem, _, _ := strings.Cut(name, ".")
	switch strings.ToLower(strings.TrimRight(stem, "123456789")) {
	case "con", "prn", "aux", "nul", "com", "lpt": // Devices on Windows.
		return false
	}
	return true
}

func (p *Project) abs(projectPath string) string {
	return filepath.Join(p.Dir, filepath.FromSlash(projectPath))
}

// confine refuses a project path that a link leads out of the project.
func (p *Project) confine(projectPath string) error {
	if _, ok := Within(p.Dir, p.abs(projectPath)); !ok {
		return refuse(BadInput, "%s leads outside the project", projectPath).then("Keep the file itself in the project's folder.")
	}
	return nil
}

// localDir holds this work tree's uncommitted state: locks, the agent session, logs.
func localDir(repo *git.Repo, elem ...string) string {
	return underGit(repo.GitDir, repo, elem)
}

// sharedDir holds what all work trees of a repository share: anchors and pictures.
func sharedDir(repo *git.Repo, elem ...string) string {
	return underGit(repo.CommonDir, repo, elem)
}

func underGit(gitDir string, repo *git.Repo, elem []string) string {
	dir := filepath.Join(gitDir, "longhaul")
	if repo.Prefix != "" {
		dir = filepath.Join(dir, "projects", text.Digest(repo.Prefix))
	}
	return filepath.Join(dir, filepath.Join(elem...))
}

// LocalDir returns a path in the work tree's private folder, which is never committed.
func (p *Project) LocalDir(ctx context.Context, elem ...string) (string, error) {
	repo, err := p.Repo(ctx)
	if err != nil {
		return "", err
	}
	return localDir(repo, elem...), nil
}

func inDir(path, dir string) bool {
	return len(path) > len(dir) && path[len(dir)] == '/' && strings.HasPrefix(path, dir)
}
