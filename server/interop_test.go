//go:build interop

package server_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"example.com/longhaul/internal/rig"
	"example.com/longhaul/internal/rig/npm"
)

func TestTypeScriptExample(t *testing.T) {
	modules := npm.Install(t, "@modelcontextprotocol/client@2.6.0", "tsx@4.23.18", "typescript@7.1.2", "@types/node@20.9.5")
	scripts, p := rig.New(t), rig.Sealed(t, 1)
	scripts.Write("session.mts", string(must(os.ReadFile("../examples/session.mts"))),
		"builder.sh", "grep -q 'Run part 1' && mkdir parts && echo 'echo part 1 works' > parts/1.sh && cat <<'END'\n"+rig.Check(1)+"END\n")
	rig.Equal(t, "linking", os.Symlink(modules, filepath.Join(scripts.Dir, "node_modules")), nil)
	rig.Exec(t, scripts.Dir, modules+"/.bin/tsc", "--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "--types", "node", "session.mts")
	for _, want := range []string{"Feature 1 is green", "The project is done"} {
		rig.Contains(t, rig.Exec(t, p.Dir, modules+"/.bin/tsx", scripts.Dir+"/session.mts", "sh", scripts.Dir+"/builder.sh"), want)
	}
}

// newProgram returns a program from npm that needs Node 22.
func newProgram(t *testing.T, spec, name string) string {
	version := rig.Exec(t, ".", "node", "--version")
	if major, _ := strconv.Atoi(strings.Split(version[1:], ".")[0]); major < 22 {
		t.Fatalf("%s needs Node 22 or later on PATH, and this is %s", name, version)
	}
	return filepath.Join(npm.Install(t, spec), ".bin", name)
}

func TestInspector(t *testing.T) {
	inspector := newProgram(t, "@modelcontextprotocol/inspector@2.19.0", "mcp-inspector")
	p := rig.Sealed(t, 2)
	endpoint, token := p.ServeHTTP()
	for _, target := range [][]string{
		{"--cli", "longhaul", "serve"},
		{"--cli", endpoint, "--protocol-era", "modern", "--header", "Authorization: Bearer " + token},
	} {
		for request, want := range map[string]string{
			"tools/list --strict":                        "commit_checkpoint",
			"tools/call --tool-name read_progress":       "Feature number 1",
			"resources/read --uri longhaul://features/2": "Feature number 2",
			"prompts/get --prompt-name coding_session":   "start_session",
		} {
			rig.Contains(t, rig.Exec(t, p.Dir, inspector, append(target, strings.Fields("--method "+request)...)...), want)
		}
	}
}

// TestConformance runs the scenarios that apply. The others call the reference server's own
// tools, prompts and resources, or need what longhaul does not offer: logging, completion, subscriptions.
func TestConformance(t *testing.T) {
	conformance := newProgram(t, "@modelcontextprotocol/conformance@0.1.16", "conformance")
	endpoint, token := rig.Sealed(t, 1).ServeHTTP()
	// The suite cannot send a token, so a proxy adds one. It passes Host and Origin on as they are.
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(strings.TrimSuffix(endpoint, "/mcp"))))
	proxy.Transport = bearer(token)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Otherwise a quick answer closes the request's body under the proxy, which then cuts the answer short.
		rig.Equal(t, "full duplex", http.NewResponseController(w).EnableFullDuplex(), nil)
		proxy.ServeHTTP(w, r)
	}))
	defer front.Close()
	for _, scenario := range []string{
		"server-initialize", "ping", "tools-list", "resources-list", "prompts-list", "server-sse-multiple-streams", "dns-rebinding-protection",
	} {
		rig.Contains(t, rig.Exec(t, t.TempDir(), conformance, "server", "--url", front.URL+"/mcp", "--scenario", scenario), " 0 failed, 0 warnings")
	}
}
