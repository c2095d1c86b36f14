package spec

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Draft is a feature that is not in the list yet.
type Draft struct {
	Description string   `json:"description"`
	Steps       []string `json:"steps,omitempty"`
	Category    string   `json:"category,omitempty"`
	Priority    int      `json:"priority,omitempty"`
	DependsOn   []string `json:"depends_on,omitempty"`
}

// Append returns the file with these features added, failing, after all the others. They
// take the keys, layout and id pattern of the file's last feature.
func (l *List) Append(drafts []Draft) ([]byte, error) {
	if len(drafts) == 0 {
		return l.data, nil
	}
	d, err := open(l.data)
	if err != nil {
		return nil, err
	}
	f := d.form()
	ids := newIDs(l.Features)
	written := make([]string, len(drafts))
	for i, draft := range drafts {
		if strings.TrimSpace(draft.Description) == "" {
			return nil, fmt.Errorf("new feature %d has no description", i+1)
		}
		written[i] = f.write(draft, ids)
	}
	holder := d.nodes[f.holder]
	change := edit{holder.start, holder.end, f.outer.join(d.src[holder.start:holder.start+1]+d.src[holder.end-1:holder.end], written)}
	if f.model != 0 {
		at, comma := d.nodes[f.model].end, ","+f.outer.gap
		change = edit{at, at, comma + strings.Join(written, comma)}
	}
	out, err := d.apply([]edit{change})
	if err != nil {
		return nil, err
	}
	after, err := Parse(out)
	if err != nil {
		return nil, err
	}
	n := len(l.Features)
	if len(after.Features) != n+len(drafts) || !slices.EqualFunc(l.Features, after.Features[:n], func(a, b Feature) bool { return a.Digest == b.Digest }) {
		return nil, errors.New(`this list's shape has no clear place for new features; the owner can gather them under one "features" key`)
	}
	return out, nil
}

// form is how a file writes a feature.
type form struct {
	*tree
	holder, model ref // where new features go, and the one that they follow, if any
	order         []field
	keys          [fieldCount]string
	examples      fields           // the file's latest member for each field
	always        [fieldCount]bool // the model has it, so it is written even when empty
	outer, inner  spacing
	lists         spacing
	colonText     string
	failing       string
}

func (d *document) form() *form {
	f := &form{tree: d.tree, colonText: ": ", keys: [fieldCount]string{
		categoryField: "category", priorityField: "priority", descriptionField: "description",
		stepsField: "steps", dependsField: "depends_on",
	}}
	for _, it := range d.items {
		f.holder, f.model = it.holder, it.node
		for which, m := range d.members(it.node) {
			if m != 0 && (f.examples[which] == 0 || !d.isEmpty(m) || d.isEmpty(f.examples[which])) {
				f.examples[which], f.keys[which] = m, d.key(m)
			}
		}
	}
	if f.model == 0 {
		f.holder = d.vacant[0]
		f.outer = d.spacingToFill(f.holder)
		f.inner = f.outer.nested()
		f.always[descriptionField], f.always[stepsField] = true, true
	} else {
		f.follow(d.members(f.model))
	}
	f.lists = f.inner.nested()
	if steps := f.examples[stepsField]; d.isArray(steps) && steps != 0 && !d.isEmpty(steps) && !strings.Contains(d.raw(steps), "\n") {
		f.lists = spacing{gap: strings.TrimPrefix(f.colonText, ":")}
	}
	for which := idField; which <= stateField; which++ {
		if !slices.Contains(f.order, which) {
			at := slices.Index(f.order, stateField)
			if at < 0 {
				at = len(f.order)
			}
			f.order = slices.Insert(f.order, at, which)
		}
	}
	words := d.vocabulary()
	f.keys[stateField], f.failing = words.usualKey, words.value(words.usualKey, 0, false)
	return f
}

// members is fields, and also the lists that are empty, since they too show the file's keys.
func (t *tree) members(feature ref) fields {
	own := t.fields(feature)
	for m := range t.children(feature) {
		if which := t.nodes[m].field; (which == stepsField || which == dependsField) && own[which] == 0 && t.isArray(m) {
			own[which] = m
		}
	}
	return own
}

// follow takes the layout and the order of keys from the model.
func (f *form) follow(own fields) {
	f.outer = spacing{gap: f.gapBefore(f.model, f.holder)}
	f.inner = f.spacingOf(f.model)
	f.colonText = f.colon(f.model + 1)
	for m := range f.children(f.model) {
		if which := f.nodes[m].field; own[which] == m && which != foreignField {
			f.order = append(f.order, which)
			f.always[which], f.keys[which] = true, f.key(m)
		}
	}
	if !own.titled() {
		f.always[descriptionField] = true
	}
}

func (f *form) write(draft Draft, ids *idMaker) string {
	id := ""
	if f.always[idField] || f.isObject(f.holder) {
		id = ids.next(draft.Description)
	}
	var members []string
	for _, which := range f.order {
		if value := f.value(which, draft, id); value != "" {
			members = append(members, quote(f.keys[which])+f.colonText+value)
		}
	}
	if f.isObject(f.holder) {
		return quote(id) + f.colonText + f.inner.join("{}", members)
	}
	return f.inner.join("{}", members)
}

// value is the JSON for one field of a draft, or "" to leave it out.
func (f *form) value(which field, draft Draft, id string) string {
	always := f.always[which]
	switch {
	case which == idField && always:
		return f.reference(id)
	case (which == nameField || which == descriptionField) && always:
		return quote(draft.Description)
	case which == categoryField && draft.Category != "":
		return quote(draft.Category)
	case which == priorityField && draft.Priority != 0:
		return f.priority(draft.Priority)
	case which == stepsField && len(draft.Steps) == 1 && f.isString(f.examples[which]) && !strings.Contains(draft.Steps[0], "\n"):
		return quote(draft.Steps[0])
	case which == stepsField && (always || len(draft.Steps) > 0):
		return f.list(draft.Steps, quote)
	case which == dependsField && (always || len(draft.DependsOn) > 0):
		return f.list(draft.DependsOn, f.reference)
	case which == stateField:
		return f.failing
	}
	return ""
}

func (f *form) list(items []string, write func(string) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = write(item)
	}
	return f.lists.join("[]", parts)
}

// reference writes an id, as a number where the file's ids are numbers.
func (f *form) reference(id string) string {
	if n, err := strconv.Atoi(id); err == nil && strconv.Itoa(n) == id && f.isNumber(f.examples[idField]) {
		return id
	}
	return quote(id)
}

func (f *form) priority(level int) string {
	number := strconv.Itoa(level)
	example := f.scalar(f.examples[priorityField])
	_, isWord := priorities()[fold(example)]
	switch {
	case !f.isString(f.examples[priorityField]):
		return number
	case isWord:
		return quote(inCaseOf(example, strings.Fields(priorityWords[min(max(level, 0), 3)])[0]))
	case len(example) > 1 && (example[0] == 'P' || example[0] == 'p'):
		return quote(example[:1] + number)
	}
	return quote(number)
}
