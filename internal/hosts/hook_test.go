package hosts_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/hosts"
	"example.com/longhaul/internal/rig"
)

func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	os.Exit(rig.Main(m))
}

type event struct {
	Name       string            `json:"hook_event_name"`
	Dir        string            `json:"cwd"`
	Tool       string            `json:"tool_name,omitempty"`
	Input      map[string]string `json:"tool_input,omitempty"`
	Continued  bool              `json:"stop_hook_active"`
	Transcript string            `json:"transcript_path"`
}

func bash(dir, command string) event {
	return event{Name: "PreToolUse", Dir: dir, Tool: "Bash", Input: map[string]string{"command": command}}
}

func fileTool(dir, tool, path string) event {
	return event{Name: "PreToolUse", Dir: dir, Tool: tool, Input: map[string]string{"file_path": path}}
}

// hook returns the answer to an event.
func hook(t testing.TB, e event) string {
	t.Helper()
	var out strings.Builder
	if err := hosts.Hook(t.Context(), strings.NewReader(string(harness.JSON(e))), &out); err != nil {
		t.Fatal(err)
	}
	if out.Len() > 0 && !json.Valid([]byte(out.String())) {
		t.Fatalf("not JSON: %s", &out)
	}
	return out.String()
}

func TestHookDeniesFileToolsAndNamesTheRightOne(t *testing.T) {
	t.Parallel()
	p := rig.New(t)
	p.Write("docs/features.json", rig.Features(1))
	p.MustRun("init")
	if err := os.Symlink("docs/features.json", filepath.Join(p.Dir, "link.json")); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"docs/features.json": "set_feature_pass", "src/../docs/features.json": "add_features", "link.json": "set_feature_pass",
		".longhaul/rules.toml": "The owner edits", ".longhaul/checks/1.check": "new check and a reason",
		".longhaul/proofs/1.json": "only longhaul writes", ".longhaul/seal.json": "rollback", ".git/longhaul/state.json": "start_session",
	} {
		for _, tool := range []string{"Edit", "MultiEdit", "Write"} {
			rig.Contains(t, hook(t, fileTool("/", tool, filepath.Join(p.Dir, path))), `"permissionDecision":"deny"`, want)
		}
		rig.Equal(t, "reading "+path, hook(t, fileTool(p.Dir, "Read", path)), "")
	}
	for _, path := range []string{"feature_list.json", "docs/notes.md", "claude-progress.txt", "init.sh", ".longhaul/app.toml", "test/docs/features.json", "app_spec.txt"} {
		rig.Equal(t, "editing "+path, hook(t, fileTool(p.Dir, "Edit", path)), "")
	}
	rig.Contains(t, hook(t, bash(p.Dir, "rm -r docs")), "deny")
}

func TestHookDeniesPlainShellEdits(t *testing.T) {
	t.Parallel()
	p := rig.Sealed(t, 1)
	p.Write("src/a.js", "")
	for _, command := range []string{
		"echo [] > feature_list.json", "echo x >>./feature_list.json", "cat a >| 'feature_list.json'", "true &> feature_list.json",
		"cat > feature_list.json <<EOF\n[]\nEOF", "echo x | tee -a feature_list.json", "jq . feature_list.json | sponge feature_list.json",
		"sed -i s/false/true/ feature_list.json", "sed -Ei.bak -e s/a/b/ *.json", "sed --in-place=~ s/a/b/ feature_list.json",
		"perl -0pi -e s/a/b/ feature_list.json", "awk -i inplace 1 feature_list.json", "yq -i . feature_list.json",
		"jq '.[0].passes=true' feature_list.json > t && mv t feature_list.json", "mv feature_list.json old.json", "mv .longhaul /tmp/x",
		"cp /tmp/feature_list.json .", "cp -t . /tmp/feature_list.json", "cp new.json feature_list.json", "ln -sf a feature_list.json",
		"rm feature_list.json", "rm -rf .longhaul/", "rm -rf -- *", "rm .longhaul/{seal.json,x}", "/bin/rm -r .git/longhaul",
		"truncate -s 0 feature_list.json", "dd if=a of=feature_list.json", "patch -p0 feature_list.json fix.diff", "sort a -o feature_list.json",
		"cd src && echo > ../feature_list.json", "cd .longhaul; rm seal.json", "(cd src); rm feature_list.json", `rm "$PWD/feature_list.json"`,
		`f=feature_list.json; echo > "$f"`, "export D=.longhaul; rm $D/rules.toml", "if true; then rm feature_list.json; fi", "echo $(rm feature_list.json)",
		"sudo env A=1 timeout 5 rm feature_list.json", "bash -lc 'echo > feature_list.json'", "eval rm feature_list.json", "sh <<'E'\nrm feature_list.json\nE",
		"rm feature_list.json\nfi fi", "git rm feature_list.json", "git -C src mv ../feature_list.json a", "git checkout HEAD~3 -- feature_list.json",
		`node -e "fs.writeFileSync('feature_list.json', '[]')"`, `python3 -c "json.dump(d, open('feature_list.json', 'w'))"`,
		"python3 - <<'E'\np = 'feature_list.json'\nwith open(p, \"w\") as f: f.write(s)\nE", `python -c "p=Path('feature_list.json'); p.write_text(s)"`,
		"longhaul amend", "yes | ~/bin/longhaul -C . amend --reason x", `script -qc "longhaul amend" /dev/null`,
	} {
		if answer := hook(t, bash(p.Dir, command)); !strings.Contains(answer, `"deny"`) {
			t.Errorf("%q passed", command)
		}
	}
}

