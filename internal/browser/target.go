package browser

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"example.com/longhaul/internal/text"
)

// A Target names elements of a page. Each part is looked for inside what the part before it found.
type Target []Part

// A Part is a role or another way of finding elements, with the name that they must have, if any.
type Part struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

const roles = `alert alertdialog article banner blockquote button canvas caption cell checkbox code columnheader
	combobox complementary contentinfo definition dialog document feed figure form grid gridcell group heading iframe img
	link list listbox listitem log main menu menubar menuitem menuitemcheckbox menuitemradio meter navigation note option
	paragraph progressbar radio radiogroup region row rowgroup rowheader search searchbox separator slider spinbutton
	status switch tab table tablist tabpanel term textbox timer toolbar tooltip tree treegrid treeitem application`

const finders = "text label testid css"

// scope finds the >> between parts. One that no kind follows belongs to a name, as in button:>>.
var scope = sync.OnceValue(func() *regexp.Regexp {
	kinds := strings.Join(strings.Fields(roles+" "+finders+" first last nth"), "|")
	return regexp.MustCompile(`>> *(?:` + kinds + `) *(?::|>>|$)`)
})

// ParseTarget reads a word such as row:milk>>button:Delete.
func ParseTarget(word string) (Target, error) {
	var target Target
	for rest := word; rest != ""; {
		piece := rest
		rest = ""
		if at := scope().FindStringIndex(piece); at != nil {
			piece, rest = piece[:at[0]], piece[at[0]+2:]
		}
		part, err := parsePart(strings.TrimSpace(piece), len(target) == 0)
		if err != nil {
			return nil, err
		}
		target = append(target, part)
	}
	if len(target) == 0 {
		return nil, fmt.Errorf("the target is empty")
	}
	return target, nil
}

func parsePart(piece string, leads bool) (Part, error) {
	kind, name, _ := strings.Cut(piece, ":")
	part := Part{Kind: kind, Name: strings.TrimSpace(name)}
	switch {
	case !leads && piece == "first":
		return Part{"nth", "1"}, nil
	case !leads && piece == "last":
		return Part{"nth", "-1"}, nil
	case !leads && kind == "nth":
		if n, err := strconv.Atoi(part.Name); err != nil || n == 0 {
			return part, fmt.Errorf("nth counts from 1, as in listitem>>nth:2")
		}
	case slices.Contains(strings.Fields(finders), kind):
		if part.Name == "" {
			return part, fmt.Errorf("%s: needs something after the colon", kind)
		}
	case !slices.Contains(strings.Fields(roles), kind):
		return part, fmt.Errorf(`%q is not a target: write ROLE:NAME (button:Save, textbox:"New todo", link:Home), text:…, label:…, testid:… or css:…`, text.Line(piece, 60))
	}
	return part, nil
}

// String writes the target as a check would.
func (t Target) String() string {
	parts := make([]string, len(t))
	for i, p := range t {
		parts[i] = p.Kind
		if strings.ContainsAny(p.Name, " \"'\\") {
			parts[i] += ":" + strconv.Quote(p.Name)
		} else if p.Name != "" {
			parts[i] += ":" + p.Name
		}
	}
	return strings.Join(parts, ">>")
}
