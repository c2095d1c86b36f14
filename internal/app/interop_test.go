//go:build interop

package app

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// TestViteAndExpress runs the usual stack of agent-built apps, installed from npm.
func TestViteAndExpress(t *testing.T) {
	api, pages := closedPort(t), closedPort(t)
	o := project(t,
		"package.json", `{"type": "module", "scripts": {"dev": "vite", "api": "node api.js", "watch": "nodemon api.js",
			"both": "concurrently npm:watch npm:dev"},
			"dependencies": {"vite": "^6", "express": "^5", "nodemon": "^3", "concurrently": "^9"}}`,
		"index.html", "<h1>ours</h1>",
		"vite.config.js", `export default {server: {port: `+pages+`, proxy: {"/api": "http://localhost:`+api+`"}}}`,
		"api.js", `import express from "express"
			express().get("/api", (_, res) => res.json("from express")).listen(process.env.PORT || `+api+`, e => { if (e) throw e })`,
		"init.sh", "#!/bin/bash\nset -e\nnpm install --no-audit --no-fund\necho 'Now run npm run dev and open http://localhost:"+pages+"'\n",
	)
	o.Env = append(o.Env, "FORCE_COLOR=1")
	if a := up(t, o, usualPatience); a.URL() != "" || !exists(o, "node_modules/vite") {
		t.Fatalf("installing gave the URL %q", a.URL())
	}
	with := func(source string) Options {
		must(t, os.WriteFile(filepath.Join(o.Dir, "init.sh"), []byte(source), 0o644))
		return o
	}
	expect := func(source string, hasPages, hasAPI bool) {
		t.Helper()
		options := with(source)
		for _, round := range []string{"start", "restart"} {
			began := time.Now()
			a := up(t, options, usualPatience)
			took := time.Since(began)
			if a.ServesPages(t.Context()) != hasPages || strings.Contains(get(a.URL()), ours) != hasPages ||
				strings.Contains(get(a.URL()+"/api"), "from express") != hasAPI {
				t.Errorf("%s: wrong app at %s\n%s", source, a.URL(), LogTail(o.Log, 2000))
			}
			began = time.Now()
			a.Stop()
			t.Logf("%s: %s %v, stop %v", source, round, took, time.Since(began))
			options.Port = a.Port()
		}
	}
	expect("npm run dev", true, false)
	expect("nohup npm run dev >vite.log 2>&1 &", true, false)
	expect("npm run api", false, true)
	expect("npm run dev &\nnpm run api &\nwait", true, true)
	expect("npm run both", true, true)

	stranger(t, pages)
	expect("npm run dev", true, false)
	refused(t, with("npm run dev -- --strictPort --host 127.0.0.1"), usualPatience, true, pages)
	stranger(t, api)
	refused(t, with("npm run both"), usualPatience, true, api)
	refused(t, with("PORT="+api+" npm run watch"), usualPatience, true, api)

	must(t, os.WriteFile(filepath.Join(o.Dir, "api.js"), []byte(`import "left-out"`), 0o644))
	for _, source := range []string{"npm run api", "npm run api &", "npm run watch"} {
		if e := refused(t, with(source), usualPatience, false, ""); !strings.Contains(e.Log, "Cannot find package 'left-out'") {
			t.Errorf("%s: %s", source, e.Log)
		}
	}
}
