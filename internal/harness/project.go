// Package harness is longhaul's protocol: every rule, written once, for tools,
// commands and hooks alike.
//
// A call loads a view (what the sealed files and records say, and what is wrong with
// them). A writing call wraps that view in an op, which holds the project's lock and
// changes files only through crash-safe batches.
//
// Each promise is one function:
//
//	1 requireSealIntact      6 requireOneFeature
//	2 requirePassingCheck    7 requireSafeCommit
//	3 requireSoundCheck      8 computeDone
//	4 requireCurrentApp      9 saveBeforeReplacing
//	5 requireHealthy        10 (tools.fit, tools.jobs and proc.Start)
package harness

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"example.com/longhaul/internal/check"
	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/git"
	"example.com/longhaul/internal/spec"
)

// RunVariable names the environment variable by which `longhaul run` gives each agent
// process a token of its own. One token gets one agent session.
const RunVariable = "LONGHAUL_RUN"

// Options say how a project is being used.
type Options struct {
	// Run is the value of RunVariable, if any.
	Run string
	// OneCall says that the process, and so the app, ends after this call.
	OneCall bool
	// Port, unless 0, is the app's PORT in place of the environment's.
	Port int
	// Starting says that a folder with no list is to get a new one, whatever else it holds.
	Starting bool
}

// Project is one project folder. It is safe for concurrent use, and several processes
// may use the same folder at once.
type Project struct {
	// Dir is the folder's absolute path, with links resolved.
	Dir string

	options    Options
	runner     *check.Runner
	app        supervisor
	presence   presence
	repo       atomic.Pointer[git.Repo]
	identified atomic.Bool

	mu    sync.Mutex // Guards cache.
	cache cache
}

// Open returns the project in dir. It reads nothing and starts nothing.
func Open(dir string, options Options) *Project {
	return &Project{Dir: resolve(dir), options: options, runner: check.NewRunner()}
}

// Close stops the app and the browser, and lets the work tree's claims lapse.
func (p *Project) Close() {
	p.app.close()
	p.runner.Close()
	p.presence.close()
}

// Repo returns the git repository that holds the project, or git.ErrNoRepo.
func (p *Project) Repo(ctx context.Context) (*git.Repo, error) {
	if repo := p.repo.Load(); repo != nil && disk.Exists(repo.GitDir) {
		return repo, nil
	}
	if !disk.Exists(p.Dir) {
		return nil, git.ErrNoRepo
	}
	repo, err := git.Open(ctx, p.Dir)
	if err == nil {
		p.repo.Store(repo)
	}
	return repo, err
}

// Locate returns the project that holds dir: the nearest folder with a seal, else the
// nearest with a feature list, else dir itself. It looks no higher than the top of
// the repository, and never chooses the home folder or the root.
func Locate(dir string) (string, error) {
	dir = resolve(dir)
	if !mayBeProject(dir) {
		return "", refuse(BadInput, "longhaul was started in %s, which is not a project folder", dir).
			then("Start it in the project's folder, or name that folder with -C.")
	}
	chain := []string{dir}
	for d := dir; !disk.Exists(filepath.Join(d, ".git")); {
		if d = filepath.Dir(d); !mayBeProject(d) {
			chain = chain[:1] // Outside a repository nothing above can be ours.
			break
		}
		chain = append(chain, d)
	}
	for _, d := range chain {
		if disk.Exists(filepath.Join(d, sealPath)) {
			return d, nil
		}
	}
	for _, d := range chain {
		if len(spec.Find(d)) > 0 {
			return listOwner(d, chain), nil
		}
	}
	return dir, nil
}

// listOwner prefers the folder above d when d, such as docs/, merely holds its list.
func listOwner(d string, chain []string) string {
	if parent := filepath.Dir(d); d != chain[len(chain)-1] {
		for _, list := range spec.Find(parent) {
			if filepath.Dir(filepath.Join(parent, list)) == d {
				return parent
			}
		}
	}
	return d
}

func mayBeProject(dir string) bool {
	home, err := os.UserHomeDir()
	return dir != filepath.Dir(dir) && (err != nil || dir != resolve(home))
}

// Within resolves path, which need not exist yet, and reports whether it lies in root
// once links are followed. A relative path starts at root.
func Within(root, path string) (string, bool) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(root, path)
	}
	path = resolve(path)
	rel, err := filepath.Rel(resolve(root), path)
	return path, err == nil && filepath.IsLocal(rel)
}

// resolve makes path absolute and follows the links in as much of it as exists.
func resolve(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

type progressKey struct{}

// WithProgress returns a context under which long calls tell report what they are doing.
// Total is zero for work that cannot be counted.
func WithProgress(ctx context.Context, report func(doing string, done, total int)) context.Context {
	return context.WithValue(ctx, progressKey{}, report)
}

func tell(ctx context.Context, doing string, done, total int) {
	if report, ok := ctx.Value(progressKey{}).(func(string, int, int)); ok {
		report(doing, done, total)
	}
}
