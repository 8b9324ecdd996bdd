// Package nvlib says what the GPU path needs of NVIDIA's software, and finds the optional libraries:
// cuDNN, cuBLASLt and NCCL. A broken cuDNN aborts whoever calls it, so a child process does.
package nvlib

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"gpubench-tui/internal/text"
	"gpubench-tui/internal/version"
)

// Library is one of them.
type Library struct {
	name    string
	files   []string // its sonames, the newest first
	folder  string   // below ownFolder
	install string
	repair  string
}

// The libraries.
var (
	CuDNN    = &Library{"cuDNN", []string{"libcudnn.so.9"}, "cudnn", InstallCuDNN, RepairCuDNN}
	CuBLASLt = &Library{"cuBLASLt", []string{"libcublasLt.so.13", "libcublasLt.so.12"}, "cublas", InstallCuBLASLt, RepairCuBLASLt}
	NCCL     = &Library{"NCCL", []string{"libnccl.so.2"}, "nccl", InstallNCCL, RepairNCCL}
)

// Found is a copy of a library that loads and answers.
type Found struct {
	Path, Version string

	number int // the version, as the library gives it
	// The major versions of CUDA that it was built for, and that the driver runs. 0 is unknown.
	cudaMajor, driverCUDAMajor int
	cuBLASLt                   string // the path of the one that a cuDNN opens
}

// ErrNotFound means that there is no copy at all.
var ErrNotFound = errors.New("not found")

type query struct {
	library *Library
	compute int
}

// answers holds what Find has found, since loading a gigabyte to ask again takes seconds.
var answers sync.Map

// Find returns the first copy that works, and that suits the driver and a GPU of this compute capability: 86 for
// 8.6, or 0 for any. If no copy does, its error is the first's. The error has no remedy; Remedy gives that.
func Find(ctx context.Context, library *Library, compute int) (Found, error) {
	if found, known := answers.Load(query{library, compute}); known {
		return found.(Found), nil
	}
	if !version.HasCgo() { // the child would not answer
		return Found{}, version.ErrNoCgo
	}
	var preferred string
	if library == CuBLASLt {
		// The loader keeps one library of each name, so cuDNN would be handed any other copy that we had opened.
		cuDNN, _ := Find(ctx, CuDNN, compute) // without one, there is no preference
		preferred = cuDNN.cuBLASLt
	}
	var first error
	for path := range library.candidates(ctx, preferred) {
		found, err := probe(ctx, path)
		if err == nil {
			err = library.unfit(found, compute)
		}
		if err == nil {
			answers.Store(query{library, compute}, found)
			return found, nil
		}
		if !errors.Is(err, ErrNotFound) {
			first = cmp.Or(first, err)
		}
	}
	return Found{}, cmp.Or(first, ErrNotFound)
}

// turing is the compute capability of the oldest GPUs that CUDA 13 and cuDNN 9.11 support.
const turing = 75

func beforeTuring(compute int) bool { return compute > 0 && compute < turing }

// unfit says why a copy that loads cannot serve the driver or a GPU.
func (l *Library) unfit(found Found, compute int) error {
	const turingOnlyCUDA, turingOnlyCuDNN = 13, 91100
	switch {
	case found.driverCUDAMajor > 0 && found.cudaMajor > found.driverCUDAMajor:
		return fmt.Errorf("%s %s is built for CUDA %d, and the driver runs only CUDA %d (%s)",
			l.name, found.Version, found.cudaMajor, found.driverCUDAMajor, found.Path)
	case beforeTuring(compute) && (found.cudaMajor >= turingOnlyCUDA || l == CuDNN && found.number >= turingOnlyCuDNN):
		return fmt.Errorf("%s %s has dropped GPUs of compute capability %d.%d (%s)",
			l.name, found.Version, compute/10, compute%10, found.Path)
	}
	return nil
}

// Once returns a function that finds and loads a library for the first GPU that asks, by its compute capability,
// and says for each GPU whether that copy serves it. Its errors are safe to print, and end with the remedy.
func Once(library *Library, load func(path string) error) func(major, minor int) (Found, error) {
	var (
		once   sync.Once
		found  Found
		failed error
	)
	return func(major, minor int) (Found, error) {
		compute := 10*major + minor
		once.Do(func() {
			if found, failed = Find(context.Background(), library, compute); failed == nil {
				failed = load(found.Path)
			}
		})
		switch err := cmp.Or(failed, library.unfit(found, compute)); {
		case errors.Is(err, ErrNotFound):
			return Found{}, fmt.Errorf("%s was %w; %s", library.name, err, library.Remedy(err, compute))
		case err != nil:
			return Found{}, fmt.Errorf("%s; %s", text.Safe(err.Error()), library.Remedy(err, compute))
		}
		return found, nil
	}
}
