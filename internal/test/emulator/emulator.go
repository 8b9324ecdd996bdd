// Package emulator runs tests on emulated GPUs. The libraries, in testdata, are
// built by scripts/with-emulated-gpu and described in docs/dev/emulator.md. Only tests
// may import this package.
package emulator

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

// childVariable holds the name of the test that a child process is for.
const childVariable = "GPUBENCH_EMULATED_TEST"

// These begin the settings that add stand-ins for NVIDIA's optional libraries. Each goes on with
// "on", or with the rules that testdata/standin/rules.h lists. Both may be set at once.
const (
	CuDNN    = "GPUBENCH_EMULATED_CUDNN="
	CuBLASLt = "GPUBENCH_EMULATED_CUBLASLT="
)

// packageFolder is where go test starts a test binary.
var packageFolder, _ = os.Getwd()

// Env returns what to add to a child process's environment so that it sees
// this many emulated GPUs; with 0 it sees a driver that finds none. Settings
// are whole assignments, such as "GPUBENCH_EMULATED_MEMORY=1000000".
func Env(tb testing.TB, gpus int, settings ...string) []string {
	tb.Helper()
	switched := func(library string) string {
		if slices.ContainsFunc(settings, func(s string) bool { return strings.HasPrefix(s, library) }) {
			return library + "on"
		}
		return library
	}
	path, err := libraryPath(switched(CuDNN), switched(CuBLASLt))
	if err != nil {
		tb.Fatal(err)
	}
	return append([]string{"LD_LIBRARY_PATH=" + path, fmt.Sprint("GPUBENCH_EMULATED_GPUS=", gpus)}, settings...)
}

// Inside lets a test use emulated GPUs in its own process, which the loader
// only allows from a process's start:
//
//	if !emulator.Inside(t, 1) {
//		return
//	}
//
// It is Rerun with the environment of Env.
func Inside(t *testing.T, gpus int, settings ...string) bool {
	t.Helper()
	return isChild() || Rerun(t, Env(t, gpus, settings...)...)
}

// Rerun runs a test or subtest again, alone, in a child process with additions
// to its environment. It returns true in the child. In the parent it returns
// false once the child has ended, and the test has the child's outcome.
func Rerun(t *testing.T, env ...string) bool {
	t.Helper()
	if isChild() {
		return true
	}
	binary, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	child := exec.CommandContext(t.Context(), binary, "-test.v", "-test.timeout=9m", "-test.run="+pattern,
		fmt.Sprint("-test.short=", testing.Short()))
	child.Dir = packageFolder
	// Under -race a process otherwise sleeps for a second as it exits.
	child.Env = slices.Concat([]string{"GORACE=atexit_sleep_ms=0"}, os.Environ(), env, []string{childVariable + "=" + t.Name()})
	output, err := child.CombinedOutput()
	switch {
	case err == nil && bytes.Contains(output, []byte("--- PASS: "+t.Name()+" ")):
		t.Logf("%s", output)
	case err == nil && bytes.Contains(output, []byte("--- SKIP: "+t.Name()+" ")):
		t.Skipf("%s", output)
	default:
		t.Errorf("in a child process (%v):\n%s", err, output)
	}
	return false
}

func isChild() bool { return os.Getenv(childVariable) != "" }

// builds holds a function that builds once, for each choice of stand-ins.
var builds sync.Map

func libraryPath(settings ...string) (string, error) {
	once, _ := builds.LoadOrStore(strings.Join(settings, " "), sync.OnceValues(func() (string, error) { return build(settings) }))
	return once.(func() (string, error))()
}

func build(settings []string) (string, error) {
	root := packageFolder
	for !exists(filepath.Join(root, "go.mod")) && root != filepath.Dir(root) {
		root = filepath.Dir(root)
	}
	// go test keeps a result until a file that the test itself looked at changes.
	for _, pattern := range []string{"scripts/with-*", "internal/test/emulator/testdata/*/*", "engine/internal/cuda/kernels/*", "engine/internal/cuda/lib/*/*"} {
		if _, err := filepath.Glob(filepath.Join(root, pattern)); err != nil {
			return "", err
		}
	}
	var messages bytes.Buffer
	script := exec.Command(filepath.Join(root, "scripts", "with-emulated-gpu"), "printenv", "LD_LIBRARY_PATH")
	script.Env, script.Stderr = append(os.Environ(), settings...), &messages
	path, err := script.Output()
	if err != nil {
		return "", fmt.Errorf("building the emulated GPU, which needs g++: %w\n%s", err, &messages)
	}
	return strings.TrimSuffix(string(path), "\n"), nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
