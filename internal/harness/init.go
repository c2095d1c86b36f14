package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"example.com/longhaul/internal/app"
	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/git"
	"example.com/longhaul/internal/progress"
	"example.com/longhaul/internal/spec"
	"example.com/longhaul/internal/text"
)

// InitRequest describes a new project. For one that has the files already, all of it
// may be empty.
type InitRequest struct {
	Goal        string
	Features    []spec.Draft
	InitScript  string
	Gates       []string
	FeatureFile string
}

// InitReply tells what was made or adopted.
type InitReply struct {
	State    State         `json:"state"`
	Total    int           `json:"total"`
	Passing  int           `json:"passing"`
	Grades   map[Grade]int `json:"grades"`
	List     string        `json:"list"`
	Created  []string      `json:"created,omitempty"`
	Adopted  []string      `json:"adopted,omitempty"`
	Commit   string        `json:"commit,omitempty"`
	Warnings []string      `json:"warnings,omitempty"`
	Next     string        `json:"next"`
}

// Init creates the harness files or adopts those that are there, seals them, and commits
// them. On a project that is adopted already it changes nothing.
func (p *Project) Init(ctx context.Context, req InitRequest) (InitReply, error) {
	if _, err := p.Repo(ctx); errors.Is(err, git.ErrNoRepo) {
		if err := p.makeRepo(ctx, req); err != nil {
			return InitReply{}, err
		}
	}
	return locked(ctx, p, func(o *op) (reply InitReply, err error) {
		if o.sealed {
			err = o.initAgain(ctx, req, &reply)
		} else {
			err = o.adopt(ctx, req, &reply)
		}
		if err != nil {
			return reply, err
		}
		c, err := o.scan(ctx)
		if err != nil {
			return reply, err
		}
		st, err := o.status(o.local, c)
		reply.State, reply.Total, reply.Passing, reply.Grades, reply.List = st.State, st.Total, st.Passing, st.Grades, o.seal.List
		reply.Warnings, reply.Next = slices.DeleteFunc(append(reply.Warnings, o.warnings()...), isBlank), st.Next
		if len(req.Features) > 0 && len(o.records) == 0 {
			reply.Next = "If the list is not complete, call add_features now: once work starts, additions need the owner. Then call start_session."
		}
		return reply, err
	})
}

// makeRepo runs `git init`, once it is clear that the rest will work.
func (p *Project) makeRepo(ctx context.Context, req InitRequest) error {
	if !disk.Exists(p.abs(sealPath)) {
		if _, err := (&view{p: p}).planAdoption(ctx, req); err != nil {
			return err
		}
	}
	near := p.Dir
	for !disk.Exists(near) {
		near = filepath.Dir(near)
	}
	if err := git.CheckIdentity(ctx, near); err != nil {
		return err
	}
	if err := os.MkdirAll(p.Dir, 0o755); err != nil {
		return err
	}
	_, err := git.Init(ctx, p.Dir)
	return err
}

// initAgain answers a repeated call, and commits what an interrupted one left.
func (o *op) initAgain(ctx context.Context, req InitRequest, reply *InitReply) (err error) {
	if err := o.requireSealIntact(); err != nil {
		return err
	}
	if path, _ := o.p.projectPath(req.FeatureFile); req.FeatureFile != "" && path != o.seal.List {
		return refuse(BadInput, "the project is initialized already, with %s as its list", o.seal.List).
			then("Work on that list. The owner can change to another with `longhaul amend --new-list --list PATH`.")
	}
	if len(freshDrafts(o.list, req.Features)) > 0 {
		return refuse(BadInput, "the project is initialized already, with %s", text.Count(len(o.features), "sealed feature")).
			then("Call add_features to add more, or start_session to work.")
	}
	reply.Warnings = []string{"The project was initialized already, so its files were left as they are."}
	if o.checkpointCommit(ctx, "") != "" {
		return nil
	}
	var note string
	reply.Commit, note, err = o.commitOwn(ctx, o.adoptionMessage(), o.startFiles()...)
	reply.Warnings = append(reply.Warnings, note)
	return err
}

