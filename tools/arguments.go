package tools

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"example.com/longhaul/internal/harness"
)

// TidyArguments forgives, before validation, what hosts and models do to arguments and
// that has only one meaning: null for none, a number for an id or a cursor, and Gemini
// CLI's own wait_for_previous.
func TidyArguments(req *mcp.CallToolRequest) {
	var arguments object
	if req.BindArguments(&arguments) != nil {
		return // Validation says what is wrong.
	}
	delete(arguments, "wait_for_previous")
	tidy(arguments)
	var features []object
	if json.Unmarshal(arguments["features"], &features) == nil {
		for _, f := range features {
			tidy(f)
		}
		arguments["features"] = harness.JSON(features)
	}
	req.Params.RawArguments = harness.JSON(arguments)
	req.Params.Arguments = req.Params.RawArguments
}

type object = map[string]json.RawMessage

func tidy(members object) {
	for name, value := range members {
		var ids []json.RawMessage
		switch {
		case string(value) == "null":
			delete(members, name)
		case name == "id", name == "cursor":
			members[name] = quoteNumber(value)
		case name == "depends_on" && json.Unmarshal(value, &ids) == nil:
			for i, id := range ids {
				ids[i] = quoteNumber(id)
			}
			members[name] = harness.JSON(ids)
		}
	}
}

func quoteNumber(value json.RawMessage) json.RawMessage {
	var number json.Number
	if json.Unmarshal(value, &number) != nil || number == "" {
		return value
	}
	return harness.JSON(number.String())
}

// decode reads a call's arguments. A misspelt one is an error, since ignoring it would
// quietly do something other than was asked.
func decode(req mcp.CallToolRequest, in any) error {
	decoder := json.NewDecoder(bytes.NewReader(req.Params.RawArguments))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(in)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return errors.New("`" + wrong.Field + "` cannot be this " + wrong.Value)
	} else if err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}
