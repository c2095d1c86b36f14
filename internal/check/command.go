package check

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"example.com/longhaul/internal/browser"
	"example.com/longhaul/internal/text"
)

// A command is one line that does something. Its strings may still hold {{NAME}}.
type command struct {
	verb    string
	words   []string // after the verb; for run, the placeholders of the line
	line    int      // in the check; for a flow's command, the use line
	text    string
	timeout time.Duration // 0 for the default

	targets []browser.Target
	args    []string // the words that are neither target, subject nor match
	subject subject
	match   match
	shell   shellLine

	anyExit  bool // of run: an exit line judges its status
	noFollow bool // of http: a status line expects the redirect itself
}

// A subject is a value that an assertion compares, or that save keeps.
type subject struct {
	name string // a verb such as url or body, or a property of the command's target
	arg  string // a JSON path, or the name of a header, attribute or style
}

// actions gives the forms of each action. In a form, T is a target, N a number, X any word,
// and a lower-case word one of the choices that it lists.
func actions(verb string) (forms []string, usage string) {
	switch verb {
	case "click", "dblclick", "rightclick", "hover":
		return []string{"T", "T N N"}, "T [X Y]"
	case "wheel":
		return []string{"T N"}, "T PIXELS"
	case "check", "uncheck":
		return []string{"T"}, "T"
	case "goto":
		return []string{"X"}, "PATH"
	case "fill":
		return []string{"T X"}, "T TEXT"
	case "type":
		return []string{"X", "T X"}, "[T] TEXT"
	case "select":
		return []string{"T X..."}, "T OPTION"
	case "upload":
		return []string{"T X..."}, "T FILE"
	case "press":
		return []string{"X"}, "KEY"
	case "drag":
		return []string{"T T", "T N N"}, "T T` or `drag T DX DY"
	case "scroll":
		return []string{"top|bottom", "T", "T top|bottom"}, "T` or `scroll [T] top|bottom"
	case "reload", "back", "forward", "offline", "online", "restart", "fits":
		return []string{""}, ""
	case "viewport":
		return []string{"N N"}, "WIDTH HEIGHT"
	case "media":
		return []string{"dark|light|print|screen|reduced-motion"}, "dark|light|print|screen|reduced-motion"
	case "dialog":
		return []string{"accept|dismiss", "accept|dismiss X"}, "accept|dismiss [TEXT]"
	case "shot", "user":
		return []string{"X"}, "NAME"
	case "tab":
		return []string{"N", "new|close"}, "N|new|close"
	case "stub":
		return []string{"X X hold|off", "X X N", "X X N X"}, "METHOD PATH STATUS [BODY]` or `stub METHOD PATH hold|off"
	case "http":
		return []string{"X X", "X X X"}, "METHOD PATH [BODY]"
	case "header":
		return []string{"X X"}, "NAME VALUE"
	}
	return nil, ""
}

// A subjectKind describes a subject that has a verb of its own.
type subjectKind struct {
	needs string // the verb that must come first
	op    string // the comparison when none is written
	arg   string // what its argument is, if it takes one
}

var subjectKinds = sync.OnceValue(func() map[string]subjectKind {
	return map[string]subjectKind{
		"see": {"goto", "has", ""}, "gone": {"goto", "has", ""}, "url": {"goto", "at", ""}, "title": {"goto", "has", ""},
		"alerted": {"goto", "has", ""}, "clipboard": {"goto", "has", ""},
		"status": {"http", "=", ""}, "body": {"http", "has", ""}, "json": {"http", "=", "JSONPATH "}, "received": {"http", "has", "HEADER "},
		"exit": {"run", "=", ""}, "output": {"run", "has", ""},
	}
})

const (
	states     = "visible|hidden|checked|unchecked|enabled|disabled|focused|invalid|inview|loaded"
	properties = "text|value|count|width|height|left|top|pixels"
)

func oneOf(word, choices string) bool { return slices.Contains(strings.Split(choices, "|"), word) }

// split fills c.words from what follows the verb.
func (c *command) split(rest string) (err error) {
	if c.verb == "run" {
		c.shell, c.words, err = parseShell(strings.TrimSpace(rest))
		return err
	}
	// JSON at the end of a line is taken as written, since unquoting would break it.
	jsonAt := map[string]int{"http": 2, "stub": 3, "json": 1}[c.verb]
	for {
		if rest = strings.TrimSpace(rest); jsonAt > 0 && len(c.words) == jsonAt && isJSON(rest) {
			c.words = append(c.words, rest)
			return nil
		}
		word, after, ok, err := nextWord(rest)
		if !ok {
			return err
		}
		if strings.HasPrefix(rest, "“") || strings.Contains(strings.Fields(rest)[0], ":“") {
			return errors.New(`curly quotation marks do not quote; use straight ones (")`)
		}
		c.words, rest = append(c.words, word), after
	}
}

