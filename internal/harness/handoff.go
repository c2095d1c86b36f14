package harness

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/git"
	"example.com/longhaul/internal/progress"
	"example.com/longhaul/internal/text"
)

// addNote puts an entry for the progress file into e, and returns its number.
func (o *op) addNote(e *edit, entry progress.Entry) (int, error) {
	notes, err := disk.Read(o.p.abs(o.seal.Notes))
	if err != nil {
		return 0, err
	}
	entry.Time = now()
	if entry.Total == 0 {
		entry.Passing, entry.Total = o.passing(), len(o.features)
	}
	var number int
	e.files[o.seal.Notes], number = progress.Add(notes, entry)
	return number, nil
}

// addEntry completes c from the handoff, and puts it into the notes and the session's log.
func (o *op) addEntry(e *edit, h Handoff, c *Checkpoint) (err error) {
	s := o.local.Session
	if h.EndSession {
		o.endSession(e)
	}
	c.Time, c.Message, c.Next, c.Blockers = now(), h.Message, h.Next, h.Blockers
	c.Passing, c.Total = o.passing(), len(o.features)
	entry := progress.Entry{Agent: s.Log.Agent, Passed: c.Passed, Message: h.Message, Next: h.Next, Blockers: h.Blockers, Refused: c.Refused}
	if c.Refused != "" {
		entry.Title = "Handoff"
	}
	for _, f := range append([]*feature{o.nextFeature(s)}, o.workable()...) {
		if f != nil && (e.records[f.key] == nil || !e.records[f.key].Blocked) {
			entry.NextFeature = f.id + " " + text.Line(f.Title, 100)
			break
		}
	}
	// An agent that keeps trying the same checkpoint leaves one note, not one for each try.
	if n := len(s.Log.Checkpoints); c.Refused == "" || n == 0 || !s.Log.Checkpoints[n-1].sameWords(*c) {
		if c.Number, err = o.addNote(e, entry); err != nil {
			return err
		}
		s.Log.Checkpoints = append(s.Log.Checkpoints, *c)
	}
	o.logSession(e)
	return nil
}

func (c Checkpoint) sameWords(other Checkpoint) bool {
	return c.Refused != "" && c.Message == other.Message && c.Next == other.Next && c.Blockers == other.Blockers
}

// handOff leaves a note and a snapshot without committing, and returns the snapshot's ref.
func (o *op) handOff(ctx context.Context, h Handoff, refused string) (string, error) {
	ctx = context.WithoutCancel(ctx)
	o.code = nil
	c, err := o.scan(ctx)
	if err != nil {
		return "", err
	}
	var ref string
	if len(c.changes) > 0 {
		if ref, err = o.saveBeforeReplacing(ctx, "handoff", git.Paths(slices.Concat(c.changes, c.own))); err != nil {
			return "", err
		}
		refused += fmt.Sprintf(". Uncommitted work in %s is still in the work tree, and saved at %s",
			text.Some(git.Paths(c.changes), 5), ref)
	}
	e := o.edit()
	if err := o.addEntry(e, h, &Checkpoint{Refused: refused}); err != nil {
		return "", err
	}
	_, err = e.apply(ctx)
	return ref, err
}

// saveBeforeReplacing keeps promise 9: it stores files as they are now under a new git
// ref, before anything is done to them.
func (o *op) saveBeforeReplacing(ctx context.Context, kind string, paths []string) (string, error) {
	ref := savedRef(kind)
	return ref, o.repo.Save(ctx, ref, "Work saved by longhaul ("+kind+")", paths)
}

func savedRef(kind string) string {
	return fmt.Sprintf("refs/longhaul/saved/%s-%s-%s", time.Now().UTC().Format("20060102-150405"), kind, strings.ToLower(rand.Text()[:4]))
}
