package check

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/longhaul/internal/text"
)

// notComment matches a word that begins with # but is an order number or a colour.
var notComment = text.Pattern(`^#(\d|([[:xdigit:]]{3}){1,2}(\s|$))`)

// nextWord takes one word off a line as a shell would, but expands nothing. ok is false at the end or at a comment.
func nextWord(line string) (word, rest string, ok bool, err error) {
	line = strings.TrimLeftFunc(line, unicode.IsSpace)
	if line == "" || line[0] == '#' && !notComment().MatchString(line) {
		return "", "", false, nil
	}
	var out strings.Builder
	var quote rune // 0, a quotation mark, or $ inside $'…'
	for line != "" {
		r, size := utf8.DecodeRuneInString(line)
		line = line[size:]
		switch {
		case quote == 0 && unicode.IsSpace(r):
			return out.String(), line, true, nil
		case quote == 0 && r == '$' && strings.HasPrefix(line, "'"):
			quote, line = '$', line[1:]
		case quote == 0 && (r == '"' || r == '\''):
			quote = r
		case quote == '$' && r == '\'', quote != '$' && quote != 0 && r == quote:
			quote = 0
		case r == '\\' && quote != '\'' && line != "":
			next, size := utf8.DecodeRuneInString(line)
			line = line[size:]
			out.WriteString(unescape(next, quote))
		default:
			out.WriteRune(r)
		}
	}
	if quote != 0 {
		return "", "", false, errors.New(`a quotation mark is not closed; put text that has an apostrophe in "double quotes"`)
	}
	return out.String(), "", true, nil
}

func unescape(r, quote rune) string {
	switch {
	case quote == '$' && r == 'n':
		return "\n"
	case quote == '$' && r == 't':
		return "\t"
	case quote == 0, quote == '$' && r == '\'', strings.ContainsRune("\"\\$`", r):
		return string(r)
	}
	return `\` + string(r)
}

func splitWords(line string) ([]string, error) {
	var words []string
	for {
		word, rest, ok, err := nextWord(line)
		if !ok {
			return words, err
		}
		words, line = append(words, word), rest
	}
}

// placeholder matches {{NAME}}, and {{{{, which stands for two plain braces.
var placeholder = text.Pattern(`\{\{\{\{|\{\{[\w-]+\}\}`)

// fillIn replaces each {{NAME}} in s by value(NAME), and {{{{ by braces.
func fillIn(s, braces string, value func(name string) string) string {
	if !strings.Contains(s, "{{") {
		return s
	}
	return placeholder().ReplaceAllStringFunc(s, func(found string) string {
		if found == "{{{{" {
			return braces
		}
		return value(found[2 : len(found)-2])
	})
}

// sourceLines splits a check into trimmed lines, whatever its line endings.
func sourceLines(source string) []string {
	source = strings.ReplaceAll(strings.ReplaceAll(strings.TrimPrefix(source, "\uFEFF"), "\r\n", "\n"), "\r", "\n")
	lines := strings.Split(source, "\n")
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	return lines
}
