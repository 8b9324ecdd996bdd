package kernels

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"gpubench-tui/internal/test/testenv"
)

func list(t *testing.T, files fs.FS, pattern string) []string {
	t.Helper()
	names, err := fs.Glob(files, pattern)
	if err != nil || len(names) == 0 {
		t.Fatalf("nothing matches %s: %v", pattern, err)
	}
	return names
}

func TestFind(t *testing.T) {
	if name, _, err := Find("max_pool_4"); name != "pool.ptx" || err != nil {
		t.Errorf("got %q, %v", name, err)
	}
	if name, _, err := Find("max_pool"); err == nil {
		t.Errorf("part of a name was found in %s", name)
	}
}

func TestPTXIsUpToDate(t *testing.T) {
	testenv.Need(t, "GPUBENCH_NVRTC", "the prefix of conda's cuda-nvrtc 12.0.76")
	t.Parallel()
	fresh := t.TempDir()
	if output, err := exec.Command("go", "run", "./compile", ".", fresh).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	committed := list(t, modules, "ptx/*")
	if sources := list(t, os.DirFS("."), "*.cu"); len(sources) != len(committed) {
		t.Errorf("%v do not match %v", committed, sources)
	}
	for _, name := range committed {
		want, err := os.ReadFile(filepath.Join(fresh, filepath.Base(name)))
		if got, _ := modules.ReadFile(name); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is stale: run go generate", name)
		}
	}
}

// Maxwell, Turing, Hopper and Blackwell span the GPUs that the PTX is for.
func TestPTXAssemblesWithoutSpills(t *testing.T) {
	prefix := testenv.Need(t, "GPUBENCH_CUDA", "the prefix of conda's cuda-nvcc-tools 12.9")
	t.Parallel()
	frames := regexp.MustCompile(`for (\w+)\s+(\d+) bytes stack frame.*`)
	for _, arch := range []string{"sm_52", "sm_75", "sm_90", "sm_120"} {
		t.Run(arch, func(t *testing.T) {
			t.Parallel()
			for _, name := range list(t, modules, "ptx/*") {
				ptxas := exec.Command(filepath.Join(prefix, "bin", "ptxas"), "-v", "-arch="+arch, "-o", filepath.Join(t.TempDir(), "cubin"), name)
				output, err := ptxas.CombinedOutput()
				kernels := frames.FindAllSubmatch(output, -1)
				if err != nil || len(kernels) == 0 {
					t.Fatalf("%s: %v\n%s", name, err, output)
				}
				for _, kernel := range kernels {
					if string(kernel[2]) != "0" {
						t.Errorf("%s does not fit in registers: %s", kernel[1], kernel[0])
					}
				}
			}
		})
	}
}
