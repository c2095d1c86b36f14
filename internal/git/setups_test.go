package git

import (
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/longhaul/internal/git/gittest"
)

var oddNames = []string{"a b", "é/ü.txt", "new\nline", "-rf", "--all/x", "*", "[ab]", ":(top)x", ":!y", `back\slash`, `"quoted"`, "tab\t", " lead"}

func configured(pairs ...string) func(*testing.T) project {
	return func(t *testing.T) project {
		p := newProject(t, "base", "1")
		for pair := range slices.Chunk(pairs, 2) {
			p.git("config", pair[0], pair[1])
		}
		return p
	}
}

func cloned(t *testing.T, from project, options ...string) project {
	dir := t.TempDir()
	gittest.Git(t, dir, slices.Concat([]string{"clone", "-q"}, options, []string{"file://" + from.Top, "."})...)
	return open(t, filepath.Join(dir, from.Prefix))
}

func signing(t *testing.T) project {
	key := filepath.Join(t.TempDir(), "key")
	must(exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key).Output())
	return configured("gpg.format", "ssh", "user.signingKey", key, "commit.gpgSign", "true", "log.showSignature", "true")(t)
}

var setups = map[string]func(*testing.T) project{
	"unborn":   func(t *testing.T) project { return newProject(t) },
	"SHA-256":  func(t *testing.T) project { return open(t, gittest.New(t, "--object-format=sha256")) },
	"signing":  signing,
	"autocrlf": configured("core.autocrlf", "input", "core.safecrlf", "true"),
	"indexes":  configured("core.splitIndex", "true", "core.untrackedCache", "true", "index.version", "4"),
	"display": configured("color.ui", "always", "status.showUntrackedFiles", "no", "status.renames", "copies", "status.showStash", "true",
		"status.relativePaths", "true", "diff.relative", "true", "diff.renames", "copies", "diff.noprefix", "true", "diff.external", "false",
		"commit.cleanup", "strip", "commit.verbose", "true", "format.pretty", "raw", "log.follow", "true", "i18n.logOutputEncoding", "UTF-16"),
	"detached": func(t *testing.T) project {
		p := newProject(t, "base", "1")
		p.git("checkout", "-q", "--detach")
		return p
	},
	"linked work tree": func(t *testing.T) project {
		dir := filepath.Join(t.TempDir(), "linked")
		newProject(t, "base", "1").git("worktree", "add", "-q", dir)
		return open(t, dir)
	},
	"subfolder": func(t *testing.T) project {
		top := newProject(t, "my [apps]/é/base", "1", "other", "1")
		top.git("config", "diff.relative", "true")
		top.put("other", "2", "stray", "1")
		top.git("add", "other")
		return open(t, top.abs("my [apps]/é"))
	},
	"shallow": func(t *testing.T) project {
		from := newProject(t, "base", "1")
		gittest.Commit(t, from.Dir, "second", "base", "2")
		return cloned(t, from, "--depth=1")
	},
	"sparse": func(t *testing.T) project {
		p := newProject(t, "base", "1", "far/away", "1")
		p.git("sparse-checkout", "set", "--sparse-index", "é", "dir", "swap", "folder", "./--all")
		return p
	},
}

// TestGitAsItIsSetUp takes each kind of repository through checkpoints and both kinds of rollback.
func TestGitAsItIsSetUp(t *testing.T) {
	t.Parallel()
	for name, setup := range setups {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, ctx := setup(t), t.Context()
			same(t, "at first", p.changes(), "")
			elsewhere := gittest.Git(t, p.Top, "status", "--porcelain")
			p.put("swap", "file", "folder/f", "1", "dir/f", "1", "run", "#!1", "gone", "1")
			for _, name := range oddNames {
				p.put(name, "one "+name)
			}
			p.link("link", "nowhere")
			first := p.checkpoint()
			firstFiles, firstPrint := onDisk(p.Dir), p.fingerprint()

			p.rm("swap")
			p.rm("folder")
			p.rm("gone")
			p.rm("link")
			check(os.Rename(p.abs("dir"), p.abs("é/dir")))
			p.link("dir", "é/dir")
			p.put("swap/f", "1", "folder", "file", "link", "file", "*", "two", "new\nline", "two", "-rf", "two")
			check(os.Chmod(p.abs("run"), 0o644))
			secondFiles := onDisk(p.Dir)
			check(p.Save(ctx, "refs/longhaul/saved", "saved", Paths(p.state().Changes)))
			_, left := p.restore(first)
			same(t, "left", left, nil)
			same(t, "files after a rollback", onDisk(p.Dir), firstFiles)
			same(t, "changes after a rollback", p.changes(), "")

			p.restore("refs/longhaul/saved")
			same(t, "files brought back", onDisk(p.Dir), secondFiles)
			second := p.checkpoint()
			same(t, "fingerprint in a clone", cloned(t, p).fingerprint(), p.fingerprint())
			log := must(p.Log(ctx, 1, nil))
			same(t, "log", []string{log[0].Hash, log[0].Subject}, []string{second, "work"})

			p.restore(first)
			p.checkpoint()
			same(t, "files after going back", onDisk(p.Dir), firstFiles)
			same(t, "fingerprint after going back", p.fingerprint(), firstPrint)
			same(t, "the rest of the work tree", gittest.Git(t, p.Top, "status", "--porcelain"), elsewhere)
			same(t, "what the commits changed in all", p.git("diff-tree", first, "HEAD"), "")
			p.git("fsck")
		})
	}
}

