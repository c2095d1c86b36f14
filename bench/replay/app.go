package main

import (
	"embed"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
)

//go:embed app.html app.jsx todo.check todo.spec.js playwright.config.js
var files embed.FS

func file(name string) []byte {
	data, _ := files.ReadFile(name) // embedded
	return data
}

func checkSource(n int) string {
	return strings.ReplaceAll(string(file("todo.check")), "NUMBER", strconv.Itoa(n))
}

const reactPage = `<!doctype html><meta charset="utf-8"><title>Todos</title><div></div><script src="/app.js"></script>`

// startApp serves a todo app that keeps each list on the server, so that every step waits for a request.
// script is the path of the file to give as /app.js, if the page asks for one.
func startApp(page []byte, script string) *httptest.Server {
	var mu sync.Mutex
	lists := map[string]map[string]bool{}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(page) })
	mux.HandleFunc("GET /app.js", func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, script) })
	mux.HandleFunc("/todos", func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		name, title := r.FormValue("list"), r.FormValue("title")
		list := lists[name]
		if list == nil {
			list = map[string]bool{}
		}
		switch r.Method {
		case http.MethodPut:
			list[title] = r.FormValue("done") == "true"
		case http.MethodDelete:
			delete(list, title)
		}
		if lists[name] = list; len(list) == 0 {
			delete(lists, name)
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(list)
	})
	return httptest.NewServer(mux)
}
