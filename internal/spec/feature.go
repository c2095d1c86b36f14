package spec

import (
	"slices"
	"strings"

	"example.com/longhaul/internal/text"
)

// fields has the member that stands for each field of one object.
type fields [fieldCount]ref

func (f *fields) titled() bool { return f[nameField] != 0 || f[descriptionField] != 0 }

// fields chooses by the object alone, so that no other feature can change how it is read.
// Only one member is the state. Any other that looks like one is part of the digest, so
// adding one is an edit and never a quiet pass.
func (t *tree) fields(object ref) (f fields) {
	if !t.isObject(object) {
		return f
	}
	for m := range t.children(object) {
		n := &t.nodes[m]
		if n.field != noField && (f[n.field] == 0 || t.outranks(m, f[n.field])) && t.fits(m) {
			f[n.field] = m
		}
	}
	return f
}

// outranks settles a tie, as between Passes and passes, without regard to key order.
func (t *tree) outranks(a, b ref) bool {
	if t.nodes[a].rank != t.nodes[b].rank {
		return t.nodes[a].rank < t.nodes[b].rank
	}
	return t.key(a) > t.key(b)
}

// fits reports whether a member's value is of the kind that its key suggests.
func (t *tree) fits(m ref) bool {
	filledString := t.isString(m) && len(t.raw(m)) > 2
	switch t.nodes[m].field {
	case nameField, descriptionField:
		return filledString
	case stepsField, dependsField:
		return filledString || !t.isEmpty(m) || t.nodes[m].field == dependsField && t.isNumber(m)
	case stateField:
		// "completed" may hold a date and "passed" a count, which a flip must not overwrite.
		return t.isScalar(m) && (t.nodes[m].rank == 0 || t.first(m) == 'n' || t.standing(m) != unknown || isWordKey(t.key(m)))
	case foreignField:
		return true
	}
	return filledString || t.isNumber(m)
}

// isWordKey tells a state key that takes words from one that takes true or false.
func isWordKey(key string) bool {
	key = fold(key)
	return key == "state" || strings.HasSuffix(key, "status")
}

// standing reads a state value.
func (t *tree) standing(state ref) standing {
	switch c := t.first(state); {
	case state == 0:
		return unknown
	case c == 't':
		return done
	case c == 'f':
		return fresh
	case c == 'n':
		return notDone
	case c == '"':
		return standingOf(t.scalar(state))
	case isWordKey(t.key(state)):
		return unknown
	case t.scalar(state) == "1":
		return done
	case t.scalar(state) == "0":
		return fresh
	}
	return unknown
}

const mostUnknownStates = 10

// describe reads every located feature.
func (d *document) describe() *List {
	list := &List{Features: make([]Feature, len(d.items)), OwnIDs: len(d.items) > 0}
	var (
		ids    map[string]bool
		digest digester
		line   = 1
		offset int32
	)
	for i, it := range d.items {
		own := d.fields(it.node)
		f := &list.Features[i]
		d.read(f, it, &own)
		f.Digest = digest.members(d.tree, it.node, own[stateField])
		f.Meaning = digest.meaning(d.tree, f, own[stepsField])

		start := d.nodes[it.node].start
		line += strings.Count(d.src[offset:start], "\n")
		f.Line, offset = line, start

		if list.OwnIDs = list.OwnIDs && f.ID != ""; list.OwnIDs {
			if ids == nil {
				ids = make(map[string]bool, len(d.items))
			}
			ids[strings.ToLower(f.ID)] = true
			list.OwnIDs = len(ids) == i+1
		}
		if d.standing(own[stateField]) == unknown && len(list.UnknownStates) < mostUnknownStates {
			if word := text.Line(d.scalar(own[stateField]), 40); word != "" && !slices.Contains(list.UnknownStates, word) {
				list.UnknownStates = append(list.UnknownStates, word)
			}
		}
	}
	return list
}

