package harness

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"example.com/longhaul/internal/git"
)

// Code says which rule refused a call.
type Code string

// The codes of the promises.
const (
	SpecTampered       Code = "spec_tampered"
	CheckRequired      Code = "check_required"
	CheckInvalid       Code = "check_invalid"
	CheckFailed        Code = "check_failed"
	CheckIncomplete    Code = "check_incomplete"
	CheckVacuous       Code = "check_vacuous"
	CheckNotRepeatable Code = "check_not_repeatable"
	CheckDuplicate     Code = "check_duplicate"
	ForeignApp         Code = "foreign_app"
	AppFailed          Code = "app_failed"
	HealthCheckNeeded  Code = "health_check_needed"
	Unhealthy          Code = "unhealthy"
	OneFeature         Code = "one_feature"
	DependencyUnmet    Code = "dependency_unmet"
	Claimed            Code = "claimed"
	GateFailed         Code = "gate_failed"
	Regression         Code = "regression"
	UnsafeCommit       Code = "unsafe_commit"
	GitBusy            Code = "git_busy"
	OwnerNeeded        Code = "owner_needed"
	OwnWork            Code = "own_work"
)

// The codes for bad input and for trouble with the machine.
const (
	NotInitialized Code = "not_initialized"
	BadInput       Code = "bad_input"
	UnknownFeature Code = "unknown_feature"
	ListInvalid    Code = "list_invalid"
	FormatNewer    Code = "format_newer"
	Unavailable    Code = "unavailable"
	Failed         Code = "failed"
)

// isRule tells a promise being kept from a mistake or a mishap.
func (c Code) isRule() bool {
	switch c {
	case NotInitialized, BadInput, UnknownFeature, ListInvalid, FormatNewer, Unavailable, Failed:
		return false
	}
	return true
}

// Refusal is a call's answer when it will not or cannot do what was asked. It names
// the cause and the way forward.
type Refusal struct {
	Code       Code      `json:"refused"`
	Why        string    `json:"why"`
	Line       int       `json:"line,omitempty"`
	Violations []string  `json:"violations,omitempty"`
	Failed     []Failure `json:"failed,omitempty"`
	Outline    []string  `json:"outline,omitempty"`
	Dialogs    []string  `json:"dialogs,omitempty"`
	Errors     []string  `json:"errors,omitempty"`
	Output     string    `json:"output,omitempty"`
	AppOutput  string    `json:"app_output,omitempty"`
	Syntax     string    `json:"syntax,omitempty"`
	Log        string    `json:"log,omitempty"`
	// Saved is the git ref that holds the work of a refused checkpoint.
	Saved        string `json:"saved,omitempty"`
	SessionEnded bool   `json:"session_ended,omitempty"`
	Next         string `json:"next"`
}

func (r *Refusal) Error() string { return r.Why }

// Refuse makes a refusal for callers outside this package.
func Refuse(code Code, why, next string) *Refusal {
	return &Refusal{Code: code, Why: why, Next: next}
}

func refuse(code Code, format string, args ...any) *Refusal {
	return &Refusal{Code: code, Why: fmt.Sprintf(format, args...)}
}

func (r *Refusal) then(format string, args ...any) *Refusal {
	r.Next = fmt.Sprintf(format, args...)
	return r
}

// showing adds what a failed check saw.
func (r *Refusal) showing(t trial) *Refusal {
	r.Line, r.Outline, r.Dialogs, r.Errors = t.Line, t.Outline, t.Dialogs, t.Errors
	r.Output, r.AppOutput, r.Log = t.Output, t.appOutput, t.log
	return r
}

// AsRefusal gives any error of this package the form of a refusal.
func AsRefusal(err error) *Refusal {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal
	}
	if _, busy := errors.AsType[*git.BusyError](err); busy {
		return refuse(GitBusy, "%v", err).then("Finish or abort what git is doing, then call again.")
	}
	switch {
	case errors.Is(err, git.ErrNoGit), errors.Is(err, git.ErrNoIdentity):
		return refuse(Unavailable, "%v", err).then("Nothing was changed. Set git up, or ask the owner to, then call again.")
	case errors.Is(err, context.Canceled):
		return refuse(Failed, "the call was cancelled").then("Call again to start it anew.")
	case errors.Is(err, syscall.ENOSPC):
		return refuse(Failed, "%v", err).then("Free some disk space, then call again. No file was left half written.")
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return refuse(Failed, "%v", err).then("Make the folder writable, or ask the owner to, then call again.")
	}
	return refuse(Failed, "%v", err).then("Mend the cause and call again. If you cannot, tell the owner.")
}
