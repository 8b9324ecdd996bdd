package nvlib

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A name of its own keeps the machine's real libraries out of the test.
const fake Library = "libgpubench-fake.so.1"

func install(t *testing.T, folder, source string) string {
	path := filepath.Join(folder, string(fake))
	if err := os.MkdirAll(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	compiler := exec.CommandContext(t.Context(), "gcc", "-shared", "-fPIC", "-xc", "-", "-o", path)
	compiler.Stdin = strings.NewReader("#include <stdio.h>\n#include <stdlib.h>\n" + source)
	if output, err := compiler.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return path
}

func TestFind(t *testing.T) {
	venv, toolkit, onPath := t.TempDir(), t.TempDir(), t.TempDir()
	t.Setenv("VIRTUAL_ENV", venv)
	t.Setenv("CUDA_HOME", toolkit)
	t.Setenv("LD_LIBRARY_PATH", onPath)
	if _, err := Find(t.Context(), fake); !errors.Is(err, ErrNotFound) {
		t.Errorf("with no copy, the error is %v", err)
	}

	install(t, venv+"/lib/python3.12/site-packages/nvidia/cudnn/lib", `size_t cudnnGetVersion() { puts("no graph library"); abort(); }`)
	if _, err := Find(t.Context(), fake); err == nil || !strings.HasSuffix(err.Error(), "does not work: no graph library") {
		t.Errorf("with one that aborts, the error is %v", err)
	}

	for _, c := range []struct{ folder, source, version string }{
		{toolkit + "/lib64", `size_t cudnnGetVersion() { printf("chatter"); return 92001; }`, "9.20.1"},
		{onPath, `int ncclGetVersion(int* version) { *version = 2804; return 0; }`, "2.8.4"},
	} {
		want := Found{install(t, c.folder, c.source), c.version}
		if got, err := Find(t.Context(), fake); got != want || err != nil {
			t.Errorf("found %v (%v), want %v", got, err, want)
		}
	}
}
