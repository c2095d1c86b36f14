package app

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2/unstable"

	"example.com/longhaul/internal/settings"
)

// Config is .longhaul/app.toml.
type Config struct {
	Start   string        // A shell command that starts the server, run after init.sh.
	URL     string        // Where the app answers; "" means that we find out.
	Stop    string        // A shell command that stops what is not our child, such as a container.
	Origins []string      // More places where checks may go.
	Reloads bool          // The app picks up changed code by itself.
	Timeout time.Duration // How long a start may take; 0 is the default.
}

const maxConfigSize = 64 << 10

// configKeys says what each key takes.
const configKeys = `start and stop are commands in quotes, url is like "http://localhost:3000", ` +
	`origins is a list of such URLs, reloads is true or false, timeout is like "15m"`

// ParseConfig reads app.toml. No data is the zero Config. An error gives the line.
func ParseConfig(data []byte) (Config, error) {
	source, err := configText(data)
	if err != nil {
		return Config{}, err
	}
	c, timeout, err := decodeConfig(source)
	if err != nil {
		return Config{}, err
	}
	invalid := func(key string, err error) (Config, error) {
		at, _ := findValue(source, key)
		return Config{}, fmt.Errorf("line %d: %s: %w", 1+strings.Count(source[:at.Offset], "\n"), key, err)
	}
	if c.URL != "" {
		if c.URL, err = cleanURL(c.URL); err != nil {
			return invalid("url", err)
		}
	}
	for i, origin := range c.Origins {
		if c.Origins[i], err = cleanURL(origin); err != nil {
			return invalid("origins", err)
		}
	}
	if timeout != nil {
		if c.Timeout, err = parseTimeout(fmt.Sprint(timeout)); err != nil {
			return invalid("timeout", err)
		}
	}
	return c, nil
}

// SetConfig returns app.toml with start and url set, each unless it is empty.
// Other keys, comments and line endings stay.
func SetConfig(data []byte, start, url string) ([]byte, error) {
	source, err := configText(data)
	if err != nil {
		return nil, err
	}
	if _, _, err := decodeConfig(source); err != nil {
		return nil, err
	}
	if strings.TrimSpace(url) != "" {
		if url, err = cleanURL(url); err != nil {
			return nil, fmt.Errorf("url: %w", err)
		}
	}
	source = setValue(setValue(source, "start", start), "url", url)
	if bytes.Contains(data, []byte("\r\n")) {
		source = strings.ReplaceAll(source, "\n", "\r\n")
	}
	if _, err := ParseConfig([]byte(source)); err != nil {
		return nil, err
	}
	return []byte(source), nil
}

func configText(data []byte) (string, error) {
	if len(data) > maxConfigSize {
		return "", fmt.Errorf("the file is over %d KB: move long commands into init.sh", maxConfigSize>>10)
	}
	return settings.Text(data)
}

// decodeConfig checks syntax, keys and types. The timeout may be a number or a string.
func decodeConfig(source string) (c Config, timeout any, err error) {
	var file struct {
		Start, URL, Stop string
		Origins          []string
		Reloads          bool
		Timeout          any
	}
	if err := settings.Decode(source, &file); err != nil {
		return c, nil, fmt.Errorf("%w (%s)", err, configKeys)
	}
	return Config{
		Start: strings.TrimSpace(file.Start), URL: strings.TrimSpace(file.URL), Stop: strings.TrimSpace(file.Stop),
		Origins: file.Origins, Reloads: file.Reloads,
	}, file.Timeout, nil
}

func parseTimeout(s string) (time.Duration, error) {
	s = strings.ReplaceAll(s, " ", "")
	if _, err := strconv.ParseFloat(s, 64); err == nil {
		s += "s"
	}
	d, err := time.ParseDuration(s)
	if err != nil || d <= 0 {
		return 0, errors.New(`give seconds, or a time such as "15m"`)
	}
	return d, nil
}

// findValue locates a key's value if that is a string, and otherwise the key.
func findValue(source, key string) (at unstable.Range, found bool) {
	var parser unstable.Parser
	for parser.Reset([]byte(source)); parser.NextExpression(); {
		pair := parser.Expression()
		if pair.Kind != unstable.KeyValue {
			continue
		}
		if name := pair.Key(); name.Next() && strings.EqualFold(string(name.Node().Data), key) {
			if at, found = name.Node().Raw, true; pair.Value().Kind == unstable.String {
				at = pair.Value().Raw
			}
		}
	}
	return at, found
}

func setValue(source, key, value string) string {
	if value = strings.TrimSpace(value); value == "" {
		return source
	}
	// A JSON string is a TOML string, but for DEL.
	asJSON, _ := jsontext.AppendQuote(nil, value) // Invalid UTF-8 is written as U+FFFD.
	quoted := strings.ReplaceAll(string(asJSON), "\x7f", `\u007f`)
	if at, found := findValue(source, key); found {
		return source[:at.Offset] + quoted + source[at.Offset+at.Length:]
	}
	if source != "" && !strings.HasSuffix(source, "\n") {
		source += "\n"
	}
	return source + key + " = " + quoted + "\n"
}
