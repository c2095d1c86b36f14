// Package settings reads the TOML files that people write, and explains their mistakes.
package settings

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"example.com/longhaul/internal/text"
)

// Text is a saved file as TOML wants it.
func Text(data []byte) (string, error) {
	source, err := text.Unix(data)
	return strings.ReplaceAll(source, "\u00a0", " "), err // Text pasted from a web page has no-break spaces.
}

// Decode fills the struct that into points to, which must have every key. An error
// starts with the line, where there is one.
func Decode(source string, into any) error {
	err := toml.NewDecoder(strings.NewReader(source)).DisallowUnknownFields().Decode(into)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		first := &unknown.Errors[0]
		line, _ := first.Position()
		return fmt.Errorf("line %d: unknown key %q", line, text.Line(strings.Join(first.Key(), "."), 60))
	}
	if broken, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := broken.Position()
		why := strings.TrimPrefix(broken.Error(), "toml: ")
		if strings.HasPrefix(why, "cannot decode") { // The rest names Go types.
			why = "wrong kind of value: text takes quotes, a list takes brackets, and a number, true or false takes neither"
		}
		return fmt.Errorf("line %d: %s", line, text.Line(why, 120))
	}
	return err
}
