// Package gpu runs driver calls for each GPU on a thread of its own, where that GPU's context is current.
package gpu

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"gpubench-tui/engine/internal/cuda/lib/driver"
)

// GPU is one GPU. It takes a context, and with that some of the GPU's memory, only for its first job.
type GPU struct {
	Driver     driver.Driver
	Ordinal    int
	Properties driver.Properties

	busy  sync.Mutex // held from the sending of a job to its reply
	jobs  chan func() error
	reply chan error

	// bound is set once the GPU has given a context, and refused once it has not.
	bound, refused atomic.Bool

	// loaded holds the compiled kernels by name. Only the GPU's thread uses it.
	loaded map[string]driver.Function
}

// All lists the GPUs, unusable ones included, or says why there is none and what to do.
func All() ([]*GPU, error) { return all() }

var all = sync.OnceValues(func() ([]*GPU, error) {
	library, err := driver.Open()
	if err != nil {
		return nil, err
	}
	described, err := library.Describe()
	if err != nil {
		return nil, err
	}
	gpus := make([]*GPU, len(described))
	for ordinal, properties := range described {
		gpus[ordinal] = &GPU{
			Driver: library, Ordinal: ordinal, Properties: properties,
			loaded: make(map[string]driver.Function),
		}
	}
	return gpus, nil
})

// Name is as --device takes it.
func (g *GPU) Name() string { return fmt.Sprint("cuda:", g.Ordinal) }

// Compute is the compute capability: 86 for 8.6.
func (g *GPU) Compute() int { return 10*g.Properties.Major + g.Properties.Minor }

var fault atomic.Pointer[error]

// Fault returns the error that has made CUDA unusable in this process, on every GPU, or nil.
func Fault() error {
	if err := fault.Load(); err != nil {
		return *err
	}
	return nil
}

// SetFault records such an error, unless there is one already.
func SetFault(err error) { fault.CompareAndSwap(nil, &err) }

// Unusable says why the GPU can take no job, with the remedy.
func (g *GPU) Unusable() error {
	if err := Fault(); err != nil {
		return err
	}
	return g.Properties.Unusable()
}

// GivesContext takes a context if the GPU has not been asked for one yet. After a refusal only a
// job asks again, so that a choice among GPUs stays the same through a run's setup and its repeats.
func (g *GPU) GivesContext() bool {
	return g.bound.Load() || !g.refused.Load() && g.Do(func() error { return nil }) == nil
}

// Blame says which of several GPUs an error is from.
func (g *GPU) Blame(err error) error {
	if err == nil || errors.Is(err, Fault()) { // a fault names its own GPU
		return err
	}
	return fmt.Errorf("on %s, %w", g.Name(), err)
}

// Do runs a job on the GPU's thread.
func (g *GPU) Do(job func() error) error {
	g.Start(job)
	defer g.Release()
	return <-g.Reply()
}

// Start sends a job to the GPU's thread. The caller must then receive from Reply and call Release, or else call Abandon.
func (g *GPU) Start(job func() error) {
	g.busy.Lock()
	if g.jobs == nil {
		g.jobs, g.reply = make(chan func() error, 1), make(chan error, 1)
		go g.serve(g.jobs, g.reply)
	}
	g.jobs <- job
}

// Reply delivers the error of the job that was started.
func (g *GPU) Reply() <-chan error { return g.reply }

// Release lets the next job start.
func (g *GPU) Release() { g.busy.Unlock() }

// Abandon gives up on a job that does not return. A call into C cannot be
// interrupted, so its thread is left behind, and all later jobs fail with the cause.
func (g *GPU) Abandon(cause error) {
	SetFault(cause)
	g.jobs = nil
	g.Release()
}

func (g *GPU) serve(jobs <-chan func() error, reply chan<- error) {
	runtime.LockOSThread()
	for job := range jobs {
		reply <- g.run(job)
	}
}

func (g *GPU) run(job func() error) error {
	if err := g.Unusable(); err != nil {
		return err
	}
	if !g.bound.Load() {
		if err := g.Driver.Bind(g.Ordinal); err != nil {
			g.refused.Store(true)
			return err
		}
		g.bound.Store(true)
	}
	err := job()
	if failure, ok := errors.AsType[*driver.Error](err); ok && failure.Sticky() {
		SetFault(fmt.Errorf("%s failed earlier, with %w", g.Name(), failure))
	}
	return err
}

// FreeBytes is how much of the GPU's memory is free.
func (g *GPU) FreeBytes() (free int64, err error) {
	err = g.Do(func() (err error) {
		free, err = g.Driver.FreeBytes()
		return err
	})
	return free, err
}
