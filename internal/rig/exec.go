package rig

import (
	"os/exec"
	"strings"
	"testing"
)

// Exec runs any program in dir. It must exit 0. Exec returns all that it printed.
func Exec(t testing.TB, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	return Output(t, cmd)
}

// Output is Exec for a command that is ready to start.
func Output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", strings.Join(cmd.Args, " "), err, out)
	}
	return string(out)
}
