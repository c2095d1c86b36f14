package spec

import (
	"strings"
	"sync"
	"unicode"
)

// field is what a key means inside a feature.
type field uint8

const (
	noField field = iota
	idField
	categoryField
	priorityField
	nameField
	descriptionField
	stepsField
	dependsField
	stateField
	foreignField // a mark of some other kind of file: feature flags, model columns, a web page
	fieldCount
)

// holds is what a key says about the array or object under it.
type holds uint8

const (
	holdsUnknown holds = iota
	holdsFeatures
	holdsGroups
	holdsSome // features, perhaps: "backlog", "core_features"
	holdsNothing
)

// The spellings, as fold leaves them. Where a feature has several keys of one field, the
// earliest here wins. They decide what Digest and Meaning cover, so a new spelling must
// not outrank an old one.
var (
	fieldKeys = [fieldCount]string{
		idField:          "id featureid storyid taskid testid uid number",
		categoryField:    "category area module epic group component section phase milestone",
		priorityField:    "priority prio",
		nameField:        "title name featurename feature story task testname test scenario",
		descriptionField: "description desc behavior behaviour uservisiblebehavior userstory requirement summary details goal text",
		stepsField: "steps teststeps verificationsteps stepstoverify acceptancecriteria acceptance verification " +
			"verificationcriteria successcriteria testcriteria criteria acceptancetests validation verify howtoverify " +
			"definitionofdone donewhen testcases tests checks",
		dependsField: "dependson dependencies blockedby depends deps requires prerequisites",
		stateField: "passes passing passed pass done isdone complete iscomplete completed iscompleted " +
			"status state teststatus verified tested implemented",
		foreignField: "enabled isenabled disabled default defaultvalue rollout variants flag dtype datatype importance icon image geometry",
	}
	holderKeys = [...]string{
		holdsFeatures: "features featurelist userstories stories tasks tests testcases items requirements",
		holdsGroups:   "phases epics milestones categories modules groups sections sprints suites testsuites areas",
		holdsSome:     "backlog todo pending inprogress completed done",
		holdsNothing:  "project meta metadata summary stats statistics config settings rules template example schema legend",
	}
	stateWords = [...]string{
		done:    "done passing pass passes passed completed complete finished verified true yes",
		fresh:   "pending failing notstarted todo fail failed open planned new backlog incomplete notdone untested notimplemented false no",
		notDone: "inprogress wip doing started active ready specready readyforqa review inreview needsreview testing partial blocked deferred onhold skipped cancelled canceled deprecated draft",
	}
	// opposites pairs a word for done with its word for not done.
	opposites = [][2]string{
		{"done", "pending"}, {"passing", "failing"}, {"pass", "fail"}, {"passed", "failed"},
		{"complete", "incomplete"}, {"true", "false"}, {"yes", "no"},
	}
	// priorityWords are on the scale of P0, P1 and so on.
	priorityWords = [...]string{
		"critical blocker urgent highest",
		"high must musthave required core mvp essential",
		"medium med normal should shouldhave important",
		"low could couldhave nicetohave optional minor",
		"lowest wont wonthave future later",
	}
)

// sureHolders counts the leading keys of holdsFeatures that never name parts of one feature.
const sureHolders = 4

// sense is what the spellings say about one key.
type sense struct {
	field      field
	rank       uint8
	holds      holds
	holderRank uint8
}

var senses = sync.OnceValue(func() map[string]sense {
	table := map[string]sense{}
	for f, keys := range fieldKeys {
		for rank, key := range strings.Fields(keys) {
			table[key] = sense{field: field(f), rank: uint8(rank)}
		}
	}
	for h, keys := range holderKeys {
		for rank, key := range strings.Fields(keys) {
			s := table[key]
			s.holds, s.holderRank = holds(h), uint8(rank)
			table[key] = s
		}
	}
	return table
})

func senseOf(key string) sense {
	if strings.HasPrefix(key, "_") || strings.HasPrefix(key, "$") {
		return sense{holds: holdsNothing}
	}
	key = fold(key)
	if s, ok := senses()[key]; ok {
		return s
	}
	for _, ending := range []string{"features", "stories", "tasks", "tests"} {
		if strings.HasSuffix(key, ending) {
			return sense{holds: holdsSome}
		}
	}
	return sense{}
}

// standing is what a state value says.
type standing uint8

const (
	unknown standing = iota
	done
	fresh   // not done, and fit for a new or reopened feature
	notDone // not done, for a reason of its own
)

var (
	standings  = sync.OnceValue(func() map[string]int { return rows(stateWords[:]) })
	priorities = sync.OnceValue(func() map[string]int { return rows(priorityWords[:]) })
)

// rows gives the row of the table that each word is in.
func rows(table []string) map[string]int {
	row := map[string]int{}
	for i, words := range table {
		for word := range strings.FieldsSeq(words) {
			row[word] = i
		}
	}
	return row
}

func standingOf(word string) standing { return standing(standings()[fold(word)]) }

// fold drops case, spaces, joiners and ticks, so that dependsOn, depends_on and
// "Depends On" are one spelling. Other marks stay: "done?" is not "done".
func fold(s string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == '\'' || r == '✅' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, s)
}
