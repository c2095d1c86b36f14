package spec

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/longhaul/internal/text"
)

// listOf builds a list from "id=title/step+note|…"; all but the title may be left out.
func listOf(t fataler, short string) *List {
	var features []string
	for f := range strings.FieldsFuncSeq(short, func(r rune) bool { return r == '|' }) {
		id, rest, ok := strings.Cut(f, "=")
		if !ok {
			id, rest = "", f
		}
		rest, note, _ := strings.Cut(rest, "+")
		title, step, _ := strings.Cut(rest, "/")
		features = append(features, fmt.Sprintf(`{"id":%q,"name":%q,"steps":[%q],"note":%q,"passes":false}`, id, title, step, note))
	}
	return mustParse(t, "["+strings.Join(features, ",")+"]")
}

// sealed gives entries as a seal keeps them.
func sealed(l *List) []Entry {
	entries := l.Entries()
	for i := range entries {
		if entries[i].Title = text.Line(entries[i].Title, 80); !l.OwnIDs {
			entries[i].ID = strconv.Itoa(i + 1)
		}
	}
	return entries
}

func TestCompare(t *testing.T) {
	long := strings.Repeat("word ", 30)
	for _, c := range []struct{ name, old, now, want string }{
		{"same", "a|b", "a|b", ""},
		{"removed and added", "a|b|c", "a|c|d", "removed[1] added[2]"},
		{"one moved", "a|b|c|d", "b|c|d|a", "moved[3]"},
		{"a step changed", "a/x|b", "a/y|b", "reworded[0]"},
		{"a note changed", "a|b", "a|b+n", "edited[1]"},
		{"rewritten in place", "a|b|c", "a|x|c", "reworded[1]"},
		{"reworded beside a removal", "a|export to PDF|search finds notes by tag|c", "a|search finds notes|c", "removed[1] reworded[1]"},
		{"all swapped", "one|two", "red|blue", "removed[0 1] added[0 1]"},
		{"reworded by id", "1=a|2=b", "2=y|1=x", "reworded[0 1] moved[0]"},
		{"renumbered", "1=a|2=b|3=c", "1=a|2=c", "removed[1] edited[1]"},
		{"another id in its place", "1=a|2=b", "1=a|3=x", "removed[1] added[1]"},
		{"ids given later", "a|b", "2=a|1=b", "edited[0 1]"},
		{"twins", "a|b|a", "a/x|b|a", "reworded[0]"},
		{"long titles", "x|" + long + "/s", long + "/t|y|z", "removed[0] added[1 2] reworded[0]"},
	} {
		d := Compare(sealed(listOf(t, c.old)), listOf(t, c.now))
		var got []string
		for i, indexes := range [][]int{d.Removed, d.Added, d.Reworded, d.Edited, d.Moved} {
			if len(indexes) > 0 {
				got = append(got, fmt.Sprint([]string{"removed", "added", "reworded", "edited", "moved"}[i], indexes))
			}
		}
		if strings.Join(got, " ") != c.want || d.Same() != (c.want == "") {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestCompareMissesNothing(t *testing.T) {
	some := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "a/x", "a+n", "1=a", "2=b", "1=c", "abc", "abcd"}), 0, 6)
	rapid.Check(t, func(t *rapid.T) {
		old, now := some.Draw(t, "old"), some.Draw(t, "now")
		d := Compare(sealed(listOf(t, strings.Join(old, "|"))), listOf(t, strings.Join(now, "|")))
		accounted := slices.Sorted(slices.Values(slices.Concat(d.From, d.Removed)))[len(d.Added):]
		if d.Same() != slices.Equal(old, now) || len(accounted) != len(old) || len(slices.Compact(accounted)) != len(old) {
			t.Fatalf("%+v", d)
		}
	})
}

func BenchmarkCompareAllReworded(b *testing.B) {
	old := sample(MaxFeatures)
	now := mustParse(b, strings.ReplaceAll(string(old.Bytes()), "its totals", "something"))
	for b.Loop() {
		Compare(old.Entries(), now)
	}
}

func positions(n int) []string {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = strconv.Itoa(i + 1)
	}
	return ids
}

func TestPlanOrder(t *testing.T) {
	var features []Feature
	for _, priority := range []string{"", "10", "Low", "P2", "2", "must-have", "P0 (launch)", "soonish", "2.5"} {
		features = append(features, Feature{Priority: priority})
	}
	if got, want := NewPlan(features, positions(9)).Order, []int{6, 5, 3, 4, 8, 2, 1, 0, 7}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestPlanDependencies(t *testing.T) {
	plan := NewPlan([]Feature{
		{Title: "Sign in", DependsOn: []string{"f2"}},
		{DependsOn: []string{"sign in"}},
		{DependsOn: []string{"F1, #F2", "a database"}},
	}, []string{"F1", "F2", "F3"})
	want := []string{
		`feature F3 depends on "a database", which is not in the list; that is ignored`,
		`feature F1 depends on F2, which makes a cycle; that is ignored`,
	}
	if fmt.Sprint(plan.Needs) != "[[] [0] [0 1]]" || !slices.Equal(plan.Problems, want) {
		t.Errorf("got %v, %q", plan.Needs, plan.Problems)
	}
}

func TestPlanNeverDeadlocks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		features := make([]Feature, 8)
		for i := range features {
			features[i].DependsOn = rapid.SliceOfN(rapid.SampledFrom(positions(9)), 0, 3).Draw(t, "depends")
		}
		plan := NewPlan(features, positions(8))
		built := map[int]bool{}
		for range features {
			next := slices.IndexFunc(plan.Order, func(i int) bool {
				return !built[i] && !slices.ContainsFunc(plan.Needs[i], func(need int) bool { return !built[need] })
			})
			if next < 0 {
				t.Fatalf("nothing can start after %v in %v", built, plan.Needs)
			}
			built[plan.Order[next]] = true
		}
	})
}
