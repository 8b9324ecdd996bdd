// Package cpu runs plans on this machine's cores, with the kernels of package kernel.
//
// Each call of a plan is compiled to phases, and each phase is cut into tasks
// that any worker may take. No sum's order depends on who takes a task or on
// how many workers there are, so neither do the results.
package cpu

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"strings"

	"github.com/klauspost/cpuid/v2"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cpu/kernel"
	"gpubench-tui/engine/internal/plan"
)

// Device is one or more threads running one set of kernels. It is a backend.Device.
type Device struct {
	kernels *kernel.Set
	threads int
	// refused is the faster sets that failed their check.
	refused []string
}

// New returns the device with the best kernels that pass a check against the portable ones.
func New(threads int) *Device {
	set, refused := kernel.Best()
	return &Device{kernels: set, refused: refused, threads: threads}
}

// All returns a device for each set of kernels that the processor claims to run, unchecked, the best first.
func All(threads int) []*Device {
	var devices []*Device
	for _, set := range kernel.Sets() {
		devices = append(devices, &Device{kernels: set, threads: threads})
	}
	return devices
}

// Info implements backend.Device.
func (d *Device) Info() backend.Info {
	model := cmp.Or(strings.TrimSpace(cpuid.CPU.BrandName), runtime.GOARCH+" CPU")
	kernels := d.kernels.Name
	if len(d.refused) > 0 {
		kernels += ", as " + strings.Join(d.refused, " and ") + " computed wrongly here; see selftest"
	}
	return backend.Info{Name: "cpu", Model: model, Kernels: kernels}
}

// FreeBytes implements backend.Device.
func (d *Device) FreeBytes() (int64, error) { return 0, nil }

// Need implements backend.Device.
func (d *Device) Need(program backend.Program) (backend.Memory, error) {
	_, sizes, err := d.compileAll(context.Background(), program)
	if err != nil {
		return backend.Memory{}, err
	}
	return backend.Memory{HostBytes: sizes.Bytes() + int64(d.threads)*workspaceLen*floatBytes}, nil
}

// Open implements backend.Device.
func (d *Device) Open(ctx context.Context, program backend.Program) (backend.Backend, error) {
	passes, sizes, err := d.compileAll(ctx, program)
	if err != nil {
		return nil, err
	}
	m := &machine{device: d, program: program, passes: passes, update: updatePhases(program.Optimizer, program.Model.Sizes.Len(plan.Params))}
	if err := m.start(sizes); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

// compileAll compiles a program's passes, and returns the memory that holds any of them.
func (d *Device) compileAll(ctx context.Context, program backend.Program) (map[plan.Pass][]phase, plan.Sizes, error) {
	passes, sizes := make(map[plan.Pass][]phase), program.Model.Sizes
	for _, pass := range program.Passes {
		if err := ctx.Err(); err != nil {
			return nil, sizes, err
		}
		phases, needed, err := d.compile(program, pass)
		if err != nil {
			return nil, sizes, err
		}
		passes[pass] = phases
		sizes.Cover(needed)
	}
	return passes, sizes, nil
}