// isJSON reports whether s is an object or an array once its placeholders are filled.
func isJSON(s string) bool {
	s = fillIn(s, "{{", func(string) string { return "1" })
	return (strings.HasPrefix(s, "{") || strings.HasPrefix(s, "[")) && json.Valid([]byte(s))
}

// parse sorts c.words into targets, subject, match and arguments.
func (c *command) parse() (err error) {
	words := c.words
	if kind, ok := subjectKinds()[c.verb]; ok {
		c.subject.name = c.verb
		if kind.arg != "" && len(words) > 0 {
			c.subject.arg, words = words[0], words[1:]
		}
		return c.parseMatch(words, kind.op, kind.arg+"VALUE")
	}
	switch c.verb {
	case "run":
		return nil
	case "expect":
		return c.parseExpect()
	case "save":
		return c.parseSave()
	case "downloaded":
		if len(words) == 0 || words[0] == "" {
			return c.misuse("NAME [TEXT]")
		}
		if c.args = words[:1]; len(words) == 1 {
			return nil
		}
		return c.parseMatch(words[1:], "has", "NAME [TEXT]")
	}
	forms, usage := actions(c.verb)
	if forms == nil {
		return unknownVerb(c.verb)
	}
	for _, form := range forms {
		fits, problem := c.parseForm(strings.Fields(form))
		if fits {
			return c.validate()
		}
		if problem != nil {
			err = problem
		}
	}
	if err != nil {
		return err
	}
	return c.misuse(usage)
}

func unknownVerb(verb string) error {
	switch {
	case oneOf(verb, "sleep|wait|pause"):
		return fmt.Errorf("there is no `%s`: every line waits for what it needs, and `timeout` lets it wait longer", verb)
	case verb != strings.ToLower(verb):
		return fmt.Errorf("%q is not a command; commands are in lower case", text.Line(verb, 40))
	}
	return fmt.Errorf("%q is not a command; a shell command needs `run` before it", text.Line(verb, 40))
}

func (c *command) misuse(usage string) error {
	return fmt.Errorf("write `%s`, with quotes around text that has spaces", strings.TrimSpace(c.verb+" "+usage))
}

// parseForm tries one form. The error is for a form that fits but for a bad target.
func (c *command) parseForm(form []string) (fits bool, err error) {
	c.targets, c.args = nil, nil
	if len(c.words) < len(form) || len(c.words) > len(form) && !slices.Contains(form, "X...") {
		return false, nil
	}
	for i, word := range c.words {
		switch kind := form[min(i, len(form)-1)]; kind {
		case "T":
			if err := c.addTarget(word); err != nil {
				return false, err
			}
			continue
		case "N":
			if _, err := strconv.Atoi(word); err != nil {
				return false, nil
			}
		case "X", "X...":
		default:
			if !oneOf(word, kind) {
				return false, nil
			}
		}
		c.args = append(c.args, word)
	}
	return true, nil
}

func (c *command) addTarget(word string) error {
	target, err := browser.ParseTarget(word)
	c.targets = append(c.targets, target)
	return err
}

// number gives an argument that the command's form has as N.
func (c *command) number(i int) int {
	n, _ := strconv.Atoi(c.args[i])
	return n
}

var plainName = text.Pattern(`^[A-Za-z_][\w-]{0,63}$`)

// validate refuses arguments that have the right form but can never work.
func (c *command) validate() error {
	switch c.verb {
	case "press":
		_, err := browser.ParseChord(c.args[0])
		return err
	case "viewport":
		if min(c.number(0), c.number(1)) < 50 || max(c.number(0), c.number(1)) > 8000 {
			return errors.New("a viewport's width and height are from 50 to 8000")
		}
	case "shot":
		if name := c.args[0]; name == "" || len(name) > 100 || strings.ContainsAny(name, `/\:`) || name[0] == '.' {
			return errors.New("a shot takes a plain name, such as `shot home`")
		}
	case "tab":
		if !oneOf(c.args[0], "new|close") && c.number(0) < 1 {
			return errors.New("tabs count from 1")
		}
	case "http", "stub":
		if c.args[0] = strings.ToUpper(c.args[0]); !oneOf(c.args[0], "GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS") {
			return errors.New("the method is one of GET, POST, PUT, PATCH, DELETE, HEAD and OPTIONS")
		}
		if c.verb == "stub" && !oneOf(c.args[2], "hold|off") && (c.number(2) < 200 || c.number(2) > 599) {
			return errors.New("a stub's status is from 200 to 599")
		}
		if c.verb == "stub" && strings.HasPrefix(c.args[1], "/") && c.number(2) >= 200 && c.number(2) < 400 {
			return errStubbedSuccess
		}
	}
	return nil
}

