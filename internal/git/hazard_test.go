package git

import (
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
)

func (p project) hazards(allow ...string) (paths []string) {
	for _, h := range p.Hazards(p.state().Changes, allow) {
		paths = append(paths, h.Path)
	}
	return paths
}

func TestHazards(t *testing.T) {
	t.Parallel()
	header, body := "-----BEGIN RSA PRIVATE"+" KEY-----", strings.Repeat("Ab0+", 16)
	key := header + "\n" + body + "\n"
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(key)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	unsafe := map[string]string{
		".env": "", "api/.env.local": "", ".ENV.production": "", "prod.env": "", ".env~": "", ".dev.vars": "", "a/.envrc": "export API_KEY=abc123",
		"id_ed25519": "", "cert.p12": "", ".aws/credentials": "", ".netrc": "", "client_secret_1.json": "",
		"server.pem": key, "crlf": strings.ReplaceAll(key, "\n", "\r\n"), "wide": string(wide), "locked": header + "\nProc-Type: 4,ENCRYPTED\n\n" + body,
		"account.json": `{"private_key": "` + header + `\n` + body + `"}`, "a/.npmrc": "//registry.example.com/:_authToken=abc",
		"bundle.pem": strings.Repeat("certificates\n", 2000) + key, "b/.env.example": "KEY=" + key,
	}
	safe := map[string]string{
		".env.example": "KEY=", ".env.local.sample": "", "example.env": "", ".env.template": "", "env.ts": "", ".env.d.ts": "", ".environment": "", ".envrc": "use flake\n",
		"id_ed25519.pub": "", "cert.pem": "-----BEGIN CERTIFICATE-----\n" + body, "parse.js": `text.startsWith("` + header + `")`, "slides.key": "",
		".npmrc": "save-exact=true\n//registry.example.com/:_authToken=${NPM_TOKEN}\n", "vendor/lib.js": "", "src/target/a": "", "env/settings.py": "", "node_modules.md": "",
	}
	p := newProject(t, "old/.env", "1", "old/big", strings.Repeat("x", hugeSize+1), "grown", "1", "old/id_rsa", "1", "old/fixture.pem", key, "server.pem", "no key yet")
	want := []string{"big", "grown", "inner", "node_modules/", "py/", "web/node_modules/"}
	for name, content := range unsafe {
		p.put(name, content)
		want = append(want, name)
	}
	for name, content := range safe {
		p.put(name, content)
	}
	p.put("old/.env", "2", "old/fixture.pem", key+"edited", "node_modules/a/.env", "", "node_modules/a/node_modules/b", "", "web/node_modules/c", "", "py/pyvenv.cfg", "", "py/bin/x", "", "big", "", "limit", "")
	for name, size := range map[string]int64{"big": hugeSize + 1, "grown": hugeSize + 1, "old/big": hugeSize + 2, "limit": hugeSize} {
		check(os.Truncate(p.abs(name), size))
	}
	p.rm("old/id_rsa")
	p.git("init", "-q", "inner")
	p.git("add", ".env")
	slices.Sort(want)
	same(t, "hazards", p.hazards(), want)
}

func TestLinkedDependencyFolderIsAHazard(t *testing.T) {
	t.Parallel()
	p := newProject(t, ".gitignore", "node_modules/\n") // The slash keeps it from matching a link.
	p.link("node_modules", t.TempDir())
	same(t, "hazards", p.hazards(), []string{"node_modules"})
}

func TestOwnerAllowsHazards(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.put(".env", "", "test/[id]/a.p12", "", "node_modules/a", "")
	const env, folder, key = ".env", "node_modules/", "test/[id]/a.p12"
	for pattern, want := range map[string][]string{
		"": {env, folder, key}, ".env": {folder, key}, " ./.env ": {folder, key}, "node_modules": {env, key}, folder: {env, key}, "node_modules/**": {env, key},
		"*.p12": {env, folder}, "test/**/*.p12": {env, folder}, "test/*": {env, folder}, key: {env, folder}, "[": {env, folder, key},
	} {
		same(t, pattern, p.hazards(pattern), want)
	}
}

func TestCovers(t *testing.T) {
	t.Parallel()
	folder, file := Hazard{Path: "a/"}, Hazard{Path: "a"}
	same(t, "covered", []bool{folder.Covers("a/b"), folder.Covers("ab"), file.Covers("a"), file.Covers("ab")}, []bool{true, false, true, false})
}
