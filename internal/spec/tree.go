package spec

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/longhaul/internal/text"
)

// ref is the index of a node in its tree. The root is 0, and is nobody's member, so 0 also
// stands for a member that is not there.
type ref int32

// node is one JSON value, by its place in the source.
type node struct {
	start, end  int32
	key, keyEnd int32 // with the quotes; both 0 unless it is a member of an object
	next        ref   // the first node that is not inside this one
	sense
}

// tree is a JSON text with its values in one flat slice, in the order written.
type tree struct {
	src   string
	nodes []node
}

const jsonSpace = " \t\r\n"

// scan checks that src is one JSON value with no key repeated, and notes where its parts are.
func scan(src []byte) (*tree, error) {
	t := &tree{src: string(src)}
	if strings.Trim(t.src, jsonSpace) == "" {
		return nil, &Error{Line: 1, Column: 1, Why: "the file is empty; a list with no features is written []"}
	}
	t.nodes = make([]node, 0, min(bytes.Count(src, []byte{','})*5/4+8, len(src)/16+8))
	dec := jsontext.NewDecoder(bytes.NewBuffer(src))
	known := map[string]sense{}
	var (
		parents []ref
		n       node
		end     int32
	)
	for len(t.nodes) == 0 || len(parents) > 0 {
		if _, err := dec.ReadToken(); err != nil {
			return nil, t.syntaxError(err)
		}
		start := end
		for c := src[start]; c <= ' ' || c == ',' || c == ':'; c = src[start] {
			start++
		}
		end = int32(dec.InputOffset())
		switch c := src[start]; {
		case c == '}' || c == ']':
			parent := &t.nodes[parents[len(parents)-1]]
			parent.end, parent.next = end, ref(len(t.nodes))
			parents = parents[:len(parents)-1]
		case n.keyEnd == 0 && len(parents) > 0 && t.isObject(parents[len(parents)-1]):
			key := t.src[start:end]
			s, ok := known[key]
			if !ok {
				if s = senseOf(unquote(key)); len(known) < 1000 {
					known[key] = s
				}
			}
			n.key, n.keyEnd, n.sense = start, end, s
		default:
			if c == '{' || c == '[' {
				parents = append(parents, ref(len(t.nodes)))
			}
			if len(t.nodes)%1024 == 0 && crowded(dec) {
				return nil, &Error{Why: fmt.Sprintf("too large: one array or object has far more entries than the %d features that a list may have", MaxFeatures)}
			}
			if len(parents) > maxDepth {
				return nil, t.errorAt(int(start), fmt.Sprintf("nested too deep: a list may have %d levels", maxDepth))
			}
			if len(t.nodes) == maxValues {
				return nil, &Error{Why: fmt.Sprintf("too large: a list may hold %d JSON values", maxValues)}
			}
			n.start, n.end, n.next = start, end, ref(len(t.nodes)+1)
			t.nodes = append(t.nodes, n)
			n = node{}
		}
	}
	if rest := strings.TrimLeft(t.src[end:], jsonSpace); rest != "" {
		return nil, t.errorAt(len(t.src)-len(rest), "broken JSON: more text follows the end of the list")
	}
	return t, nil
}

// crowded reports whether an open array or object is already too long to be worth finishing.
func crowded(dec *jsontext.Decoder) bool {
	for depth := range dec.StackDepth() {
		// An object's length counts its keys too, so a map of MaxFeatures has twice that.
		if _, length := dec.StackIndex(depth + 1); length > 3*MaxFeatures {
			return true
		}
	}
	return false
}

