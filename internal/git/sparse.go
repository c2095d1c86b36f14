package git

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.com/longhaul/internal/disk"
)

// sparse reports whether the work tree is a sparse checkout. For most, that takes no process.
func (r *Repo) sparse(ctx context.Context) (bool, error) {
	if !disk.Exists(filepath.Join(r.GitDir, "info", "sparse-checkout")) {
		return false, nil
	}
	return r.Setting(ctx, "core.sparseCheckout", false)
}

// Omitted returns the tracked files at or under paths that a sparse checkout keeps off the disk.
func (r *Repo) Omitted(ctx context.Context, paths ...string) ([]string, error) {
	if sparse, err := r.sparse(ctx); !sparse {
		return nil, err
	}
	out, err := r.Run(ctx, nil, append([]string{"ls-files", "-z", "-t", "--"}, paths...)...)
	var omitted []string
	for _, record := range splitZ(out) {
		if record[0] == 'S' && !disk.Exists(r.abs(record[2:])) {
			omitted = append(omitted, record[2:])
		}
	}
	return omitted, err
}

// Widen adds paths to a sparse checkout, so that git puts them on the disk and leaves them
// there. A folder's path ends in a slash. Other work trees have everything already.
func (r *Repo) Widen(ctx context.Context, paths ...string) error {
	if sparse, err := r.sparse(ctx); !sparse {
		return err
	}
	cone, err := r.Setting(ctx, "core.sparseCheckoutCone", false)
	if err != nil {
		return err
	}
	var patterns []string
	for _, name := range paths {
		if name = r.Prefix + name; !cone {
			patterns = append(patterns, "/"+literalPattern.Replace(name))
		} else if dir := path.Dir(name); dir != "." && dir+"/" != r.Prefix { // A cone has the files of the folders above it.
			patterns = append(patterns, dir)
		}
	}
	_, err = (&Repo{Dir: r.Top}).Run(ctx, nil, slices.Concat([]string{"sparse-checkout", "add", "--skip-checks", "--"}, patterns)...)
	return err
}

var literalPattern = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
