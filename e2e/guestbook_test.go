package e2e

import (
	"encoding/json"
	"fmt"
	"html/template"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// The guestbook is a web app for tests. This test binary is its runtime, and the
// project's page.html is its code, read once at start like a build.
const guestbookVariable = "GUESTBOOK"

func guestbookScript(t testing.TB) string {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("#!/usr/bin/env bash\n%s=1 exec '%s'\n", guestbookVariable, self)
}

const (
	bareGuestbook    = `<!doctype html><title>Guestbook</title><h1>Guestbook</h1>`
	signingGuestbook = bareGuestbook + `<form method=post action=/sign><label>Name <input name=name></label><button>Sign</button></form>
<ul>{{range .}}<li>{{.}}</li>{{end}}</ul>`

	titleCheck = "step 1\ngoto /\nstep 2\nexpect heading:Guestbook visible\n"
	signLines  = "goto /\nfill textbox:Name \"Ada {{unique}}\"\nclick button:Sign\n"
	signCheck  = "step 1\n" + signLines + "step 2\nsee \"Ada {{unique}}\"\n"
	apiCheck   = "step 1\nhttp GET /names\nstatus 200\njson kind guestbook\n"
)

func serveGuestbook() {
	page := template.Must(template.ParseFiles("page.html"))
	store := filepath.Join(os.Getenv("LONGHAUL_DATA"), "names")
	var mu sync.Mutex
	names := func() []string {
		data, _ := os.ReadFile(store) // No file, no names.
		return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { _ = page.Execute(w, names()) })
	mux.HandleFunc("GET /names", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(struct {
			Kind  string   `json:"kind"`
			Names []string `json:"names"`
		}{"guestbook", names()})
	})
	mux.HandleFunc("GET /complain", func(_ http.ResponseWriter, r *http.Request) { log.Print("trouble with ", r.FormValue("about")) })
	mux.HandleFunc("POST /sign", func(w http.ResponseWriter, r *http.Request) {
		if err := os.WriteFile(store, []byte(strings.Join(append(names(), r.FormValue("name")), "\n")), 0o600); err != nil {
			log.Fatal(err)
		}
		http.Redirect(w, r, "/", http.StatusSeeOther)
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		mux.ServeHTTP(w, r)
	})))
}
