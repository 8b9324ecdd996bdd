package cublaslt

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

func realPrefix(t *testing.T) string {
	return testenv.Need(t, "GPUBENCH_CUDNN", "the prefix of conda's libcudnn-dev and libcublas-dev")
}

func TestDeclarationsMatchTheRealHeader(t *testing.T) {
	folders, _ := filepath.Glob(filepath.Join(realPrefix(t), "targets", "*", "include"))
	compile := exec.Command("gcc", "-std=c11", "-fsyntax-only", "-Werror", "-I.", "testdata/check.c")
	compile.Env = append(os.Environ(), "C_INCLUDE_PATH="+strings.Join(folders, ":"))
	if output, err := compile.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestTheRealLibraryLoadsAndLacksOnlyAGPU(t *testing.T) {
	if !emulator.Rerun(t, "LD_LIBRARY_PATH="+filepath.Join(realPrefix(t), "lib"), "CUDA_VISIBLE_DEVICES=") {
		return
	}
	const want = "does not start: cublasLtCreate gave CUBLAS_STATUS_"
	if _, err := Open(driver.Properties{Major: 9}); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

const productVariable = "GPUBENCH_LOGGED_PRODUCT"

// TestMain makes calls with a null handle, if asked to. The real cuBLASLt logs their arguments, and may then crash.
func TestMain(m *testing.M) {
	p := Product{Rows: 5, Columns: 7, Depth: 19}
	if _, err := fmt.Sscan(os.Getenv(productVariable), &p.Precision, &p.Out, &p.TransposeA, &p.TransposeB); err != nil {
		os.Exit(m.Run())
	}
	if err := load(filepath.Join(os.Getenv("GPUBENCH_CUDNN"), "lib", "libcublasLt.so.13")); err != nil {
		panic(err)
	}
	matmul, err := (&Handle{}).Describe(p)
	if err != nil {
		panic(err)
	}
	fmt.Println(matmul.Algorithms(4096 + 128))
	fmt.Println(Algorithm{matmul: matmul, workspaceBytes: 4096}.Run(nil, Operands{A: 0xa000, B: 0xb000, C: 0xc000, Workspace: 0xd080}))
}

func TestTheRealLibraryLogsWhatWeMeanToPass(t *testing.T) {
	realPrefix(t)
	// To cuBLASLt, its A is our B, and rows are columns.
	common := []string{
		"maxWorkspaceSizeinBytes=4096 minBytesAlignmentA=128 minBytesAlignmentB=128 minBytesAlignmentC=128 minBytesAlignmentD=128]",
		" A=0XB000 ", " B=0XA000 ", " C=0XC000 ", " D=0XC000 ", " workSpace=0XD100 workSpaceSizeInBytes=4096 ",
	}
	for _, c := range []struct {
		product Product
		wants   []string
	}{
		{Product{Precision: dtype.Full}, []string{
			"Adesc=[type=R_32F rows=7 cols=19 ld=7] Bdesc=[type=R_32F rows=19 cols=5 ld=19]",
			"Ddesc=[type=R_32F rows=7 cols=5 ld=7]", "[computeType=COMPUTE_32F scaleType=R_32F]",
		}},
		{Product{Precision: dtype.TF32}, []string{"[computeType=COMPUTE_32F_FAST_TF32 scaleType=R_32F]"}},
		{Product{Precision: dtype.BFloat, Out: dtype.BF16, TransposeA: true}, []string{
			"Bdesc=[type=R_16BF rows=5 cols=19 ld=5]", "Ddesc=[type=R_16BF ",
			"reductionSchemeMask=REDUCTION_SCHEME_COMPUTE_TYPE ", "[computeType=COMPUTE_32F scaleType=R_32F transb=OP_T]",
		}},
		{Product{Precision: dtype.Half, Out: dtype.F32, TransposeB: true}, []string{
			"Adesc=[type=R_16F rows=19 cols=7 ld=19]", "Ddesc=[type=R_32F ", "[computeType=COMPUTE_32F scaleType=R_32F transa=OP_T]",
		}},
	} {
		p, child := c.product, exec.CommandContext(t.Context(), os.Args[0])
		child.Env = append(os.Environ(), "CUBLASLT_LOG_LEVEL=5",
			fmt.Sprintf("%s=%d %d %t %t", productVariable, p.Precision, p.Out, p.TransposeA, p.TransposeB))
		output, _ := child.Output()
		for _, want := range append(c.wants, common...) {
			if !strings.Contains(string(output), want) {
				t.Errorf("in %s, the log lacks %q:\n%s", p.Precision, want, output)
			}
		}
	}
}
