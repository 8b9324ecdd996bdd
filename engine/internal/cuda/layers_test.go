package cuda

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestEachLayerImportsOnlyThoseBelowIt(t *testing.T) {
	const root = "gpubench-tui/engine/internal/cuda"
	layers := []string{"", "probe", "replicas", "session", "tune", "cudatest", "gpu", "lower", "kernels", "lib"}
	depth := func(path string) int {
		folder, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(path, root), "/"), "/")
		return slices.Index(layers, folder)
	}
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	must(t, err)
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		if depth(paths[0]) < 0 {
			t.Errorf("%s is in no layer", paths[0])
		}
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, root) && depth(imported) < depth(paths[0]) {
				t.Errorf("%s imports %s", paths[0], imported)
			}
		}
	}
}
