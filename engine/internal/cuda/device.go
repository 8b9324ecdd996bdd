// Package cuda presents NVIDIA GPUs, alone or in groups, as back ends. It needs only the driver.
//
// The work is done in layers, each of which imports only those below it:
//
//	probe     micro-benchmarks of a GPU, outside any model
//	replicas  several GPUs as one
//	session   one program on one GPU: memory, the queue of steps, CUDA graphs
//	tune      checks the fast kernels, and races the libraries against them
//	gpu       each GPU's thread, and the kernels that it has loaded
//	lower     a plan as launches, with fusion
//	kernels   CUDA C, its PTX, and a launcher for each op
//	lib       bindings of the driver, cuDNN, cuBLASLt and NCCL
package cuda

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/gpu"
	"gpubench-tui/engine/internal/cuda/session"
	"gpubench-tui/engine/internal/cuda/tune"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/internal/cards"
)

// Device is one GPU. It takes a context, and with that some of the GPU's
// memory, only when GivesContext, FreeBytes or Open is first called.
type Device struct{ tuner *tune.Tuner }

var (
	_ backend.Device  = Device{}
	_ backend.Chooser = Device{}
)

// Devices lists the GPUs, unusable ones included, or says why there is none and what to do.
func Devices() (devices []Device, err error) {
	tuners, err := tune.All()
	for _, tuner := range tuners {
		devices = append(devices, Device{tuner})
	}
	return devices, err
}

// IsFault says whether an error comes of an earlier failure that has spoilt CUDA for this process.
func IsFault(err error) bool { return err != nil && errors.Is(err, gpu.Fault()) }

// Info implements backend.Device.
func (d Device) Info() backend.Info {
	g := d.tuner.GPU
	p := g.Properties
	return backend.Info{
		Name: g.Name(), Model: p.Name, Kernels: "builtin", UUID: p.UUID, MemoryBytes: p.MemoryBytes, Unusable: g.Unusable(), SharesRAM: p.Integrated,
		MemoryBytesPerSecond: p.MemoryBytesPerSecond,
		Cards:                []cards.Card{{Name: p.Name, Compute: g.Compute(), Multiprocessors: p.Multiprocessors, ClockMHz: p.ClockMHz}},
	}
}

// GivesContext is false for a GPU that another process holds in exclusive mode, or whose memory is full.
func (d Device) GivesContext() bool { return d.tuner.GPU.GivesContext() }

// Need implements backend.Device.
func (d Device) Need(program backend.Program) (backend.Memory, error) {
	return session.Need(d.tuner, program)
}

// FreeBytes implements backend.Device.
func (d Device) FreeBytes() (int64, error) { return d.tuner.GPU.FreeBytes() }

// Open implements backend.Device.
func (d Device) Open(ctx context.Context, program backend.Program) (backend.Backend, error) {
	opened, err := session.Open(ctx, d.tuner, program)
	if err != nil {
		return nil, err
	}
	return opened, nil
}

// Choice implements backend.Chooser.
func (d Device) Choice(program backend.Program) (backend.Choice, error) {
	return d.tuner.Choice(program)
}

// Tiles names the tile shapes that a backend.Pin can ask for in a precision.
func (d Device) Tiles(precision dtype.Precision) []string {
	return d.tuner.Target(backend.Program{Precision: precision}).Tiles()
}

// Named returns GPUs by their names, for probes.
func Named(names []string) (named []*gpu.GPU, err error) {
	all, err := gpu.All()
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		i := slices.IndexFunc(all, func(g *gpu.GPU) bool { return g.Name() == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no GPU %q", name)
		}
		named = append(named, all[i])
	}
	return named, nil
}
