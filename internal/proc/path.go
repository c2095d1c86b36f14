package proc

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// Shell is the path of bash, or of sh where there is none. On Windows it is Git's bash,
// never the one in System32, which runs in another operating system.
func Shell() (string, error) {
	if runtime.GOOS == "windows" {
		return gitBash()
	}
	for _, name := range []string{"bash", "/bin/bash", "sh", "/bin/sh"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("there is no shell to run commands with: install bash")
}

// ShellArgs are the arguments that run line in Shell.
func ShellArgs(line string) ([]string, error) {
	shell, err := Shell()
	if err != nil {
		return nil, err
	}
	return []string{shell, "-c", line}, nil
}

func gitBash() (string, error) {
	var homes []string
	if git, err := exec.LookPath("git"); err == nil { // In cmd, bin or mingw64\bin.
		homes = append(homes, filepath.Join(git, "..", ".."), filepath.Join(git, "..", "..", ".."))
	}
	homes = append(homes, os.ExpandEnv(`${ProgramFiles}\Git`), os.ExpandEnv(`${LocalAppData}\Programs\Git`))
	for _, home := range homes {
		if path, err := exec.LookPath(filepath.Join(home, "bin", "bash.exe")); err == nil {
			return path, nil
		}
	}
	return "", errors.New("there is no shell to run commands with: install Git for Windows, which has bash")
}

// lookPath finds a program as a shell in dir with this PATH would, and failing that on our own PATH.
func lookPath(name, dir, path string) (string, error) {
	if filepath.Base(name) != name {
		if filepath.IsAbs(name) {
			return exec.LookPath(name)
		}
		name, err := filepath.Abs(filepath.Join(dir, name))
		if err != nil {
			return "", err
		}
		return exec.LookPath(name)
	}
	for _, folder := range filepath.SplitList(path) {
		if found, err := exec.LookPath(filepath.Join(folder, name)); err == nil && filepath.IsAbs(folder) {
			return found, nil
		}
	}
	found, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("cannot run %s: %w", name, exec.ErrNotFound)
	}
	return found, nil
}

// widen adds the usual homes of developers' tools to a PATH. Desktop hosts start their
// servers without the user's shell profile. Additions come last, so that they never
// change which program a name already finds.
func widen(path string) string {
	folders := filepath.SplitList(path)
	for _, folder := range toolFolders() {
		if info, err := os.Stat(folder); err == nil && info.IsDir() && filepath.IsAbs(folder) && !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	return strings.Join(folders, string(os.PathListSeparator))
}

func toolFolders() []string {
	var folders []string
	if home, err := os.UserHomeDir(); err == nil {
		folders = append(folders, nvmNode(filepath.Join(home, ".nvm")))
		for _, folder := range []string{
			".volta/bin", ".local/share/fnm/aliases/default/bin", ".fnm/aliases/default/bin",
			"Library/Application Support/fnm/aliases/default/bin", ".local/share/mise/shims", ".asdf/shims",
			".nodenv/shims", ".pyenv/shims", ".rbenv/shims", ".bun/bin", ".deno/bin", ".cargo/bin", "go/bin",
			".local/share/pnpm", "Library/pnpm", ".npm-global/bin", ".yarn/bin", ".local/bin", ".nix-profile/bin",
			"miniforge3/bin", "miniconda3/bin", "anaconda3/bin", ".docker/bin", "AppData/Roaming/npm", "scoop/shims",
		} {
			folders = append(folders, filepath.Join(home, folder))
		}
	}
	if runtime.GOOS == "windows" {
		return append(folders, os.ExpandEnv(`${ProgramFiles}\nodejs`))
	}
	return append(folders, "/opt/homebrew/bin", "/home/linuxbrew/.linuxbrew/bin", "/usr/local/bin",
		"/usr/local/go/bin", "/opt/local/bin", "/snap/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin")
}

// nvmNode is the folder of the newest Node that nvm's default names, else of its newest, else "".
func nvmNode(nvm string) string {
	versions := filepath.Join(nvm, "versions", "node")
	entries, _ := os.ReadDir(versions) // Most people have no nvm.
	if len(entries) == 0 {
		return ""
	}
	alias, _ := os.ReadFile(filepath.Join(nvm, "alias", "default"))
	wanted := "v" + strings.TrimPrefix(strings.TrimSpace(string(alias)), "v") + "."
	rank := func(entry os.DirEntry) []int {
		key := []int{0}
		if strings.HasPrefix(entry.Name()+".", wanted) {
			key[0] = 1
		}
		for part := range strings.SplitSeq(strings.TrimPrefix(entry.Name(), "v"), ".") {
			n, _ := strconv.Atoi(part) // What is not a version ranks last.
			key = append(key, n)
		}
		return key
	}
	best := slices.MaxFunc(entries, func(a, b os.DirEntry) int { return slices.Compare(rank(a), rank(b)) })
	return filepath.Join(versions, best.Name(), "bin")
}
