package browser

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
)

//go:embed page/*.js
var pageFiles embed.FS

// entry is where a document keeps the function that runs our operations.
const entry = `window[Symbol.for("longhaul")]`

// pageScript is what runs first in every document. The files share one scope; all but the first wait until they are needed.
var pageScript = sync.OnceValue(func() string {
	read := func(names ...string) (source string) {
		for _, name := range names {
			data, _ := pageFiles.ReadFile("page/" + name + ".js") // embedded
			for line := range strings.Lines(string(data)) {       // every tab is sent it, so it goes without comments and indents
				if line = strings.TrimLeft(line, " "); !strings.HasPrefix(line, "//") {
					source += line
				}
			}
		}
		return source
	}
	return `if (!` + entry + `) (() => {"use strict";` + read("watch") +
		`function load() {` + read("see", "find", "act", "outline") + `}
		let rest;
		const early = {busy, quiet, change};
		Object.defineProperty(window, Symbol.for("longhaul"), {value: (name, args, element) => early[name] ? early[name](args) : (rest ??= load())(name, args, element)});
	})();`
})

type evaluation struct {
	Result    remoteObject `json:"result"`
	Exception *exception   `json:"exceptionDetails"`
}

func (e evaluation) into(result any) error {
	if e.Exception != nil {
		message := e.Exception.String()
		if _, selector, ok := strings.Cut(message, "'matches' on 'Element': "); ok {
			message = selector
		}
		return errors.New(message)
	}
	if result == nil {
		return nil
	}
	return decode(e.Result.Value, result)
}

// run does an operation of the page script in a frame, or in the top frame if f is nil.
func (t *Tab) run(ctx context.Context, f *frame, operation string, args, result any) error {
	e, err := t.evaluate(ctx, f, operation, args, true)
	if err != nil {
		return err
	}
	return e.into(result)
}

func (t *Tab) evaluate(ctx context.Context, f *frame, operation string, args any, byValue bool) (e evaluation, err error) {
	data, _ := json.Marshal(args) // plain data
	call := fmt.Sprintf("%s(%q,%s)", entry, operation, data)
	p := params{"expression": call, "returnByValue": byValue, "awaitPromise": f == nil}
	if f != nil {
		t.locked(func() { p["contextId"] = f.context })
	}
	err = t.call(ctx, request{"Runtime.evaluate", p}, &e)
	if err == nil && e.Exception != nil && strings.Contains(e.Exception.String(), "Symbol.for") {
		// A blank or sandboxed document has not run the script.
		p["expression"], e = pageScript()+call, evaluation{}
		err = t.call(ctx, request{"Runtime.evaluate", p}, &e)
	}
	return e, err
}

func (t *Tab) childFrames() (frames []*frame) {
	t.locked(func() {
		frames = slices.DeleteFunc(slices.Clone(t.frames), func(f *frame) bool { return f.context == 0 })
	})
	return frames
}

// A doorway is a frame as the document around it sees it.
type doorway struct {
	Shown   bool    `json:"shown"`
	Name    string  `json:"name"` // its target, if asked for
	Used    int     `json:"used"` // how many parts of the target lead to the frame
	X       float64 `json:"x"`
	Y       float64 `json:"y"`
	Problem string  `json:"problem"`
}

func (t *Tab) enter(ctx context.Context, f *frame, q query) (door doorway, err error) {
	var owner struct {
		Node int `json:"backendNodeId"`
	}
	if err := t.call(ctx, request{"DOM.getFrameOwner", params{"frameId": f.id}}, &owner); err != nil {
		return door, err
	}
	var node struct {
		Object remoteObject `json:"object"`
	}
	if err := t.call(ctx, request{"DOM.resolveNode", params{"backendNodeId": owner.Node}}, &node); err != nil {
		return door, err
	}
	var e evaluation
	if err := t.call(ctx, request{"Runtime.callFunctionOn", params{
		"objectId": node.Object.ID, "returnByValue": true, "arguments": []params{{"value": q}},
		"functionDeclaration": `function (args) { return ` + entry + `("enter", args, this) }`,
	}}, &e); err != nil {
		return door, err
	}
	err = e.into(&door)
	return door, err
}

// eachFrame visits the top frame, as nil, then each frame that is on show, with the parts of target left to find in it.
func (t *Tab) eachFrame(ctx context.Context, target Target, visit func(f *frame, rest Target) error) error {
	if err := visit(nil, target); err != nil {
		return err
	}
	rests := map[*frame]Target{nil: target}
	for _, f := range t.childFrames() {
		rest, shown := rests[f.parent]
		if !shown {
			continue
		}
		door, err := t.enter(ctx, f, query{Target: rest})
		if err == nil && door.Shown {
			rests[f] = rest[door.Used:]
			err = visit(f, rests[f])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
