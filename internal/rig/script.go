package rig

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"testing"

	"example.com/longhaul/internal/proc"
)

// Script lets a benchmark, which `go test` does not run, use this package. It does what Main
// does, runs fn, and returns the exit code. A failure is printed, and ends fn.
//
//	func main() { os.Exit(rig.Script(run)) }
func Script(fn func(testing.TB)) int {
	_ = os.Setenv("CGO_ENABLED", "0") // As releases are built. The name and the value are sound.
	return Main(&script{fn: fn})
}

// script has the methods of testing.TB that this package calls.
type script struct {
	testing.TB
	fn       func(testing.TB)
	cleanups []func()
	exit     int
}

func (s *script) Run() int {
	done := make(chan struct{})
	go func() {
		defer close(done)
		s.fn(s)
	}()
	<-done
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	return s.exit
}

func (s *script) Helper()           {}
func (s *script) Cleanup(fn func()) { s.cleanups = append(s.cleanups, fn) }
func (s *script) Fatal(args ...any) { s.Fatalf("%s", fmt.Sprint(args...)) }

func (s *script) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func (s *script) Errorf(format string, args ...any) {
	s.Logf(format, args...)
	s.exit = 1
}

func (s *script) Fatalf(format string, args ...any) {
	s.Errorf(format, args...)
	runtime.Goexit()
}

func (s *script) TempDir() string {
	dir, remove, err := proc.TempDir("longhaul-bench-")
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(remove)
	return dir
}
