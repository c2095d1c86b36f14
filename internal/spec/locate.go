package spec

import (
	"bytes"
	"fmt"
	"slices"

	"golang.org/x/text/encoding"

	"example.com/longhaul/internal/text"
)

// document is a file in which the features have been located.
//
// No rule here may be swayed by a flip or an append: the same objects must be features
// afterwards. So each rule looks only at its own object or array, and never at whether
// a feature passes.
type document struct {
	*tree
	encode func(src []byte) ([]byte, error) // back into the file's own encoding
	items  []item
	vacant []ref // empty arrays and maps that are meant for features
}

// item is where one feature stands.
type item struct {
	node, holder ref
	group        string
}

func open(data []byte) (*document, error) {
	if len(data) > MaxBytes {
		return nil, TooLarge(int64(len(data)))
	}
	src, encode, err := decode(data)
	if err != nil {
		return nil, err
	}
	t, err := scan(src)
	if err != nil {
		return nil, err
	}
	d := &document{tree: t, encode: encode}
	switch {
	case t.isArray(0) && t.isEmpty(0):
		d.vacant = []ref{0}
	case t.isArray(0):
		d.collect(0, holdsUnknown, "")
	case t.isObject(0):
		d.search(0, "")
		if len(d.items)+len(d.vacant) == 0 {
			d.searchUnlikely()
		}
	}
	if len(d.items) > MaxFeatures {
		return nil, &Error{Why: fmt.Sprintf("too large: %d features, and a list may have %d", len(d.items), MaxFeatures)}
	}
	if why := d.doubt(); why != "" {
		return nil, &Error{Why: "not a feature list: " + why, NotList: true}
	}
	return d, nil
}

// decode gives the text as UTF-8, and the way back to the very same bytes.
func decode(data []byte) (src []byte, encode func([]byte) ([]byte, error), err error) {
	enc, mark := text.Sniff(data)
	if enc == encoding.Nop {
		return data[mark:], func(b []byte) ([]byte, error) { return slices.Concat(data[:mark], b), nil }, nil
	}
	encode = func(b []byte) ([]byte, error) {
		b, err := enc.NewEncoder().Bytes(b)
		return slices.Concat(data[:mark], b), err
	}
	if src, err = enc.NewDecoder().Bytes(data[mark:]); err == nil {
		if back, _ := encode(src); !bytes.Equal(back, data) {
			err = &Error{Why: "the text is not valid UTF-16; save the file as UTF-8"}
		}
	}
	return src, encode, err
}

// search finds the features in an object that is not one itself: the root, a wrapper or a group.
func (d *document) search(object ref, group string) {
	main := d.mainHolder(object)
	named := main != 0 || d.some(object, d.isGroups)
	byID := !named && d.some(object, func(m ref) bool { return d.mayHold(m) && d.isEvident(m) })
	for m := range d.children(object) {
		holds := d.nodes[m].holds
		switch {
		case m == main && d.isEmpty(m):
			if object == 0 || d.nodes[m].holderRank < sureHolders {
				d.vacant = append(d.vacant, m)
			}
		case m == main:
			d.collect(m, holdsFeatures, group)
		case !d.mayHold(m):
		case d.isGroups(m):
			d.collect(m, holdsGroups, group)
		case holds == holdsGroups && !d.some(m, d.saysPasses):
		case named:
			// Beside the list proper stand risks, sessions and changelogs, with a status each.
			if d.some(m, d.saysPasses) || holds != holdsUnknown && d.some(m, d.isTracked) {
				d.collect(m, holdsFeatures, group)
			}
		case d.isArray(m):
			if holds == holdsSome || d.some(m, d.isEvident) || d.some(m, d.isLooseGroup) {
				d.collect(m, holdsUnknown, d.key(m))
			}
		case byID && d.isFeature(m) && !d.isLooseGroup(m):
			d.items = append(d.items, item{m, object, group})
		default:
			d.search(m, d.groupName(m, group))
		}
	}
}

// collect takes the features from an array or a map by id, whose key says that it holds under.
func (d *document) collect(holder ref, under holds, group string) {
	for c := range d.children(holder) {
		switch {
		case d.isScalar(c) || d.nodes[c].holds == holdsNothing && !d.isEvident(c):
		case d.isArray(c):
			d.collect(c, holdsUnknown, d.groupName(c, group))
		case d.isGroup(c, under) || !d.isFeature(c):
			d.search(c, d.groupName(c, group))
		case under != holdsGroups:
			d.items = append(d.items, item{c, holder, group})
		}
	}
}

