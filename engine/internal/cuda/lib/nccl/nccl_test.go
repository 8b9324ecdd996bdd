package nccl

import (
	"os/exec"
	"path/filepath"
	"testing"

	"gpubench-tui/internal/test/testenv"
)

const wanted = "the prefix of conda's nccl"

func TestDeclarationsMatchTheRealHeader(t *testing.T) {
	prefix := testenv.Need(t, "GPUBENCH_NCCL", wanted)
	toolkit, _ := filepath.Glob(filepath.Join(testenv.Need(t, "GPUBENCH_CUDA", "the prefix of conda's cuda-cudart-dev"), "targets", "*", "include"))
	if len(toolkit) == 0 {
		t.Fatal("GPUBENCH_CUDA has no headers")
	}
	compile := exec.Command("gcc", "-std=c11", "-fsyntax-only", "-Werror", "-I.", "-isystem", filepath.Join(prefix, "include"),
		"-isystem", toolkit[0], "testdata/check.c")
	if output, err := compile.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestRealLibraryHasEverySymbol(t *testing.T) {
	if err := open(filepath.Join(testenv.Need(t, "GPUBENCH_NCCL", wanted), "lib", "libnccl.so.2")); err != nil {
		t.Fatal(err)
	}
	const want = "NCCL error 2 in a call: unhandled system error"
	if got := check("a call", 2).Error(); got[:len(want)] != want {
		t.Errorf("got %q", got)
	}
}
