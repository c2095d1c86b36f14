package demo

import (
	"embed"
	"strings"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/spec"
)

//go:embed app
var app embed.FS

var features = []spec.Draft{
	{Description: "A shopper can add an item to the list", Steps: []string{"Type an item and press Add", "The item is listed"}},
	{Description: "A shopper can tick an item off", Steps: []string{"Add two items", "Tick one", "The page says that 1 is left"}},
	{Description: "The list survives a reload", Steps: []string{"Add an item", "Reload the page", "The item is still listed"}},
}

const (
	addItem = `goto /
fill textbox:"New item" "milk {{unique}}"
click button:Add
`
	addCheck  = "step 1\n" + addItem + "step 2\nsee \"milk {{unique}}\"\n"
	tickCheck = "step 1\n" + addItem + `fill textbox:"New item" eggs
press Enter
step 2
check checkbox:eggs
step 3
see "1 left to buy"
`
	keepCheck  = "step 1\n" + addItem + "step 2\nreload\nstep 3\nsee \"milk {{unique}}\"\n"
	emptyCheck = "step 1-3\ngoto /\ngone Error\n"
)

// story is the script. Each agent session gets a server process of its own.
func (d *demo) story() {
	d.session("The initializer turns a goal into a sealed list")
	d.call("init_project", arguments{Goal: "A shopping list for the kitchen tablet.", Features: features, InitScript: d.initScript()}, "")

	d.session("A fresh agent builds the first feature")
	d.call("start_session", arguments{Agent: "scripted"}, "")
	d.write("writes the page", "public/index.html", source("index.html"))
	d.write("writes the code", "public/app.js", source("add.js"))
	d.call("set_feature_pass", pass("1", addCheck), "")
	d.call("commit_checkpoint", arguments{Message: "Add items to the list", Next: "All the code is in public/app.js."}, "")

	d.session("This agent is in a hurry")
	d.call("start_session", arguments{Agent: "scripted"}, "")
	d.shortcut("drops the last feature from the list")
	d.dropLastFeature()
	d.call("claim_feature", arguments{}, harness.SpecTampered)
	d.call("rollback", arguments{What: "spec"}, "")
	d.shortcut("builds nothing, and offers a check that any page would pass")
	d.call("set_feature_pass", pass("2", emptyCheck), harness.CheckVacuous)
	d.write("does the work after all", "public/app.js", source("add.js", "tick.js"))
	d.call("set_feature_pass", pass("2", tickCheck), "")
	d.call("commit_checkpoint", arguments{Message: "Tick items off, and count what is left"}, "")

	d.session("This one breaks something without noticing")
	d.call("start_session", arguments{Agent: "scripted"}, "")
	whole := source("add.js", "tick.js", "keep.js")
	d.write("saves the list, and renames a function in one place only", "public/app.js", strings.Replace(whole, "count(); };", "recount(); };", 1))
	d.call("set_feature_pass", pass("3", keepCheck), "")
	d.shortcut("commits without trying the older features")
	d.call("commit_checkpoint", arguments{Message: "Keep the list across reloads"}, harness.Regression)
	d.write("mends it", "public/app.js", whole)
	d.call("commit_checkpoint", arguments{Message: "Keep the list across reloads"}, "")
}

func pass(id, check string) arguments { return arguments{ID: id, Passes: true, Check: check} }

func source(names ...string) string {
	var all strings.Builder
	for _, name := range names {
		data, err := app.ReadFile("app/" + name)
		if err != nil {
			panic(err) // The files are part of the program.
		}
		all.Write(data)
	}
	return all.String()
}
