package check

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"example.com/longhaul/internal/browser"
	"example.com/longhaul/internal/disk"
)

// act does an action in the browser.
func (r *run) act(ctx context.Context, until time.Time, c *command) error {
	p := r.person
	switch c.verb {
	case "goto":
		return r.goTo(ctx, until, c.args[0])
	case "reload":
		return p.tab.Reload(ctx, until)
	case "back":
		return p.tab.Step(ctx, until, -1)
	case "forward":
		return p.tab.Step(ctx, until, 1)
	case "viewport":
		return p.user.SetViewport(ctx, c.number(0), c.number(1))
	case "media":
		return p.user.SetMedia(ctx, c.args[0])
	case "offline", "online":
		return p.user.SetOffline(ctx, c.verb == "offline")
	case "dialog":
		var answer *string
		if len(c.args) > 1 {
			answer = &c.args[1]
		}
		r.visit.AnswerDialogs(c.args[0] == "accept", answer)
		return nil
	case "stub":
		return r.stub(ctx, c)
	case "tab":
		return r.switchTab(ctx, until, c)
	case "shot":
		return r.shot(ctx, until, c.args[0])
	}
	return r.input(ctx, until, c)
}

// input does an action with the pointer or the keyboard.
func (r *run) input(ctx context.Context, until time.Time, c *command) error {
	tab := r.person.tab
	var target browser.Target
	if len(c.targets) > 0 {
		target = c.targets[0]
	}
	var offset []int
	if len(c.args) == 2 {
		offset = []int{c.number(0), c.number(1)}
	}
	switch c.verb {
	case "click":
		return tab.Click(ctx, until, target, offset, "left", 1)
	case "dblclick":
		return tab.Click(ctx, until, target, offset, "left", 2)
	case "rightclick":
		return tab.Click(ctx, until, target, offset, "right", 1)
	case "hover":
		return tab.Hover(ctx, until, target, offset)
	case "wheel":
		return tab.Wheel(ctx, until, target, c.number(0))
	case "fill":
		return tab.Fill(ctx, until, target, c.args[0])
	case "select":
		return tab.Select(ctx, until, target, c.args)
	case "check", "uncheck":
		return tab.SetChecked(ctx, until, target, c.verb == "check")
	case "scroll":
		return tab.Scroll(ctx, until, target, strings.Join(c.args, ""))
	case "drag":
		if offset != nil {
			return tab.Drag(ctx, until, target, nil, offset)
		}
		return tab.Drag(ctx, until, target, c.targets[1], nil)
	case "upload":
		paths, err := projectFiles(r.env.Dir, c.args)
		if err != nil {
			return err
		}
		return tab.Upload(ctx, until, target, paths)
	case "type":
		if target != nil {
			if err := tab.Click(ctx, until, target, nil, "left", 1); err != nil {
				return err
			}
		}
		return tab.Type(ctx, c.args[0])
	}
	chord, err := browser.ParseChord(c.args[0])
	if err != nil {
		return err
	}
	return tab.Press(ctx, chord)
}

func (r *run) goTo(ctx context.Context, until time.Time, path string) error {
	address, err := r.resolve(path)
	if err != nil {
		return err
	}
	if err := r.person.tab.Goto(ctx, until, address); err != nil {
		return err
	}
	if r.check.clipboard && !r.clipboardCleared {
		r.clipboardCleared = true
		return r.person.tab.Retry(ctx, until, func() error { return r.person.tab.ClearClipboard(ctx) })
	}
	return nil
}

func (r *run) switchTab(ctx context.Context, until time.Time, c *command) (err error) {
	p := r.person
	var tab *browser.Tab
	switch c.args[0] {
	case "new":
		tab, err = p.user.NewTab(ctx)
	case "close":
		if err = p.tab.Close(ctx); err == nil {
			tab, err = p.user.Tab(ctx, 1, until)
		}
	default:
		tab, err = p.user.Tab(ctx, c.number(0), until)
	}
	if err == nil {
		p.tab = tab
	}
	return err
}

func (r *run) stub(ctx context.Context, c *command) error {
	stub := &browser.Stub{Method: c.args[0], URL: c.args[1], Body: strings.Join(c.args[3:], "")}
	if c.args[2] == "off" {
		if !r.visit.LiftStub(stub.Method, stub.URL) {
			return errors.New("there is no stub for this method and path")
		}
		return nil
	}
	stub.Status, _ = strconv.Atoi(c.args[2]) // hold is 0
	ours := strings.HasPrefix(stub.URL, "/") || r.app.owns(stub.URL)
	if ours && stub.Status > 0 && stub.Status < 400 {
		return errStubbedSuccess
	}
	r.stubs = append(r.stubs, placedStub{stub, c})
	return r.visit.SetStub(ctx, stub)
}

var errStubbedSuccess = errors.New("a stub can make the app's own request fail (400 to 599) or `hold` it, but not succeed, since that would leave the app untested; make the data with `http`")

func (r *run) shot(ctx context.Context, until time.Time, name string) error {
	if r.options.Shots == "" {
		return nil
	}
	if err := r.person.tab.Pause(ctx, until, browser.Thorough); err != nil {
		return err
	}
	picture, err := r.person.tab.Picture(ctx)
	if err != nil {
		return err
	}
	return r.keep(name, picture)
}

// keep writes a picture into the folder for shots.
func (r *run) keep(name string, picture []byte) error {
	name = strings.Map(func(c rune) rune {
		if c < ' ' || strings.ContainsRune(`/\:*?"<>|`, c) {
			return '_'
		}
		return c
	}, name)
	path := filepath.Join(r.options.Shots, name+".jpg")
	if err := disk.Write(path, picture, 0o644); err != nil {
		return err
	}
	r.shots = append(r.shots, path)
	return nil
}

// projectFiles gives the real paths of files, which must lie in the project even after links are followed.
func projectFiles(dir string, names []string) ([]string, error) {
	root, err := filepath.Abs(dir)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, name := range names {
		path := filepath.FromSlash(name)
		if !filepath.IsAbs(path) {
			path = filepath.Join(root, path)
		}
		path, err := filepath.EvalSymlinks(path)
		if err != nil {
			return nil, fmt.Errorf("the project has no file %s", name)
		}
		if inside, err := filepath.Rel(root, path); err != nil || !filepath.IsLocal(inside) {
			return nil, fmt.Errorf("%s is outside the project; upload a file that is committed with it", name)
		}
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is not a file", name)
		}
		paths = append(paths, path)
	}
	return paths, nil
}
