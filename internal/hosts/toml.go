package hosts

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"example.com/longhaul/internal/harness"
)

// tomlFile is settings in TOML. Edits splice the text, so that every other byte stays.
type tomlFile struct{ text, newline string }

func (d *tomlFile) String() string { return d.text }

func (d *tomlFile) get(path []string, into any) (bool, error) {
	var value any
	if err := toml.Unmarshal([]byte(d.text), &value); err != nil {
		why := strings.TrimPrefix(err.Error(), "toml: ")
		if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := bad.Position()
			why = fmt.Sprintf("line %d: %s", line, why)
		}
		return false, fmt.Errorf("it is not valid TOML (%s)", why)
	}
	for _, key := range path {
		table, _ := value.(map[string]any)
		if value = table[key]; value == nil {
			return false, nil
		}
	}
	data, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return false, fmt.Errorf("%s does not have the form that its host expects (%w)", strings.Join(path, "."), err)
	}
	return true, nil
}

// statement is a table's header, or a key with its value.
type statement struct {
	path []string
	// It lies on the lines from start to end, and its value from value to valueEnd.
	start, end, value, valueEnd int
}

// under returns the statements at or below path.
func (d *tomlFile) under(path []string) []statement {
	var found []statement
	var table []string
	var p unstable.Parser
	for p.Reset([]byte(d.text)); p.NextExpression(); {
		node, s := p.Expression(), statement{}
		if node.Kind == unstable.KeyValue {
			s.path = slices.Clone(table)
		}
		for keys := node.Key(); keys.Next(); {
			key := keys.Node()
			s.path = append(s.path, string(key.Data))
			s.start, s.value = strings.LastIndex(d.text[:key.Raw.Offset], "\n")+1, int(key.Raw.Offset+key.Raw.Length)
		}
		if s.valueEnd = s.value; node.Kind == unstable.KeyValue {
			s.valueEnd = int(node.Raw.Offset + node.Raw.Length)
			s.value = s.valueEnd - len(strings.TrimLeft(d.text[s.value:s.valueEnd], " \t="))
		} else {
			table = s.path
		}
		s.end = min(s.valueEnd+strings.Index(d.text[s.valueEnd:]+"\n", "\n")+1, len(d.text))
		if len(s.path) >= len(path) && slices.Equal(s.path[:len(path)], path) {
			found = append(found, s)
		}
	}
	return found
}

// set adds a server's entry as a table, or replaces one of its values. JSON's strings and
// arrays are TOML's too.
func (d *tomlFile) set(path []string, value any) error {
	if e, ok := value.(entry); ok {
		table := fmt.Sprintf("[%s]\ncommand = %s\nargs = %s", strings.Join(path, "."), harness.JSON(e.Command), harness.JSON(e.Args))
		switch {
		case d.text == "":
			table += "\n"
		case strings.HasSuffix(d.text, "\n"):
			table = "\n" + table + "\n"
		default:
			table = "\n\n" + table
		}
		d.text += strings.ReplaceAll(table, "\n", d.newline)
		if _, err := d.get(path, &e); err != nil {
			return errInline(path)
		}
		return nil
	}
	found := d.under(path)
	if len(found) != 1 {
		return errInline(path)
	}
	d.text = d.text[:found[0].value] + string(harness.JSON(value)) + d.text[found[0].valueEnd:]
	return nil
}

func (d *tomlFile) remove(path []string) error {
	found, ended := d.under(path), strings.HasSuffix(d.text, "\n")
	if len(found) == 0 {
		return errInline(path)
	}
	for _, s := range slices.Backward(found) {
		above := d.text[:s.start]
		if s.value == s.valueEnd && strings.HasSuffix(above, "\n"+d.newline) { // The empty line above a header.
			above = strings.TrimSuffix(above, d.newline)
		}
		d.text = above + d.text[s.end:]
	}
	if !ended {
		d.text = strings.TrimSuffix(d.text, d.newline)
	}
	return nil
}

func errInline(path []string) error {
	return fmt.Errorf("its servers are not written as tables of their own, such as [%s]", strings.Join(path[:2], "."))
}
