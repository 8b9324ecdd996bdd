// Package cuda runs plans on NVIDIA GPUs. It needs only the driver: a plan
// becomes a list of launches of the embedded kernels, which a step replays.
package cuda

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/internal/cards"
)

// Device is one GPU. It takes a context, and with that some of the GPU's
// memory, only when FreeBytes or Open is first called.
type Device struct {
	driver     driver.Driver
	ordinal    int
	properties driver.Properties
	// Tests narrow these two, to reach with small products what large ones do.
	tiles       []tile
	launchFLOPs int

	tuner tuner

	turn  sync.Mutex // held from a job's sending to its reply
	jobs  chan func() error
	reply chan error

	// These belong to the device's thread.
	bound     bool
	modules   map[string]driver.Module
	functions map[string]driver.Function
}

var _ backend.Device = (*Device)(nil)

// fault is the error that has spoilt CUDA for this process, on every GPU.
var fault atomic.Pointer[error]

// Devices lists the GPUs, unusable ones included, or says why there is none and what to do.
func Devices() ([]*Device, error) { return devices() }

var devices = sync.OnceValues(func() ([]*Device, error) {
	library, err := driver.Open()
	if err != nil {
		return nil, err
	}
	gpus, err := library.Describe()
	if err != nil {
		return nil, err
	}
	list := make([]*Device, len(gpus))
	for ordinal, properties := range gpus {
		list[ordinal] = &Device{
			driver: library, ordinal: ordinal, properties: properties, tiles: tiles, launchFLOPs: launchFLOPs,
			modules: make(map[string]driver.Module), functions: make(map[string]driver.Function),
		}
	}
	return list, nil
})

// Info implements backend.Device.
func (d *Device) Info() backend.Info {
	return backend.Info{
		Name: fmt.Sprint("cuda:", d.ordinal), Model: d.properties.Name, Kernels: "builtin",
		UUID: d.properties.UUID, MemoryBytes: d.properties.MemoryBytes, Unusable: d.unusable(),
		Cards: []cards.Card{{Name: d.properties.Name, Compute: 10*d.properties.Major + d.properties.Minor, Multiprocessors: d.properties.Multiprocessors, ClockMHz: d.properties.ClockMHz}},
	}
}

func (d *Device) unusable() error {
	if earlier := fault.Load(); earlier != nil {
		return *earlier
	}
	return d.properties.Unusable()
}

// Need implements backend.Device.
func (d *Device) Need(program backend.Program) (backend.Memory, error) {
	_, sizes, err := d.compileAll(context.Background(), program)
	return layout(sizes).need(), err
}

// FreeBytes implements backend.Device.
func (d *Device) FreeBytes() (free int64, err error) {
	err = d.do(func() (err error) {
		free, err = d.driver.FreeBytes()
		return err
	})
	return free, err
}

// do runs a job on the device's own thread, where its context is current.
func (d *Device) do(job func() error) error {
	d.start(job)
	defer d.turn.Unlock()
	return <-d.reply
}

// start sends a job. The caller must take the reply, and then unlock the turn.
func (d *Device) start(job func() error) {
	d.turn.Lock()
	if d.jobs == nil {
		d.jobs, d.reply = make(chan func() error, 1), make(chan error, 1)
		go d.serve(d.jobs, d.reply)
	}
	d.jobs <- job
}

// abandon takes the place of a reply that does not come. A call into C cannot be ended,
// so its thread is left to it, and a new one refuses all further jobs.
func (d *Device) abandon() {
	fault.CompareAndSwap(nil, &errStuck)
	d.jobs = nil
	d.turn.Unlock()
}

func (d *Device) serve(jobs <-chan func() error, reply chan<- error) {
	runtime.LockOSThread()
	for job := range jobs {
		reply <- d.attempt(job)
	}
}

func (d *Device) attempt(job func() error) error {
	if err := d.unusable(); err != nil {
		return err
	}
	if !d.bound {
		if err := d.driver.Bind(d.ordinal); err != nil {
			return err
		}
		d.bound = true
	}
	err := job()
	if failure, ok := errors.AsType[*driver.Error](err); ok && failure.Sticky() {
		fault.CompareAndSwap(nil, new(fmt.Errorf("cuda:%d failed earlier, with %w", d.ordinal, failure)))
	}
	return err
}

// function returns a kernel. The first of each module has the driver compile that module.
func (d *Device) function(kernel string) (driver.Function, error) {
	if function := d.functions[kernel]; function != nil {
		return function, nil
	}
	module, ptx, err := kernels.Find(kernel)
	if err != nil {
		return nil, err
	}
	if d.modules[module] == nil {
		loaded, err := d.driver.Load(ptx)
		if err != nil {
			return nil, fmt.Errorf("compiling %s for the GPU: %w", module, err)
		}
		d.modules[module] = loaded
	}
	function, err := d.driver.Function(d.modules[module], kernel)
	if err == nil {
		d.functions[kernel] = function
	}
	return function, err
}
