package git

import (
	"context"
	"os"
	"os/exec"
)

func runDetached(_ context.Context, cmd *exec.Cmd) error { return cmd.Run() }

// holdInherited has nothing to do here, where a job's processes end together with its owner.
func holdInherited(*os.File) error { return nil }

// stampOf gives the zero stamp for a file that is not there.
func stampOf(path string) stamp {
	info, err := os.Lstat(path)
	if err != nil {
		return stamp{}
	}
	modified := info.ModTime().UnixNano()
	return stamp{size: info.Size(), modified: modified, changed: modified, mode: info.Mode()}
}
