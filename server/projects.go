package server

import (
	"fmt"
	"os"
	"strings"
	"sync"

	"example.com/longhaul/internal/harness"
)

// projects opens each project once, and only under the server's roots.
type projects struct {
	roots   func() ([]string, error)
	options harness.Options

	mu   sync.Mutex
	open map[string]*harness.Project
}

func newProjects(options Options) (*projects, error) {
	for _, root := range options.Roots {
		if info, err := os.Stat(root); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("the root %s is not a folder", root)
		}
	}
	wd, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	return &projects{
		options: harness.Options{Run: os.Getenv(harness.RunVariable), OneCall: options.OneCall},
		open:    map[string]*harness.Project{},
		// A host may start the server anywhere, so a bad place is an answer to each call,
		// where somebody will read it, and not a failure to start.
		roots: sync.OnceValues(func() ([]string, error) {
			if len(options.Roots) > 0 {
				return options.Roots, nil
			}
			dir, err := harness.Locate(wd)
			return []string{dir}, err
		}),
	}, nil
}

// find returns the project at path, which is absolute or relative to the first root.
func (ps *projects) find(path string) (*harness.Project, error) {
	roots, err := ps.roots()
	if err != nil {
		return nil, err
	}
	first, _ := harness.Within("", roots[0])
	dir, _ := harness.Within(first, path)
	for _, root := range roots {
		if _, ok := harness.Within(root, dir); ok {
			return ps.at(dir)
		}
	}
	return nil, harness.Refuse(harness.BadInput, fmt.Sprintf("%s is outside the folders that this server was given: %s", path, strings.Join(roots, ", ")),
		"Give a `project` under one of those, or none.")
}

func (ps *projects) at(dir string) (*harness.Project, error) {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, harness.Refuse(harness.BadInput, dir+" is a file", "Give the project's folder as `project`.")
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.open[dir] == nil {
		ps.open[dir] = harness.Open(dir, ps.options)
	}
	return ps.open[dir], nil
}

func (ps *projects) close() {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for _, p := range ps.open {
		p.Close()
	}
}
