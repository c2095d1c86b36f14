package check

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/longhaul/internal/browser"
	"example.com/longhaul/internal/text"
)

// settles reports whether a command could be satisfied by a page that has not caught up yet.
func (c *command) settles() bool {
	switch {
	case c.verb == "save", oneOf(c.verb, "gone|url|fits"), oneOf(c.subject.name, "hidden|unchecked|count|pixels"):
		return true
	case c.verb == "downloaded", c.verb == "alerted":
		return false
	}
	return c.match.negative()
}

// ready waits until the page can take an action. It then notes which of the assertions that follow hold already:
// those say that the action changes nothing, so they must not be judged before it has had its effect.
func (r *run) ready(ctx context.Context, until time.Time, c *command, following []command) error {
	tab := r.person.tab
	// Keys go wherever the focus is, and a dialog or a list often takes it a moment after it opens. Keys in a row may be a shortcut.
	if oneOf(c.verb, "press|type") && len(c.targets) == 0 && (c.verb != "press" || r.lastVerb != "press") {
		if err := tab.Pause(ctx, time.Now().Add(2*time.Second), browser.Brief); err != nil {
			return err
		}
	}
	if err := tab.Ready(ctx, until); err != nil || oneOf(c.verb, "reload|shot") {
		return err
	}
	for i := 0; i < len(following) && following[i].asserts() && following[i].needs() == "goto"; i++ {
		if next, err := r.expand(&following[i]); err == nil && !next.settles() && !oneOf(next.verb, "alerted|downloaded|clipboard") && r.tryPage(ctx, next) == nil {
			r.heldBefore = &following[i]
			break
		}
	}
	return nil
}

// judgePage waits until an assertion about the browser holds, or a value is there to save.
func (r *run) judgePage(ctx context.Context, until time.Time, c *command) error {
	tab := r.person.tab
	err := tab.Retry(ctx, until, func() error {
		if c.settles() {
			if err := tab.Settle(ctx, until); err != nil {
				return err
			}
		}
		err := r.tryPage(ctx, c)
		var notYet *browser.NotYet
		if errors.As(err, &notYet) && r.firstFault() != nil {
			return errors.New(notYet.Why) // the check has failed already
		}
		return err
	})
	if err != nil && c.verb == "see" && c.match.op == "has" && strings.HasPrefix(err.Error(), notShown) {
		return errors.New(err.Error() + tab.Nearest(ctx, browser.Target{{Kind: "text", Name: c.match.want}}))
	}
	return err
}

const notShown = "the page does not show "

func (r *run) tryPage(ctx context.Context, c *command) error {
	tab := r.person.tab
	switch {
	case c.verb == "see", c.verb == "gone":
		return r.tryText(ctx, c)
	case c.verb == "alerted":
		return r.tryAlerted(c)
	case c.verb == "downloaded":
		return r.tryDownloaded(c)
	case c.verb == "fits":
		why, err := tab.Overflow(ctx)
		if err == nil && why != "" {
			err = browser.NotYetf("%s", why)
		}
		return err
	case c.subject.name == "hidden":
		n, err := tab.Count(ctx, c.targets[0])
		if err == nil && n > 0 {
			err = browser.NotYetf("%s is visible", c.targets[0])
		}
		return err
	}
	values, err := r.readPage(ctx, c)
	if err != nil {
		return err
	}
	if oneOf(c.subject.name, states) && values[0] != "true" {
		return browser.NotYetf("%s is not %s", c.targets[0], c.subject.name)
	}
	if err := r.conclude(c, values, c.match.holds); err != nil {
		return &browser.NotYet{Why: err.Error()}
	}
	return nil
}

// readPage gives the spellings of a command's subject.
func (r *run) readPage(ctx context.Context, c *command) (values []string, err error) {
	tab, value := r.person.tab, ""
	switch c.subject.name {
	case "url":
		value = tab.URL()
		if c.match.op == "=" && strings.HasPrefix(c.match.want, "/") || c.match.op == "!=" {
			return []string{value, pathOf(value)}, nil
		}
	case "title":
		value, err = tab.Title(ctx)
	case "clipboard":
		value, err = tab.Clipboard(ctx)
	case "count":
		n, err := tab.Count(ctx, c.targets[0])
		return []string{strconv.Itoa(n)}, err
	default:
		if c.subject.name == "text" && c.match.op != "matches" {
			c.match.want = browser.Squeeze(c.match.want)
		}
		return tab.Read(ctx, c.targets[0], browser.Property{Name: c.subject.name, Arg: c.subject.arg, Want: c.match.want})
	}
	return []string{value}, err
}

// pathOf drops the origin from an address.
func pathOf(address string) string {
	if parts := strings.SplitN(address, "/", 4); len(parts) == 4 {
		return "/" + parts[3]
	}
	return address
}

