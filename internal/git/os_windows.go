package git

import (
	"context"
	"os"
	"os/exec"
)

func runDetached(_ context.Context, cmd *exec.Cmd) error { return cmd.Run() }

// stampOf gives the zero stamp for a file that is not there.
func stampOf(path string) stamp {
	info, err := os.Lstat(path)
	if err != nil {
		return stamp{}
	}
	modified := info.ModTime().UnixNano()
	return stamp{size: info.Size(), modified: modified, changed: modified, mode: info.Mode()}
}
