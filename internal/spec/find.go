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
	return slices.DeleteFunc(Named(dir, usualNames), func(name string) bool { return notList(dir, name) != nil })
}

func notList(dir, name string) error {
	_, err := Read(filepath.Join(dir, name))
	if refusal, ok := errors.AsType[*Error](err); ok && refusal.NotList {
		return err
	}
	return nil
}

// PassedOver says what Find left out that someone may take for the list: files in a usual
// place that are something else, and lists in other folders near the top of the project.
func PassedOver(dir string) []string {
	const deepest, mostFolders = 3, 2000
	var lines []string
	for _, name := range Named(dir, usualNames) {
		if err := notList(dir, name); err != nil {
			lines = append(lines, name+": "+err.Error())
		}
	}
	foreign := []string{".git", ".longhaul", "node_modules", "vendor", "testdata", "fixtures"}
	folders := []string{"."}
	for i := 0; i < min(len(folders), mostFolders); i++ {
		entries, _ := os.ReadDir(filepath.Join(dir, folders[i])) // What cannot be read is no candidate.
		if i > 0 && slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == ".git" || e.Name() == ".longhaul" }) {
			continue // Another project.
		}
		for _, e := range entries {
			switch name := path.Join(folders[i], e.Name()); {
			case e.IsDir() && strings.Count(name, "/") < deepest && !slices.Contains(foreign, e.Name()):
				folders = append(folders, name)
			case e.Type().IsRegular() && HasUsualName(name) && notList(dir, name) == nil:
				lines = append(lines, name+" may be it, in an unusual folder")
			}
		}
	}
	return lines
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
