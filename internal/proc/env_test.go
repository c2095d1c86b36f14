package proc

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestEnviron(t *testing.T) {
	filler := strings.Repeat("a", 36)
	withheld := []string{
		"ANTHROPIC_API_KEY=x", "ANTHROPIC_CUSTOM_HEADERS=x", "CLAUDE_CODE_OAUTH_TOKEN=x", "AWS_ACCESS_KEY_ID=x", "AWS_SECRET_ACCESS_KEY=x",
		"GOOGLE_APPLICATION_CREDENTIALS=/x", "GH_PAT=x", "PGPASSWORD=x", "MYSQL_PWD=x", "DB_PASS=x", "npm_config__authToken=x", "openai_apikey=x",
		"SSH_AUTH_SOCK=/x", "SENTRY_DSN=x", "SLACK_WEBHOOK_URL=x", "OP_SESSION_me=x", "STRIPE_KEY2=x",
		"DATABASE_URL=postgres://me:pw@db/x", "REDIS_URL=redis://:pw@db", "REPO=https://" + filler + "@host/x", "A=sk-ant-" + filler, "B=ghp_" + filler,
		"C=-----BEGIN PRIVATE KEY-----", "D=Server=db;Password=pw", `E={"apiKey":"x"}`, "F=Authorization: Basic x", "G=https://host/?token=x",
		"GIT_DIR=/x", "GIT_INDEX_FILE=/x", "LONGHAUL_TOKEN=x", "LONGHAUL_RUN=1",
	}
	kept := []string{
		"LANG=C", "NODE_OPTIONS=--max-old-space-size=4096", "GOPROXY=https://proxy.example,direct", "GOFLAGS=-mod=mod", "GIT_AUTHOR_NAME=me",
		"XAUTHORITY=/x", "TOKENIZERS_PARALLELISM=false", "KEYBOARD=us", "PYTHONPATH=/a/task-runner-of-many-long-words", "SSL_CERT_FILE=/x",
		"LOCAL_DB=postgres://me@localhost/x", "HTTPS_PROXY=http://me:pw@proxy:1", "NEXT_PUBLIC_MAPS_KEY=x", "LONGHAUL_BROWSER=/x", "DISPLAY=:0",
		"STRIPE_SECRET=named", "TWILIO_TOKEN=matched", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=safe.directory", "GIT_CONFIG_VALUE_0=*",
	}
	for _, entry := range slices.Concat(withheld, kept, []string{"PORT=1"}) {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
	env := Environ([]string{"STRIPE_SECRET", "TWILIO_*", "LONGHAUL_TOKEN"}, "PORT=2")
	for _, entry := range append(withheld, "PORT=1") {
		if slices.Contains(env, entry) {
			t.Error("passed on:", entry)
		}
	}
	for _, entry := range append(kept, "PORT=2") {
		if !slices.Contains(env, entry) {
			t.Error("withheld:", entry)
		}
	}

	t.Setenv("GIT_CONFIG_VALUE_0", "Authorization: Bearer "+filler)
	if Getenv(Environ(nil), "GIT_CONFIG_COUNT") != "" {
		t.Error("git is told of a setting that was withheld")
	}
}

func TestBarePathFindsTheUsersTools(t *testing.T) {
	home := t.TempDir()
	for name, content := range map[string]string{
		".nvm/versions/node/v9.0.0/bin/node": "", ".nvm/versions/node/v20.2.0/bin/node": "", ".nvm/versions/node/v20.11.0/bin/node": "",
		".nvm/versions/node/v22.0.0/bin/node": "", ".nvm/alias/default": "20\n", ".pyenv/shims/python": "", "bare/tool": "", ".local/bin/tool": "",
	} {
		path := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("HOME", home)
	t.Setenv("PATH", filepath.Join(home, "bare"))
	for name, want := range map[string]string{"node": ".nvm/versions/node/v20.11.0/bin/node", "python": ".pyenv/shims/python", "tool": "bare/tool"} {
		if got, err := lookPath(name, "", Getenv(Environ(nil), "PATH")); got != filepath.Join(home, want) {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}

func TestTail(t *testing.T) {
	tail := &Tail{Limit: 5}
	for range 100 {
		_, _ = tail.Write([]byte("abé"))
	}
	if got := tail.String(); got != "abé" || len(tail.kept) > 10 {
		t.Errorf("got %q, holding %d bytes", got, len(tail.kept))
	}
	if got := StripCodes("\x1b[1;31ma\x1b[0m\x1b[?25l\x1b]8;;http://x\x1b\\b\x1b]8;;\a\x1b(B\x1bc"); got != "ab" {
		t.Errorf("got %q", got)
	}
}
