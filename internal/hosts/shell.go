package hosts

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"example.com/longhaul/internal/harness"
)

// shell follows a command line, running nothing, far enough to see which files it names for
// writing. What it cannot work out it lets pass: a false alarm costs an honest agent, and
// the seal finds the rest.
type shell struct {
	dir     string
	vars    map[string]string
	depth   int
	verdict *verdict
}

// verdict is shared by a shell and its subshells.
type verdict struct {
	refusal *harness.Refusal
	// budget is how many more words and folders may be looked at.
	budget int
}

// unknown stands for a value that only running the command would tell. No path holds it.
const unknown = "\uffff"

func newShell(dir string) *shell {
	return &shell{dir: from("", dir), vars: map[string]string{}, verdict: &verdict{budget: 5000}}
}

// from returns what path means in dir.
func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	if dir == "" {
		dir, _ = os.Getwd() // Without one, the path stays relative.
	}
	return filepath.Join(dir, path)
}

// forbidden returns why the script may not run, or nil.
func (s *shell) forbidden(script string) *harness.Refusal {
	s.follow(script)
	return s.verdict.refusal
}

func (s *shell) follow(script string) {
	const deepest, longest = 8, 1 << 20
	if s.depth <= deepest && len(script) <= longest {
		// A shell also runs the statements that come before a syntax error.
		for stmt, err := range syntax.NewParser().StmtsSeq(strings.NewReader(script)) {
			if err != nil {
				break
			}
			s.walk(stmt)
		}
	}
}

func (s *shell) subshell() *shell {
	return &shell{dir: s.dir, vars: maps.Clone(s.vars), depth: s.depth + 1, verdict: s.verdict}
}

func (s *shell) spend() bool {
	s.verdict.budget--
	return s.verdict.budget > 0 && s.verdict.refusal == nil
}

func (s *shell) walk(root syntax.Node) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Subshell, *syntax.CmdSubst, *syntax.ProcSubst:
			if node != root && s.spend() {
				s.subshell().walk(node)
				return false
			}
		case *syntax.Stmt:
			s.statement(node)
		case *syntax.DeclClause:
			s.assign(node.Args)
		case *syntax.WordIter:
			s.vars[node.Name.Value] = unknown
		}
		return s.verdict.budget > 0 && s.verdict.refusal == nil
	})
}

func (s *shell) statement(stmt *syntax.Stmt) {
	var stdin string
	for _, r := range stmt.Redirs {
		switch r.Op {
		case syntax.RdrOut, syntax.AppOut, syntax.RdrClob, syntax.RdrAll, syntax.AppAll, syntax.RdrInOut:
			s.write(s.fields(r.Word)...)
		case syntax.WordHdoc:
			stdin = strings.Join(s.fields(r.Word), " ")
		case syntax.Hdoc, syntax.DashHdoc:
			if r.Hdoc != nil {
				stdin, _ = expand.Document(s.config(), r.Hdoc) // One that does not expand tells nothing.
			}
		}
	}
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok && len(call.Args) == 0 {
		s.assign(call.Assigns)
	} else if ok {
		s.command(s.fields(call.Args...), stdin)
	}
}

func (s *shell) assign(assigns []*syntax.Assign) {
	for _, a := range assigns {
		if a.Name == nil || a.Naked {
			continue
		}
		value, err := expand.Literal(s.config(), a.Value)
		if err != nil || a.Append || a.Array != nil || len(value) > 4096 {
			value = unknown
		}
		s.vars[a.Name.Value] = value
	}
}

func (s *shell) config() *expand.Config {
	return &expand.Config{
		NoUnset: true,
		Env: expand.FuncEnviron(func(name string) string {
			if value, ok := s.vars[name]; ok {
				return value
			} else if name == "PWD" {
				return s.dir
			}
			return os.Getenv(name)
		}),
		CmdSubst: func(w io.Writer, _ *syntax.CmdSubst) error {
			_, err := io.WriteString(w, unknown)
			return err
		},
		ReadDir2: func(dir string) ([]fs.DirEntry, error) {
			if !s.spend() {
				return nil, nil
			}
			return os.ReadDir(dir)
		},
	}
}

// fields expands words as a shell would.
func (s *shell) fields(words ...*syntax.Word) []string {
	var fields []string
	config := s.config()
	for _, word := range words {
		for field, err := range expand.FieldsSeq(config, word) {
			if err != nil || !s.spend() {
				fields = append(fields, unknown)
				break
			}
			fields = append(fields, field)
		}
	}
	return fields
}

func (s *shell) write(paths ...string)  { s.change(paths, false) }
func (s *shell) remove(paths ...string) { s.change(paths, true) }

func (s *shell) change(paths []string, whole bool) {
	for _, path := range paths {
		if full := from(s.dir, path); path != "" && filepath.IsAbs(full) && !strings.Contains(path, unknown) && s.verdict.refusal == nil {
			s.verdict.refusal = harness.ForbidEdit(full, whole)
		}
	}
}

func (s *shell) chdir(dir string) {
	if s.dir = from(s.dir, dir); dir == "-" || strings.Contains(dir, unknown) || !filepath.IsAbs(s.dir) {
		s.dir = unknown
	}
}

// operands returns the arguments that are not options. Those in valued take the next argument with them.
func operands(args []string, valued ...string) []string {
	var found []string
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			return append(found, args[i+1:]...)
		case slices.Contains(valued, arg):
			i++
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			found = append(found, arg)
		}
	}
	return found
}

// option returns the value of an option that goes by any of these names, or "".
func option(args []string, names ...string) string {
	for i, arg := range args {
		if name, value, joined := strings.Cut(arg, "="); joined && slices.Contains(names, name) {
			return value
		} else if slices.Contains(names, arg) && i+1 < len(args) {
			return args[i+1]
		}
	}
	return ""
}

// letterAt returns the index of the first group of short options, such as -rf, that has
// the letter, or -1.
func letterAt(args []string, letter string) int {
	return slices.IndexFunc(args, func(arg string) bool {
		group, _, _ := strings.Cut(arg, ".") // As in -i.bak.
		return len(group) <= 6 && strings.HasPrefix(group, "-") && !strings.HasPrefix(group, "--") && strings.Contains(group, letter)
	})
}
