package browser

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// A query is the argument of the page script's operations on targets.
type query struct {
	Target   Target    `json:"target,omitempty"`
	Property *Property `json:"property,omitempty"`
	Action   *action   `json:"action,omitempty"`
	Point    *point    `json:"point,omitempty"`
	Name     bool      `json:"name,omitempty"`
}

// A Property is something to read from an element, by the name that `expect` gives it.
type Property struct {
	Name string `json:"name"`
	Arg  string `json:"arg"`  // the name of a style or an attribute
	Want string `json:"want"` // the expected value, which may be another spelling of a colour
}

// A finding is what the page script found for a query.
type finding struct {
	Shown  int      `json:"shown"` // visible elements that fit at all
	Count  int      `json:"count"` // elements that fit best
	Rank   int      `json:"rank"`  // how well those fit; lower is better
	Values []string `json:"values"`

	X       float64 `json:"x"`
	Y       float64 `json:"y"`
	Problem string  `json:"problem"`
	Done    bool    `json:"done"`   // the action needs no input
	Hover   bool    `json:"hover"`  // the pointer may cure the problem
	Moving  bool    `json:"moving"` // a few frames may

	frame *frame
}

// find sums up a query over all frames.
func (t *Tab) find(ctx context.Context, q query) (best finding, err error) {
	if err := t.onApp(); err != nil {
		return best, err
	}
	// Preparing an action has effects, so with several frames it waits until the element is known.
	action, framed := q.Action, len(t.childFrames()) > 0
	if framed && action != nil {
		survey := *action
		survey.Survey = true
		q.Action = &survey
	}
	shown, numbered := 0, q.Target[len(q.Target)-1].Kind == "nth"
	var bestTarget Target
	err = t.eachFrame(ctx, q.Target, func(f *frame, rest Target) error {
		if numbered && shown > 0 {
			return nil
		}
		found := finding{frame: f}
		q.Target = rest
		if err := t.run(ctx, f, "find", q, &found); err != nil {
			return err
		}
		switch shown += found.Shown; {
		case found.Count > 0 && (best.Count == 0 || found.Rank < best.Rank):
			best, bestTarget = found, rest
		case found.Rank == best.Rank:
			best.Count += found.Count
		}
		return nil
	})
	if err == nil && framed && action != nil && best.Count == 1 {
		err = t.run(ctx, best.frame, "find", query{Target: bestTarget, Action: action}, &best)
	}
	best.Shown = shown
	return best, err
}

// findOne is find for a target that must fit exactly one element.
func (t *Tab) findOne(ctx context.Context, q query) (finding, error) {
	found, err := t.find(ctx, q)
	switch {
	case err != nil || found.Count == 1:
		return found, err
	case found.Count == 0:
		return found, &NotYet{Why: "nothing visible fits " + q.Target.String(), target: q.Target}
	}
	return found, &NotYet{Why: strconv.Itoa(found.Count) + " elements fit " + q.Target.String() + ", so name one", target: q.Target}
}

// Count says how many visible elements fit a target.
func (t *Tab) Count(ctx context.Context, target Target) (int, error) {
	found, err := t.find(ctx, query{Target: target})
	return found.Shown, err
}

// Read gives the spellings of a property of the one visible element that fits a target, the plainest first.
// A state, such as checked, reads "true" or "false".
func (t *Tab) Read(ctx context.Context, target Target, p Property) ([]string, error) {
	found, err := t.findOne(ctx, query{Target: target, Property: &p})
	if err == nil && p.Name == "pixels" {
		return t.pixels(ctx, target, found)
	}
	if err != nil || len(found.Values) > 0 {
		return found.Values, err
	}
	switch p.Name {
	case "text":
		return nil, NotYetf("%s is a field: ask for its value", target)
	case "css":
		return nil, NotYetf("%s has no style named %s", target, p.Arg)
	case "value":
		return nil, NotYetf("%s is not a field: ask for its text", target)
	}
	return nil, NotYetf("%s is not a thing that can be %s", target, p.Name)
}

// Text is the visible text of a tab's frames, both as written and as styles draw it. What is typed into fields is not in it.
type Text []string

// The page script's marks for the edges of inline elements and inline boxes.
const join, gap = "\x01", "\x02"

