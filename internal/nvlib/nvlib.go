// Package nvlib says what the GPU path needs of NVIDIA's software, and finds the optional
// libraries, cuDNN and NCCL. A broken cuDNN aborts whoever calls it, so a child process does.
package nvlib

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Library is the file name of one.
type Library string

// The libraries.
const (
	CuDNN Library = "libcudnn.so.9"
	NCCL  Library = "libnccl.so.2"
)

// The remedies for a library that is absent, and for one that is broken.
const (
	InstallNCCL  = "install it with `pip install nvidia-nccl-cu12`, or put its folder in LD_LIBRARY_PATH"
	InstallCuDNN = "install it with `pip install nvidia-cudnn-cu12`, or put its folder in LD_LIBRARY_PATH"
	RepairCuDNN  = "reinstall it with `pip install --force-reinstall nvidia-cudnn-cu12`"
)

// Found is a copy of a library that loads and answers.
type Found struct{ Path, Version string }

// ErrNotFound means that there is no copy at all.
var ErrNotFound = errors.New("not found")

// patience is for a library of a gigabyte on a cold network disk.
const patience = 20 * time.Second

// Find returns the first copy that works. If there are only broken ones, its error is the first's.
func Find(ctx context.Context, library Library) (Found, error) {
	var broken error
	for path := range candidates(ctx, library) {
		found, err := probe(ctx, path)
		if err == nil {
			return found, nil
		}
		if !errors.Is(err, ErrNotFound) {
			broken = cmp.Or(broken, err)
		}
	}
	return Found{}, cmp.Or(broken, ErrNotFound)
}

// candidates yields the bare name, which the loader looks up, and then the files in the usual places.
func candidates(ctx context.Context, library Library) iter.Seq[string] {
	return func(yield func(string) bool) {
		below := func(root string, patterns ...string) bool {
			for _, pattern := range patterns {
				if !filepath.IsAbs(root) {
					break
				}
				matches, _ := fs.Glob(os.DirFS(root), pattern+"/"+string(library)) // the patterns are well formed
				for _, match := range matches {
					if !yield(filepath.Join(root, match)) {
						return false
					}
				}
			}
			return true
		}
		const wheels = "nvidia/*/lib"
		if !yield(string(library)) {
			return
		}
		for _, environment := range []string{os.Getenv("VIRTUAL_ENV"), os.Getenv("CONDA_PREFIX")} {
			if !below(environment, "lib", "lib/python*/site-packages/"+wheels) {
				return
			}
		}
		for _, packages := range pythonPath(ctx) {
			if !below(packages, wheels) {
				return
			}
		}
		below(cmp.Or(os.Getenv("CUDA_HOME"), os.Getenv("CUDA_PATH"), "/usr/local/cuda"), "lib64", "lib")
	}
}

func pythonPath(ctx context.Context) []string {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	output, _ := exec.CommandContext(ctx, "python3", "-c", `import sys; print(*sys.path, sep="\n")`).Output() // Python is optional
	return strings.Split(string(output), "\n")
}

func probe(ctx context.Context, path string) (Found, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	child := exec.CommandContext(ctx, "/proc/self/exe")
	child.Env = append(os.Environ(), probeVariable+"="+path)
	var messages bytes.Buffer
	child.Stderr = &messages
	output, err := child.Output()
	// cuDNN may print to stdout too, so the answer is the last line.
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	digits, resolved, _ := strings.Cut(lines[len(lines)-1], " ")
	number, notANumber := strconv.Atoi(digits)
	if err == nil && notANumber == nil {
		return Found{Path: resolved, Version: spell(number)}, nil
	}
	why, _, _ := strings.Cut(strings.TrimSpace(messages.String()+string(output)), "\n")
	if strings.HasPrefix(why, path+": cannot open shared object file") {
		return Found{}, ErrNotFound
	}
	return Found{}, fmt.Errorf("%s does not work: %s", path, cmp.Or(why, fmt.Sprint(err)))
}

func spell(number int) string {
	perMajor := 10000
	if number < 10000 { // NCCL before 2.9
		perMajor = 1000
	}
	return fmt.Sprintf("%d.%d.%d", number/perMajor, number%perMajor/100, number%100)
}