// conclude saves or judges a value, given in all its spellings.
func (r *run) conclude(c *command, values []string, holds func(string) bool) error {
	if c.verb == "save" && c.match.op == "" {
		return r.save(c.args[0], values[0])
	}
	ok := slices.ContainsFunc(values, holds)
	switch {
	case oneOf(c.match.op, "!=|lacks"):
		ok = !slices.ContainsFunc(values, func(value string) bool { return !holds(value) })
	case c.match.ordered(), c.verb == "save": // another spelling may run two numbers together
		ok = holds(values[0])
	}
	if !ok && c.subject.name == "pixels" {
		return fmt.Errorf("%s looks %s when it was saved", c.targets[0], map[string]string{"=": "other than", "!=": "just as"}[c.match.op])
	}
	if !ok {
		what := strings.TrimSpace(c.subject.name + " " + c.subject.arg)
		if len(c.targets) > 0 {
			what += " of " + c.targets[0].String()
		}
		return fmt.Errorf("%s is %q, but should %v", what, excerpt(values[0], c.match), c.match)
	}
	if c.verb != "save" {
		return nil
	}
	found := regexp.MustCompile(c.match.want).FindStringSubmatch(values[0]) // it has just matched
	return r.save(c.args[0], found[min(1, len(found)-1)])
}

func (r *run) save(name, value string) error {
	if len(value) > 64<<10 {
		return errors.New("the value is over 64 KB; save a part of it with `matches REGEX`")
	}
	r.values[name] = value
	return nil
}

// excerpt shortens a value to its start, or to the place where it has what it should lack.
func excerpt(value string, m match) string {
	if at := strings.Index(value, m.want); m.op == "lacks" && at > 40 {
		value = text.Tail(value[:at], 40) + value[at:]
	}
	return text.Clip(value, 200)
}

func (r *run) tryText(ctx context.Context, c *command) error {
	page, err := r.person.tab.Text(ctx)
	if err != nil {
		return err
	}
	shown := c.match.op == "has" && page.Has(c.match.want, c.verb == "see") || c.match.op == "matches" && slices.ContainsFunc(page.Plain(), c.match.holds)
	what := strconv.Quote(text.Clip(c.match.want, 120))
	if c.match.op == "matches" {
		what = "text that matches " + text.Line(c.match.want, 120)
	}
	switch {
	case shown && c.verb == "gone":
		return browser.NotYetf("the page still shows %s", what)
	case !shown && c.verb == "see":
		return browser.NotYetf("%s%s", notShown, what)
	}
	return nil
}

// tryAlerted uses up the dialog that it finds, so that a second assertion needs a second dialog.
func (r *run) tryAlerted(c *command) error {
	fresh := r.visit.Report().Dialogs[r.dialogsSeen:]
	if i := slices.IndexFunc(fresh, func(d browser.Dialog) bool { return c.match.holds(d.Message) }); i >= 0 {
		r.dialogsSeen += i + 1
		return nil
	}
	if len(fresh) == 0 {
		return browser.NotYetf("no alert, confirm or prompt has opened; for a message within the page, use `see`")
	}
	return browser.NotYetf("the last dialog was %v, but its text should %v", fresh[len(fresh)-1], c.match)
}

func (r *run) tryDownloaded(c *command) error {
	var names []string
	for _, file := range slices.Backward(r.person.user.Downloads()) {
		if names = append(names, file.Name); !browser.Glob(c.args[0], file.Name) {
			continue
		}
		if c.match.op == "" {
			return nil
		}
		content, err := readStart(file.Path)
		if err != nil || c.match.holds(content) {
			return err
		}
		return browser.NotYetf("%s holds %q, but should %v", file.Name, excerpt(content, c.match), c.match)
	}
	if len(names) == 0 {
		return browser.NotYetf("nothing was downloaded")
	}
	return browser.NotYetf("no download is named %s (* stands for anything); there was %s", c.args[0], text.Some(names, 5))
}

func readStart(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return readBounded(file)
}

// maxContent bounds a response, a download or a command's output that a check looks into.
const maxContent = 32 << 20

func readBounded(r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxContent+1))
	if len(data) > maxContent {
		return "", errors.New("the content is over 32 MB, more than a check can look into")
	}
	return string(data), err
}

// judgeAnswer saves from, or asserts on, the last response or command.
func (r *run) judgeAnswer(c *command) error {
	if c.needs() == "http" && r.response == nil || c.needs() == "run" && r.ran == nil {
		return fmt.Errorf("the `%s` line before this one gave no result", c.needs())
	}
	holds := c.match.holds
	var value string
	switch c.subject.name {
	case "exit":
		value = strconv.Itoa(r.ran.exit)
	case "output":
		value = strings.TrimSpace(r.ran.output)
	case "status":
		value = strconv.Itoa(r.response.status)
	case "body":
		value = strings.TrimSpace(r.response.body)
	case "received":
		value = strings.Join(r.response.header.Values(c.subject.arg), ", ")
	case "json":
		found, err := lookUp(r.response.body, c.subject.arg)
		if err != nil {
			return err
		}
		var isString bool
		if value, isString = plainJSON(found); !isString {
			holds = c.match.holdsJSON
		}
	}
	return r.conclude(c, []string{value}, holds)
}