// syntaxError names the cause in the words of someone who edits the file by hand.
func (t *tree) syntaxError(err error) *Error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok || errors.Is(err, io.ErrUnexpectedEOF) {
		return t.errorAt(len(strings.TrimRight(t.src, jsonSpace)), "broken JSON: the file ends before the list does")
	}
	at := min(int(syntax.ByteOffset), len(t.src))
	if errors.Is(err, jsontext.ErrDuplicateName) {
		return t.errorAt(at, fmt.Sprintf("duplicate key: %q appears twice in one object; keep one", text.Line(syntax.JSONPointer.LastToken(), 60)))
	}
	rest := t.src[at:]
	next := strings.TrimLeft(strings.TrimPrefix(rest, ","), jsonSpace)
	r, size := utf8.DecodeRuneInString(rest)
	why := text.Line(syntax.Err.Error(), 200)
	switch {
	case strings.HasPrefix(next, "<<<<<<<") || strings.HasPrefix(next, "======="):
		why = "a merge conflict is not resolved"
	case strings.HasPrefix(next, "//") || strings.HasPrefix(next, "/*"):
		why = "JSON allows no comments"
	case strings.HasPrefix(next, "```"):
		why = "a Markdown code fence is not part of JSON"
	case r == ',' && (strings.HasPrefix(next, "]") || strings.HasPrefix(next, "}")):
		why = "a trailing comma comes before the closing bracket"
	case r == '\r' || r == '\n':
		why = "the line ends inside a value, as when a closing quote is missing"
	case r == 0 || r == utf8.RuneError && size == 1:
		why = "the text is not valid UTF-8; save the file as UTF-8"
	case (r == '"' || r == '{') && strings.Contains(why, "expecting ','"):
		why = "a comma is missing before this"
	}
	return t.errorAt(at, "broken JSON: "+why)
}

func (t *tree) errorAt(offset int, why string) *Error {
	before := t.src[:offset]
	return &Error{
		Line:   strings.Count(before, "\n") + 1,
		Column: utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1,
		Why:    why,
	}
}

func (t *tree) raw(n ref) string    { return t.src[t.nodes[n].start:t.nodes[n].end] }
func (t *tree) rawKey(n ref) string { return t.src[t.nodes[n].key:t.nodes[n].keyEnd] }
func (t *tree) key(n ref) string    { return unquote(t.rawKey(n)) }
func (t *tree) first(n ref) byte    { return t.src[t.nodes[n].start] }
func (t *tree) isObject(n ref) bool { return t.first(n) == '{' }
func (t *tree) isArray(n ref) bool  { return t.first(n) == '[' }
func (t *tree) isString(n ref) bool { return t.first(n) == '"' }
func (t *tree) isScalar(n ref) bool { return !t.isObject(n) && !t.isArray(n) }
func (t *tree) isEmpty(n ref) bool  { return t.nodes[n].next == n+1 }

func (t *tree) isNumber(n ref) bool {
	c := t.first(n)
	return c == '-' || '0' <= c && c <= '9'
}

// children yields the elements of an array or the members of an object.
func (t *tree) children(n ref) iter.Seq[ref] {
	return func(yield func(ref) bool) {
		for c := n + 1; c < t.nodes[n].next && yield(c); c = t.nodes[c].next {
			continue
		}
	}
}

// some reports whether test holds for a child of n.
func (t *tree) some(n ref, test func(ref) bool) bool {
	for c := range t.children(n) {
		if test(c) {
			return true
		}
	}
	return false
}

// scalar is the text of a string, number or boolean, and "" for anything else.
func (t *tree) scalar(n ref) string {
	switch {
	case t.isString(n):
		return strings.TrimSpace(unquote(t.raw(n)))
	case t.isNumber(n):
		return canonicalNumber(t.raw(n))
	case t.isScalar(n) && t.first(n) != 'n':
		return t.raw(n)
	}
	return ""
}

// unquote decodes a string that scan has accepted. Without escapes it copies nothing.
func unquote(quoted string) string {
	if quoted == "" {
		return ""
	}
	if strings.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	out, _ := jsontext.AppendUnquote(make([]byte, 0, len(quoted)), quoted)
	return string(out)
}

func quote(s string) string {
	out, _ := jsontext.AppendQuote(nil, s) // Invalid UTF-8 is written as U+FFFD.
	return string(out)
}
