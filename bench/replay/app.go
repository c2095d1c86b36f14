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

//go:embed app.html todo.check todo.spec.js playwright.config.js
var files embed.FS

func file(name string) []byte {
	data, _ := files.ReadFile(name) // embedded
	return data
}

func checkSource(n int) string {
	return strings.ReplaceAll(string(file("todo.check")), "NUMBER", strconv.Itoa(n))
}

// startApp serves a todo app that keeps each list on the server, so that every step waits for a request.
func startApp() *httptest.Server {
	var mu sync.Mutex
	lists := map[string]map[string]bool{}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(file("app.html")) })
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
