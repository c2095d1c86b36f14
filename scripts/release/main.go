// Command release builds what a release holds: for each system an archive and a Claude
// Desktop bundle, and their checksums. The same commit and Go give the same bytes.
//
//	go run ./scripts/release [-out FOLDER] [SYSTEM/ARCH...]
//
// It runs at the top of the checkout. The version is that of .claude-plugin/plugin.json.
package main

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/template"
)

var allTargets = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}

// shipped is what an archive holds beside the program: the manual, and the Claude Code plugin.
var shipped = []string{"LICENSE", "README.md", "CHANGELOG.md", "docs/*.*", "examples/*.*", ".claude-plugin/*.json", "prompts/*.md"}

//go:embed manifest.json.tmpl
var manifest string

func main() {
	log.SetFlags(0)
	out := flag.String("out", "dist", "the `folder` to write to")
	flag.Parse()
	targets := flag.Args()
	if len(targets) == 0 {
		targets = allTargets
	}
	if err := release(*out, targets); err != nil {
		log.Fatal("release: ", err)
	}
}

func release(out string, targets []string) error {
	var plugin struct{ Version string }
	data, err := os.ReadFile(".claude-plugin/plugin.json")
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, &plugin); err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var sums bytes.Buffer
	for _, name := range targets {
		system, arch, _ := strings.Cut(name, "/")
		packed, err := target{plugin.Version, system, arch}.pack()
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		for _, f := range packed {
			path := filepath.Join(out, f.name)
			if err := os.WriteFile(path, f.data, 0o644); err != nil {
				return err
			}
			fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(f.data), f.name)
			fmt.Printf("%5.1f MB  %s\n", float64(len(f.data))/1e6, path)
		}
	}
	return os.WriteFile(filepath.Join(out, "checksums.txt"), sums.Bytes(), 0o644)
}

// target is one build. The manifest's template reads it.
type target struct{ Version, System, Arch string }

func (t target) Program() string {
	if t.System == "windows" {
		return "longhaul.exe"
	}
	return "longhaul"
}

// pack returns the target's archive and bundle.
func (t target) pack() ([]file, error) {
	program, err := t.build()
	if err != nil {
		return nil, err
	}
	notices, err := t.notices()
	if err != nil {
		return nil, err
	}
	others, err := read(shipped...)
	if err != nil {
		return nil, err
	}
	var filled bytes.Buffer
	if err := template.Must(template.New("").Parse(manifest)).Execute(&filled, t); err != nil {
		return nil, err
	}
	stem := fmt.Sprintf("longhaul_%s_%s_%s", t.Version, t.System, t.Arch)
	bundle, err := zipped(stem+".mcpb", "", []file{{name: "manifest.json", data: filled.Bytes()}, program, notices, others[0]})
	if err != nil {
		return nil, err
	}
	archiver, extension := tarred, ".tar.gz"
	if t.System == "windows" {
		archiver, extension = zipped, ".zip"
	}
	archive, err := archiver(stem+extension, stem+"/", append(others, program, notices))
	return []file{archive, bundle}, err
}

func (t target) goCommand(args ...string) *exec.Cmd {
	cmd := exec.Command("go", append(args, "./cmd/longhaul")...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+t.System, "GOARCH="+t.Arch), os.Stderr
	return cmd
}

func (t target) build() (file, error) {
	dir, err := os.MkdirTemp("", "longhaul-release-")
	if err != nil {
		return file{}, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, t.Program())
	if err := t.goCommand("build", "-trimpath", "-ldflags=-s -w -X example.com/longhaul/server.version="+t.Version, "-o", path).Run(); err != nil {
		return file{}, err
	}
	data, err := os.ReadFile(path)
	return file{t.Program(), data, true}, err
}

// notices gathers the licences of the modules that the program holds, and of Go.
func (t target) notices() (file, error) {
	listed, err := t.goCommand("list", "-deps", "-f", `{{if .Standard}}Go {{.Root}}{{else if not .Module.Main}}{{.Module.Path}} {{.Module.Dir}}{{end}}`).Output()
	if err != nil {
		return file{}, err
	}
	var all bytes.Buffer
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(string(listed)))) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		licences, err := read(filepath.Join(dir, "[Ll][Ii][Cc][Ee][Nn]*"), filepath.Join(dir, "COPYING*"), filepath.Join(dir, "NOTICE*"))
		if err != nil {
			return file{}, err
		}
		if len(licences) == 0 {
			log.Printf("release: %s has no licence file", module)
		}
		for _, licence := range licences {
			fmt.Fprintf(&all, "======== %s ========\n\n%s\n", module, licence.data)
		}
	}
	return file{name: "THIRD-PARTY-LICENSES", data: all.Bytes()}, nil
}

func read(patterns ...string) ([]file, error) {
	var files []file
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(pattern) // The patterns are well formed.
		for _, path := range paths {
			data, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			files = append(files, file{name: filepath.ToSlash(path), data: data})
		}
	}
	return files, nil
}
