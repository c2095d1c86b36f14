package spec

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

var (
	// usualNames are folded, and likeliest first.
	usualNames = []string{
		"featurelist.json", "featureslist.json", "features.json", "prd.json", "claudefeatures.json", "userstories.json",
	}
	usualFolders = []string{
		".", "docs", "doc", ".claude", "ai", ".ai", "harness", ".harness", "agent", ".agent", ".agents", ".codex",
		"spec", "specs", "plan", "plans", "planning", "tasks", "ralph", ".ralph", "scripts/ralph", "docs/harness",
	}
)

// Find returns the project paths of the files with a usual name in a usual folder, less
// those that are sound JSON but not feature lists. A broken list is found, to be reported.
func Find(dir string) []string {
	return slices.DeleteFunc(Named(dir, usualNames), func(name string) bool {
		_, err := Read(filepath.Join(dir, name))
		refusal, ok := errors.AsType[*Error](err)
		return ok && refusal.NotList
	})
}

// HasUsualName reports whether the file at a slash-separated path is named as lists usually are.
func HasUsualName(file string) bool { return slices.Contains(usualNames, fold(path.Base(file))) }

// Named returns the project paths of the files that have one of these names, in the folders
// where projects keep their harness files, likeliest first. Names are given in lower case
// without hyphens or underscores, and match with or without them.
func Named(dir string, names []string) []string {
	var (
		found []string
		infos []os.FileInfo
	)
	for _, folder := range usualFolders {
		entries, _ := os.ReadDir(filepath.Join(dir, folder)) // Most of the folders are not there.
		for _, name := range names {
			for _, entry := range entries {
				if !strings.EqualFold(path.Ext(entry.Name()), path.Ext(name)) || fold(entry.Name()) != name {
					continue
				}
				info, err := os.Stat(filepath.Join(dir, folder, entry.Name()))
				if err != nil || !info.Mode().IsRegular() {
					continue
				}
				if !slices.ContainsFunc(infos, func(seen os.FileInfo) bool { return os.SameFile(seen, info) }) {
					found, infos = append(found, path.Join(folder, entry.Name())), append(infos, info)
				}
			}
		}
	}
	return found
}
