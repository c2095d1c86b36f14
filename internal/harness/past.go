package harness

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"example.com/longhaul/internal/disk"
	"example.com/longhaul/internal/git"
	"example.com/longhaul/internal/text"
)

// anchor remembers, outside the work tree, the newest seal seen on one branch. It
// outlasts deleting OwnDir and rewriting history.
type anchor struct {
	Branch string `json:"branch"`
	// Commit is where the branch last stood with everything intact. Seals before it
	// need no second look.
	Commit  string   `json:"commit,omitempty"`
	Lineage []string `json:"lineage"`
}

const anchorsDir = "anchors"

func anchorPath(repo *git.Repo, branch string) string {
	return sharedDir(repo, anchorsDir, text.Digest(branch)+".json")
}

// copiesDir holds what longhaul has written to sealed files and not yet committed.
func copiesDir(repo *git.Repo) string { return localDir(repo, "copies") }

// readLocal decodes an uncommitted state file into v. Such files are aids: when one is
// missing or damaged, v stays as it is.
func readLocal[T any](path string, v *T) error {
	data, err := disk.Read(path)
	var read T
	if data != nil && json.Unmarshal(data, &read) == nil {
		*v = read
	}
	return err
}

// otherAnchors returns the anchors of the other branches.
func otherAnchors(repo *git.Repo, branch string) []anchor {
	entries, _ := os.ReadDir(sharedDir(repo, anchorsDir)) // No folder, no anchors.
	var anchors []anchor
	for _, e := range entries {
		var a anchor
		if readLocal(sharedDir(repo, anchorsDir, e.Name()), &a) == nil && len(a.Lineage) > 0 && a.Branch != branch {
			anchors = append(anchors, a)
		}
	}
	return anchors
}

// past is what git and the anchor say that the work tree must live up to.
type past struct {
	head, branch string
	anchor       anchor
	// seals are the checksums of every seal that this branch has had.
	seals []string
	// records are committed records that the work tree has since changed or lost.
	records map[key]*Record
}

type pastKey struct{ head, anchor string }

type sealsSeen struct {
	// lineages are those of the seals, newest first.
	lineages [][]string
	// fork is where head and the anchor's commit last agreed, if that is not head.
	fork string
}

// readPast consults git. A base commit, if given, is one more state to live up to.
func (p *Project) readPast(ctx context.Context, repo *git.Repo, base string) (*past, error) {
	h := &past{records: map[key]*Record{}}
	if repo == nil {
		return h, nil
	}
	var err error
	if h.head, h.branch, err = repo.Head(ctx); err != nil {
		return nil, err
	}
	if h.branch != "" {
		if err := readLocal(anchorPath(repo, h.branch), &h.anchor); err != nil {
			return nil, err
		}
	}
	if len(h.anchor.Lineage) > 0 {
		h.seals = []string{h.anchor.Lineage[0]}
	}
	if h.head == "" {
		return h, nil
	}
	seen, err := p.sealsSince(ctx, repo, pastKey{h.head, h.anchor.Commit})
	if err != nil {
		return nil, err
	}
	lineages := seen.lineages
	if base != "" {
		atBase, err := lineagesIn(ctx, repo, []git.Commit{{Hash: base}})
		if err != nil {
			return nil, err
		}
		lineages = slices.Concat(lineages, atBase)
	}
	h.addSeals(lineages)
	for _, commit := range []string{h.head, seen.fork, base} {
		if commit != "" {
			if err := h.addRecords(ctx, repo, commit); err != nil {
				return nil, err
			}
		}
	}
	return h, nil
}

// sealsSince finds the seals committed after the anchor's commit, or ever.
func (p *Project) sealsSince(ctx context.Context, repo *git.Repo, at pastKey) (*sealsSeen, error) {
	seen := &sealsSeen{}
	if at.head == at.anchor {
		return seen, nil
	}
	if known := p.cache.seen[at]; known != nil {
		return known, nil
	}
	revs := []string{at.head}
	if at.anchor != "" {
		// A commit that git has since discarded only means that all history is read.
		if fork, err := repo.MergeBase(ctx, at.head, at.anchor); err == nil && fork != "" {
			if revs = append(revs, "^"+fork); fork != at.head {
				seen.fork = fork
			}
		}
	}
	commits, err := repo.Log(ctx, 0, revs, sealPath)
	if err != nil {
		return nil, err
	}
	if seen.lineages, err = lineagesIn(ctx, repo, commits); err != nil {
		return nil, err
	}
	p.cache.seen = map[pastKey]*sealsSeen{at: seen}
	return seen, nil
}

