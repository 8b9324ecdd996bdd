package verdict

import (
	"testing"

	"gpubench-tui/engine"
	"gpubench-tui/internal/result"
)

// card has a peak, in TFLOP/s, for each of its first precisions.
func card(capability string, precisions []string, peaks ...float64) engine.Device {
	device := engine.Device{ComputeCapability: capability, Precisions: precisions, Peaks: map[string]engine.Peak{}}
	for i, peak := range peaks {
		device.Peaks[precisions[i]] = engine.Peak{FLOPsPerSecond: peak * 1e12}
	}
	return device
}

var (
	twoPrecisions  = []string{"fp32", "fp16"}
	fourPrecisions = []string{"fp32", "tf32", "fp16", "bf16"}

	v100, t4   = card("7.0", twoPrecisions, 16, 128), card("7.5", twoPrecisions, 8, 64)
	a100, h100 = card("8.0", fourPrecisions, 20, 160, 320, 320), card("9.0", fourPrecisions, 67, 500, 1000, 1000)
)

func on(device engine.Device, precision string) change {
	return func(r *result.Run, s *result.Segment, _ *result.GPU) {
		r.Device, r.Config.Precision, s.Precision = device, precision, precision
		s.Arithmetic = result.ArithmeticAt(s.SamplesPerSecond, r.Config, device)
	}
}

func TestFullPrecision(t *testing.T) {
	const both = "compute-bound full-precision"
	check(t, Findings, map[string]scenario{
		"fp32":            {healthy(on(t4, "fp32")), both, "for fp16, with 8.0x the peak rate. Try `--precision mixed`."},
		"tf32":            {healthy(on(a100, "tf32")), both, "in tf32, and the GPU has tensor cores for bf16, with 2.0x"},
		"no known peak":   {healthy(on(card("13.0", fourPrecisions), "fp32")), both, "tensor cores for bf16. Try"},
		"Volta":           {healthy(on(v100, "fp32")), both, "`--precision mixed`, with cuDNN"},
		"half already":    {healthy(on(t4, "fp16")), kindComputeBound, "(6% of its fp16 peak)"},
		"Pascal":          {healthy(on(card("6.1", twoPrecisions[:1], 8), "fp32")), kindComputeBound, "(50% of its fp32 peak)"},
		"no tensor cores": {healthy(on(card("7.5", twoPrecisions, 5), "fp32")), kindComputeBound, "(80% of its fp32 peak)"},
		"input-bound":     {healthy(on(t4, "fp32"), waits(5, "stream")), kindInputBound, ""},
		"launch-bound":    {healthy(on(t4, "fp32"), utilization(35)), kindLaunchBound, ""},
		"CPU":             {healthy(onCPU, on(engine.Device{}, "fp32")), kindComputeBound, ""},
	})
}

func TestNoCuDNNSaysWhatThisGPUMisses(t *testing.T) {
	without := func(device engine.Device, precision string) result.Run {
		return result.Run{Device: device, Config: engine.Config{CuDNNMissing: true, Precision: precision}}
	}
	check(t, Findings, map[string]scenario{
		"Volta":  {without(v100, "fp16"), kindNoCuDNN, "do not use this GPU's tensor cores"},
		"Turing": {without(t4, "fp16"), kindNoCuDNN, "It may speed up large ones."},
		"Ampere": {without(a100, "fp32"), kindNoCuDNN, "allows tf32"},
		"Hopper": {without(h100, "bf16"), kindNoCuDNN, "cannot reach the full rate"},
	})
}

func TestWarningsOfSkippedStepsAndDroppedKernels(t *testing.T) {
	skipped := func(count, of int64) change {
		return func(r *result.Run, s *result.Segment, _ *result.GPU) { r.Steps, s.SkippedSteps = of, &count }
	}
	goesOnFrom := func(step int64) change {
		return inRun(func(r *result.Run) { r.Segments = append(r.Segments, result.Segment{StartSteps: step}) })
	}
	dropped := inSegment(func(s *result.Segment) { s.KernelProblem = "conv_mma was wrong" })
	check(t, Warnings, map[string]scenario{
		"many skipped":          {healthy(skipped(100, 1000)), kindSkippedSteps, "in 100 of 1,000 steps"},
		"few skipped":           {healthy(skipped(99, 1000)), "", ""},
		"the scale settles":     {healthy(skipped(4, 10)), "", ""},
		"skipped, then steered": {healthy(skipped(10, 1000), goesOnFrom(20)), kindSkippedSteps, "in 10 of 20 steps"},
		"dropped":               {healthy(dropped), kindKernelDropped, "conv_mma was wrong. Run `gpubench-tui selftest`"},
		"dropped, then steered": {healthy(dropped, goesOnFrom(20)), kindKernelDropped, ""},
	})
}
