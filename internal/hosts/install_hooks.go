package hosts

import (
	"fmt"
	"slices"

	"github.com/tailscale/hujson"

	"example.com/longhaul/internal/text"
)

// hookGroup is an entry under one of Claude Code's events.
type hookGroup struct {
	Matcher string        `json:"matcher,omitempty"`
	Hooks   []hookCommand `json:"hooks"`
}

type hookCommand struct {
	Type    string `json:"type"`
	Command string `json:"command"`
}

var ourHook = text.Pattern(`(^|[/\\])longhaul(\.exe)?["']? hook$`)

func (c hookCommand) isOurs() bool { return ourHook().MatchString(c.Command) }

var hookEvents = []struct{ name, matcher string }{{sessionStart, ""}, {preToolUse, editTools + "|Bash"}, {stop, ""}}

// findHook returns the values that lead to longhaul's hook for an event, or nil.
func findHook(d *jsonc, event string) ([]*hujson.Value, error) {
	path := []string{"hooks", event}
	var groups []hookGroup
	if _, err := d.get(path, &groups); err != nil {
		return nil, err
	}
	for g, group := range groups {
		if i := slices.IndexFunc(group.Hooks, hookCommand.isOurs); i >= 0 {
			chain, err := d.find(path)
			if err != nil {
				return nil, err
			}
			all := chain[len(path)]
			if len(group.Hooks) == 1 {
				return append(chain, all.Find(fmt.Sprintf("/%d", g))), nil
			}
			return append(chain, all.Find(fmt.Sprintf("/%d/hooks", g)), all.Find(fmt.Sprintf("/%d/hooks/%d", g, i))), nil
		}
	}
	return nil, nil
}

func addHooks(s *Settings) error {
	d := s.doc.(*jsonc)
	for _, event := range hookEvents {
		found, err := findHook(d, event.name)
		if err == nil && found == nil {
			path, command := []string{"hooks", event.name}, name+" hook"
			s.note("add", path, command)
			err = d.push(path, hookGroup{event.matcher, []hookCommand{{"command", command}}})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func removeHooks(s *Settings) error {
	d := s.doc.(*jsonc)
	for _, event := range hookEvents {
		found, err := findHook(d, event.name)
		for ; found != nil; found, err = findHook(d, event.name) {
			s.note("remove", []string{"hooks", event.name}, name+" hook")
			d.cut(found)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
