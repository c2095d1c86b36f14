package server_test

import (
	"cmp"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/longhaul/internal/rig"
	"example.com/longhaul/server"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

func TestHTTPAdmitsOnlyItsOwnCallers(t *testing.T) {
	t.Parallel()
	url, token := rig.Sealed(t, 1).ServeHTTP("--allow-host", "Build.example:443")
	rig.Contains(t, url, "http://127.0.0.1:")
	const hello = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`
	for _, c := range []struct {
		name, authorization, host, origin, body string
		want                                    int
	}{
		{name: "the token", want: 200},
		{name: "a lower-case scheme", authorization: "bearer " + token, want: 200},
		{name: "no token", authorization: "Bearer", want: 401},
		{name: "another token", authorization: "Bearer " + token[1:], want: 401},
		{name: "another scheme", authorization: "Basic " + token, want: 401},
		{name: "localhost", host: "localhost:1", want: 200},
		{name: "an address", host: "[::1]:1", want: 200},
		{name: "an allowed name", host: "build.example", origin: "https://build.example", want: 200},
		{name: "another name", host: "other.example", origin: "http://other.example", want: 403},
		{name: "its own origin", origin: strings.TrimSuffix(url, "/mcp"), want: 200},
		{name: "another origin", origin: "https://other.example", want: 403},
		{name: "the app's origin", origin: "http://127.0.0.1:3000", want: 403},
		{name: "an opaque origin", origin: "null", want: 403},
		{name: "a huge body", body: hello + strings.Repeat(" ", server.MaxRequestBytes), want: 413},
	} {
		req, err := http.NewRequest(http.MethodPost, url, strings.NewReader(cmp.Or(c.body, hello)))
		if err != nil {
			t.Fatal(err)
		}
		req.Host = cmp.Or(c.host, req.Host)
		req.Header = http.Header{
			"Authorization": {cmp.Or(c.authorization, "Bearer "+token)}, "Origin": {c.origin},
			"Content-Type": {"application/json"}, "Expect": {"100-continue"},
		}
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(resp.Body)
		resp.Body.Close()
		rig.Equal(t, c.name+": "+string(body), resp.StatusCode, c.want)
	}
}

func TestHTTPKeepsAGivenTokenToItself(t *testing.T) {
	t.Parallel()
	p := rig.Sealed(t, 1)
	p.Env = []string{server.TokenVariable + "=sesame"}
	url, printed := p.ServeHTTP()
	rig.Equal(t, "printed token", printed, "")
	reply := call(t, connect(t, overHTTP(url, "sesame"), "", nil), "try_check", rig.Args{"check": "run echo \"[$LONGHAUL_TOKEN]\"\noutput []"})
	rig.Equal(t, "hidden from commands: "+reply.JSON, reply.OK, true)
}

func TestHTTPMisuse(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"--http", ""}, {"--http", "localhost"}, {"--http", "http://localhost:1/mcp"}, {"--allow-host", "a"}} {
		out, exit := rig.New(t).Run(append([]string{"serve"}, args...)...)
		rig.Equal(t, out, exit, 2)
	}
}

func TestProjectsStayUnderTheRoots(t *testing.T) {
	t.Parallel()
	root, outside := rig.New(t), rig.Sealed(t, 1)
	root.Write("a/feature_list.json", rig.Features(2), "b/feature_list.json", rig.Features(3), "c/README", "")
	for link, target := range map[string]string{
		"out": outside.Dir, "dangling": filepath.Join(outside.Dir, "new"), "c/feature_list.json": filepath.Join(outside.Dir, "feature_list.json"),
	} {
		if err := os.Symlink(target, filepath.Join(root.Dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	session := connect(t, overHTTP(root.ServeHTTP("--root", root.Dir)), "", nil)
	for project, total := range map[string]int{"a": 2, filepath.Join(root.Dir, "b"): 3} {
		call(t, session, "init_project", rig.Args{"project": project})
		rig.Equal(t, project, call(t, session, "read_progress", rig.Args{"project": project}).Total, total)
	}
	for _, project := range []string{outside.Dir, "..", "a/../..", "out", "out/new", "dangling", "dangling/deeper", "c"} {
		reply := call(t, session, "init_project", rig.Args{"project": project, "goal": "Escape"})
		rig.Equal(t, "refused "+project+": "+reply.JSON, reply.Refused != "", true)
		rig.Equal(t, "features read in "+project, call(t, session, "read_progress", rig.Args{"project": project}).Total, 0)
	}
	rig.Equal(t, "changes outside", outside.Git("status", "--porcelain"), "")
}
