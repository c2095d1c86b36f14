package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"example.com/longhaul/internal/proc"
	"example.com/longhaul/internal/text"
)

// A shellLine is the command of a run line. Values reach it through the environment, never as source.
type shellLine struct {
	script string   // with each placeholder replaced by a quoted variable
	tokens []string // what it says, without comments, spacing and quotation marks
	words  []string // the words that are plain text
	// evaluates is set where the line may hand a value on as code, as sh -c and $((…)) do.
	evaluates bool
}

const (
	valueVariable = "LONGHAUL_VALUE_"
	maxShellLine  = 16 << 10
)

var (
	valueMark  = text.Pattern(`__` + valueVariable + `\d+__`)
	inertValue = text.Pattern(`^[\pL\pN_ .,:/@+=%-]*$`)
	evaluator  = text.Pattern(`(^|/)(eval|let|ssh|xargs|(ba|da|z)?sh|[gm]?awk|sed|sqlite3|--eval|-[a-z]?[cepr])$`)
)

// parseShell reads a run line, and returns with it the placeholders whose values it needs, in order.
func parseShell(line string) (sh shellLine, values []string, err error) {
	if len(line) > maxShellLine {
		return sh, nil, errors.New("the command is over 16 KB; put it in a script in the project")
	}
	marked := fillIn(line, "{{", func(name string) string {
		values = append(values, "{{"+name+"}}")
		return "__" + valueVariable + strconv.Itoa(len(values)) + "__"
	})
	file, err := syntax.NewParser().Parse(strings.NewReader(marked), "")
	if err != nil {
		return sh, nil, fmt.Errorf("the shell cannot read this command, which must fit on one line: %w", err)
	}
	if len(file.Stmts) == 0 {
		return sh, nil, errors.New("write `run COMMAND`")
	}

	// quoting holds, for each byte of the line, how to write a variable there.
	quoting := slices.Repeat([]string{`"${%s}"`}, len(marked))
	syntax.Walk(file, func(node syntax.Node) bool {
		form := ""
		switch node := node.(type) {
		case *syntax.SglQuoted:
			if form = `'"${%s}"'`; node.Dollar {
				form = `'"${%s}"$'`
			}
		case *syntax.DblQuoted:
			form = `${%s}`
		case *syntax.CmdSubst:
			form = `"${%s}"`
		case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.TestClause, *syntax.ParamExp:
			sh.evaluates = sh.evaluates || valueMark().MatchString(marked[node.Pos().Offset():min(int(node.End().Offset()), len(marked))])
		case *syntax.Word:
			for _, part := range node.Parts {
				if bare, ok := part.(*syntax.Lit); ok && strings.Contains(bare.Value, "\u00a0") {
					err = errors.New("the command has a no-break space, which a shell does not take for a space; type a plain one, or quote it")
				}
			}
			if word := plainWord(node.Parts); word != "" {
				sh.evaluates = sh.evaluates || evaluator().MatchString(word)
				sh.words = append(sh.words, word)
			}
		}
		if form != "" {
			for i := int(node.Pos().Offset()); i < min(int(node.End().Offset()), len(marked)); i++ {
				quoting[i] = form
			}
		}
		return true
	})
	if err != nil {
		return sh, nil, err
	}
	sh.words = slices.DeleteFunc(sh.words, valueMark().MatchString)

	var script strings.Builder
	done := 0
	for _, at := range valueMark().FindAllStringIndex(marked, -1) {
		script.WriteString(marked[done:at[0]])
		fmt.Fprintf(&script, quoting[at[0]], marked[at[0]+2:at[1]-2])
		done = at[1]
	}
	sh.script = script.String() + marked[done:]
	if sh.tokens, err = splitWords(marked); err != nil {
		sh.tokens = strings.Fields(marked)
	}
	return sh, values, nil
}

// plainWord gives a word without its quotation marks, or "" if the shell would expand some of it.
func plainWord(parts []syntax.WordPart) string {
	var word strings.Builder
	for _, part := range parts {
		piece := ""
		switch part := part.(type) {
		case *syntax.Lit:
			piece = strings.ReplaceAll(part.Value, `\ `, " ")
		case *syntax.SglQuoted:
			piece = part.Value
		case *syntax.DblQuoted:
			piece = plainWord(part.Parts)
		}
		if piece == "" {
			return ""
		}
		word.WriteString(piece)
	}
	return word.String()
}

type commandResult struct {
	exit   int
	output string
}

// orOurs gives the environment for run lines. Without one from the caller, the host's keys still stay out.
func orOurs(environ []string) []string {
	if environ == nil {
		return proc.Environ(nil)
	}
	return environ
}

// shell does a run line.
func (r *run) shell(ctx context.Context, c *command, limit time.Duration) error {
	r.ran, r.output = nil, ""
	args, err := proc.ShellArgs(c.shell.script)
	if err != nil {
		return err
	}
	environ := append(slices.Clip(orOurs(r.env.Environ)), "LONGHAUL_URL="+r.values["url"])
	for i, value := range c.words {
		name := valueVariable + strconv.Itoa(i+1)
		if c.shell.evaluates && !inertValue().MatchString(value) {
			return fmt.Errorf("this command might run the value %q as code; put the command in a script, and pass the value as its argument", text.Clip(value, 60))
		}
		environ = append(environ, name+"="+value)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the command did not end within %v; if it is only slow, put a longer `timeout` before this line", limit))
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	output := &capture{full: func() { stop(errors.New("the command printed over 32 MB and was stopped; send its output to a file")) }}
	exit, err := proc.Run(ctx, proc.Command{Args: args, Dir: r.env.Dir, Env: environ, Output: output})
	printed := strings.ReplaceAll(proc.StripCodes(output.String()), "\r\n", "\n")
	r.output = text.Tail(strings.TrimSpace(printed), maxOutput)
	fmt.Fprintln(&r.log, text.Tail(printed, r.log.Limit))
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return err
	}
	r.ran = &commandResult{exit, printed}
	if exit != 0 && !c.anyExit {
		return fmt.Errorf("the command exited with %d", exit)
	}
	return nil
}

// A capture keeps a command's output, and calls full when there is too much.
type capture struct {
	strings.Builder
	full func()
}

func (c *capture) Write(p []byte) (int, error) {
	if c.Len()+len(p) > maxContent {
		c.full()
		return len(p), nil
	}
	return c.Builder.Write(p)
}
