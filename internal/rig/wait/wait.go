// Package wait lets tests wait for what has no event to wait on. It imports nothing of
// longhaul, so that the tests of every package can use it.
package wait

import (
	"testing"
	"time"
)

// Until returns once happened reports true. It gives up, and ends the test, only after longer
// than a loaded machine could need.
func Until(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
