// Package e2e tests the built program through its front doors: MCP and the command line.
package e2e

import (
	"os"
	"testing"

	"example.com/longhaul/internal/rig"
)

func TestMain(m *testing.M) {
	if os.Getenv(guestbookVariable) != "" {
		serveGuestbook()
	}
	os.Exit(rig.Main(m))
}