// searchUnlikely serves a file whose phases or milestones are all that it has, or that keeps
// its features under "project".
func (d *document) searchUnlikely() {
	for m := range d.children(0) {
		switch holds := d.nodes[m].holds; {
		case holds == holdsGroups && d.some(m, d.isTracked):
			d.collect(m, holdsFeatures, "")
		case holds == holdsNothing && d.mainHolder(m) != 0:
			d.search(m, "")
		}
	}
}

// mainHolder is the member with the likeliest name for a list of features. An empty one
// counts, unless its name is as often given to something else.
func (d *document) mainHolder(object ref) (best ref) {
	for m := range d.children(object) {
		n := &d.nodes[m]
		if n.holds != holdsFeatures || d.isScalar(m) || best != 0 && d.nodes[best].holderRank <= n.holderRank {
			continue
		}
		if d.isEmpty(m) && n.field != stepsField || d.some(m, d.hasObjects) {
			best = m
		}
	}
	return best
}

func (d *document) hasObjects(n ref) bool { return d.isObject(n) || d.some(n, d.isObject) }

// mayHold rules out the members that are known to be something else.
func (d *document) mayHold(m ref) bool {
	n := &d.nodes[m]
	if n.holds == holdsUnknown && (n.field == stepsField || n.field == dependsField) {
		return false
	}
	return !d.isScalar(m) && n.holds != holdsNothing
}

// isGroups reports whether m is phases, epics or the like, with features in them.
func (d *document) isGroups(m ref) bool {
	return d.nodes[m].holds == holdsGroups && d.some(m, func(c ref) bool {
		return d.isArray(c) && d.some(c, d.isFeature) || d.isGroup(c, holdsGroups)
	})
}

func (d *document) isLooseGroup(n ref) bool { return d.isGroup(n, holdsUnknown) }

// isGroup tells a phase with its features from a feature with its subtasks or tests.
func (d *document) isGroup(n ref, under holds) bool {
	if !d.isObject(n) {
		return false
	}
	own := d.fields(n)
	return d.some(n, func(m ref) bool {
		if !d.mayHold(m) {
			return false
		}
		s := d.nodes[m].sense
		if s.holds == holdsUnknown && !d.some(m, d.saysPasses) {
			return false
		}
		sure := s.holds == holdsFeatures && s.holderRank < sureHolders
		filled := d.some(m, d.isFeature)
		switch {
		case under == holdsGroups:
			return filled
		case own.titled() && (own[stateField] != 0 || own[stepsField] != 0 && own[stepsField] != m):
			return under == holdsUnknown && sure && filled
		case d.some(m, d.isTracked):
			return true
		}
		return under == holdsUnknown && s.field != stepsField && (filled || sure && d.isEmpty(m))
	})
}

// isFeature reports whether n can stand as a feature where one is expected.
func (d *document) isFeature(n ref) bool {
	f := d.fields(n)
	return f.titled() || f[stateField] != 0 || f[stepsField] != 0
}

// isTracked reports whether n has a title and a state.
func (d *document) isTracked(n ref) bool {
	f := d.fields(n)
	return f.titled() && f[stateField] != 0
}

// saysPasses reports whether n has the one key that nothing but a feature has.
func (d *document) saysPasses(n ref) bool {
	state := d.fields(n)[stateField]
	return state != 0 && d.nodes[state].rank == 0
}

// isEvident reports whether n looks like a feature wherever it stands.
func (d *document) isEvident(n ref) bool {
	f := d.fields(n)
	return f.titled() && (f[stateField] != 0 || f[stepsField] != 0) || d.saysPasses(n)
}

func (d *document) groupName(n ref, outer string) string {
	f := d.fields(n)
	for _, name := range []string{d.scalar(f[nameField]), d.scalar(f[categoryField]), d.key(n)} {
		if name != "" {
			return name
		}
	}
	return outer
}

// doubt says why what was found is not a feature list, or is "" if it is one.
func (d *document) doubt() string {
	if len(d.items) == 0 {
		if len(d.vacant) > 0 {
			return ""
		}
		return `it holds no array of features, such as [{"description": "…", "steps": ["…"], "passes": false}]`
	}
	foreign, plausible := "", false
	for _, it := range d.items {
		f := d.fields(it.node)
		state := f[stateField]
		if s := d.standing(state); s == done || s == fresh || f[stepsField] != 0 {
			return ""
		}
		if f[foreignField] != 0 {
			foreign = d.key(f[foreignField])
		} else if word := d.scalar(state); senseOf(word).field == foreignField {
			foreign = word
		}
		plausible = plausible || state != 0 || f[descriptionField] != 0 || f[idField] != 0 || f[priorityField] != 0
	}
	const lacking = `its entries have no steps and no state such as "passes"`
	switch {
	case foreign != "":
		return fmt.Sprintf("%s, and %q suggests feature flags or other data", lacking, text.Line(foreign, 40))
	case !plausible:
		return lacking
	}
	return ""
}
