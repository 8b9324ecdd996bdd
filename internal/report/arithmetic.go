package report

import (
	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

func flopsPerSecond(run *result.Run) float64   { return number.Value(run.FLOPsPerSecond) }
func mfuPercent(run *result.Run) float64       { return number.Value(run.MFUPercent) }
func bandwidthPercent(run *result.Run) float64 { return number.Value(run.BandwidthPercent) }
func skippedSteps(run *result.Run) float64     { return number.Value(run.SkippedSteps) }

// FLOPRate spells a speed in floating-point operations: 4.00 TFLOP/s. It is empty without one.
func FLOPRate(a result.Arithmetic) string { return flopRate(number.Value(a.FLOPsPerSecond)) }

func flopRate(value float64) string { return phrase("%s/s", text.FLOP(value)) }

// MFU spells a utilization with its peak: "MFU 31.0% of the bf16 peak". It is empty without one, and safe to print.
func MFU(a result.Arithmetic, precision string) string {
	if a.MFUPercent == nil {
		return ""
	}
	return "MFU " + mfu(*a.MFUPercent) + " " + text.Safe(ofPeak(a, precision))
}

// Bandwidth spells generation's share of a GPU's memory bandwidth. It is empty without one.
func Bandwidth(rates result.TokenRates) string {
	return phrase("%s of the memory bandwidth", mfu(number.Value(rates.BandwidthPercent)))
}

// mfu keeps a small share from showing as 0.
func mfu(percent float64) string {
	if percent > 0 && percent < 0.1 {
		return "<0.1%"
	}
	return share(percent / 100)
}

func ofPeak(a result.Arithmetic, precision string) string {
	if a.MFUPercent == nil {
		return ""
	}
	if a.PeakDerived {
		return join(" ", "of the derived", precision, "peak")
	}
	return join(" ", "of the", precision, "peak")
}

// arithmetic is a lane's, as the median of its repeats.
func arithmetic(lane compare.Lane) result.Arithmetic {
	return result.Arithmetic{
		FLOPsPerSecond: number.Of(lane.Median(flopsPerSecond)), MFUPercent: number.Of(lane.Median(mfuPercent)),
		PeakDerived: lane.First().PeakDerived,
	}
}

func jobSize(lane compare.Lane) float64          { return result.Stated(lane.Projection.Size) }
func projectedSeconds(lane compare.Lane) float64 { return number.Value(lane.Projection.Seconds) }
func projectedCost(lane compare.Lane) float64    { return number.Value(lane.Projection.Cost) }

// Projected spells a projection: "2:46:40 h and a cost of $2.50 for 20M samples". It is empty without one.
// Whoever shows it must label it as projected.
func Projected(p result.Projection, run *result.Run) string {
	if p.Size == 0 {
		return ""
	}
	if p.Seconds == nil {
		return text.Missing + " " + forSize(p, run.Unit()) + ", as there is no one steady speed"
	}
	return join(" and ", longTime(*p.Seconds), phrase("a cost of %s", text.Cost(number.Value(p.Cost), run.Currency()))) + " " + forSize(p, run.Unit())
}

func forSize(p result.Projection, unit result.Unit) string {
	switch p.Size {
	case 0:
		return ""
	case 1:
		return "for 1 " + unit.Noun()
	}
	return "for " + result.SpellJobSize(p.Size) + " " + unit.Plural()
}

// longTime goes on from hours to days.
func longTime(seconds float64) string {
	const day = 24 * 3600
	if seconds < 2*day {
		return text.Seconds(seconds)
	}
	return text.Unit(seconds/day, "days")
}
