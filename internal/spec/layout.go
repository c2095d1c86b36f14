package spec

import "strings"

func (t *tree) lastChild(n ref) (last ref) {
	for c := range t.children(n) {
		last = c
	}
	return last
}

// spaceBefore is the white space that ends at offset.
func (t *tree) spaceBefore(offset int32) string {
	before := t.src[:offset]
	return before[len(strings.TrimRight(before, jsonSpace)):]
}

// lead is the white space before a value, or before its key if it has one.
func (t *tree) lead(n ref) string {
	if t.nodes[n].keyEnd != 0 {
		return t.spaceBefore(t.nodes[n].key)
	}
	return t.spaceBefore(t.nodes[n].start)
}

// gapBefore is the white space to put between a comma and a new sibling of child.
func (t *tree) gapBefore(child, parent ref) string {
	gap := t.lead(child)
	if gap == "" && child == parent+1 && t.nodes[child].keyEnd != 0 && t.colon(child) != ":" {
		return " "
	}
	return gap
}

// colon is what stands between a member's key and its value.
func (t *tree) colon(m ref) string { return t.src[t.nodes[m].keyEnd:t.nodes[m].start] }

// indentAt is the indentation of the line on which n starts.
func (t *tree) indentAt(n ref) string {
	before := t.src[:t.nodes[n].start]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// spacing is the white space of one array or object: after its opening bracket, after each
// comma, and before its closing bracket.
type spacing struct{ open, gap, close string }

func (t *tree) spacingOf(n ref) spacing {
	return spacing{t.lead(n + 1), t.gapBefore(t.lastChild(n), n), t.spaceBefore(t.nodes[n].end - 1)}
}

// nested is the spacing of a value that stands inside one spaced by s.
func (s spacing) nested() spacing {
	if !strings.Contains(s.gap, "\n") {
		return spacing{gap: s.gap}
	}
	deeper := s.gap + strings.TrimPrefix(s.gap[strings.LastIndexByte(s.gap, '\n')+1:], s.close[strings.LastIndexByte(s.close, '\n')+1:])
	return spacing{deeper, deeper, s.gap}
}

func (s spacing) join(brackets string, parts []string) string {
	if len(parts) == 0 {
		return brackets
	}
	return brackets[:1] + s.open + strings.Join(parts, ","+s.gap) + s.close + brackets[1:]
}

// spacingToFill is the spacing for an array or object that is empty so far.
func (t *tree) spacingToFill(n ref) spacing {
	newline, unit := "\n", "  "
	if strings.Contains(t.src, "\r\n") {
		newline = "\r\n"
	}
	if n != 0 && t.indentAt(1) != "" {
		unit = t.indentAt(1)
	}
	outer := newline + t.indentAt(n)
	return spacing{outer + unit, outer + unit, outer}
}
