package kernels

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"gpubench-tui/internal/cards"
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

func TestPTXIsUpToDate(t *testing.T) {
	testenv.Arithmetic(t)
	testenv.Need(t, "GPUBENCH_NVRTC", "the prefix of conda's cuda-nvrtc 12.0.76")
	t.Parallel()
	fresh := t.TempDir()
	if output, err := exec.Command("go", "run", "./compile", ".", fresh).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	committed := list(t, modules, "ptx/*")
	if made := list(t, os.DirFS(fresh), "*"); len(made) != len(committed) {
		t.Errorf("%v do not match %v", committed, made)
	}
	for _, name := range committed {
		want, err := os.ReadFile(filepath.Join(fresh, filepath.Base(name)))
		if got, _ := modules.ReadFile(name); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is stale: run go generate", name)
		}
	}
}

// Maxwell stands for the oldest GPUs that the PTX is for, and the rest for those that people rent.
func TestPTXAssemblesWithoutSpills(t *testing.T) {
	testenv.Arithmetic(t)
	ptxas := filepath.Join(testenv.Need(t, "GPUBENCH_CUDA", "the prefix of conda's cuda-nvcc-tools 12.9"), "bin", "ptxas")
	t.Parallel()
	entries, target := regexp.MustCompile(`\.entry (\w+)`), regexp.MustCompile(`\.target sm_(\d+)`)
	for _, compute := range []int{52, 75, 80, 89, 90, 120} {
		t.Run(fmt.Sprint("sm_", compute), func(t *testing.T) {
			t.Parallel()
			for _, name := range list(t, modules, "ptx/*") {
				module := strings.TrimSuffix(path.Base(name), ".ptx.gz")
				text, err := PTX(module)
				if err != nil {
					t.Fatal(err)
				}
				least, _ := strconv.Atoi(target.FindStringSubmatch(text)[1])
				if strings.Contains(module, "_f16") {
					least = max(least, cards.Volta)
				}
				if least > compute || least == cards.Turing && compute >= cards.Ampere { // the card never loads it
					continue
				}
				for _, entry := range entries.FindAllStringSubmatch(text, -1) {
					assemble(t, ptxas, compute, Kernel{Module: module, Name: entry[1]})
				}
			}
		})
	}
}

// assemble gives ptxas the same text that the driver gets.
func assemble(t *testing.T, ptxas string, compute int, kernel Kernel) {
	text, err := kernel.PTX()
	source := filepath.Join(t.TempDir(), "kernel.ptx")
	if err := errors.Join(err, os.WriteFile(source, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	output, err := exec.Command(ptxas, "-v", fmt.Sprint("-arch=sm_", compute), "-o", source+".cubin", source).CombinedOutput()
	if fits := regexp.MustCompile(`for ` + kernel.Name + `\s+0 bytes stack frame`); err != nil || !fits.Match(output) || bytes.Count(output, []byte("stack frame")) != 1 {
		t.Errorf("%s does not assemble alone, or does not fit in registers: %v\n%s", kernel.Name, err, output)
	}
}
