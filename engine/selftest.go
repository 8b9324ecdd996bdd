package engine

import (
	"context"
	"errors"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/conform"
	"gpubench-tui/engine/internal/cpu"
	"gpubench-tui/internal/limits"
)

// Check is one op case on one set of kernels.
type Check struct {
	Device  string `json:"device"`
	Kernels string `json:"kernels"`
	Case    string `json:"case"`
	// WorstError is the largest difference from the reference, as a share of
	// its tensor's largest value. It is nil if the check failed.
	WorstError *float64 `json:"worst_error"`
	Error      *string  `json:"error"`
}

// SelfTest checks every kernel on a device against the reference, reporting
// each check as it ends. On the CPU it tries each instruction set that runs
// there, and on a GPU cuDNN too if it can be used. The error is for a device
// that cannot be used, or an ended context.
func SelfTest(ctx context.Context, deviceName string, report func(Check)) error {
	device, _, err := findDevice(deviceName, limits.Threads())
	if err != nil {
		return err
	}
	variants := []backend.Device{device}
	if !isGPU(device) {
		variants = nil
		for _, variant := range cpu.All(limits.Threads()) {
			variants = append(variants, variant)
		}
	}
	if variant := (onCuDNN{device}); variant.usable() {
		variants = append(variants, variant)
	}
	for _, variant := range variants {
		info := variant.Info()
		for _, c := range conform.Cases() {
			worst, err := c.Check(ctx, variant)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			check := Check{Device: info.Name, Kernels: info.Kernels, Case: c.Name, WorstError: &worst}
			if err != nil {
				check.WorstError, check.Error = nil, new(err.Error())
			}
			report(check)
		}
	}
	return nil
}

// onCuDNN is a GPU that leaves to cuDNN every convolution that it can, in float32.
type onCuDNN struct{ backend.Device }

func cuDNNInFloat32() backend.Convolutions {
	return backend.Convolutions{Kernels: "cudnn", Precision: "fp32"}
}

func (d onCuDNN) usable() bool {
	_, err := choose(d.Device, backend.Program{Convolutions: cuDNNInFloat32()})
	return isGPU(d.Device) && err == nil
}

func (d onCuDNN) Info() backend.Info {
	info := d.Device.Info()
	info.Kernels = "cudnn"
	return info
}

// Open fails where a job would fall back, or the case would pass without having tried cuDNN.
func (d onCuDNN) Open(ctx context.Context, program backend.Program) (backend.Backend, error) {
	program.Convolutions = cuDNNInFloat32()
	opened, err := d.Device.Open(ctx, program)
	if err != nil {
		return nil, err
	}
	if choice, _ := choose(d.Device, program); choice.CuDNNProblem != "" { // Open has met any error
		return nil, errors.Join(errors.New(choice.CuDNNProblem), opened.Close())
	}
	return opened, nil
}
