package verdict

import (
	"fmt"
	"slices"
	"strings"

	"gpubench-tui/engine"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

// fullPrecision tells a compute-bound run in fp32 or tf32 of its GPU's half precision.
// It quotes the peaks and no gain, since only a run can measure one.
func (t timing) fullPrecision() *result.Finding {
	device := t.run.Device
	if !slices.Contains(device.Precisions, "fp16") || !t.inFullPrecision() {
		return nil
	}
	half := device.Precisions[len(device.Precisions)-1]
	why := fmt.Sprintf("This run is in %s, and the GPU has tensor cores for %s", t.Precision, half)
	if own, known := device.Peaks[t.Precision]; known {
		ratio := device.Peaks[half].FLOPsPerSecond / own.FLOPsPerSecond
		if ratio < halfPeakRatio {
			return nil
		}
		why += fmt.Sprintf(", with %.1fx the peak rate", ratio)
	}
	next := "Try `--precision mixed`"
	if lacksBuiltinTensorCores(device) && t.Kernels != "cudnn" {
		next += ", with " + libraryFor(t.run.Config) + ": the built-in kernels do not use this GPU's tensor cores"
	}
	return &result.Finding{Kind: kindFullPrecision, Why: why + ".", Next: next + "."}
}

func (t timing) inFullPrecision() bool { return t.Precision == "fp32" || t.Precision == "tf32" }

// lacksBuiltinTensorCores is true of Volta, whose tensor cores take other instructions than later ones.
func lacksBuiltinTensorCores(device engine.Device) bool {
	return device.ComputeCapability == "7.0" || device.ComputeCapability == "7.2"
}

// skippedSteps looks at all the steps that a run took in fp16.
func skippedSteps(run result.Run) *result.Finding {
	var skipped, steps int64
	end := run.Steps
	for _, s := range slices.Backward(run.Segments) {
		if s.SkippedSteps != nil {
			skipped, steps = skipped+*s.SkippedSteps, steps+end-s.StartSteps
		}
		end = s.StartSteps
	}
	if skipped < leastSkippedSteps || 100*skipped < skippedPercent*steps {
		return nil
	}
	return &result.Finding{
		Kind: kindSkippedSteps,
		Why:  fmt.Sprintf("The gradients overflowed in %s of %s in fp16, and those changed no weight.", text.Count(skipped), text.Plural(steps, "step")),
		Next: "A few do while the loss scale settles, so run for longer; if the share stays high, use `--precision bf16` or `--precision fp32`.",
	}
}

// kernelDropped gives the latest segment's problem, since each precision has kernels of its own.
func kernelDropped(run result.Run) *result.Finding {
	for _, s := range slices.Backward(run.Segments) {
		if s.KernelProblem != "" {
			return &result.Finding{
				Kind: kindKernelDropped,
				Why:  "The speed may be below this GPU's best: " + strings.TrimSuffix(s.KernelProblem, ".") + ".",
				Next: "Run `gpubench-tui selftest`, which checks every kernel on this GPU.",
			}
		}
	}
	return nil
}
