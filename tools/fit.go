package tools

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/text"
)

// MaxReply is the most JSON that a reply holds, whatever the project's size.
const MaxReply = 4096

// fit keeps promise 10's first part: no reply floods the context. One that is too long
// has its longest strings and lists cut, and names a file that holds all of it.
func fit(ctx context.Context, p *harness.Project, reply any) []byte {
	whole := harness.JSON(reply)
	if len(whole) <= MaxReply {
		return whole
	}
	note := "The reply was cut to fit."
	if p != nil {
		if path := p.SaveLog(ctx, string(harness.JSON(reply, jsontext.WithIndent(" ")))); path != "" {
			note += " All of it is in " + path
		}
	}
	var cut []byte
	for items, length := 40, 3000; cut == nil || len(cut) > MaxReply && length > 0; {
		cut = shorten(whole, items, length, note)
		items, length = max(items*3/4, 1), length*3/4
	}
	return cut
}

// uncut members are short, and useless in part.
var uncut = []string{"next", "refused", "cursor", "log", "saved", "commit", "id"}

// shorten copies a JSON object, keeping so many items of each list and bytes of each string.
func shorten(whole []byte, items, length int, note string) []byte {
	var out bytes.Buffer
	in, enc := jsontext.NewDecoder(bytes.NewReader(whole)), jsontext.NewEncoder(&out)
	name := ""
	for {
		// The input is our own JSON and the output is in memory, so nothing here can fail.
		kind, n := in.StackIndex(in.StackDepth())
		if kind == '[' && n >= int64(items) && in.PeekKind() != ']' {
			_ = in.SkipValue()
			continue
		}
		token, err := in.ReadToken()
		switch {
		case err != nil:
			return bytes.TrimSpace(out.Bytes())
		case token.Kind() == '}' && in.StackDepth() == 0:
			_, _ = enc.WriteToken(jsontext.String("cut")), enc.WriteToken(jsontext.String(note))
		case token.Kind() != '"':
		case kind == '{' && n%2 == 0:
			name = token.String()
		case strings.HasSuffix(name, "output"):
			token = jsontext.String(text.Tail(token.String(), length))
		case !slices.Contains(uncut, name) || len(token.String()) > 600:
			token = jsontext.String(text.Clip(token.String(), length))
		}
		_ = enc.WriteToken(token)
	}
}