func (v *view) adoptionMessage() string {
	return fmt.Sprintf("Seal the feature list: %s\n\n%s%s\n", text.Count(len(v.features), "feature"), codeTrailer, v.seal.Code)
}

// startFiles returns the harness files that are also code, where they exist.
func (v *view) startFiles() []string {
	return slices.DeleteFunc([]string{GoalPath, app.FindScript(v.p.Dir), AppPath}, func(path string) bool {
		return path == "" || !disk.Exists(v.p.abs(path))
	})
}

// adoption is what Init is about to write.
type adoption struct {
	seal  *Seal
	files map[string][]byte
	// kept are the harness files that were there already.
	kept []string
}

func (v *view) planAdoption(ctx context.Context, req InitRequest) (*adoption, error) {
	p := v.p
	a := &adoption{seal: unsealed(p.Dir), files: map[string][]byte{}}
	if v.seal = a.seal; req.FeatureFile != "" {
		path, err := p.projectPath(req.FeatureFile)
		if err != nil {
			return nil, err
		}
		a.seal.List = path
	} else if err := v.requireOneList(len(req.Features) > 0 || !isBlank(req.Goal)); err != nil {
		return nil, err
	}
	a.seal.List = cmp.Or(a.seal.List, defaultList)
	list, err := spec.Read(p.abs(a.seal.List))
	switch {
	case errors.Is(err, fs.ErrNotExist) && (req.FeatureFile == "" || len(req.Features) > 0):
		list = spec.New()
	case err != nil:
		return nil, v.brokenList(ctx, a.seal.List, err)
	default:
		a.kept = append(a.kept, a.seal.List)
	}
	if list, _, err = appendDrafts(list, req.Features); err != nil {
		return nil, err
	}
	a.files[a.seal.List] = list.Bytes()
	a.seal, _ = a.seal.over(list)
	for i, f := range list.Features {
		if f.Passes {
			a.seal.Inherited = append(a.seal.Inherited, a.seal.Features[i].ID)
		}
	}
	err = cmp.Or(a.planRules(p, req.Gates), a.planFile(p, GoalPath, req.Goal, "goal"),
		a.planFile(p, cmp.Or(app.FindScript(p.Dir), defaultScript), req.InitScript, "init_script"))
	return a, err
}

// projectPath turns a path that the caller gave into a project path.
func (p *Project) projectPath(given string) (string, error) {
	abs, inside := Within(p.Dir, given)
	rel, err := filepath.Rel(p.Dir, abs)
	if rel = filepath.ToSlash(rel); err != nil || !inside || rel == "." || inDir(rel, OwnDir) || inDir(rel, ".git") {
		return "", refuse(BadInput, "%s is not a file of the project in %s", given, p.Dir).then("Give a path inside the project's folder.")
	}
	return rel, nil
}

// planFile writes a file that was given, unless that would overwrite other words.
func (a *adoption) planFile(p *Project, path, content, argument string) error {
	old, err := disk.Read(p.abs(path))
	switch {
	case err != nil:
		return err
	case old == nil && !isBlank(content):
		a.files[path] = []byte(strings.TrimRight(content, "\n") + "\n")
	case old == nil:
	case !isBlank(content) && tidyCheck(content) != tidyCheck(string(old)):
		return refuse(BadInput, "%s exists, and differs from `%s`", path, argument).then("Call again without `%s` to keep the file, and edit it if need be.", argument)
	default:
		a.kept = append(a.kept, path)
	}
	return nil
}

func (a *adoption) planRules(p *Project, gates []string) error {
	data, err := disk.Read(p.abs(RulesPath))
	if err != nil {
		return err
	}
	gates = slices.DeleteFunc(slices.Clone(gates), isBlank)
	if data == nil {
		a.seal.Rules.Gates = gates
		a.files[RulesPath] = a.seal.Rules.file()
		return nil
	}
	if a.seal.Rules, err = parseRules(data); err != nil {
		return refuse(BadInput, "%v", err).then("Mend that file, then call again.")
	}
	a.files[RulesPath], a.kept = data, append(a.kept, RulesPath)
	if len(gates) == 0 || slices.Equal(gates, a.seal.Rules.Gates) {
		return nil
	}
	line, err := toml.Marshal(struct {
		Gates []string `toml:"gates"`
	}{gates})
	source, decodeErr := text.Decode(data)
	if err = cmp.Or(err, decodeErr); err != nil {
		return err
	}
	a.files[RulesPath] = append(line, source...)
	if a.seal.Rules, err = parseRules(a.files[RulesPath]); err != nil {
		return refuse(BadInput, "%s sets gates already", RulesPath).then("Call again without `gates`: that file is the owner's.")
	}
	return nil
}

