package app

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.com/longhaul/internal/proc"
	"example.com/longhaul/internal/text"
)

const maxScriptSize = 1 << 20

// FindScript is the project path of init.sh, in the root or one of its usual folders, or "".
func FindScript(dir string) string {
	for _, folder := range []string{".", "scripts", "script", "bin", ".claude", ".claude/scripts", ".harness", "harness", ".agent", "ai", "docs", "tools"} {
		name := path.Join(folder, "init.sh")
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Mode().IsRegular() {
			return name
		}
	}
	return ""
}

// A launch is one command that starts the app: init.sh, or start in app.toml.
type launch struct {
	name    string // As messages call it.
	source  string // Its text, for hints about what it means to do.
	args    []string
	env     []string // Added to the app's.
	process *proc.Process
}

func commandLaunch(line string) (*launch, error) {
	args, err := proc.ShellArgs(line)
	return &launch{name: "the start command", source: line, args: args}, err
}

// scriptLaunch runs a script through its interpreter, so that it needs no exec bit.
func scriptLaunch(dir, name string) (*launch, error) {
	file := filepath.Join(dir, name)
	if info, err := os.Stat(file); err == nil && info.Size() > maxScriptSize {
		return nil, fmt.Errorf("%s is over %d MB: keep only the commands that start the app in it", name, maxScriptSize>>20)
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	source, err := text.Unix(data)
	if err != nil {
		return nil, err
	}
	args, isShell, err := interpreter(source)
	if err != nil {
		return nil, err
	}
	l := &launch{name: name, source: source}
	if isShell && source != string(data) {
		// Shells choke on CRLF and byte-order marks. They get the clean text by way of the
		// environment, which leaves no file to clear away, and $0 still names the script.
		args = append(args, "-c", `eval "unset LONGHAUL_SCRIPT; $LONGHAUL_SCRIPT"`)
		l.env = []string{"LONGHAUL_SCRIPT=" + bashSource().ReplaceAllString(source, "${1}0")}
	}
	l.args = append(args, "./"+name)
	return l, nil
}

var bashSource = text.Pattern(`(\$\{?)BASH_SOURCE\b(\[0\])?`)

// interpreter reads a script's #! line. Scripts that name sh get bash too: many are written
// where sh is bash, and rely on it.
func interpreter(source string) (args []string, isShell bool, err error) {
	first, _, _ := strings.Cut(strings.TrimSpace(source), "\n")
	if line, ok := strings.CutPrefix(first, "#!"); ok {
		args = strings.Fields(line)
	}
	if len(args) > 0 && path.Base(args[0]) == "env" {
		if args = args[1:]; len(args) > 0 && args[0] == "-S" {
			args = args[1:]
		}
	}
	if len(args) == 0 {
		args = []string{"sh"}
	}
	name := path.Base(args[0])
	if name == "sh" || name == "bash" {
		args = slices.DeleteFunc(args, func(arg string) bool { return arg == "-" || arg == "--" })
		args[0], err = proc.Shell()
		return args, true, err
	}
	if _, err := os.Stat(args[0]); err != nil {
		args[0] = name // It lives elsewhere on this machine.
	}
	return args, slices.Contains([]string{"zsh", "dash", "ksh", "ash"}, name), nil
}
