package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/internal/cards"
)

// arithmetic is what a job's --precision and --kernels come to on one device.
type arithmetic struct {
	precision dtype.Precision
	libraries backend.Libraries
}

var libraryUses = map[string]backend.LibraryUse{
	"builtin": backend.NoLibraries, "auto": backend.FasterLibraries, "cudnn": backend.RequireLibraries,
}

// arithmeticOn refuses a precision that a GPU lacks. On the CPU any job runs in fp32, so that it can move there and back.
func (j Job) arithmeticOn(device backend.Device) (arithmetic, error) {
	if !isGPU(device) {
		return arithmetic{}, nil
	}
	asked, source := cmp.Or(j.Precision, "auto"), "--precision"
	if asked == "auto" && j.Preset.Train.Precision != "" {
		asked, source = j.Preset.Train.Precision, "the preset's precision"
	}
	card := cards.Oldest(device.Info().Cards)
	has, libraries := card.Precisions(), backend.Libraries{Use: libraryUses[j.Kernels]}
	switch asked {
	case "auto":
		asked, libraries.TF32 = "fp32", slices.Contains(has, "tf32")
	case "mixed":
		asked = has[len(has)-1]
	}
	for _, precision := range precisionsOf(device) {
		if precision.String() == asked {
			return arithmetic{precision, libraries}, nil
		}
	}
	return arithmetic{}, fmt.Errorf("%s %s needs a newer GPU: %s has compute capability %d.%d, and computes in %s; "+
		"use --precision mixed for the best that it has", source, asked, device.Info().Name, card.Compute/10, card.Compute%10, strings.Join(has, ", "))
}

// precisionsOf lists the precisions that a device computes in.
func precisionsOf(device backend.Device) []dtype.Precision {
	if !isGPU(device) {
		return []dtype.Precision{dtype.Full}
	}
	has := cards.Oldest(device.Info().Cards).Precisions()
	return slices.DeleteFunc(dtype.Precisions(), func(p dtype.Precision) bool { return !slices.Contains(has, p.String()) })
}

// checkArithmeticOn refuses kernels or a precision that a job's first device does not have.
func (j Job) checkArithmeticOn(device backend.Device) error {
	if !isGPU(device) {
		const needsGPU = "%s needs a GPU, and this job would run on the CPU, which computes in fp32; use --device cuda, or leave the flag out"
		return cmp.Or(
			refuseIf(j.Kernels == "cudnn", fmt.Sprintf(needsGPU, "--kernels cudnn")),
			refuseIf(cards.GPUOnly(j.Precision), fmt.Sprintf(needsGPU, "--precision "+j.Precision)))
	}
	arithmetic, err := j.arithmeticOn(device)
	if err == nil {
		_, err = choose(device, backend.Program{Precision: arithmetic.precision, Libraries: arithmetic.libraries})
	}
	return err
}

func choose(device backend.Device, program backend.Program) (backend.Choice, error) {
	if chooser, ok := device.(backend.Chooser); ok {
		return chooser.Choice(program)
	}
	return backend.Choice{}, nil
}
