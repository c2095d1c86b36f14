//go:build interop

package check

import (
	"os"
	"path/filepath"
	"testing"

	devserver "example.com/longhaul/internal/app"
	"example.com/longhaul/internal/rig/npm"
)

// TestReactUnderVite drives an app made of the usual libraries, on a development server that starts cold.
func TestReactUnderVite(t *testing.T) {
	dir := t.TempDir()
	modules := npm.Install(t, "vite@6", "react@19", "react-dom@19", "react-router@7", "radix-ui@1", "@dnd-kit/core@6")
	if err := os.CopyFS(dir, os.DirFS("testdata/react")); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(modules, filepath.Join(dir, "node_modules")); err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(dir, "package.json"), `{"type": "module"}`)
	write(t, filepath.Join(dir, "init.sh"), "exec node_modules/.bin/vite --port $PORT --host 127.0.0.1\n")
	vite, err := devserver.Start(t.Context(), devserver.Options{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(vite.Stop)

	const add = `goto / ; fill textbox:Title milk ; click button:Add ; `
	onEachBrowser(t, func(t *testing.T, r *Runner) {
		for _, s := range []scenario{
			{name: "controlled inputs", check: `goto / ; expect button:Add disabled ; fill textbox:Title milk ; fill label:Due 2030-01-31 ; select combobox:Size Large
				click button:Add ; see "Large, due 2030-01-31" ; expect textbox:Title value "" ; type textbox:Title tea ; press Enter ; see "2 left"
				check listitem:tea>>checkbox ; reload ; expect listitem:tea>>checkbox checked ; expect listitem:milk>>checkbox unchecked ; see "1 left"`},
			{name: "disabled", check: `goto / ; see Tasks ; !click button:Add`, why: "is disabled"},
			{name: "menu and prompt", check: add + `dialog accept bread ; click button:More ; click menuitem:Rename ; alerted Title? ; see bread ; gone milk`},
			{name: "dialog", check: add + `click button:More ; click menuitem:Delete ; see "Are you sure?" ; press Escape ; expect dialog hidden ; see milk
				click button:More ; click menuitem:Delete ; click dialog>>button:Delete ; gone milk`},
			{name: "behind a dialog", check: add + `click button:More ; click menuitem:Delete ; see "Are you sure?" ; !click link:Search`, why: "pointer"},
			{name: "routes", check: `goto / ; click link:Search ; url /search ; expect listitem count 3 ; fill searchbox ap ; gone banana ; see apricot
				back ; url / ; see "0 left" ; click link:Admin ; !url /admin`, why: "should have"},
			{name: "lazy data is awaited", check: `goto / ; click link:Search ; timeout 5s ; !gone apple`, why: "still shows"},
			{name: "late 500", check: `goto /search ; see apple ; !fill searchbox fail`, why: "answered 500"},
			{name: "late crash", check: `goto /broken ; !click button:"Log out Ada"`, why: "uncaught TypeError"},
			{name: "drag", check: `goto /board ; drag button:Card region:Done ; expect region:Done>>button:Card visible`},
		} {
			t.Run(s.name, func(t *testing.T) {
				t.Parallel()
				s.run(t, r, Env{Dir: dir, URL: vite.URL()})
			})
		}
	})
}