func TestLineEndingsAndModesAsTheIndexHasThem(t *testing.T) {
	t.Parallel()
	p := newProject(t, "crlf", "a\r\n", "lf", "a\n", "run", "#!a\n")
	same(t, "a CRLF clone", cloned(t, p, "-c", "core.autocrlf=true").fingerprint(), p.fingerprint())
	p.git("config", "core.autocrlf", "true")
	p.git("config", "core.fileMode", "false")
	p.put("crlf", "a\r\nb\r\n", "lf", "a\r\nb\r\n", "run", "#!b\n", "new", "#!c\r\n")
	check(os.Chmod(p.abs("run"), 0o644))
	p.checkpoint()
	same(t, "stored", p.git("show", "HEAD:crlf", "HEAD:lf", "HEAD:new"), "a\r\nb\r\na\nb\n#!c")
	same(t, "modes", p.git("ls-files", "--format=%(objectmode)", "new", "run"), "100644\n100755")
}

func TestLFS(t *testing.T) {
	t.Parallel()
	p := newProject(t, ".gitattributes", "*.bin filter=lfs diff=lfs merge=lfs -text\n")
	big := strings.Repeat("x", hugeSize+1)
	p.put("big.bin", big)
	same(t, "hazards before LFS is set up", len(p.Hazards(p.state().Changes, nil)), 1)
	p.git("lfs", "install", "--local")
	same(t, "hazards", p.Hazards(p.state().Changes, nil), nil)
	first := p.checkpoint()
	same(t, "stored as a pointer", strings.HasPrefix(p.git("show", "HEAD:big.bin"), "version "), true)
	same(t, "a clone without LFS", cloned(t, p).fingerprint(), p.fingerprint())
	p.put("big.bin", "small")
	p.restore(first)
	same(t, "restored", p.read("big.bin") == big, true)
}

func TestSubmodules(t *testing.T) {
	t.Parallel()
	p := newProject(t, "a", "1")
	p.git("submodule", "add", "-q", newProject(t, "lib", "1").Dir, "sub")
	p.git("config", "submodule.sub.ignore", "all")
	same(t, "added", p.changes(), ".gitmodules:new:staged sub:new:staged")
	first := p.checkpoint()
	clean := p.fingerprint()
	same(t, "a clone without it", cloned(t, p).fingerprint(), clean)

	p.put("sub/lib", "2")
	same(t, "edited inside", p.changes(), "sub:dirty")
	same(t, "hazards", len(p.Hazards(p.state().Changes, nil)), 1)
	edited := p.fingerprint()
	p.put("sub/lib", "3")
	same(t, "an edit inside goes unnoticed", edited == clean || edited == p.fingerprint(), false)
	_, left := p.restore(first)
	same(t, "left", left, []string{"sub"})
	same(t, "the edit", p.read("sub/lib"), "3")

	gittest.Commit(t, p.abs("sub"), "moved on")
	same(t, "moved", p.changes(), "sub")
	p.checkpoint()
	p.rm("sub")
	same(t, "removed", p.changes(), "sub:deleted")
	same(t, "committed", p.files(p.checkpoint()), []string{".gitmodules", "a"})
}

// TestRandomEdits plays seeded edits, of which git is told about some, and requires that what
// is saved and committed is what was on disk, and that a rollback brings back the last commit.
func TestRandomEdits(t *testing.T) {
	t.Parallel()
	names := []string{"a", "a/b", "a/b/c", "a/d", "e", "e/f", "g"}
	for seed := range uint64(3) {
		random := rand.New(rand.NewPCG(seed, 0))
		p := newProject(t, "base", "1")
		for round := range 6 {
			committed := onDisk(p.Dir)
			for range 5 {
				name := names[random.IntN(len(names))]
				for file := range onDisk(p.Dir) {
					if strings.HasPrefix(name, file+"/") {
						p.rm(file)
					}
				}
				p.rm(name)
				switch content := strconv.Itoa(random.IntN(3)); random.IntN(5) {
				case 0:
					check(os.MkdirAll(filepath.Dir(p.abs(name)), 0o755))
					p.link(name, "base")
				case 1:
					p.put(name, "#!"+content)
				case 2, 3:
					p.put(name, content)
				}
				if random.IntN(4) == 0 {
					p.git("add", "-A")
				}
			}
			edited, what := onDisk(p.Dir), "seed "+strconv.Itoa(int(seed))+" round "+strconv.Itoa(round)
			if random.IntN(2) == 0 {
				check(p.Save(t.Context(), "refs/longhaul/saved", "saved", Paths(p.state().Changes)))
				p.restore("HEAD")
				same(t, what+": rolled back", onDisk(p.Dir), committed)
				same(t, what+": changes", p.changes(), "")
				p.restore("refs/longhaul/saved")
				same(t, what+": brought back", onDisk(p.Dir), edited)
			}
			same(t, what+": committed", p.files(p.checkpoint()), slices.Sorted(maps.Keys(edited)))
		}
	}
}
