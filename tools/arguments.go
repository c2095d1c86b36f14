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
// that has only one meaning: null for none, a number for an id, and Gemini CLI's own
// wait_for_previous.
func TidyArguments(req *mcp.CallToolRequest) {
	var arguments map[string]json.RawMessage
	if req.BindArguments(&arguments) != nil {
		return // Validation says what is wrong.
	}
	for name, value := range arguments {
		var number json.Number
		switch {
		case name == "wait_for_previous" || string(value) == "null":
			delete(arguments, name)
		case name == "id" && json.Unmarshal(value, &number) == nil:
			arguments[name] = harness.JSON(number.String())
		}
	}
	req.Params.RawArguments = harness.JSON(arguments)
	req.Params.Arguments = req.Params.RawArguments
}

// decode reads a call's arguments. A misspelt one is an error, since ignoring it would
// quietly do something other than was asked.
func decode(req mcp.CallToolRequest, in any) error {
	decoder := json.NewDecoder(bytes.NewReader(req.Params.RawArguments))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(in); err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}
