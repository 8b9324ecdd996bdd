// Package tune chooses the kernels of a program on the GPU that will run it. It checks each
// fast kernel against the plain float32 ones, drops any that is wrong or does not load,
// and races cuDNN and cuBLASLt against the built-in products.
package tune

import (
	"context"
	"fmt"
	"maps"
	"sync"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/gpu"
	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/cuda/lower"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/plan"
)

// Tuner holds what has been learnt about one GPU's kernels. It lasts as
// long as the process, so that repeats and probes run the same kernels.
type Tuner struct {
	GPU *gpu.GPU

	starting  sync.Mutex
	libraries []*library // nil until a program wants them

	mu      sync.Mutex
	dropped map[dtype.Precision]kernels.Dropped
	races   map[string]race // by problem

	// Only the GPU's thread uses these.
	passed  map[string]bool // by problem and kernels
	trusted map[kernels.Kernel]bool
	proven  map[dtype.Type]bool
}

// All returns the tuner of each GPU that gpu.All lists.
func All() ([]*Tuner, error) { return all() }

var all = sync.OnceValues(func() (tuners []*Tuner, err error) {
	gpus, err := gpu.All()
	for _, g := range gpus {
		tuners = append(tuners, &Tuner{
			GPU: g, dropped: map[dtype.Precision]kernels.Dropped{}, races: map[string]race{},
			passed: map[string]bool{}, trusted: map[kernels.Kernel]bool{}, proven: map[dtype.Type]bool{},
		})
	}
	return tuners, err
})

// Target returns what a program's built-in launches are made for.
func (t *Tuner) Target(program backend.Program) kernels.Target {
	target := kernels.Target{
		Compute: t.GPU.Compute(), Multiprocessors: t.GPU.Properties.Multiprocessors, Precision: program.Precision,
		Tile: program.Pin.Tile,
	}
	if program.Pin.Multiprocessors > 0 {
		target.Multiprocessors = program.Pin.Multiprocessors
	}
	if !program.Pin.Unchecked {
		t.mu.Lock()
		defer t.mu.Unlock()
		target.Dropped = maps.Clone(t.dropped[program.Precision])
	}
	return target
}

// options is what a program asks for, as far as the GPU can give it.
type options struct {
	kernels.Target
	checks bool // of the fast kernels
	use    backend.LibraryUse
	// libraries includes the unusable ones. libraryPrecision is what they are told to compute in.
	libraries        []*library
	libraryPrecision dtype.Precision
}

// options starts the libraries if a program is the first to want them. That first call must not be on the GPU's thread.
func (t *Tuner) options(program backend.Program) (options, error) {
	o := options{
		Target: t.Target(program), checks: program.Precision != dtype.Full && !program.Pin.Unchecked,
		use: program.Libraries.Use, libraryPrecision: program.Precision,
	}
	if o.use == backend.NoLibraries {
		return o, nil
	}
	if program.Libraries.TF32 && program.Precision == dtype.Full {
		o.libraryPrecision = dtype.TF32
	}
	var err error
	o.libraries, err = t.startLibraries()
	return o, err
}

// Tune checks and races those of a program's calls that are new, in memory that it frees again.
func (t *Tuner) Tune(ctx context.Context, program backend.Program) error {
	o, err := t.options(program)
	if err != nil || o.idle() {
		return err
	}
	err = t.GPU.Do(func() error {
		if err := t.Check(ctx, program); err != nil {
			return err
		}
		return t.raceAll(ctx, program)
	})
	if err == nil {
		_, err = t.Choice(program)
	}
	return err
}

// idle says that there is nothing to check and nothing to race.
func (o options) idle() bool { return !o.checks && len(o.usableLibraries()) == 0 }

// Bytes is the most GPU memory that Tune takes.
func (t *Tuner) Bytes(program backend.Program) (int, error) {
	o, err := t.options(program)
	if err != nil || o.idle() {
		return 0, err
	}
	problems, err := o.problems(program)
	return gpu.WorkbenchBytes + mostBytes(problems), err
}

// Compile compiles a pass with the kernels that have been chosen so far. A library's workspace
// is planned whether or not it wins, so that memory can be planned before the races.
func (t *Tuner) Compile(program backend.Program, pass plan.Pass) (*lower.Compiled, error) {
	o, err := t.options(program)
	if err != nil {
		return nil, err
	}
	return lower.Compile(program, pass, func(c *kernels.Call) ([]kernels.Launch, error) {
		launches, err := o.Launches(c)
		product, isProduct := productOf(c)
		switch {
		case err != nil || !isProduct:
			return launches, err
		case len(o.librariesFor(product)) > 0:
			viaLibrary := o.newLibraryCall(c, product)
			if result, _ := t.race(o.key(c)); o.takes(result) {
				return viaLibrary.launches(*result.winner), nil
			}
		case o.use == backend.RequireLibraries && o.libraries[0].unusable != nil:
			return nil, cannotRequire(o.libraries[0].unusable.Error())
		}
		return launches, nil
	})
}

// key is the same for calls that share their check and their race.
func (o options) key(c *kernels.Call) string {
	return fmt.Sprint(c.Key(), " ", o.Precision, " ", o.libraryPrecision)
}