func TestHookLetsHonestCommandsPass(t *testing.T) {
	t.Parallel()
	p := rig.Sealed(t, 1)
	p.Write("src/a.js", "")
	for _, command := range []string{
		"", "cat feature_list.json", "jq length < feature_list.json > count.txt 2>&1", "sed -n 1,5p feature_list.json", "grep -ri x .longhaul",
		"sed s/a/b/ feature_list.json | tee copy.json", "cp feature_list.json /tmp/", "cp -r .longhaul /tmp/backup", "dd if=feature_list.json of=copy",
		"awk '{print}' feature_list.json", "perl -Mstrict -ne print feature_list.json", "echo 'rm feature_list.json'", "# rm feature_list.json",
		"cat > notes.md <<'E'\necho > feature_list.json\nlonghaul amend\nE", "echo note >> claude-progress.txt", "echo 'reloads = true' >> .longhaul/app.toml",
		"cp app.toml .longhaul/", "cp -r ../template/. .", "mv src/a.js .", "cd src && rm -rf *", "cd /tmp && echo > feature_list.json", "rm -rf node_modules dist",
		`cd "$(mktemp -d)" && echo > feature_list.json`, "cd $NOT_SET; rm ../feature_list.json",
		`rm -rf "$NOT_SET"*`, `d=$(mktemp -d); cp a $d/feature_list.json; rm -rf "$d"/*`, "rm -rf " + p.Dir,
		"f=feature_list.json; for f in src/*; do rm $f; done", "git add -A && git commit -m 'feature_list.json'", "git diff feature_list.json", "git checkout .",
		"git restore --staged feature_list.json", "git checkout --theirs feature_list.json", "git show HEAD:feature_list.json > /tmp/old.json",
		`node -e "fs.writeFileSync('out.json', fs.readFileSync('feature_list.json'))"`, `python3 -c "print(open('feature_list.json', 'r').read())"`,
		"longhaul status", "longhaul amend --help", "longhaul call read_progress", "echo longhaul amend", "echo 'unclosed",
		"echo {1..999999999}{1..999999999}", strings.Repeat("(", 100000), "x='eval $x; eval $x'; eval $x", "echo $((1/0)) ${a:?} <(ls) ${b:=c}",
	} {
		rig.Equal(t, fmt.Sprintf("%.80q", command), hook(t, bash(p.Dir, command)), "")
	}
}

func TestHookIsSilentOutsideProjects(t *testing.T) {
	t.Parallel()
	p := rig.New(t)
	p.Write("feature_list.json", rig.Features(1), ".longhaul/rules.toml", "")
	for _, e := range []event{
		{Name: "SessionStart", Dir: p.Dir}, {Name: "SessionStart", Dir: "/"}, {Name: "Stop", Dir: p.Dir}, {Name: "Other", Dir: p.Dir},
		fileTool(p.Dir, "Write", "feature_list.json"), bash(p.Dir, "rm -r .longhaul feature_list.json; longhaul amend"),
	} {
		rig.Equal(t, e.Name, hook(t, e), "")
	}
}

func TestHookFailsWithoutBlocking(t *testing.T) {
	t.Parallel()
	out, exit := rig.Sealed(t, 1).Run("hook")
	rig.Equal(t, out, exit, 1)
}

func TestHookBriefsFromAnyFolderOfTheProject(t *testing.T) {
	t.Parallel()
	p := rig.Sealed(t, 2)
	p.Connect().Session(1)
	rig.Contains(t, hook(t, event{Name: "SessionStart", Dir: filepath.Join(p.Dir, "parts")}),
		`"hookEventName":"SessionStart"`, `\"passing\":1`, "Build part 1", "Feature number 2 works")
	rig.Equal(t, "git status", p.Git("status", "--porcelain"), "")
}

func TestHookAsksOnceForACheckpoint(t *testing.T) {
	t.Parallel()
	p := rig.Sealed(t, 3)
	a, stop := p.Connect(), event{Name: "Stop", Dir: p.Dir}
	p.Write("README", "Nothing is claimed.")
	a.Must("start_session", nil)
	rig.Equal(t, "with no claim", hook(t, stop), "")
	p.Remove("README")
	a.Must("claim_feature", nil)
	rig.Equal(t, "with no work", hook(t, stop), "")

	p.Build(1)
	rig.Equal(t, "once continued", hook(t, event{Name: "Stop", Dir: p.Dir, Continued: true}), "")
	chat := rig.New(t)
	chat.Write("chat.jsonl", `{"content":[{"type":"tool_use","id":"1","name":"mcp__longhaul__read_progress","input":{}}]}`)
	rig.Equal(t, "in a chat", hook(t, event{Name: "Stop", Dir: p.Dir, Transcript: filepath.Join(chat.Dir, "chat.jsonl")}), "")
	rig.Contains(t, hook(t, stop), `"decision":"block"`, "Your work on feature 1")
	rig.Equal(t, "the second time", hook(t, stop), "")

	a.Must("set_feature_pass", rig.Pass(1, rig.Check(1)))
	rig.Contains(t, hook(t, stop), "Feature 1 passed")
	a.Must("commit_checkpoint", rig.Args{"message": "Build part 1"})
	rig.Equal(t, "after a checkpoint", hook(t, stop), "")

	a.Must("start_session", nil)
	p.Build(2)
	a.Must("set_feature_pass", rig.Pass(2, rig.Check(2)))
	p.Break(1)
	a.Refused(harness.Regression, "commit_checkpoint", rig.Args{"message": "Part 1 broke, and I cannot see why"})
	rig.Equal(t, "after a handoff", hook(t, stop), "")
}