// parseProperty reads "T PROPERTY" from the start of words, and returns the rest.
func (c *command) parseProperty(words []string) (rest []string, err error) {
	switch {
	case len(words) >= 2 && oneOf(words[1], properties):
		c.subject, rest = subject{name: words[1]}, words[2:]
	case len(words) >= 3 && oneOf(words[1], "css|attr"):
		c.subject, rest = subject{words[1], words[2]}, words[3:]
	case c.verb == "save":
		return nil, c.misuse("NAME from T " + properties)
	default:
		return nil, c.misuse("T " + states + "`, `expect T " + properties + " VALUE` or `expect T css|attr NAME VALUE")
	}
	return rest, c.addTarget(words[0])
}

func (c *command) parseExpect() error {
	if len(c.words) == 2 && oneOf(c.words[1], states) {
		c.subject.name, c.match = c.words[1], match{"=", "true"}
		return c.addTarget(c.words[0])
	}
	rest, err := c.parseProperty(c.words)
	if err != nil {
		return err
	}
	return c.parseMatch(rest, "=", "T "+c.subject.name+" VALUE")
}

func (c *command) parseSave() (err error) {
	const usage = "NAME JSONPATH` or `save NAME from SOURCE [matches REGEX]"
	if len(c.words) < 2 {
		return c.misuse(usage)
	}
	name, rest := c.words[0], c.words[2:]
	if !plainName().MatchString(name) || name == "unique" {
		return fmt.Errorf("%q cannot be saved: choose another name, of letters, digits and _", text.Line(name, 40))
	}
	c.args = []string{name}
	if len(rest) == 0 {
		c.subject = subject{"json", c.words[1]}
		return nil
	}
	kind, named := subjectKinds()[rest[0]]
	switch {
	case c.words[1] != "from":
		return c.misuse(usage)
	case named && kind.arg != "" && len(rest) > 1:
		c.subject, rest = subject{rest[0], rest[1]}, rest[2:]
	case named && kind.arg == "" && !oneOf(rest[0], "see|gone|alerted") && (len(rest) == 1 || rest[1] == "matches"):
		c.subject, rest = subject{name: rest[0]}, rest[1:]
	default:
		if rest, err = c.parseProperty(rest); err != nil {
			return err
		}
	}
	if len(rest) == 0 {
		return nil
	}
	if rest[0] != "matches" {
		return c.misuse(usage)
	}
	return c.parseMatch(rest, "", usage)
}

func (c *command) parseMatch(words []string, op, usage string) error {
	switch {
	case len(words) == 1 && op != "":
		c.match = match{op, words[0]}
	case len(words) == 2 && oneOf(words[0], operators):
		c.match = match{words[0], words[1]}
	default:
		return c.misuse(usage)
	}
	if oneOf(c.verb, "see|gone") && !oneOf(c.match.op, "has|matches") {
		return fmt.Errorf("`%s` takes TEXT or `matches REGEX`; compare an element's text with `expect T text`", c.verb)
	}
	if want := c.match.want; c.subject.name == "pixels" && (!oneOf(c.match.op, "=|!=") || want == "" || placeholder().FindString(want) != want || oneOf(want, "{{unique}}|{{url}}|{{{{")) {
		return errors.New("pixels are compared, by = or !=, with what `save NAME from T pixels` kept")
	}
	return c.match.validate(oneOf(c.subject.name, "count|width|height|left|top|status|exit"))
}

// asserts reports whether the command is an assertion.
func (c *command) asserts() bool {
	return c.verb != "save" && c.subject.name != "" || oneOf(c.verb, "run|downloaded|fits")
}

// needs gives the verb that must come before the command, or "".
func (c *command) needs() string {
	if kind, ok := subjectKinds()[c.subject.name]; ok {
		return kind.needs
	}
	if oneOf(c.verb, "goto|viewport|media|dialog|user|tab|stub|offline|online|restart|http|header|run") {
		return ""
	}
	return "goto"
}

func (c *command) needsApp() bool {
	if c.verb != "run" {
		return oneOf(c.verb, "goto|http|restart")
	}
	line := c.text + strings.Join(c.words, " ")
	return slices.ContainsFunc([]string{"LONGHAUL_URL", "{{url}}", "localhost", "127.0.0.1"}, func(s string) bool { return strings.Contains(line, s) })
}

func (c *command) usesClipboard() bool {
	if c.verb == "press" {
		key := strings.ToLower(c.args[0])
		return strings.HasSuffix(key, "+v")
	}
	return c.subject.name == "clipboard"
}

// canonical writes the command in one way, however it was spelled. Stored digests are made of it, so it must not change.
func (c *command) canonical() string {
	parts := []string{c.verb}
	for _, target := range c.targets {
		for _, part := range target {
			parts = append(parts, part.Kind, part.Name)
		}
	}
	parts = append(parts, c.subject.name, c.subject.arg, c.match.op, c.match.want)
	if c.verb == "run" {
		parts = slices.Concat(parts, c.shell.tokens, c.words)
	}
	return text.Digest(append(parts, c.args...)...)
}
