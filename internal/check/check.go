// Package check is the check language: it parses checks, runs them against an app, and replays many side by side.
package check

import (
	"context"
	_ "embed"
	"fmt"
	"time"
)

//go:generate cp guide.md ../../docs/checks.md

// Guide is the language reference, in Markdown. docs/checks.md is generated from it.
//
//go:embed guide.md
var Guide string

// Summary is the whole language in brief, to send with a parse error.
const Summary = `One command a line, quoted as in a shell. T is ROLE:NAME, text:, label:, testid: or css:; scope with A>>B.
Act: goto PATH; click|dblclick|rightclick|hover|check|uncheck|scroll T; fill T TEXT; type TEXT; select T OPTION; press KEY; drag T T; upload T FILE; reload; back; viewport W H; dialog accept|dismiss; user NAME; tab N|new; offline; online; shot NAME; restart
Assert: see|gone|url|title|alerted|clipboard TEXT; downloaded NAME; fits; expect T visible|hidden|checked|unchecked|enabled|disabled|focused; expect T text|value|count|width|height X; expect T css|attr NAME X
HTTP: http METHOD PATH [BODY]; header NAME VALUE; status N; body TEXT; json PATH X; save NAME PATH
Shell: run COMMAND; exit N; output TEXT
Before a value: = != < <= > >= has lacks matches
Structure: step N; skip "why"; use FLOW [ARG…]; cleanup; alone; live; allow errors; timeout 30s
{{unique}} is fresh each run. All of it: longhaul://guide/checks`

// Flows gives the source of a saved flow by its name.
type Flows func(name string) (source string, ok bool)

// A Check is a parsed check. It is never changed, and may be run many times at once.
type Check struct {
	Source string
	Steps  []int // written steps with at least one action or assertion under them, sorted
	Skips  []Skip

	Asserts  bool // it has an assertion outside cleanup; a run line is one
	Browser  bool // it asserts on a page
	NeedsApp bool
	Alone    bool // it says so, restarts the app, or uses the clipboard, which all tabs share
	Live     bool

	Flows []string // names used, directly or through other flows
	Words []string // the shell words of its run lines
	// Essence is a digest of what the check does, flows expanded. Comments, spacing, quoting, repeated
	// assertions and lines that neither act nor assert leave it the same, as do new releases.
	Essence string

	body, cleanup []command
	allowErrors   bool
	pending       []string // paths of requests that stay open by design
	pages         bool     // it opens a page
	clipboard     bool
}

// A Skip excuses a written step.
type Skip struct {
	Step int    `json:"step"`
	Why  string `json:"why"`
}

// A ParseError says why a check cannot be read. Line counts from 1.
type ParseError struct {
	Line int
	Why  string
}

func (e *ParseError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Why) }

// Env is the project and the app that a check runs against.
type Env struct {
	Dir, URL string
	Origins  func() []string // what goto and http may reach besides URL's origin; may be nil
	Environ  []string        // for run lines; the runner adds LONGHAUL_URL
	// Restart serves the restart command. It is nil where the app is not ours to restart.
	Restart func(ctx context.Context) (url string, err error)
}

// Options say what to keep from a run.
type Options struct {
	Look    bool   // fill Outline even when the check passes
	Picture bool   // take a final picture even when the check passes
	Shots   string // folder for shot files and the picture of a failure; "" writes none
}

// A Result is how one run of a check went. Its JSON is under 3,300 bytes.
type Result struct {
	OK      bool     `json:"ok"`
	Line    int      `json:"line,omitempty"`
	Command string   `json:"command,omitempty"`
	Why     string   `json:"why,omitempty"`
	URL     string   `json:"url,omitempty"`
	Outline []string `json:"outline,omitempty"`
	Dialogs []string `json:"dialogs,omitempty"`
	Errors  []string `json:"errors,omitempty"`
	Output  string   `json:"output,omitempty"`

	Unavailable bool          `json:"-"` // this machine could not run the check: not the app's fault
	Picture     []byte        `json:"-"` // JPEG
	Shots       []string      `json:"-"` // files written
	Log         string        `json:"-"` // longer detail, up to 64 KB
	Elapsed     time.Duration `json:"-"`

	browserLost bool
}
