package nvlib

import (
	"cmp"
	"context"
	"io/fs"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// wheels matches where pip puts NVIDIA's libraries: nvidia/cudnn/lib and its like, or nvidia/cu13/lib.
const wheels = "nvidia/*/lib"

// candidates yields what to give the loader, each once: the preferred path if there is one, and then the usual places.
func (l *Library) candidates(ctx context.Context, preferred string) iter.Seq[string] {
	return func(yield func(string) bool) {
		seen := map[string]bool{"": true}
		offer := func(paths ...string) bool {
			for _, path := range paths {
				if !seen[path] && !yield(path) {
					return false
				}
				seen[path] = true
			}
			return true
		}
		below := func(roots []string, patterns ...string) bool { return offer(l.filesBelow(roots, patterns)...) }
		_ = offer(preferred) &&
			below(filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")), ".") &&
			below([]string{filepath.Join(os.Getenv("HOME"), ownFolder, l.folder)}, wheels) &&
			offer(l.files...) && // the loader looks a bare name up
			below([]string{os.Getenv("VIRTUAL_ENV"), os.Getenv("CONDA_PREFIX")}, "lib", "lib/python*/site-packages/"+wheels) &&
			below(pythonPath(ctx), wheels) &&
			below([]string{cmp.Or(os.Getenv("CUDA_HOME"), os.Getenv("CUDA_PATH"), "/usr/local/cuda")}, "lib64", "lib")
	}
}

// filesBelow lists the library's files in the folders that match. It skips roots that are not absolute.
func (l *Library) filesBelow(roots, patterns []string) (paths []string) {
	for _, root := range roots {
		if !filepath.IsAbs(root) {
			continue
		}
		for _, pattern := range patterns {
			for _, file := range l.files {
				matches, _ := fs.Glob(os.DirFS(root), filepath.Join(pattern, file)) // the patterns are well formed
				for _, match := range matches {
					paths = append(paths, filepath.Join(root, match))
				}
			}
		}
	}
	return paths
}

func pythonPath(ctx context.Context) []string {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	output, _ := exec.CommandContext(ctx, "python3", "-c", `import sys; print(*sys.path, sep="\n")`).Output() // Python is optional
	return strings.Split(string(output), "\n")
}
