package nvlib

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// isolate gives the libraries names of their own, which keep the machine's real ones out of a test.
func isolate(t *testing.T) {
	for _, library := range []*Library{CuDNN, CuBLASLt, NCCL} {
		files := library.files
		library.files = []string{"libgpubench-" + library.folder + ".so.1"}
		t.Cleanup(func() { library.files = files })
	}
	for _, variable := range []string{"HOME", "VIRTUAL_ENV", "CUDA_HOME", "LD_LIBRARY_PATH"} {
		t.Setenv(variable, t.TempDir())
	}
}

// compile builds a shared library at a path that may hold variables.
func compile(t *testing.T, path, source string) string {
	path = os.ExpandEnv(path)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	compiler := exec.CommandContext(t.Context(), "gcc", "-shared", "-fPIC", "-xc", "-", "-o", path)
	compiler.Stdin = strings.NewReader("#include <stdio.h>\n#include <stdlib.h>\n" + source)
	if output, err := compiler.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return path
}

func (l *Library) put(t *testing.T, folder, source string) string {
	return compile(t, folder+"/"+l.files[0], source)
}

func findAfresh(t *testing.T, library *Library, compute int) (Found, error) {
	answers.Clear()
	return Find(t.Context(), library, compute)
}

func wantFound(t *testing.T, library *Library, compute int, path, version string) {
	t.Helper()
	if got, err := findAfresh(t, library, compute); got.Path != path || got.Version != version || err != nil {
		t.Errorf("found %v (%v), want %s at %s", got, err, version, path)
	}
}

func wantError(t *testing.T, library *Library, compute int, ending string) {
	t.Helper()
	if _, err := findAfresh(t, library, compute); err == nil || !strings.HasSuffix(err.Error(), ending) {
		t.Errorf("the error is %v, want %q", err, ending)
	}
}

const sitePackages = "$VIRTUAL_ENV/lib/python3.12/site-packages"

func cuDNN(version, cuda int) string {
	return fmt.Sprintf("size_t cudnnGetVersion() { return %d; } size_t cudnnGetCudartVersion() { return %d000; }", version, cuda)
}

func TestFind(t *testing.T) {
	isolate(t)
	if _, err := findAfresh(t, CuDNN, 0); !errors.Is(err, ErrNotFound) {
		t.Errorf("with no copy, the error is %v", err)
	}
	CuDNN.put(t, sitePackages+"/nvidia/cudnn/lib", `size_t cudnnGetVersion() { puts("no graph library"); abort(); }`)
	wantError(t, CuDNN, 0, "does not work: no graph library")
	wantFound(t, CuDNN, 0, CuDNN.put(t, "$CUDA_HOME/lib64", `size_t cudnnGetVersion() { printf("chatter"); return 92001; }`), "9.20.1")
	wantFound(t, NCCL, 0, NCCL.put(t, "$LD_LIBRARY_PATH", `int ncclGetVersion(int* version) { *version = 2804; return 0; }`), "2.8.4")
	wantFound(t, CuBLASLt, 0, CuBLASLt.put(t, sitePackages+"/nvidia/cu13/lib", `size_t cublasLtGetVersion() { return 130300; }`), "13.3.0")
}

func TestAnUnfitCopyGivesWayToTheNext(t *testing.T) {
	isolate(t)
	driver := func(cuda int) {
		compile(t, "$LD_LIBRARY_PATH/libcuda.so.1", fmt.Sprintf("int cuDriverGetVersion(int* version) { *version = %d040; return 0; }", cuda))
	}
	driver(13)
	newest := CuDNN.put(t, "$LD_LIBRARY_PATH", cuDNN(92000, 13))
	wantFound(t, CuDNN, 75, newest, "9.20.0")
	driver(12)
	wantError(t, CuDNN, 75, "is built for CUDA 13, and the driver runs only CUDA 12 ("+newest+")")
	wantFound(t, CuDNN, 75, CuDNN.put(t, sitePackages+"/nvidia/cudnn/lib", cuDNN(91100, 12)), "9.11.0")
	driver(13)
	wantError(t, CuDNN, 70, "has dropped GPUs of compute capability 7.0 ("+newest+")")
	wantFound(t, CuDNN, 70, CuDNN.put(t, "$CUDA_HOME/lib", cuDNN(91002, 12)), "9.10.2")
}

// Each remedy installs outside every Python environment, in a folder that is searched before them.
func TestRemediesLeavePyTorchAloneAndWork(t *testing.T) {
	isolate(t)
	command := regexp.MustCompile("`pip install --upgrade --target ~(/[^ ]+) '?nvidia-(\\w+)-cu12[^ ]*`")
	for library, source := range map[*Library]string{
		CuDNN:    cuDNN(91002, 12),
		CuBLASLt: "size_t cublasLtGetVersion() { return 91002; }",
		NCCL:     "int ncclGetVersion(int* version) { *version = 91002; return 0; }",
	} {
		var match []string
		for _, err := range []error{ErrNotFound, errors.New("broken")} {
			remedy := library.Remedy(err, 70)
			if match = command.FindStringSubmatch(remedy); match == nil || strings.Count(remedy, "pip ") != 1 {
				t.Fatalf("this may install into an environment: %s", remedy)
			}
			if pinned := strings.Contains(remedy, "<9.11'"); pinned != (library == CuDNN) {
				t.Errorf("for a V100 the remedy is: %s", remedy)
			}
		}
		wheel := "/nvidia/" + match[2] + "/lib"
		library.put(t, sitePackages+wheel, source)
		wantFound(t, library, 70, library.put(t, "$HOME"+match[1]+wheel, source), "9.10.2")
	}
}
