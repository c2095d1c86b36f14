package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"example.com/longhaul/server"
)

// A Go program takes a project from an empty folder to done, with no host and no model.
func Example() {
	dir, err := os.MkdirTemp("", "greeter-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	s, err := server.New(server.Options{Roots: []string{dir}, Hold: -1})
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()

	type args = map[string]any
	call := func(tool string, arguments args) (answer struct{ Refused, Grade, State string }) {
		reply, err := s.Call(context.Background(), tool, arguments)
		if err == nil {
			err = json.Unmarshal(reply.JSON, &answer)
		}
		if err != nil {
			log.Fatal(err)
		}
		return answer
	}

	call("init_project", args{"features": []args{{"description": "It greets by name", "steps": []string{"Run it with a name"}}}})
	call("start_session", nil)
	pass := args{"id": "1", "passes": true, "check": "step 1\nrun sh greet.sh Ada\noutput \"Hello, Ada\""}
	fmt.Println("before the work:", call("set_feature_pass", pass).Refused)

	if err := os.WriteFile(filepath.Join(dir, "greet.sh"), []byte(`echo "Hello, $1"`), 0o644); err != nil {
		log.Fatal(err)
	}
	fmt.Println("after it:", call("set_feature_pass", pass).Grade)
	fmt.Println("state:", call("commit_checkpoint", args{"message": "Greet by name"}).State)
	// Output:
	// before the work: check_failed
	// after it: red_green
	// state: done
}
