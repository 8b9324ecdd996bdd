package engine

import (
	"context"
	"errors"
	"fmt"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/conform"
	"gpubench-tui/engine/internal/cpu"
	"gpubench-tui/engine/internal/cuda"
	"gpubench-tui/engine/internal/cuda/probe"
	"gpubench-tui/internal/limits"
)

// Check is one op case on one set of kernels, in one precision.
type Check struct {
	Device    string `json:"device"`
	Kernels   string `json:"kernels"`
	Precision string `json:"precision"`
	Case      string `json:"case"`
	// WorstError is the largest difference from the reference, as a share of
	// its tensor's largest value. It is nil if the check failed.
	WorstError *float64 `json:"worst_error"`
	Error      *string  `json:"error"`
}

// SelfTest checks every kernel on a device against the reference, reporting
// each check as it ends. On the CPU it tries each instruction set that runs
// there. On a GPU it tries each precision, and cuDNN and cuBLASLt too if they
// can be used. The error is for a device that cannot be used, or an ended context.
func SelfTest(ctx context.Context, deviceName string, report func(Check)) error {
	device, _, err := findDevice(deviceName, limits.Threads())
	if err != nil {
		return err
	}
	for _, suite := range suitesFor(device) {
		for _, c := range suite.cases {
			worst, err := c.Check(ctx, suite.device)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			check := Check{Device: device.Info().Name, Kernels: suite.kernels, Precision: c.Precision.String(), Case: c.Name, WorstError: &worst}
			if err != nil {
				check.WorstError, check.Error = nil, new(err.Error())
			}
			report(check)
		}
	}
	return nil
}

// ProveGPU shows that a GPU, named as in Job.Device, can run a job: it makes a context, loads
// the kernels, and holds a few steps of a tiny network against the reference. It returns nil if they agree.
// The error wraps ErrUnavailable if the GPU is full, or another has spoilt CUDA.
func ProveGPU(ctx context.Context, name string) error {
	gpu, err := findGPUs(name)
	if err != nil {
		return probe.Classify(err)
	}
	if _, err = conform.Smoke().Check(ctx, gpu); errors.Is(err, conform.ErrDiffers) {
		return fmt.Errorf("it gives wrong numbers: %w; run `gpubench-tui selftest`, and try another driver or machine", err)
	}
	return probe.Classify(err)
}

// suite is the cases of one set of kernels.
type suite struct {
	device  backend.Device
	kernels string
	cases   []conform.Case
}

func suitesFor(device backend.Device) (suites []suite) {
	if !isGPU(device) {
		for _, variant := range cpu.All(limits.Threads()) {
			suites = append(suites, suite{variant, variant.Info().Kernels, conform.Cases()})
		}
		return suites
	}
	builtin, libraries := suite{device: device, kernels: "builtin"}, suite{device: device, kernels: "cudnn"}
	_, noLibraries := choose(device, backend.Program{Libraries: backend.Libraries{Use: backend.RequireLibraries}})
	for _, precision := range precisionsOf(device) {
		var tiles []string
		if gpu, ok := device.(cuda.Device); ok {
			tiles = gpu.Tiles(precision)
		}
		builtin.cases = append(builtin.cases, conform.Builtin(precision, tiles)...)
		if noLibraries == nil {
			libraries.cases = append(libraries.cases, conform.WithLibraries(precision)...)
		}
	}
	return []suite{builtin, libraries}
}
