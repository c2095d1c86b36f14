package check

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/longhaul/internal/text"
)

// Limits on a check with its flows expanded, each far above real use.
const (
	maxSource  = 1 << 20
	maxLines   = 5000
	maxStep    = 1000
	maxTimeout = 2 * time.Hour
)

// Parse reads a check. args fill {{1}}, {{2}}… where source is itself a flow. flows may be nil.
// The error is a *ParseError.
func Parse(source string, flows Flows, args ...string) (*Check, error) {
	p := &parser{check: &Check{Source: source}, flows: flows, names: map[string]bool{"unique": true, "url": true}}
	if err := p.read(source, &scope{args: args}); err != nil {
		return nil, err
	}
	c := p.check
	if len(c.body) == 0 && len(c.Skips) == 0 {
		return nil, &ParseError{1, "the check has no commands"}
	}
	// A timeout below the last command can only be meant for the whole check.
	for i := range c.body {
		c.body[i].timeout = cmp.Or(c.body[i].timeout, p.unusedTimeout)
	}
	slices.Sort(c.Steps)
	c.Steps = slices.Compact(c.Steps)
	c.Essence = text.Digest(slices.Concat(essence(c.body), []string{"cleanup"}, essence(c.cleanup))...)
	return c, nil
}

type parser struct {
	check         *Check
	flows         Flows
	names         map[string]bool // what {{NAME}} may name so far
	steps         []int           // the written steps that the next command verifies
	size, lines   int
	unusedTimeout time.Duration
}

// A scope is the check itself or one use of a flow.
type scope struct {
	args    []string
	stack   []string // the flows being read, outermost first
	line    int      // in the check itself
	cleanup bool
	timeout time.Duration
}

func (p *parser) read(source string, s *scope) error {
	if p.size += len(source); p.size > maxSource {
		return &ParseError{1, "the check is over 1 MB; move long data into a file of the project"}
	}
	for i, line := range sourceLines(source) {
		if len(s.stack) == 0 {
			s.line = i + 1
		}
		if line == "" || line[0] == '#' {
			continue
		}
		if err := p.readLine(line, s); err != nil {
			return &ParseError{i + 1, text.Line(err.Error(), 600)}
		}
	}
	return nil
}

func (p *parser) readLine(line string, s *scope) error {
	if p.lines++; p.lines > maxLines {
		return fmt.Errorf("the check has over %d lines; split it", maxLines)
	}
	if strings.ContainsRune(line, 0) {
		return errors.New("the line holds a NUL character; save the check as UTF-8")
	}
	verb, rest, _, err := nextWord(line)
	if err != nil {
		return err
	}
	c := command{verb: verb, line: s.line, text: line, timeout: s.timeout}
	if len(s.stack) > 0 {
		c.text += " (in flow " + s.stack[len(s.stack)-1] + ")"
	}
	if err := c.split(rest); err != nil {
		return err
	}
	if verb != "skip" {
		if err := p.bind(c.words, s.args); err != nil {
			return err
		}
	}
	if done, err := p.structure(c, s); done {
		return err
	}
	if err := c.parse(); err != nil {
		return err
	}
	return p.add(c, s)
}

// bind puts a flow's arguments into words, and refuses a name that nothing has saved.
func (p *parser) bind(words, args []string) (err error) {
	for i, word := range words {
		words[i] = fillIn(word, "{{{{", func(name string) string {
			n, notNumber := strconv.Atoi(name)
			switch {
			case notNumber == nil && n >= 1 && n <= len(args):
				if p.size += len(args[n-1]); p.size <= maxSource {
					return args[n-1]
				}
				err = errors.New("the check is over 1 MB with its arguments filled in")
			case notNumber == nil:
				err = fmt.Errorf("{{%s}} has no value: it stands for an argument of a flow, and %s given", name, text.Count(len(args), "argument"))
			case !p.names[name]:
				err = fmt.Errorf("{{%s}} has no value: `save` it on an earlier line, or write {{{{ for two plain braces", name)
			}
			return "{{" + name + "}}"
		})
	}
	return err
}

// structure takes the lines that shape a check and do nothing when it runs.
func (p *parser) structure(c command, s *scope) (done bool, err error) {
	words := c.words
	switch c.verb {
	case "step":
		steps, err := parseSteps(words)
		if err != nil || len(s.stack) > 0 { // a flow's own steps are not the feature's
			return true, err
		}
		if s.cleanup {
			return true, errors.New("a step cannot follow `cleanup`; move the cleanup to the end")
		}
		p.steps = steps
	case "skip":
		return true, p.skip(strings.TrimSpace(strings.Join(words, " ")), s)
	case "use":
		return true, p.use(words, s)
	case "timeout":
		s.timeout, err = time.ParseDuration(strings.Join(words, " "))
		if err != nil || s.timeout <= 0 || s.timeout > maxTimeout {
			return true, errors.New("write `timeout DURATION` with a unit, such as 30s or 5m, up to 2h")
		}
		if len(s.stack) == 0 && !s.cleanup {
			p.unusedTimeout = s.timeout
		}
	case "allow":
		switch {
		case len(words) == 1 && words[0] == "errors":
			p.check.allowErrors = true
		case len(words) == 2 && words[0] == "pending" && len(strings.Trim(words[1], "/*")) > 0:
			p.check.pending = append(p.check.pending, words[1])
		default:
			return true, errors.New("write `allow errors` or `allow pending PATH`")
		}
	case "cleanup", "alone", "live":
		if len(words) > 0 {
			return true, fmt.Errorf("`%s` stands on a line of its own", c.verb)
		}
		s.cleanup = s.cleanup || c.verb == "cleanup"
		p.check.Alone = p.check.Alone || c.verb == "alone"
		p.check.Live = p.check.Live || c.verb == "live"
	default:
		return false, nil
	}
	return true, nil
}

