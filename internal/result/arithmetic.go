package result

import (
	"gpubench-tui/engine"
	"gpubench-tui/internal/number"
)

// Arithmetic is a speed in floating-point operations.
type Arithmetic struct {
	FLOPsPerSecond *float64 `json:"flops_per_second"`
	// MFUPercent, the model FLOPs utilization, is that as a share of the GPUs' dense peak at the precision that ran.
	MFUPercent *float64 `json:"mfu_percent"`
	// PeakDerived is set if that peak is not a published one.
	PeakDerived bool `json:"peak_derived,omitzero"`
}

// ArithmeticAt converts a speed in samples. Without a peak, as on a CPU, there is no MFU.
func ArithmeticAt(samplesPerSecond *float64, config engine.Config, device engine.Device) Arithmetic {
	flops := Stated(number.Value(samplesPerSecond)) * Stated(config.FLOPsPerSample)
	peak := device.Peaks[config.Precision]
	mfu := number.Of(100 * flops / Stated(peak.FLOPsPerSecond))
	return Arithmetic{FLOPsPerSecond: number.Of(flops), MFUPercent: mfu, PeakDerived: mfu != nil && peak.Derived}
}

// settleArithmetic gives an older record its FLOP/s, which follow exactly from what it holds. Its MFU does not.
func (r *Run) settleArithmetic() {
	settle := func(a *Arithmetic, samplesPerSecond *float64) {
		if a.FLOPsPerSecond == nil {
			a.FLOPsPerSecond = ArithmeticAt(samplesPerSecond, r.Config, engine.Device{}).FLOPsPerSecond
		}
	}
	settle(&r.Arithmetic, r.SamplesPerSecond)
	for i := range r.Segments {
		settle(&r.Segments[i].Arithmetic, r.Segments[i].SamplesPerSecond)
	}
}
