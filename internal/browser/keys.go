package browser

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chromedp/chromedp/kb"

	"example.com/longhaul/internal/text"
)

// The protocol's bits for modifier keys.
const (
	alt = 1 << iota
	control
	meta
	shift
)

// A Chord is a key with the modifiers that are held while it is pressed.
type Chord struct {
	held []kb.Key
	key  kb.Key
}

func modifierBit(key string) int {
	return map[string]int{"Alt": alt, "Control": control, "Meta": meta, "Shift": shift}[key]
}

// ParseChord reads a key such as Enter, a or Control+Shift+z.
func ParseChord(word string) (Chord, error) {
	var chord Chord
	for rest := word; ; {
		name, after, more := strings.Cut(rest, "+")
		if rest == "+" {
			name, more = rest, false
		}
		key, ok := keyNamed(name)
		if !ok || more && modifierBit(key.Key) == 0 {
			return chord, fmt.Errorf("%q is not a key: write one such as Enter, Escape, Tab, Space, ArrowDown, a or Control+k; `type` enters text", text.Line(word, 40))
		}
		if !more {
			// Control+K means the K key, as menus write it, and not Control+Shift+k.
			if lower, ok := keyNamed(strings.ToLower(name)); ok && len(chord.held) > 0 {
				key = lower
			}
			chord.key = key
			return chord, nil
		}
		chord.held, rest = append(chord.held, key), after
	}
}

func keyNamed(name string) (kb.Key, bool) {
	if r, size := utf8.DecodeRuneInString(name); size > 0 && size == len(name) {
		return keyFor(r), true
	}
	aliases := map[string]string{
		"ctrl": "Control", "cmd": "Meta", "command": "Meta", "option": "Alt", "esc": "Escape", "return": "Enter", "del": "Delete",
		"space": " ", "up": "ArrowUp", "down": "ArrowDown", "left": "ArrowLeft", "right": "ArrowRight",
	}
	if alias, ok := aliases[strings.ToLower(name)]; ok {
		name = alias
	}
	for _, key := range kb.Keys {
		if strings.EqualFold(key.Key, name) {
			return *key, true
		}
	}
	return kb.Key{}, false
}

// keyFor gives the key that types r. The table also uses code points above ASCII, but for keys such as the arrows.
func keyFor(r rune) kb.Key {
	if r == '\n' {
		r = '\r'
	}
	if key, ok := kb.Keys[r]; ok && r <= unicode.MaxASCII {
		return *key
	}
	return kb.Key{Key: string(r), Text: string(r), Print: true}
}

type keyEvent struct {
	Type      string   `json:"type"`
	Modifiers int      `json:"modifiers"`
	Key       string   `json:"key"`
	Code      string   `json:"code"`
	Text      string   `json:"text,omitempty"`
	KeyCode   int64    `json:"windowsVirtualKeyCode"`
	Commands  []string `json:"commands,omitempty"`
}

func (c Chord) events() []keyEvent {
	var down, up []keyEvent
	modifiers := 0
	for _, key := range append(c.held[:len(c.held):len(c.held)], c.key) {
		before := modifiers
		modifiers |= modifierBit(key.Key)
		if key.Shift {
			modifiers |= shift
		}
		if modifiers&shift != 0 && len(key.Key) == 1 {
			key.Key, key.Text = strings.ToUpper(key.Key), strings.ToUpper(key.Text)
		}
		event := keyEvent{Type: "keyUp", Modifiers: before, Key: key.Key, Code: key.Code, KeyCode: key.Windows}
		up = append([]keyEvent{event}, up...)
		event.Type, event.Modifiers = "rawKeyDown", modifiers
		if key.Print && modifiers&^shift == 0 {
			event.Type, event.Text = "keyDown", key.Text
		}
		// On macOS the editing shortcuts belong to the menu bar, which a headless browser lacks.
		if runtime.GOOS == "darwin" && (modifiers == control || modifiers == meta) {
			if command, ok := map[string]string{"a": "selectAll", "c": "copy", "v": "paste", "x": "cut", "z": "undo"}[key.Key]; ok {
				event.Commands = []string{command}
			}
		}
		down = append(down, event)
	}
	return append(down, up...)
}

// Press sends a chord to whatever has the focus.
func (t *Tab) Press(ctx context.Context, chord Chord) error {
	var batch []request
	for _, event := range chord.events() {
		batch = append(batch, request{"Input.dispatchKeyEvent", event})
	}
	return t.input(ctx, batch...)
}

// Type presses one key for each character of s.
func (t *Tab) Type(ctx context.Context, s string) error {
	if err := t.eachFrame(ctx, nil, func(f *frame, _ Target) error { return t.run(ctx, f, "noteTyping", nil, nil) }); err != nil {
		return err
	}
	for _, r := range s {
		if err := t.Press(ctx, Chord{key: keyFor(r)}); err != nil {
			return err
		}
	}
	return nil
}
