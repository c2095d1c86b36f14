// Package browser drives Chromium as a person would: it finds what is on show, and gives it real input.
//
// It speaks the DevTools protocol over chromedp's pipe transport. chromedp's own actions are not used:
// they mirror every page's DOM, and they click on covered and disabled buttons.
package browser

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/chromedp"

	"example.com/longhaul/internal/proc"
	"example.com/longhaul/internal/text"
)

// A Browser is one running browser. It is safe for concurrent use.
// It exits when its pipe closes, and so cannot outlive this program.
type Browser struct {
	conn    *chromedp.PipeConn
	outbox  chan *cdproto.Message
	lost    chan struct{} // closed when the pipe ends
	profile string
	shell   bool // it is a headless shell, not a full browser
	stop    func()

	// mu guards what follows, and the state of every Visit, User and Tab.
	mu      sync.Mutex
	lastID  int64
	waiting map[int64]chan *cdproto.Message
	users   map[string]*User // by browser context
	tabs    map[string]*Tab  // by session
}

func flags(profile string) []string {
	disabled := []string{
		// Frames stay in their page's process, where one session sees them all.
		"site-per-process", "IsolateOrigins", "IsolateSandboxedIframes",
		// Each of these starts a process or a thread, or builds a frame anew, for no gain to a check.
		"SpareRendererForSitePerProcess", "WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "BackForwardCache", "RenderDocument",
		"ProactivelySwapBrowsingInstance", "Prerender2", "Translate", "MediaRouter", "OptimizationHints", "AutofillServerCommunication",
		"NetworkServiceDedicatedThread",
		// Each of these builds a database for every context.
		"DIPS", "DeclarativePerformanceObserver", "DomStorageSqliteInMemory",
		// These drop or divert input, or change the address asked for.
		"PaintHolding", "PasswordLeakDetection", "HttpsUpgrades", "LocalNetworkAccessChecks",
	}
	return []string{
		"--headless", "--remote-debugging-pipe", "--user-data-dir=" + profile, "--no-startup-window",
		"--no-first-run", "--no-default-browser-check", "--enable-automation", "--password-store=basic", "--use-mock-keychain",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-extensions", "--disable-default-apps",
		"--disable-component-extensions-with-background-pages", "--disable-breakpad", "--disable-field-trial-config", "--no-pings",
		"--disable-background-timer-throttling", "--disable-backgrounding-occluded-windows", "--disable-renderer-backgrounding",
		"--disable-hang-monitor", "--disable-popup-blocking", "--disable-prompt-on-repost", "--allow-pre-commit-input",
		"--disable-site-isolation-trials", "--disable-dev-shm-usage", "--disable-smooth-scrolling", "--hide-scrollbars", "--mute-audio",
		"--force-color-profile=srgb", "--lang=en-US", "--enable-unsafe-swiftshader", "--allow-insecure-localhost",
		// Without a mouse, styles under (hover: hover) would never apply.
		"--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
		// A check's page lives for a second, so only its hottest code repays the optimising compilers.
		"--js-flags=--max-old-space-size=1024 --invocation-count-for-maglev=10000 --invocation-count-for-turbofan=30000",
		"--enable-features=NetworkServiceInProcess2",
		"--disable-features=" + strings.Join(disabled, ","),
	}
}

// Launch starts the browser at path. ctx bounds only the start.
func Launch(ctx context.Context, path string) (*Browser, error) {
	if os.Geteuid() == 0 { // Chromium has no sandbox for root
		return launch(ctx, path, "--no-sandbox")
	}
	b, err := launch(ctx, path)
	if err != nil && runtime.GOOS == "linux" && strings.Contains(strings.ToLower(err.Error()), "sandbox") {
		// Most containers, and Ubuntu for a downloaded browser, deny the namespaces that the sandbox needs.
		return launch(ctx, path, "--no-sandbox")
	}
	return b, err
}

func launch(ctx context.Context, path string, extra ...string) (*Browser, error) {
	profile, removeProfile, err := proc.TempDir("longhaul-browser-")
	if err != nil {
		return nil, err
	}
	output := &proc.Tail{Limit: 16 << 10}
	cmd := command(path, append(flags(profile), extra...))
	cmd.Env, cmd.Stderr, cmd.WaitDelay = proc.Environ(nil), output, time.Second
	if len(profile) < 60 { // its own temporary files go with the profile, if the path of its socket stays legal
		cmd.Env = append(cmd.Env, "TMPDIR="+profile)
	}
	conn, err := connect(cmd)
	if err != nil {
		removeProfile()
		return nil, fmt.Errorf("the browser %s does not start: %w", path, err)
	}
	b := &Browser{
		conn: conn, outbox: make(chan *cdproto.Message, 4096), lost: make(chan struct{}), profile: profile,
		waiting: map[int64]chan *cdproto.Message{}, users: map[string]*User{}, tabs: map[string]*Tab{},
	}
	b.stop = sync.OnceFunc(func() {
		kill(cmd.Process)
		_ = conn.Close()
		_ = cmd.Wait()
		removeProfile()
	})
	go b.read()
	go b.write()

	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	// Every new page waits for us, so that a popup's first script is watched too.
	attach := request{"Target.setAutoAttach", params{"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": []params{{"type": "page"}}}}
	var version struct {
		Product string `json:"product"`
	}
	if err := cmp.Or(b.call(ctx, nil, attach, nil), b.call(ctx, nil, request{method: "Browser.getVersion"}, &version)); err != nil {
		b.Close()
		return nil, fmt.Errorf("the browser %s does not start (%w); install another, or set LONGHAUL_BROWSER. It said: %s", filepath.Base(path), err, cmp.Or(complaint(output.String()), "nothing"))
	}
	b.shell = strings.HasPrefix(version.Product, "HeadlessChrome/")
	return b, nil
}

// complaint picks what matters from a browser's last output: its fatal line, or else the end.
func complaint(output string) string {
	for line := range strings.Lines(output) {
		if strings.Contains(line, "FATAL") {
			return text.Line(line, 400)
		}
	}
	return text.Line(text.Tail(output, 400), 400)
}

// connect starts cmd with a pipe in each direction.
func connect(cmd *exec.Cmd) (*chromedp.PipeConn, error) {
	commands, send, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer commands.Close()
	receive, replies, err := os.Pipe()
	if err != nil {
		_ = send.Close()
		return nil, err
	}
	defer replies.Close()
	conn := chromedp.NewPipeConn(receive, send)
	givePipes(cmd, commands, replies)
	if err := cmd.Start(); err != nil {
		_ = conn.Close()
		return nil, err
	}
	batch(cmd.Process.Pid)
	return conn, nil
}

// Alive reports whether the browser still runs.
func (b *Browser) Alive() bool {
	select {
	case <-b.lost:
		return false
	default:
		return true
	}
}

// Close ends the browser and removes its profile.
func (b *Browser) Close() {
	b.stop()
	<-b.lost
}
