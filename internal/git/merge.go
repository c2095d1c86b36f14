package git

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/text"
)

// Changed lists, sorted, the project's files that differ between two commits.
func (r *Repo) Changed(ctx context.Context, from, to string) ([]string, error) {
	changed, err := r.diff(ctx, nil, "diff-tree", from, to)
	var paths []string
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		if path, inside := strings.CutPrefix(name, r.Prefix); inside {
			paths = append(paths, path)
		}
	}
	return paths, err
}

// Snapshot returns a commit, on no ref, of HEAD plus what Commit would commit. That is HEAD
// itself if nothing differs.
func (r *Repo) Snapshot(ctx context.Context, paths []string, force ...string) (string, error) {
	if err := confine(slices.Concat(paths, force)); err != nil {
		return "", err
	}
	w, err := r.write(ctx)
	if err != nil {
		return "", err
	}
	defer w.close()
	s, err := w.snapshot(ctx, cleaned(paths), cleaned(force))
	if err != nil {
		return "", err
	}
	if len(s.changed) == 0 {
		return s.head, nil
	}
	return s.commitTree(ctx, "Work saved by longhaul before a merge", []string{s.head})
}

// Merged is the outcome of a merge that has touched no ref, index or work tree.
type Merged struct {
	// Commit follows both sides. Its Conflicts have git's markers, ours first.
	Commit       string
	Conflicts    []string
	ours, theirs string
}

// Merge merges two commits. The files of settled replace git's idea of them; nil removes one.
func (r *Repo) Merge(ctx context.Context, ours, theirs string, settled map[string][]byte) (Merged, error) {
	m := Merged{ours: ours, theirs: theirs}
	out, err := r.Run(ctx, nil, "-C", r.Top, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)
	if said(err, "usage: git merge-tree") {
		return m, errors.New("agents that share work need git 2.38 or later")
	} else if err != nil && (!saidNo(err) || len(out) == 0) {
		return m, err
	}
	records := splitZ(out)
	for _, name := range records[1:] {
		path, inside := strings.CutPrefix(name, r.Prefix)
		if !inside {
			return m, &BusyError{Why: fmt.Sprintf("%q, outside the project folder, conflicts with commit %.12s; merge that commit by hand", name, theirs)}
		}
		if _, ok := settled[path]; !ok {
			m.Conflicts = append(m.Conflicts, path)
		}
	}
	m.Commit, err = r.fabricate(ctx, "Merge", []string{theirs, ours}, "M 040000 "+records[0]+" \"\"\n"+r.fileCommands(settled))
	return m, err
}

// Conclude returns a commit of m that is fit for a branch: in the user's name, signed if
// they sign, and with their side of each conflict.
func (r *Repo) Conclude(ctx context.Context, m Merged, message string) (string, error) {
	commit := m.Commit
	if len(m.Conflicts) > 0 {
		theirs, err := r.tree(ctx, m.theirs)
		if err != nil {
			return "", err
		}
		var commands strings.Builder
		for _, path := range m.Conflicts {
			if e, ok := theirs[path]; ok {
				fmt.Fprintf(&commands, "M %s %s %s\n", e.mode, e.hash, quoted(r.Prefix+path))
			} else {
				fmt.Fprintf(&commands, "D %s\n", quoted(r.Prefix+path))
			}
		}
		if commit, err = r.fabricate(ctx, message, []string{commit}, commands.String()); err != nil {
			return "", err
		}
	}
	args := []string{"-c", "i18n.commitEncoding=UTF-8", "commit-tree", commit + "^{tree}", "-p", m.theirs, "-p", m.ours}
	if sign, err := r.Setting(ctx, "commit.gpgSign", false); err != nil {
		return "", err
	} else if sign {
		args = append(args, "--gpg-sign")
	}
	out, err := r.Run(ctx, plainMessage(message), args...)
	return strings.TrimSpace(string(out)), err
}

// Move takes HEAD to another commit, and the files on disk from one Snapshot to another.
type Move struct {
	Branch          string
	Head, NewHead   string
	Files, NewFiles string
}

const moveFile = "move"

// whole is the repository with the top of the work tree as its project folder.
func (r *Repo) whole() *Repo {
	if r.Prefix == "" {
		return r
	}
	top := &Repo{Dir: r.Top, Top: r.Top, GitDir: r.GitDir, CommonDir: r.CommonDir}
	top.passEnv.Store(r.passEnv.Load())
	return top
}