func (d *document) read(f *Feature, it item, own *fields) {
	f.ID = d.id(it.node, own)
	f.Title, f.Description = d.scalar(own[nameField]), d.scalar(own[descriptionField])
	if f.Title == "" || f.Title == f.Description {
		f.Title, f.Description = f.Description, ""
	}
	if f.Title == "" {
		f.Title = d.makeshiftTitle(it.node, own)
	}
	if f.Category = d.scalar(own[categoryField]); f.Category == "" {
		f.Category = it.group
	}
	f.Priority = d.scalar(own[priorityField])
	f.Steps = d.steps(own[stepsField], false)
	f.DependsOn = d.dependencies(own[dependsField])
	f.Passes = d.standing(own[stateField]) == done
}

// id is a feature's own id, or else its key in a map by id.
func (t *tree) id(feature ref, own *fields) string {
	if id := t.scalar(own[idField]); id != "" {
		return id
	}
	return strings.TrimSpace(t.key(feature))
}

// makeshiftTitle serves a feature with no known key for its title, as in another language.
func (t *tree) makeshiftTitle(feature ref, own *fields) string {
	longest := ""
	for m := range t.children(feature) {
		if !t.isString(m) || t.nodes[m].field != noField {
			continue
		}
		if s := t.scalar(m); len(s) > len(longest) || len(s) == len(longest) && s < longest {
			longest = s
		}
	}
	for _, title := range slices.Concat([]string{longest, t.id(feature, own)}, t.steps(own[stepsField], true)) {
		if title != "" {
			return title
		}
	}
	return "(no description)"
}

// steps reads a list of steps, a string with one step a line, or an object with one a member.
// With sorted, the order of keys has no bearing on the result.
func (t *tree) steps(n ref, sorted bool) []string {
	if n == 0 {
		return nil
	}
	steps := make([]string, 0, min(t.nodes[n].next-n-1, 32))
	add := func(step string) {
		if step != "" {
			steps = append(steps, step)
		}
	}
	switch {
	case t.isArray(n):
		for c := range t.children(n) {
			add(t.prose(c, sorted))
		}
	case t.isObject(n):
		for _, m := range t.worded(n, sorted) {
			if !t.isArray(m) {
				add(t.labelled(m, t.prose(m, sorted)))
				continue
			}
			for c := range t.children(m) {
				add(t.labelled(m, t.prose(c, sorted)))
			}
		}
	default:
		for line := range strings.Lines(t.scalar(n)) {
			add(strings.TrimSpace(line))
		}
	}
	return steps
}

// prose writes any value as one step.
func (t *tree) prose(n ref, sorted bool) string {
	if t.isScalar(n) {
		return t.scalar(n)
	}
	var parts []string
	for _, c := range t.worded(n, sorted) {
		if part := t.labelled(c, t.prose(c, sorted)); part != "" {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, "; ")
}

// worded lists the children of a step, less its own number and tick box.
func (t *tree) worded(n ref, sorted bool) []ref {
	var kept []ref
	for c := range t.children(n) {
		f := t.nodes[c].field
		ticks := f == stateField && t.standing(c) != unknown
		counts := f == idField || t.isNumber(c) && fold(t.key(c)) == "step"
		if !ticks && !counts {
			kept = append(kept, c)
		}
	}
	if sorted && t.isObject(n) {
		slices.SortFunc(kept, t.byKey)
	}
	return kept
}

// labelled puts a member's key before its text, unless the key says no more than "text".
func (t *tree) labelled(m ref, value string) string {
	key := t.key(m)
	if f := t.nodes[m].field; value == "" || key == "" || f == nameField || f == descriptionField || f == stepsField || fold(key) == "step" {
		return value
	}
	return key + ": " + value
}

func (t *tree) dependencies(n ref) []string {
	if n == 0 || t.isObject(n) {
		return nil
	}
	var names []string
	add := func(c ref) {
		if t.isObject(c) {
			c = t.fields(c)[idField]
		}
		if name := t.scalar(c); name != "" && !slices.Contains([]string{"none", "n/a", ""}, fold(name)) {
			names = append(names, name)
		}
	}
	add(n)
	for c := range t.children(n) {
		add(c)
	}
	return names
}
