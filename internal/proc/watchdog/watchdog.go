// Package watchdog is the small process that cleans up after a program, however it dies.
//
// The program runs its own executable again under the name Name, and holds a pipe to its
// standard input. This package's init takes that copy over, so a program that imports
// longhaul has nothing to call. The pipe closes when the program says so or dies.
//
// Go initializes packages in order of import path as their imports become ready. This one
// does without fmt, so it runs before any package that uses fmt, and pays for neither the
// time nor the side effects of the program's other initializers. Keep it so.
package watchdog

import (
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// Name is a watchdog's argv[0]. It avoids the program's own name, so that whoever kills
// the program by name leaves the watchdog to do its work.
const Name = "lh-watchdog"

// The jobs of a watchdog, given as its first argument.
const (
	GuardTree = "tree" // Run a Request, and end its processes when the pipe closes.
	GuardDir  = "dir"  // Remove the folder in the second argument when the pipe closes.
)

// Grace is how long processes have between being asked to end and being killed.
const Grace = time.Second

func init() {
	switch {
	case len(os.Args) == 2 && os.Args[0] == Name && os.Args[1] == GuardTree:
		guardTree()
	case len(os.Args) == 3 && os.Args[0] == Name && os.Args[1] == GuardDir:
		guardDir(os.Args[2])
	default:
		return
	}
	syscall.Exit(0) // Unlike os.Exit, this skips the race detector's pause and coverage output.
}

func guardDir(dir string) {
	detach()
	awaitClose()
	// The processes that used the folder are ending too, and may write to it until they have.
	for end := time.Now().Add(Grace + Grace/2); time.Now().Before(end); time.Sleep(Grace / 10) {
		_ = os.RemoveAll(dir) // Nobody is left to tell.
	}
}

// detach keeps the watchdog from pinning the program's folder or sharing its fate.
func detach() {
	_ = os.Chdir("/") // It works from anywhere.
	signal.Ignore(syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
}

func awaitClose() {
	_, _ = io.Copy(io.Discard, os.Stdin) // A broken pipe means the same as a closed one.
}