func parseSteps(words []string) ([]int, error) {
	from, to, isRange := strings.Cut(strings.Join(words, " "), "-")
	if !isRange {
		to = from
	}
	first, err1 := strconv.Atoi(strings.TrimSpace(from))
	last, err2 := strconv.Atoi(strings.TrimSpace(to))
	if err1 != nil || err2 != nil || first < 1 || last < first || last > maxStep {
		return nil, errors.New("write `step N` or `step N-M`, counting from 1, on a line of its own")
	}
	var steps []int
	for n := first; n <= last; n++ {
		steps = append(steps, n)
	}
	return steps, nil
}

func (p *parser) skip(why string, s *scope) error {
	switch {
	case why == "":
		return errors.New("write `skip \"why\"`")
	case len(s.stack) > 0:
		return errors.New("a flow cannot skip a step; put `skip` in the check")
	case len(p.steps) == 0 || s.cleanup:
		return errors.New("`skip` goes under the `step N` that it excuses")
	}
	for _, step := range p.steps {
		if !slices.ContainsFunc(p.check.Skips, func(s Skip) bool { return s.Step == step }) {
			p.check.Skips = append(p.check.Skips, Skip{step, why})
		}
	}
	return nil
}

func (p *parser) use(words []string, s *scope) error {
	if len(words) == 0 {
		return errors.New("write `use NAME [ARG…]`")
	}
	name := words[0]
	if slices.Contains(s.stack, name) {
		return fmt.Errorf("flow %s uses itself", name)
	}
	var source string
	var ok bool
	if p.flows != nil {
		source, ok = p.flows(name)
	}
	if !ok {
		return fmt.Errorf("there is no flow named %q; save one with try_check's save_as", name)
	}
	if !slices.Contains(p.check.Flows, name) {
		p.check.Flows = append(p.check.Flows, name)
	}
	inner := *s
	inner.args, inner.stack = words[1:], append(slices.Clip(s.stack), name)
	if err := p.read(source, &inner); err != nil {
		return fmt.Errorf("in flow %s, %w", name, err)
	}
	return nil
}

// add appends a command, and notes what it says about the check.
func (p *parser) add(c command, s *scope) error {
	check := p.check
	list := &check.body
	if s.cleanup {
		list = &check.cleanup
	}
	if err := p.follow(c, *list); err != nil {
		return err
	}
	*list = append(*list, c)

	if c.verb == "save" {
		p.names[c.args[0]] = true
	}
	if c.verb == "run" {
		check.Words = append(check.Words, c.shell.words...)
	}
	check.pages = check.pages || c.verb == "goto"
	check.clipboard = check.clipboard || c.usesClipboard()
	check.Alone = check.Alone || check.clipboard || c.verb == "restart"
	check.NeedsApp = check.NeedsApp || c.needsApp()
	if s.cleanup {
		return nil
	}
	p.unusedTimeout = 0
	check.Asserts = check.Asserts || c.asserts()
	check.Browser = check.Browser || c.asserts() && c.needs() == "goto"
	if c.verb != "shot" {
		check.Steps = append(check.Steps, p.steps...)
		if len(check.Steps) > 2*maxStep {
			slices.Sort(check.Steps)
			check.Steps = slices.Compact(check.Steps)
		}
	}
	return nil
}

// follow makes sure that the line a command speaks of comes before it, and tells that line what is expected of it.
func (p *parser) follow(c command, list []command) error {
	needed := c.needs()
	if needed == "" || needed == "goto" && p.check.pages {
		return nil
	}
	for i := len(list) - 1; i >= 0; i-- {
		if before := &list[i]; before.verb == needed {
			before.anyExit = before.anyExit || c.verb == "exit"
			before.noFollow = before.noFollow || c.verb == "status" && strings.HasPrefix(c.match.want, "3") && c.match.op == "="
			return nil
		}
	}
	return fmt.Errorf("`%s` needs a `%s` line before it", c.verb, needed)
}

// essence lists what commands do, each as one string.
func essence(commands []command) []string {
	var parts []string
	asserted := map[string]bool{} // since the last action
	for _, c := range commands {
		part := c.canonical()
		switch {
		case c.verb == "shot", asserted[part]:
			continue
		case !c.asserts() || c.verb == "run":
			clear(asserted)
		}
		asserted[part] = c.asserts()
		parts = append(parts, part)
	}
	return parts
}

// A Section is the lines of a check that verify the same written steps.
// Steps is empty for the lines before the first step, and for cleanup.
type Section struct {
	Steps []int
	Lines []string
}

// Sections groups a check's lines by step, for showing beside the written steps.
func Sections(source string) []Section {
	sections := []Section{{}}
	for _, line := range sourceLines(source) {
		words, _ := splitWords(line) // a line that does not parse is shown as it is
		if len(words) > 0 && words[0] == "step" {
			if steps, err := parseSteps(words[1:]); err == nil {
				sections = append(sections, Section{Steps: steps})
				continue
			}
		}
		if len(words) == 1 && words[0] == "cleanup" {
			sections = append(sections, Section{})
		}
		if last := &sections[len(sections)-1]; line != "" {
			last.Lines = append(last.Lines, line)
		}
	}
	return slices.DeleteFunc(sections, func(s Section) bool { return len(s.Lines) == 0 })
}
