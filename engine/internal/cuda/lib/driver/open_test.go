package driver

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

func wantWords(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, want := range words {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
}

func TestOpenGivesCauseAndRemedy(t *testing.T) {
	for name, c := range map[string]struct {
		gpus          int
		setting       string
		cause, remedy string
	}{
		"no device":   {0, "", "finds no GPU", "nvidia-smi"},
		"all hidden":  {2, "CUDA_VISIBLE_DEVICES=", `CUDA_VISIBLE_DEVICES=""`, "unset it"},
		"bad index":   {2, "CUDA_VISIBLE_DEVICES=2\x1b", `CUDA_VISIBLE_DEVICES="2\x1b"`, "unset it"},
		"named twice": {2, "CUDA_VISIBLE_DEVICES=0,0", "error 101 in cuInit", "each GPU once"},
		"old driver":  {1, "GPUBENCH_EMULATED_CUDA_VERSION=11040", "too old: it supports CUDA 11.4", "525"},
		"mismatch":    {1, "GPUBENCH_EMULATED_FAIL=cuInit:1:803", "error 803 in cuInit", "reboot"},
		"unheard of":  {1, "GPUBENCH_EMULATED_FAIL=cuInit:1:998", "error 998 in cuInit", "unknown to this driver"},
	} {
		t.Run(name, func(t *testing.T) {
			if emulator.Inside(t, c.gpus, strings.Fields(c.setting)...) {
				_, err := Open()
				wantWords(t, err, c.cause, c.remedy)
			}
		})
	}
}

func TestOpenWithoutADriver(t *testing.T) {
	// The loader gives up at a library that it finds and cannot read, so this hides a real one too.
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "libcuda.so.1"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat("/usr/lib/wsl/lib/libcuda.so.1"); err == nil {
		t.Skip("WSL2's driver cannot be hidden")
	}
	if emulator.Rerun(t, "LD_LIBRARY_PATH="+folder) {
		_, err := Open()
		wantWords(t, err, "no NVIDIA driver", "libcuda.so.1", "525 or newer")
	}
}

// Open only gets as far as cuInit if the library has every symbol.
func TestRealLibraryLoadsAndFindsNoDevice(t *testing.T) {
	prefix := testenv.Need(t, "GPUBENCH_CUDA_COMPAT", "the prefix of conda's cuda-compat-impl")
	if emulator.Rerun(t, "LD_LIBRARY_PATH="+filepath.Join(prefix, "cuda-compat"), "CUDA_VISIBLE_DEVICES=") {
		_, err := Open()
		wantWords(t, err, "finds no GPU")
	}
}

func TestDescribeFollowsVisibleDevices(t *testing.T) {
	if !emulator.Inside(t, 3, "CUDA_VISIBLE_DEVICES=2,0", "GPUBENCH_EMULATED_COMPUTE=37", "GPUBENCH_EMULATED_MEMORY=5000000000") {
		return
	}
	gpus := must(must(Open()).Describe())
	want := Properties{
		Name: "Emulated GPU", UUID: "GPU-e0e1e2e3-e4e5-e6e7-e8e9-eaebecedee02",
		Major: 3, Minor: 7, Multiprocessors: 1, ClockMHz: 1500, MemoryBytes: 5e9,
	}
	if len(gpus) != 2 || gpus[0] != want {
		t.Errorf("got %+v, want two, the first %+v", gpus, want)
	}
	wantWords(t, want.Unusable(), "compute capability 3.7", "--device cpu")
	if err := (Properties{Major: 5}).Unusable(); err != nil {
		t.Errorf("compute capability 5.0: %v", err)
	}
}

func TestDeclarationsMatchTheRealHeader(t *testing.T) {
	prefix := testenv.Need(t, "GPUBENCH_CUDA", "the prefix of conda's cuda-nvcc-tools and cuda-cudart-dev")
	headers, _ := filepath.Glob(filepath.Join(prefix, "targets", "*", "include", "cuda.h"))
	if len(headers) == 0 {
		t.Fatalf("no cuda.h under %s", prefix)
	}
	compile := exec.Command("gcc", "-std=c11", "-fsyntax-only", "-Werror", "-I.", "-I"+filepath.Dir(headers[0]), "testdata/check.c")
	if output, err := compile.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
