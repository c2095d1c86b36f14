package spec

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
)

// digester hashes features through buffers that it reuses. Its results are stored in
// projects, so the bytes that it feeds to the hash must never change.
type digester struct {
	buf     []byte
	pending []ref // the sorted members of each object being written, innermost last
}

// members digests a feature, with its key in a map by id, and without its state.
func (g *digester) members(t *tree, feature, state ref) string {
	g.string(t.key(feature))
	g.value(t, feature, state)
	return g.sum()
}

func (g *digester) meaning(t *tree, f *Feature, steps ref) string {
	g.string(f.Title)
	g.string(f.Description)
	words := f.Steps
	if steps != 0 && (t.isObject(steps) || t.some(steps, func(c ref) bool { return !t.isScalar(c) })) {
		words = t.steps(steps, true)
	}
	for _, step := range words {
		g.string(step)
	}
	return g.sum()
}

func (g *digester) value(t *tree, n, omit ref) {
	switch {
	case t.isString(n):
		g.string(unquote(t.raw(n)))
	case t.isArray(n):
		g.buf = append(g.buf, '[')
		for c := range t.children(n) {
			g.value(t, c, omit)
		}
		g.buf = append(g.buf, ']')
	case t.isObject(n):
		base := len(g.pending)
		for m := range t.children(n) {
			if m != omit {
				g.pending = append(g.pending, m)
			}
		}
		members := g.pending[base:]
		slices.SortFunc(members, t.byKey)
		g.buf = append(g.buf, '{')
		for _, m := range members {
			g.string(t.key(m))
			g.value(t, m, omit)
		}
		g.buf = append(g.buf, '}')
		g.pending = g.pending[:base]
	default:
		g.buf = append(append(g.buf, t.scalar(n)...), ';')
	}
}

func (g *digester) string(s string) {
	g.buf = append(binary.AppendUvarint(append(g.buf, '"'), uint64(len(s))), s...)
}

func (g *digester) sum() string {
	sum := sha256.Sum256(g.buf)
	g.buf = g.buf[:0]
	var out [24]byte
	hex.Encode(out[:], sum[:12])
	return string(out[:])
}

func (t *tree) byKey(a, b ref) int { return strings.Compare(t.key(a), t.key(b)) }

// canonicalNumber undoes what formatters do to numbers, such as writing 1.0 as 1.
func canonicalNumber(number string) string {
	if !strings.ContainsAny(number, ".eE") {
		return number
	}
	f, err := strconv.ParseFloat(number, 64)
	if err != nil || f > 1e21 || f < -1e21 {
		return number
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}
