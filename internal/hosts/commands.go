package hosts

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/longhaul/internal/harness"
)

// programName returns the name of the program that a command starts.
func programName(command string) string {
	return strings.TrimSuffix(command[strings.LastIndexAny(command, `/\`)+1:], ".exe")
}

// command looks at what one of the usual programs would write.
func (s *shell) command(words []string, stdin string) {
	if len(words) == 0 || !s.spend() {
		return
	}
	name, args := programName(words[0]), words[1:]
	switch strings.TrimRight(name, "0123456789.") {
	case "sudo", "env", "command", "builtin", "exec", "nohup", "nice", "timeout", "setsid", "stdbuf", "unbuffer", "busybox":
		s.command(wrapped(args), stdin)
	case "bash", "sh", "zsh", "dash", "script":
		if i := letterAt(args, "c"); i >= 0 && i+1 < len(args) {
			stdin = args[i+1]
		} else if len(operands(args)) > 0 {
			return
		}
		s.subshell().follow(stdin)
	case "eval":
		s.subshell().follow(strings.Join(args, " "))
	case "cd", "pushd", "popd":
		s.chdir(append(operands(args), unknown)[0])
	case "longhaul":
		s.longhaul(args)
	case "git":
		s.subshell().git(args)
	case "rm", "unlink", "shred", "trash":
		s.remove(operands(args)...)
	case "tee", "sponge", "truncate", "ed", "ex", "vi", "vim", "nano":
		s.write(operands(args, "-r")...)
	case "mv", "cp", "ln", "install", "rsync":
		s.transfer(args, name == "mv")
	case "dd":
		s.write(option(args, "of"))
	case "curl", "sort":
		s.write(option(args, "-o", "--output"))
	case "wget":
		s.write(option(args, "-O", "--output-document"))
	case "patch":
		s.write(append(operands(args, "-i", "-p"), "")[0])
	case "sed", "gsed", "perl", "ruby", "yq", "awk", "gawk":
		if letterAt(args, "i") >= 0 || slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--in-place") || arg == "--inplace" }) {
			s.write(operands(args, "-e", "-f")...)
		}
	case "node", "bun", "deno", "python":
		s.write(scriptWrites(strings.Join(append(args, stdin), "\n"))...)
	}
}

// wrapped returns the command that follows a wrapper's options, settings and numbers.
func wrapped(args []string) []string {
	for i, arg := range args {
		if arg != "" && !strings.ContainsAny(arg[:1], "-0123456789") && !strings.Contains(arg, "=") {
			return args[i:]
		}
	}
	return nil
}

func (s *shell) longhaul(args []string) {
	words := operands(args, "-C", "--directory", "--reason")
	if len(words) == 0 || words[0] != "amend" || slices.Contains(args, "--help") || slices.Contains(args, "-h") {
		return
	}
	if _, ok := harness.Adopted(from(s.dir, option(args, "-C", "--directory"))); ok {
		s.verdict.refusal = harness.ForbidAmend()
	}
}

func (s *shell) git(args []string) {
	for len(args) > 1 && strings.HasPrefix(args[0], "-") {
		if args[0] == "-C" {
			s.chdir(args[1])
		}
		if args[0] == "-C" || args[0] == "-c" {
			args = args[1:]
		}
		args = args[1:]
	}
	if len(args) == 0 {
		return
	}
	switch verb, rest := args[0], args[1:]; {
	case verb == "rm":
		s.remove(operands(rest)...)
	case verb == "mv":
		s.transfer(rest, true)
	case slices.Contains(rest, "--ours"), slices.Contains(rest, "--theirs"), slices.Contains(rest, "--staged"):
		// Settling a merge and unstaging are git's own business.
	case verb == "checkout", verb == "restore":
		s.write(operands(rest, "-s", "--source", "-b", "-B")...)
	}
}

// transfer looks at a copy or a move: the last operand is a file, or a folder that gets the others.
func (s *shell) transfer(args []string, moves bool) {
	sources, target := operands(args, "-t", "-m", "--exclude"), option(args, "-t", "--target-directory")
	if last := len(sources) - 1; target == "" && last > 0 {
		sources, target = sources[:last], sources[last]
	}
	if moves {
		s.remove(sources...)
	}
	if info, err := os.Stat(from(s.dir, target)); target == "" || err != nil || !info.IsDir() {
		s.write(target)
		return
	}
	for _, source := range sources {
		s.remove(target + "/" + filepath.Base(source))
	}
}

// scriptWrites returns the files that a short Python or JavaScript program plainly writes:
// those that it names in the call, or in a variable that it sets once.
func scriptWrites(script string) []string {
	const quoted, target = `['"]([^'"\n]+)['"]`, `(['"][^'"\n]+['"]|\w+)`
	calls := regexp.MustCompile(`(?:(?:write|append)(?:Text)?File(?:Sync)?|Bun\.write|unlinkSync|rmSync|os\.remove)\(\s*` + target + `\s*[,)]` +
		`|\bopen\(\s*` + target + `\s*,\s*(?:mode\s*=\s*)?['"](?:[wa]|r\+)` +
		`|(?:Path\(\s*` + target + `\s*\)|(\w+))\.write_(?:text|bytes)\(`)
	values := map[string]string{}
	for _, set := range regexp.MustCompile(`(?m)(\w+)\s*=\s*(?:(?:pathlib\.)?Path\()?`+quoted+`\)?\s*(?:[;,]|$)`).FindAllStringSubmatch(script, -1) {
		if _, again := values[set[1]]; again {
			set[2] = unknown
		}
		values[set[1]] = set[2]
	}
	var paths []string
	for _, call := range calls.FindAllStringSubmatch(script, 100) {
		word := strings.Join(call[1:], "")
		if path := strings.Trim(word, `'"`); path != word {
			paths = append(paths, path)
		} else {
			paths = append(paths, values[word])
		}
	}
	return paths
}
