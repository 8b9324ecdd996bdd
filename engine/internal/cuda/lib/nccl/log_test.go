package nccl

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

// written returns what reaches a file descriptor during a call.
func written(t *testing.T, descriptor int, call func()) string {
	file, err := os.Create(filepath.Join(t.TempDir(), "output"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	saved, err := unix.Dup(descriptor)
	if err != nil || unix.Dup3(int(file.Fd()), descriptor, 0) != nil {
		t.Fatal("cannot redirect descriptor ", descriptor)
	}
	call()
	if err := unix.Dup3(saved, descriptor, 0); err != nil {
		t.Fatal(err)
	}
	content, _ := os.ReadFile(file.Name())
	return string(content)
}

func TestTheLogIsQuotedOnFailureAndStaysOutOfTheOutput(t *testing.T) {
	for _, library := range []string{"emulated", "real"} {
		for _, level := range []string{"", "INFO"} {
			t.Run(library+level, func(t *testing.T) {
				env := emulator.Env(t, 2, "GPUBENCH_EMULATED_FAIL=ncclCommInitAll:1:2")
				if library == "real" { // it fails for want of a GPU
					env = []string{"LD_LIBRARY_PATH=" + filepath.Join(testenv.Need(t, "GPUBENCH_NCCL", wanted), "lib"), "CUDA_VISIBLE_DEVICES="}
				}
				if !emulator.Rerun(t, append(env, "NCCL_DEBUG="+level, "NCCL_DEBUG_FILE=")...) {
					return
				}
				var err error
				var stdout string
				stderr := written(t, unix.Stderr, func() {
					stdout = written(t, unix.Stdout, func() {
						if err = Load(); err == nil {
							_, err = Connect([]int{0, 1})
						}
					})
				})
				t.Log(err, stderr)
				if asked := level != ""; err == nil || stdout != "" ||
					strings.Contains(err.Error(), `after it logged "`) == asked || strings.Contains(stderr, "NCCL WARN") != asked {
					t.Errorf("the error is %v, with %q on stdout and %q on stderr", err, stdout, stderr)
				}
				if later := check("a later call", 2); strings.Contains(later.Error(), "logged") || os.Getenv("NCCL_DEBUG") != level {
					t.Errorf("a later error is %v, and other programs would get NCCL_DEBUG=%s", later, os.Getenv("NCCL_DEBUG"))
				}
			})
		}
	}
}
