// Package npm gives tests other people's programs from the npm registry. It is imported
// only by benchmarks, and tests with the build tag interop.
package npm

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/gofrs/flock"
)

// environ is taken before the tests move to a scratch home folder: npm needs the user's
// own settings to find its registry.
var environ = os.Environ()

// Platform is how packages that hold a program name this system.
var Platform = runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)

// Install returns a node_modules folder that holds the packages, each given as name@version.
// They are installed once, without running their scripts, and kept under the temporary folder.
func Install(t testing.TB, specs ...string) string {
	t.Helper()
	dir, err := install(specs)
	if err != nil {
		t.Fatalf("installing %s: %v", specs, err)
	}
	return filepath.Join(dir, "node_modules")
}

func install(specs []string) (string, error) {
	cache := filepath.Join(os.TempDir(), fmt.Sprintf("longhaul-npm-%d", os.Getuid()))
	dir := filepath.Join(cache, strings.ReplaceAll(strings.Join(specs, ","), "/", "+"))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	marker := filepath.Join(dir, "installed")
	if _, err := os.Stat(marker); err == nil {
		return dir, nil
	}
	cmd := exec.Command("npm", append([]string{"install", "--prefix", dir, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"}, specs...)...)
	cmd.Env = environ
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return dir, os.WriteFile(marker, nil, 0o600)
}