// Move carries m out. If that would overwrite a file that m.Files lacks, such as an ignored
// one, it gives a *BusyError and changes nothing. After a kill, FinishMove completes it.
func (r *Repo) Move(ctx context.Context, m Move) error {
	w, err := r.whole().write(ctx)
	if err != nil {
		return err
	}
	defer w.close()
	if err := w.busy(ctx); err != nil {
		return err
	}
	changed, err := w.diff(ctx, nil, "diff-tree", m.Files, m.NewFiles)
	if err != nil {
		return err
	}
	if blocking, err := w.inTheWay(ctx, m.Files, changed); err != nil {
		return err
	} else if len(blocking) > 0 {
		return &BusyError{Why: "other agents' work would overwrite " + text.Plain(text.Some(blocking, 5)) +
			", which a checkpoint leaves out; move that aside, or restore it with git"}
	}
	data, err := json.Marshal(m)
	if err == nil {
		err = disk.Write(w.private(moveFile), data, 0o644)
	}
	if err != nil {
		return err
	}
	return w.move(context.WithoutCancel(ctx), m, m.Head, changed)
}

// inTheWay lists the changed paths where the disk has something that snapshot does not.
func (w *writer) inTheWay(ctx context.Context, snapshot string, changed deltas) ([]string, error) {
	var replaced, blocking []string
	going, disk := map[string]bool{}, w.prober()
	for name, d := range changed {
		if k, _ := disk.probe(name); d.from != (entry{}) && k == file {
			replaced, going[name] = append(replaced, name), true
		}
	}
	for name, d := range changed {
		if k, _ := disk.probe(name); d.from == (entry{}) && d.to.mode != gitlink && (k == file || k == nested || !w.roomFor(disk, name, going)) {
			blocking = append(blocking, name)
		}
	}
	if len(replaced) == 0 {
		return blocking, nil
	}
	edited, err := w.Differing(ctx, snapshot, replaced...)
	return append(blocking, edited...), err
}

func (w *writer) move(ctx context.Context, m Move, head string, changed deltas) error {
	entries, disk := map[string]entry{}, w.prober()
	for name, d := range changed {
		if d.to != (entry{}) {
			entries[name] = d.to
		} else if k, _ := disk.probe(name); k == file {
			if err := w.remove(name); err != nil {
				return err
			}
		}
	}
	ix, err := w.copyIndex(w.scratch)
	if err == nil {
		err = ix.put(ctx, entries)
	}
	if err == nil {
		_, err = ix.run(ctx, joinZ(slices.Sorted(maps.Keys(entries))), "checkout-index", "--force", "-z", "--stdin")
	}
	if err != nil {
		return err
	}
	paths := setOf(slices.Collect(maps.Keys(changed)))
	err = w.moveHead(ctx, head, m.Branch, func() error {
		if _, err := w.Run(ctx, nil, "-c", noHooks, "update-ref", "-m", "longhaul: catch up with other agents", "HEAD", m.NewHead, head); err != nil {
			return err
		}
		return w.follow(ctx, m.Head, m.NewHead, paths)
	})
	if err != nil {
		return err
	}
	return os.Remove(w.private(moveFile))
}

// Moving reports whether a Move is under way, or was cut short.
func (r *Repo) Moving() bool { return disk.Exists(r.private(moveFile)) }

// FinishMove completes a Move that was cut short. The files that it writes may have been
// edited since, so it first saves them under refs/longhaul/saved.
func (r *Repo) FinishMove(ctx context.Context) error {
	if !r.Moving() {
		return nil
	}
	w, err := r.whole().write(ctx)
	if err != nil {
		return err
	}
	defer w.close()
	data, err := disk.Read(w.private(moveFile))
	if data == nil {
		return err
	}
	var m Move
	if err := json.Unmarshal(data, &m); err != nil {
		return err
	}
	changed, err := w.diff(ctx, nil, "diff-tree", m.Files, m.NewFiles)
	if err != nil {
		return err
	}
	s, err := w.snapshot(ctx, slices.Collect(maps.Keys(changed)), nil)
	if err != nil {
		return err
	}
	saved, err := s.commitTree(ctx, "Work saved by longhaul after an interrupted merge", []string{m.Files})
	if err == nil {
		err = w.SetRef(ctx, "refs/longhaul/saved/"+time.Now().UTC().Format("20060102-150405")+"-merge-"+saved[:4], saved)
	}
	if err != nil {
		return err
	}
	if s.branch != m.Branch || s.head != m.Head && s.head != m.NewHead { // Somebody has carried on by hand.
		return os.Remove(w.private(moveFile))
	}
	return w.move(ctx, m, s.head, changed)
}
