package hosts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"example.com/longhaul/internal/harness"
)

// jsonc is settings in JSON, with or without comments. Edits splice the text, so that
// every other byte stays.
type jsonc struct{ text, newline string }

const blank = " \t\r\n"

func (d *jsonc) String() string { return d.text }

// find follows path from the top as far as it leads, and returns the values on the way,
// the top first. It has len(path)+1 of them if path exists.
func (d *jsonc) find(path []string) ([]*hujson.Value, error) {
	top, err := hujson.Parse([]byte(d.text + "\n")) // The parser wants a last comment ended.
	if err != nil {
		return nil, fmt.Errorf("it is not valid JSON (%s)", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	chain := []*hujson.Value{&top}
	for depth, key := range path {
		object, ok := chain[depth].Value.(*hujson.Object)
		if !ok {
			return nil, fmt.Errorf("%s is not an object", cmp.Or(strings.Join(path[:depth], "."), "its content"))
		}
		for i, member := range object.Members {
			if member.Name.Value.(hujson.Literal).String() == key {
				chain = append(chain, &object.Members[i].Value)
			}
		}
		if len(chain) > depth+2 {
			return nil, fmt.Errorf("it has %s twice", strings.Join(path[:depth+1], "."))
		} else if len(chain) == depth+1 {
			break
		}
	}
	return chain, nil
}

func (d *jsonc) get(path []string, into any) (bool, error) {
	chain, err := d.find(path)
	if len(chain) <= len(path) {
		return false, err
	}
	value := chain[len(path)].Clone()
	value.Standardize()
	if err := json.Unmarshal(value.Pack(), into); err != nil {
		return false, fmt.Errorf("%s does not have the form that its host expects (%w)", strings.Join(path, "."), err)
	}
	return true, nil
}

func (d *jsonc) set(path []string, value any) error {
	chain, err := d.find(path)
	if err != nil {
		return err
	}
	depth := len(chain) - 1
	at := chain[depth]
	if depth == len(path) {
		d.splice(at.StartOffset, at.EndOffset, d.format(value, chain[0], d.indentAt(at.StartOffset), strings.Contains(d.text[at.StartOffset:at.EndOffset], "\n")))
		return nil
	}
	for _, key := range slices.Backward(path[depth+1:]) {
		value = map[string]any{key: value}
	}
	d.insert(chain, path[depth], value)
	return nil
}

// push adds value to the end of the array at path.
func (d *jsonc) push(path []string, value any) error {
	chain, err := d.find(path)
	switch {
	case err != nil:
		return err
	case len(chain) <= len(path):
		return d.set(path, []any{value})
	case chain[len(path)].Value.Kind() != '[':
		return fmt.Errorf("%s is not an array", strings.Join(path, "."))
	}
	d.insert(chain, "", value)
	return nil
}

// item is a member of an object or an element of an array.
type item struct {
	first, value *hujson.Value // The same, for an element.
}

// comma is where the comma after the item is, if it has one.
func (it item) comma() int { return it.value.EndOffset + len(it.value.AfterExtra) }

// items returns what a container holds, and what comes between the last comma or item and its end.
func items(container *hujson.Value) (all []item, closing string) {
	switch c := container.Value.(type) {
	case *hujson.Object:
		for i := range c.Members {
			all = append(all, item{&c.Members[i].Name, &c.Members[i].Value})
		}
		closing = string(c.AfterExtra)
	case *hujson.Array:
		for i := range c.Elements {
			all = append(all, item{&c.Elements[i], &c.Elements[i]})
		}
		closing = string(c.AfterExtra)
	}
	return all, closing
}

// insert adds an item, with a key unless that is empty, to the last container of chain, in
// the manner of the items that are there.
func (d *jsonc) insert(chain []*hujson.Value, key string, value any) {
	top, container := chain[0], chain[len(chain)-1]
	all, closing := items(container)
	end := container.EndOffset - 1
	outer := d.indentAt(container.StartOffset)
	indent, lines := outer+d.step(top), strings.Contains(d.text[container.StartOffset:end], "\n")
	if len(all) == 0 {
		lines = lines || container == top || strings.Contains(d.text[top.StartOffset:top.EndOffset], "\n")
	} else if last := all[len(all)-1].first; strings.Contains(string(last.BeforeExtra), "\n") {
		indent = d.indentAt(last.StartOffset)
	}
	added := d.format(value, top, indent, lines)
	if key != "" {
		added = string(harness.JSON(key)) + ": " + added
	}
	if lines {
		added = d.newline + indent + added
	}
	lacksComma := len(all) > 0 && d.text[all[len(all)-1].comma()] != ','
	if len(all) > 0 && !lacksComma {
		added += ","
	}
	at := end - lineStart(closing)
	if lines && len(all) == 0 && at == end {
		added += d.newline + outer
	}
	d.splice(at, at, added)
	if lacksComma {
		comma := all[len(all)-1].comma()
		d.splice(comma, comma, ",")
	}
}

// lineStart is the length of the line break and indentation that end space, or 0.
func lineStart(space string) int {
	rest, ok := strings.CutSuffix(strings.TrimRight(space, " \t"), "\n")
	if !ok {
		return 0
	}
	return len(space) - len(strings.TrimSuffix(rest, "\r"))
}

// step is one level of the file's indentation.
func (d *jsonc) step(top *hujson.Value) string {
	if all, _ := items(top); len(all) > 0 {
		return cmp.Or(d.indentAt(all[0].first.StartOffset), "  ")
	}
	return "  "
}

func (d *jsonc) indentAt(offset int) string {
	line := d.text[strings.LastIndex(d.text[:offset], "\n")+1 : offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

func (d *jsonc) format(value any, top *hujson.Value, indent string, lines bool) string {
	if !lines {
		return string(harness.JSON(value, jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)))
	}
	return strings.ReplaceAll(string(harness.JSON(value, jsontext.WithIndent(d.step(top)))), "\n", d.newline+indent)
}

func (d *jsonc) splice(start, end int, with string) { d.text = d.text[:start] + with + d.text[end:] }

func (d *jsonc) remove(path []string) error {
	chain, err := d.find(path)
	if len(chain) > len(path) {
		d.cut(chain)
	}
	return err
}

// cut takes out the last value of chain, and with it the containers that hold nothing else.
func (d *jsonc) cut(chain []*hujson.Value) {
	container, value := chain[len(chain)-2], chain[len(chain)-1]
	all, closing := items(container)
	i := slices.IndexFunc(all, func(it item) bool { return it.value == value })
	before, after := string(all[i].first.BeforeExtra), string(value.AfterExtra)
	if len(all) == 1 && strings.Trim(before+after+closing, blank) == "" {
		if len(chain) > 2 {
			d.cut(chain[:len(chain)-1])
		} else {
			d.splice(container.StartOffset+1, container.EndOffset-1, "")
		}
		return
	}
	start, comma := all[i].first.StartOffset, all[i].comma()
	hasComma := d.text[comma] == ','
	if hasComma {
		d.splice(comma, comma+1, "")
	}
	// The item's line goes too, unless a comment above would then swallow the rest of it.
	above := before[:len(before)-lineStart(before)]
	if !strings.Contains(above[strings.LastIndex(above, "\n")+1:], "//") || strings.HasPrefix(d.text[value.EndOffset:], d.newline) {
		start -= lineStart(before)
	}
	d.splice(start, value.EndOffset, "")
	if !hasComma && i > 0 {
		d.splice(all[i-1].comma(), all[i-1].comma()+1, "")
	}
}