func (o *op) adopt(ctx context.Context, req InitRequest, reply *InitReply) error {
	a, err := (&view{p: o.p, repo: o.repo, past: o.past}).planAdoption(ctx, req)
	if err == nil {
		err = cmp.Or(o.p.requireIdentity(ctx), o.repo.Busy(), o.requireNothingDropped(ctx, a.seal))
	}
	if err != nil {
		return err
	}
	if err := o.repo.Widen(ctx, a.seal.needed()...); err != nil {
		return err
	}
	o.seal = a.seal
	e := o.edit()
	if e.files = a.files; disk.Exists(o.p.abs(a.seal.Notes)) {
		a.kept = append(a.kept, a.seal.Notes)
	} else {
		e.files[a.seal.Notes], _ = progress.Add(nil, progress.Entry{
			Title: "Start", Time: now(), Passing: len(a.seal.Inherited), Total: len(a.seal.Features), Message: "longhaul sealed " + a.seal.List + ".",
		})
	}
	// The start files are code, so they are written first and count in the seal's fingerprint.
	var first batch
	for path, data := range a.files {
		if !slices.Contains(a.kept, path) {
			reply.Created = append(reply.Created, path)
		}
		if !o.isOwn(path) {
			first.put(o.p.abs(path), data)
			if path != GoalPath {
				first[len(first)-1].Perm = 0o755
			}
			delete(e.files, path)
		}
	}
	slices.Sort(reply.Created)
	if _, err := first.apply(ctx, o.repo); err != nil {
		return err
	}
	status, err := o.repo.Status(ctx)
	if err != nil {
		return err
	}
	start := o.startFiles()
	changes := slices.DeleteFunc(status.Changes, func(c git.Change) bool { return !slices.Contains(start, c.Path) })
	if a.seal.Code, err = o.repo.Fingerprint(ctx, status.Head, changes, o.isOwn); err != nil {
		return err
	}
	a.seal.Time, e.seal = now(), a.seal
	if _, err := e.apply(ctx); err != nil {
		return err
	}
	var note string
	reply.Commit, note, err = o.commitOwn(ctx, o.adoptionMessage(), append(git.Paths(changes), RulesPath)...)
	reply.Adopted, reply.Warnings = a.kept, []string{note}
	if o.list != nil && !o.list.OwnIDs && slices.ContainsFunc(o.list.Features, func(f spec.Feature) bool { return f.ID != "" }) {
		reply.Warnings = append(reply.Warnings, "Some ids in the list are missing or repeated, so each feature is known by its position, from 1.")
	}
	return err
}

// requireNothingDropped stops a branch with no seal in its history from sealing a list
// that lacks features which another branch has sealed.
func (o *op) requireNothingDropped(ctx context.Context, seal *Seal) error {
	has := map[string]bool{}
	for _, e := range seal.Features {
		has[e.Meaning] = true
	}
	for _, a := range otherAnchors(o.repo, o.past.branch) {
		if a.Commit == "" {
			continue
		}
		files, err := o.repo.Show(ctx, git.Version{Commit: a.Commit, Path: sealPath})
		if err != nil {
			return err
		}
		if other := decodeSeal(files[0]); other != nil && slices.ContainsFunc(other.Features, func(e spec.Entry) bool { return !has[e.Meaning] }) {
			return refuse(SpecTampered, "branch %s has a sealed list with features that this list lacks", a.Branch).
				then("Work on that branch, or merge it. The owner can start a new list there with `longhaul amend --new-list`.")
		}
	}
	return nil
}
