package harness

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/git"
	"example.com/longhaul/internal/text"
)

// This file answers a host's hooks. They only warn early: what they miss, the seal finds.

// Adopted returns the nearest folder, at or above path, that has a seal. It looks no higher
// than the top of the repository.
func Adopted(path string) (dir string, ok bool) {
	for dir = resolve(path); mayBeProject(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, sealPath)); err == nil {
			return dir, true
		}
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			break
		}
	}
	return "", false
}

// ForbidAmend is the answer to an agent that would run `longhaul amend`.
func ForbidAmend() *Refusal {
	return refuse(OwnerNeeded, "`longhaul amend` is for the owner, at their own terminal").
		then(`Call add_features to propose features, or rollback with what "spec" to restore the sealed files. Put any other wish in a handoff.`)
}

var privateFolder = text.Pattern(`(^|/)\.git/(worktrees/[^/]+/)?longhaul(/|$)`)

// ForbidEdit returns why an agent may not change the file at path, or nil if it may. With
// whole, path may be a folder that is to be removed or moved with all that it holds.
// It runs before every edit, so it starts no process and reads only the top of the seal.
func ForbidEdit(path string, whole bool) *Refusal {
	path = resolve(path)
	if privateFolder().MatchString(filepath.ToSlash(path)) {
		return refuse(SpecTampered, "%s is longhaul's own state", path).then("Leave it as it is. Call start_session to learn what to do next.")
	}
	dir, ok := Adopted(path)
	if !ok || dir == path {
		return nil
	}
	rel := filepath.ToSlash(path[len(dir)+1:])
	// Two of the three systems ignore the case of names.
	name, list := strings.ToLower(rel), strings.ToLower(sealedList(dir))
	switch {
	case name == list, whole && inDir(list, name):
		return refuse(SpecTampered, "longhaul has sealed the feature list, and this would change %s", rel).
			then(`Call set_feature_pass to change a feature's state, add_features to add one, or rollback with what "spec" to restore the list. Only the owner can reword or remove a feature.`)
	case name == RulesPath:
		return refuse(SpecTampered, "%s holds the owner's sealed rules", rel).
			then("If a rule is in the way, say so in the `blockers` of commit_checkpoint. The owner edits the file and runs `longhaul amend`.")
	case name == checksDir, inDir(name, checksDir):
		return refuse(SpecTampered, "saved checks, such as %s, change only through longhaul's tools", rel).
			then("Call set_feature_pass with the new check and a reason. For the smoke check or a flow, call try_check with save_as.")
	case whole && name == OwnDir, inDir(name, OwnDir) && name != AppPath:
		return refuse(SpecTampered, "only longhaul writes %s", rel).
			then(`Call set_feature_pass for a pass, commit_checkpoint for a handoff, or rollback with what "spec" to restore it. Only %s is yours to edit.`, AppPath)
	}
	return nil
}

// sealedList returns the path of the list that dir's seal names, without reading the
// features that follow it.
func sealedList(dir string) string {
	f, err := os.Open(filepath.Join(dir, sealPath))
	if err != nil {
		return defaultList
	}
	defer f.Close()
	for d := jsontext.NewDecoder(f); ; {
		token, err := d.ReadToken()
		if err != nil {
			return defaultList
		}
		if _, read := d.StackIndex(1); d.StackDepth() == 1 && read%2 == 0 && d.StackPointer() == "/list" {
			return token.String()
		}
	}
}

// Unsaved is work of the open agent session that is newer than its last checkpoint or handoff.
type Unsaved struct {
	// Advice says what the work is, and how to save it.
	Advice string

	id, reminded string
}

// Unsaved returns a pass, or a claimed feature's work, that the agent is about to leave with
// no checkpoint or handoff. It returns nil if there is none, or if the agent was reminded of it.
func (p *Project) Unsaved(ctx context.Context) (*Unsaved, error) {
	repo, err := p.Repo(ctx)
	if err != nil {
		return nil, err
	}
	l, err := readLocalState(repo)
	s := l.mine(p.options.Run)
	if err != nil || s == nil || s.Claimed == "" && len(s.Unsaved) == 0 {
		return nil, err
	}
	u := &Unsaved{
		id:       text.Digest(append([]string{s.Log.ID, strconv.Itoa(len(s.Log.Checkpoints)), s.Claimed}, s.Unsaved...)...),
		reminded: localDir(repo, "reminded"),
	}
	if last, err := disk.Read(u.reminded); err != nil || string(last) == u.id {
		return nil, err
	}
	v, _, c, err := p.look(ctx, "")
	if err != nil || c == nil {
		return nil, err
	}
	var handoff time.Time
	if n := len(s.Log.Checkpoints); n > 0 {
		handoff = s.Log.Checkpoints[n-1].Time
	}
	passes := v.where(func(f *feature) bool {
		return f.proved() && slices.Contains(s.Unsaved, f.id) && f.record.Proof.Time.After(handoff)
	})
	switch {
	case len(passes) > 0:
		u.Advice = fmt.Sprintf("Feature %s passed, and no checkpoint has saved that. Call commit_checkpoint with a handoff for the next agent, then stop.",
			text.Some(idsOf(passes), 5))
	case s.Claimed != "" && slices.ContainsFunc(c.changes, func(c git.Change) bool { return !c.ModTime.Before(handoff) }):
		u.Advice = fmt.Sprintf("Your work on feature %s has no checkpoint or handoff. Prove it with set_feature_pass, or call commit_checkpoint "+
			"with end_session and say what is left. If you are only pausing for the owner's answer, stop now.", s.Claimed)
	default:
		return nil, nil
	}
	return u, nil
}

// Reminded records that the agent has been told, so that it is told only once.
func (u *Unsaved) Reminded() error { return disk.Write(u.reminded, []byte(u.id), 0o644) }
