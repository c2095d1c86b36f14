package spec

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// WithStates returns the file with the features at these indexes passing or not, in the
// file's own words. No other byte changes, except that a feature with no state gains one.
func (l *List) WithStates(passes map[int]bool) ([]byte, error) {
	var flips []int
	for _, i := range slices.Sorted(maps.Keys(passes)) {
		if i < 0 || i >= len(l.Features) {
			return nil, fmt.Errorf("no feature at index %d of %d", i, len(l.Features))
		}
		if l.Features[i].Passes != passes[i] {
			flips = append(flips, i)
		}
	}
	if len(flips) == 0 {
		return l.data, nil
	}
	d, err := open(l.data)
	if err != nil {
		return nil, err
	}
	words := d.vocabulary()
	edits := make([]edit, len(flips))
	for k, i := range flips {
		feature := d.items[i].node
		if state := d.fields(feature)[stateField]; state != 0 {
			edits[k] = edit{d.nodes[state].start, d.nodes[state].end, words.value(d.key(state), state, passes[i])}
			continue
		}
		key, ok := d.freeStateKey(feature, words.usualKey)
		if !ok {
			return nil, fmt.Errorf(`the feature at line %d has no state; give it "passes": false`, l.Features[i].Line)
		}
		last := d.lastChild(feature)
		at := d.nodes[last].end
		edits[k] = edit{at, at, "," + d.gapBefore(last, feature) + quote(key) + d.colon(last) + words.value(key, 0, true)}
	}
	return d.apply(edits)
}

// edit replaces a stretch of the source.
type edit struct {
	start, end int32
	text       string
}

// apply makes edits, which are in order, and returns the file in its own encoding.
func (d *document) apply(edits []edit) ([]byte, error) {
	out := make([]byte, 0, len(d.src)+len(edits)*len(edits[0].text))
	at := int32(0)
	for _, e := range edits {
		out = append(append(out, d.src[at:e.start]...), e.text...)
		at = e.end
	}
	out, err := d.encode(append(out, d.src[at:]...))
	if len(out) > MaxBytes {
		return nil, TooLarge(int64(len(out)))
	}
	return out, err
}

// freeStateKey is a state key that the feature does not use for something else.
func (d *document) freeStateKey(feature ref, usual string) (string, bool) {
	for _, key := range []string{usual, "passes", "passing"} {
		if !d.some(feature, func(m ref) bool { return d.key(m) == key }) {
			return key, true
		}
	}
	return "", false
}

// vocabulary is how one file writes its states.
type vocabulary struct {
	*tree
	usualKey string        // the commonest state key
	usual    map[usage]ref // the commonest value for each use
	declared [fresh + 1]string
}

type usage struct {
	key      string
	standing standing
}

func (d *document) vocabulary() *vocabulary {
	v := &vocabulary{tree: d.tree, usualKey: "passes", usual: map[usage]ref{}}
	keys, values := map[string]int{}, map[[2]string]int{}
	outside := ref(0)
	for _, it := range d.items {
		v.noteDeclared(outside, it.node)
		outside = d.nodes[it.node].next
		state := d.fields(it.node)[stateField]
		if state == 0 {
			continue
		}
		key := d.key(state)
		if keys[key]++; keys[key] > keys[v.usualKey] {
			v.usualKey = key
		}
		use, pair := usage{key, d.standing(state)}, [2]string{key, d.raw(state)}
		values[pair]++
		if best := v.usual[use]; best == 0 || values[pair] > values[[2]string{key, d.raw(best)}] {
			v.usual[use] = state
		}
	}
	v.noteDeclared(outside, ref(len(d.nodes)))
	return v
}

// noteDeclared finds state words in a legend, such as "valid_status": ["todo", "done"].
func (v *vocabulary) noteDeclared(from, to ref) {
	for n := from; n < to; n++ {
		if v.isScalar(n) || !strings.Contains(fold(v.key(n)), "stat") {
			continue
		}
		for c := range v.children(n) {
			word := v.key(c)
			if v.isArray(n) {
				word = v.scalar(c)
			}
			if s := standingOf(word); (s == done || s == fresh) && v.declared[s] == "" {
				v.declared[s] = word
			}
		}
	}
}

// value is the JSON to write under key, in place of old if there is one.
func (v *vocabulary) value(key string, old ref, passes bool) string {
	want, other := fresh, done
	if passes {
		want, other = done, fresh
	}
	if old != 0 && (v.first(old) == 't' || v.first(old) == 'f') {
		return fmt.Sprint(passes)
	}
	if usual := v.usual[usage{key, want}]; usual != 0 {
		return v.raw(usual)
	}
	// The file has no such value yet, so its other values say what kind to write.
	model := old
	for _, s := range []standing{unknown, notDone, other} {
		if usual := v.usual[usage{key, s}]; usual != 0 && v.first(usual) != 'n' {
			model = usual
		}
	}
	switch {
	case isWordKey(key) && v.first(model) != 't' && v.first(model) != 'f', v.isString(model) && v.standing(model) != unknown:
		return quote(v.word(want, v.scalar(model)))
	case v.isNumber(model) && passes:
		return "1"
	case v.isNumber(model):
		return "0"
	}
	return fmt.Sprint(passes)
}

// word makes up a word for want, to go with the file's word model.
func (v *vocabulary) word(want standing, model string) string {
	if v.declared[want] != "" {
		return v.declared[want]
	}
	pair := opposites[0]
	for _, p := range opposites {
		if slices.Contains(p[:], fold(model)) {
			pair = p
		}
	}
	return inCaseOf(model, pair[want-done])
}

// inCaseOf writes a lower-case word in capitals, or with one, if model is so.
func inCaseOf(model, word string) string {
	switch {
	case model == strings.ToLower(model):
		return word
	case model == strings.ToUpper(model):
		return strings.ToUpper(word)
	case 'A' <= model[0] && model[0] <= 'Z':
		return strings.ToUpper(word[:1]) + word[1:]
	}
	return word
}
