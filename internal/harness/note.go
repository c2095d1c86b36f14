package harness

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"

	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/git"
	"example.com/longhaul/internal/text"
)

// The owner's notes lie in the git directory, so that leaving one changes no work tree and
// waits for no call. Each is a file named by its time. One that has been read moves aside.
const (
	ownerNotesDir = "owner-notes"
	readNotesDir  = "owner-notes-read"
	noteTime      = "20060102-150405.000000"
	// maxOwnerNotes leaves a briefing room for all else.
	maxOwnerNotes = 1000
)

// LeaveNote adds to what the owner has to say to the next agent.
func (p *Project) LeaveNote(ctx context.Context, note string) error {
	v, err := p.viewForNotes(ctx)
	if err != nil {
		return err
	}
	note = text.Plain(strings.TrimSpace(strings.ReplaceAll(note, "\r\n", "\n")))
	switch size := len(strings.Join(append(v.ownerNotes(), note), "")); {
	case p.options.Run != "":
		return refuse(OwnerNeeded, "only the owner leaves such a note").then("Put what the next agent should know in commit_checkpoint's `next`.")
	case note == "":
		return refuse(BadInput, "the note is empty").then("Say what the next agent should know.")
	case size > maxOwnerNotes:
		return refuse(BadInput, "the waiting notes would have %d bytes, and a briefing has room for %d", size, maxOwnerNotes).
			then("Put the details in a file of the project, and name that file in the note.")
	}
	return disk.Write(sharedDir(v.repo, ownerNotesDir, time.Now().UTC().Format(noteTime)), []byte(note), 0o644)
}

// WaitingNotes returns the owner's notes that briefings still show, oldest first.
func (p *Project) WaitingNotes(ctx context.Context) ([]string, error) {
	v, err := p.viewForNotes(ctx)
	if err != nil {
		return nil, err
	}
	return v.ownerNotes(), nil
}

// WithdrawNotes stops briefings from showing the waiting notes.
func (p *Project) WithdrawNotes(ctx context.Context) error {
	v, err := p.viewForNotes(ctx)
	if err != nil {
		return err
	}
	return retireNotes(v.repo, time.Now())
}

func (p *Project) viewForNotes(ctx context.Context) (*view, error) {
	v, err := p.load(ctx, ifChanged, "")
	if err == nil && (!v.sealed || v.repo == nil) {
		err = refuse(NotInitialized, "longhaul has not adopted this project, so it gives no briefings yet").then("Leave the note once it has.")
	}
	return v, err
}

func noteNames(repo *git.Repo) []string {
	entries, _ := os.ReadDir(sharedDir(repo, ownerNotesDir)) // No folder, no notes.
	var names []string
	for _, e := range entries {
		if !strings.HasSuffix(e.Name(), disk.TempSuffix) {
			names = append(names, e.Name())
		}
	}
	return names
}

func (v *view) ownerNotes() []string {
	if v.repo == nil {
		return nil
	}
	var notes []string
	for _, name := range noteNames(v.repo) {
		if data, _ := disk.Read(sharedDir(v.repo, ownerNotesDir, name)); data != nil { // Another agent may just have retired it.
			notes = append(notes, string(data))
		}
	}
	return notes
}

// retireNotes moves aside the notes that were left before a time.
func retireNotes(repo *git.Repo, before time.Time) error {
	for _, name := range noteNames(repo) {
		if name > before.UTC().Format(noteTime) {
			break
		}
		if err := os.MkdirAll(sharedDir(repo, readNotesDir), 0o755); err != nil {
			return err
		}
		if err := os.Rename(sharedDir(repo, ownerNotesDir, name), sharedDir(repo, readNotesDir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// retireReadNotes follows a checkpoint. A note has served once an agent session that began
// after it has ended with a commit. An evaluator's does not count: notes are for builders.
func (o *op) retireReadNotes() error {
	s := o.local.Session
	if s.isOpen() || s.Health == nil || len(o.judgedIn(s)) > 0 {
		return nil
	}
	return retireNotes(o.repo, s.Log.Started)
}
