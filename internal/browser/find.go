package browser

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
)

// Find gives the path of a browser: the one that LONGHAUL_BROWSER names, else the first that is installed.
// The error says what to install.
func Find() (string, error) {
	if name := os.Getenv("LONGHAUL_BROWSER"); name != "" {
		path, err := exec.LookPath(name)
		if err != nil {
			return "", fmt.Errorf("LONGHAUL_BROWSER names no program (%w): install Chromium or Chrome and set it to that path, or unset it", err)
		}
		return path, nil
	}
	for path := range Installed {
		return path, nil
	}
	advice := "install Chromium or Google Chrome (on Debian, `sudo apt-get install chromium-headless-shell`; anywhere, `npx playwright install --only-shell chromium`)"
	if runtime.GOOS != "linux" {
		advice = "install Google Chrome, Chromium or Microsoft Edge"
	}
	return "", errors.New("no browser found: " + advice + ", or set LONGHAUL_BROWSER to its path")
}

// Installed yields the browsers on PATH and in the usual places. Headless shells come first, since they take a fraction of the CPU.
func Installed(yield func(path string) bool) {
	for _, name := range candidates() {
		if path, err := exec.LookPath(name); err == nil && !yield(path) {
			return
		}
	}
}

func candidates() []string {
	names := []string{"chromium-headless-shell", "chrome-headless-shell", "headless-shell", "headless_shell"}
	if cache, err := os.UserCacheDir(); err == nil {
		downloaded, _ := filepath.Glob(filepath.Join(cache, "ms-playwright", "chromium_headless_shell-*", "*", "*headless[-_]shell*"))
		slices.Reverse(downloaded)
		names = append(names, downloaded...)
	}
	names = append(names, "google-chrome", "google-chrome-stable", "chromium", "chromium-browser", "chrome", "microsoft-edge", "msedge", "brave-browser")
	switch runtime.GOOS {
	case "darwin":
		for _, app := range []string{"Google Chrome", "Chromium", "Microsoft Edge", "Brave Browser"} {
			path := "/Applications/" + app + ".app/Contents/MacOS/" + app
			names = append(names, path, os.Getenv("HOME")+path)
		}
	case "windows":
		for _, program := range []string{`Google\Chrome\Application\chrome.exe`, `Chromium\Application\chrome.exe`, `Microsoft\Edge\Application\msedge.exe`} {
			for _, root := range []string{"ProgramFiles", "ProgramFiles(x86)", "LocalAppData"} {
				if dir := os.Getenv(root); dir != "" {
					names = append(names, filepath.Join(dir, program))
				}
			}
		}
	default:
		names = append(names, "/usr/bin/chromium-headless-shell", "/usr/bin/chromium", "/opt/google/chrome/chrome", "/snap/bin/chromium")
	}
	return names
}
