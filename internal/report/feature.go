package report

import (
	"cmp"
	"encoding/base64"
	"html/template"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/longhaul/internal/check"
	"example.com/longhaul/internal/harness"
)

// feature is one row of the page's list.
type feature struct {
	harness.Story
	// Anchor is made from its position, since an id may be any text.
	Anchor string
	// Kind is its grade if it passes, else blocked, regressed, reopened or failing.
	Kind     string
	Concerns []harness.Item
	Rows     []row
	Shown    []picture
	LeftOut  int // Pictures that the page has no room for.
}

// A row puts written steps beside the lines that verify them.
type row struct {
	Steps []writtenStep
	Lines []checkLine
}

type writtenStep struct {
	Number int
	Text   string
}

type checkLine struct{ Verb, Rest, Kind string }

type picture struct {
	Name string
	Data template.URL
}

func featuresOf(a harness.Account) []*feature {
	concerns := map[string][]harness.Item{}
	for _, item := range a.Attention {
		if item.Concern != harness.ConcernProposed {
			concerns[item.ID] = append(concerns[item.ID], item)
		}
	}
	features := make([]*feature, len(a.Features))
	for i, s := range a.Features {
		features[i] = &feature{
			Story: s, Anchor: "f" + strconv.Itoa(i+1), Kind: cmp.Or(string(s.Grade), s.Status, "failing"),
			Concerns: concerns[s.ID], Rows: rowsOf(s.Steps, cmp.Or(s.Check, s.Contract)),
		}
	}
	return features
}

// rowsOf follows the order of the check. Steps that it does not cover come last.
func rowsOf(steps []string, source string) []row {
	var rows []row
	covered := make([]bool, len(steps))
	for _, section := range check.Sections(source) {
		var r row
		for _, n := range section.Steps {
			if n <= len(steps) {
				r.Steps, covered[n-1] = append(r.Steps, writtenStep{n, steps[n-1]}), true
			}
		}
		for _, line := range section.Lines {
			verb, rest, _ := strings.Cut(line, " ")
			l := checkLine{Verb: verb, Rest: rest}
			if strings.HasPrefix(verb, "#") {
				l.Kind = "comment"
			} else if verb == "skip" {
				l.Kind = "skip"
			}
			r.Lines = append(r.Lines, l)
		}
		rows = append(rows, r)
	}
	var rest row
	for i, step := range steps {
		if !covered[i] {
			rest.Steps = append(rest.Steps, writtenStep{i + 1, step})
		}
	}
	if len(rest.Steps) > 0 {
		rows = append(rows, rest)
	}
	return rows
}

// pictureBytes keeps the page quick to open, and small enough to send by mail.
const pictureBytes = 8 << 20

// embedPictures spends the budget on what needs the owner, then on the newest proofs.
func embedPictures(features []*feature, budget int64) {
	byNeed := slices.Clone(features)
	slices.SortStableFunc(byNeed, func(a, b *feature) int {
		return cmp.Or(cmp.Compare(min(len(b.Concerns), 1), min(len(a.Concerns), 1)), b.Proved.Compare(a.Proved))
	})
	for _, f := range byNeed {
		for _, path := range f.Pictures {
			name, isJPEG := strings.CutSuffix(filepath.Base(path), ".jpg")
			info, err := os.Lstat(path)
			if err != nil || !isJPEG || !info.Mode().IsRegular() {
				continue // A new proof may be replacing it just now.
			}
			if info.Size() > budget {
				f.LeftOut++
			} else if data, err := os.ReadFile(path); err == nil {
				p := picture{strings.ReplaceAll(name, "-", " "), template.URL("data:image/jpeg;base64," + base64.StdEncoding.EncodeToString(data))}
				if !slices.ContainsFunc(f.Shown, func(other picture) bool { return other.Data == p.Data }) {
					budget, f.Shown = budget-info.Size(), append(f.Shown, p)
				}
			}
		}
	}
}