// addSeals takes note of committed seals, given newest first. One that is no relative of
// the earlier ones was made elsewhere and copied in, and obliges nobody.
func (h *past) addSeals(lineages [][]string) {
	family := slices.Clone(h.anchor.Lineage)
	for _, lineage := range slices.Backward(lineages) {
		if len(family) == 0 || slices.ContainsFunc(lineage, func(sum string) bool { return slices.Contains(family, sum) }) {
			h.seals, family = append(h.seals, lineage[0]), append(family, lineage...)
		}
	}
}

// lineagesIn returns the lineages of the sound seals in those commits, leaving out any
// that an earlier commit in the list already follows.
func lineagesIn(ctx context.Context, repo *git.Repo, commits []git.Commit) ([][]string, error) {
	var lineages [][]string
	var covered []string
	err := eachVersion(ctx, repo, sealPath, commits, func(data []byte) bool {
		if !slices.Contains(covered, peekSeal(data).Sum) {
			if seal := decodeSeal(data); seal != nil {
				lineages, covered = append(lineages, seal.lineage()), append(covered, seal.lineage()...)
			}
		}
		return false
	})
	return lineages, err
}

type sealHeader struct {
	Format int    `json:"format"`
	Sum    string `json:"sum"`
}

// peekSeal reads what a seal claims to be, whether or not it is sound.
func peekSeal(data []byte) sealHeader {
	var header sealHeader
	_ = json.Unmarshal(data, &header) // A broken seal claims nothing.
	return header
}

func (h *past) addRecords(ctx context.Context, repo *git.Repo, commit string) error {
	paths, err := repo.Differing(ctx, commit, proofsDir)
	if err != nil || len(paths) == 0 {
		return err
	}
	files, err := repo.Show(ctx, versionsAt(commit, paths)...)
	for i, data := range files {
		k := keyOf(proofsDir, paths[i])
		if r := decodeRecord(paths[i], data); r != nil && (h.records[k] == nil || h.records[k].Revision < r.Revision) {
			h.records[k] = r
		}
	}
	return err
}

// eachVersion shows found the file as each commit has it, until found returns true.
func eachVersion(ctx context.Context, repo *git.Repo, path string, commits []git.Commit, found func([]byte) bool) error {
	for some := range slices.Chunk(commits, 8) {
		versions := make([]git.Version, len(some))
		for i, c := range some {
			versions[i] = git.Version{Commit: c.Hash, Path: path}
		}
		files, err := repo.Show(ctx, versions...)
		if err != nil || slices.ContainsFunc(files, func(data []byte) bool { return data != nil && found(data) }) {
			return err
		}
	}
	return nil
}

// recoverFile returns the newest earlier version of a file that good accepts: from
// longhaul's uncommitted copy, this branch, or where the anchor says the branch was.
// It returns nil if there is none.
func (v *view) recoverFile(ctx context.Context, path string, good func([]byte) bool) ([]byte, error) {
	if v.repo == nil {
		return nil, nil
	}
	data, err := disk.Read(filepath.Join(copiesDir(v.repo), path))
	if err != nil || data != nil && good(data) {
		return data, err
	}
	data = nil
	for _, tip := range slices.Compact([]string{v.past.head, v.past.anchor.Commit}) {
		if tip == "" {
			continue
		}
		commits, err := v.repo.Log(ctx, 0, []string{tip}, path)
		if err != nil && tip == v.past.head {
			return nil, err // The anchor's commit, on the other hand, may be gone.
		}
		err = eachVersion(ctx, v.repo, path, commits, func(version []byte) bool {
			if good(version) {
				data = version
			}
			return data != nil
		})
		if err != nil || data != nil {
			return data, err
		}
	}
	return nil, nil
}
