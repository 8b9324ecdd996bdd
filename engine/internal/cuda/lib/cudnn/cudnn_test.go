package cudnn

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

func realPrefix(t *testing.T) string {
	return testenv.Need(t, "GPUBENCH_CUDNN", "the prefix of conda's libcudnn-dev")
}

func TestDeclarationsMatchTheRealHeader(t *testing.T) {
	cuda := testenv.Need(t, "GPUBENCH_CUDA", "the prefix of conda's cuda-cudart-dev and cuda-crt-dev")
	folders, _ := filepath.Glob(filepath.Join(cuda, "targets", "*", "include"))
	compile := exec.Command("gcc", "-std=c11", "-fsyntax-only", "-Werror", "-I.", "-I"+filepath.Join(realPrefix(t), "include"), "testdata/check.c")
	compile.Env = append(os.Environ(), "CPATH="+strings.Join(folders, ":"))
	if output, err := compile.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

const passVariable = "GPUBENCH_LOGGED_PASS"

// TestMain makes one call with a null handle, if asked to. The real cuDNN logs its arguments, and may then crash.
func TestMain(m *testing.M) {
	var pass Pass
	var precision dtype.Precision
	if _, err := fmt.Sscan(os.Getenv(passVariable), &pass, &precision); err != nil {
		os.Exit(m.Run())
	}
	if err := load(filepath.Join(os.Getenv("GPUBENCH_CUDNN"), "lib", "libcudnn.so.9")); err != nil {
		panic(err)
	}
	window := ops.Window{Height: 5, Width: 4, StrideH: 2, StrideW: 3, PadH: 1, PadW: 0}
	conv, err := (&Handle{}).Describe(pass, window.Slide(ops.Shape{N: 6, H: 17, W: 31, C: 7}, 9), precision)
	if err != nil {
		panic(err)
	}
	algorithm := Algorithm{conv, passes[pass].algorithms[0], 4096}
	fmt.Println(algorithm.run(Operands{X: 0xa000, Filters: 0xb000, Y: 0xc000, Workspace: 0xd000}))
}

// logged turns a call in cuDNN's log into "name=value ...", with a descriptor's fields after its name.
func logged(output, call string) string {
	_, log, _ := strings.Cut(output, call+"() called:")
	log, _, _ = strings.Cut(log, "Time:")
	var arguments []string
	for _, match := range regexp.MustCompile(`i! +(\w+): (?:.*(?:val|addr)=([^ ;]+))?`).FindAllStringSubmatch(log, -1) {
		arguments = append(arguments, match[1]+"="+match[2])
	}
	return strings.Join(arguments, " ") + " "
}

func TestTheRealLibraryLogsWhatWeMeanToPass(t *testing.T) {
	realPrefix(t)
	common := []string{
		"alpha=1.000000", "beta=0.000000", "workSpace=0xd000 workSpaceSizeInBytes=4096",
		"mode=CUDNN_CROSS_CORRELATION dataType=CUDNN_DATA_FLOAT", "padA=[1,0] strideA=[2,3] dilationA=[1,1] groupCount=1",
	}
	for _, c := range []struct {
		pass                      Pass
		precision                 dtype.Precision
		dataType, math, algorithm string
		x, w, y                   string
	}{
		{Forward, dtype.Full, "FLOAT", "FMA", "FWD_ALGO_IMPLICIT_PRECOMP_GEMM", "x", "w", "y"},
		{InputGrad, dtype.TF32, "FLOAT", "DEFAULT", "BWD_DATA_ALGO_1", "dx", "w", "dy"},
		{FilterGrad, dtype.BFloat, "BFLOAT16", "TENSOR_OP", "BWD_FILTER_ALGO_1", "x", "dw", "dy"},
		{Forward, dtype.Half, "HALF", "TENSOR_OP", "FWD_ALGO_IMPLICIT_PRECOMP_GEMM", "x", "w", "y"},
	} {
		child := exec.CommandContext(t.Context(), os.Args[0])
		child.Env = append(os.Environ(), fmt.Sprintf("%s=%d %d", passVariable, c.pass, c.precision), "CUDNN_LOGLEVEL_DBG=3", "CUDNN_LOGDEST_DBG=stdout")
		output, _ := child.Output()
		got, typed := logged(string(output), passes[c.pass].call), "Desc= dataType=CUDNN_DATA_"+c.dataType
		for _, want := range append([]string{
			// cuDNN lists dimensions as NCHW, whatever their strides.
			c.x + typed + " nbDims=4 dimA=[6,7,17,31] strideA=[3689,1,217,7] " + c.x + "Data=0xa000",
			c.w + typed, "dimA=[9,7,5,4] format=CUDNN_TENSOR_NHWC " + c.w + "Data=0xb000",
			c.y + typed + " nbDims=4 dimA=[6,9,8,10] strideA=[720,1,90,9] " + c.y + "Data=0xc000",
			"CUDNN_" + c.math + "_MATH", c.algorithm,
		}, common...) {
			if !strings.Contains(got, want+" ") {
				t.Errorf("%s in %s was not given %s, but %s", passes[c.pass].call, c.precision, want, got)
			}
		}
	}
}

// A real cuDNN that lacks any part of itself is found out before it can abort this process.
func TestAHalfInstalledLibraryIsExplained(t *testing.T) {
	folder := filepath.Join(realPrefix(t), "lib")
	for lost, want := range map[string]string{
		"graph": "does not work", "ops": "does not work", "cnn": "does not work",
		"heuristic": "needs libcudnn_heuristic", "precompiled": "needs libcudnn_engines_precompiled", "cublasLt": "needs libcublasLt",
		"nothing": "does not start: cudnnCreate gave CUDNN_STATUS_", // it has every symbol, and lacks only a GPU
	} {
		t.Run(lost, func(t *testing.T) {
			half := t.TempDir()
			files, _ := filepath.Glob(filepath.Join(folder, "libcu*.so.*"))
			for _, file := range files {
				if strings.Contains(filepath.Base(file), lost) {
					continue
				}
				if err := os.Symlink(file, filepath.Join(half, filepath.Base(file))); err != nil {
					t.Fatal(err)
				}
			}
			if !emulator.Rerun(t, "LD_LIBRARY_PATH="+half, "CUDA_VISIBLE_DEVICES=", "PATH=", "VIRTUAL_ENV=", "CONDA_PREFIX=", "CUDA_HOME="+half, "HOME="+half) {
				return
			}
			if _, err := Open(driver.Properties{Major: 9}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want an error with %q", err, want)
			}
		})
	}
}