// Text reads the page.
func (t *Tab) Text(ctx context.Context) (Text, error) {
	if err := t.onApp(); err != nil {
		return nil, err
	}
	var all Text
	err := t.eachFrame(ctx, nil, func(f *frame, _ Target) error {
		var texts []string
		err := t.run(ctx, f, "text", nil, &texts)
		all = append(all, texts...)
		return err
	})
	return all, err
}

// Squeeze spells a text as the page script does: single spaces, composed accents, and no soft hyphens.
func Squeeze(s string) string {
	s = strings.NewReplacer("\u00ad", "", "\u200b", " ").Replace(strings.ToValidUTF8(s, "\uFFFD"))
	return strings.Join(strings.Fields(norm.NFC.String(s)), " ")
}

// Has reports whether a phrase is in the text, whatever the spacing. A number in it must be the whole number.
// With startsWord it must not begin inside a word, as "saved" does in "unsaved".
func (text Text) Has(phrase string, startsWord bool) bool {
	runes := []rune(Squeeze(phrase))
	if len(runes) == 0 {
		return false
	}
	var pattern strings.Builder
	if unicode.IsDigit(runes[0]) {
		pattern.WriteString(`(?:^|[^\d.,]|(?:^|\D)[.,])`)
	} else if startsWord && unicode.In(runes[0], unicode.Latin, unicode.Cyrillic, unicode.Greek) {
		pattern.WriteString(`(?:^|[^\p{Latin}\p{Cyrillic}\p{Greek}])`)
	}
	for i, r := range runes {
		switch {
		case r == ' ':
			pattern.WriteString("[ " + join + gap + "]+")
		case i > 0 && runes[i-1] != ' ':
			pattern.WriteString("[" + join + gap + "]*")
			fallthrough
		default:
			pattern.WriteString(regexp.QuoteMeta(string(r)))
		}
	}
	if unicode.IsDigit(runes[len(runes)-1]) {
		pattern.WriteString(`(?:[.,]00?)?(?:$|[^\d.,]|[.,](?:$|\D))`)
	}
	found, err := regexp.Compile(pattern.String())
	return err == nil && slices.ContainsFunc(text, found.MatchString)
}

// Plain gives the text with single spaces and no marks.
func (text Text) Plain() []string {
	plain := make([]string, len(text))
	for i, s := range text {
		plain[i] = strings.Join(strings.Fields(strings.NewReplacer(join, "", gap, " ").Replace(s)), " ")
	}
	return plain
}

func (t *Tab) ask(ctx context.Context, operation string) (answer string, err error) {
	if err := t.onApp(); err != nil {
		return "", err
	}
	err = t.run(ctx, nil, operation, nil, &answer)
	return answer, err
}

// Title is the document's title.
func (t *Tab) Title(ctx context.Context) (string, error) { return t.ask(ctx, "title") }

// Clipboard is the text on the browser's clipboard, which is not the desktop's.
func (t *Tab) Clipboard(ctx context.Context) (string, error) { return t.ask(ctx, "readClipboard") }

// ClearClipboard removes what an earlier visit copied.
func (t *Tab) ClearClipboard(ctx context.Context) error {
	return t.run(ctx, nil, "clearClipboard", nil, nil)
}

// Overflow says what makes the page wider than its window, or gives "".
func (t *Tab) Overflow(ctx context.Context) (string, error) { return t.ask(ctx, "overflow") }

// Outline lists what is on the page, with each frame's entries after its own. Each entry begins with a target.
func (t *Tab) Outline(ctx context.Context) ([]string, error) {
	var all []string
	scopes := map[*frame]string{}
	err := t.eachFrame(ctx, nil, func(f *frame, _ Target) error {
		var lines []string
		if err := t.run(ctx, f, "outline", nil, &lines); err != nil || f == nil {
			all = append(all, lines...)
			return err
		}
		door, err := t.enter(ctx, f, query{Name: true})
		own := scopes[f.parent] + door.Name
		scopes[f] = own + ">>"
		for i, line := range lines {
			if !strings.HasPrefix(line, "…") {
				lines[i] = scopes[f] + line
			}
		}
		all = slices.Insert(all, cmp.Or(slices.Index(all, own)+1, len(all)), lines...)
		return err
	})
	return all, err
}
