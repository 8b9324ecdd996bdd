package compare

import (
	"math"

	"golang.org/x/perf/benchmath"

	"gpubench-tui/internal/result"
)

// Estimate is a figure over repeats. One run has no interval.
type Estimate struct {
	Median, Low, High float64
	// Confidence is the chance that the interval holds the true median.
	Confidence float64

	sample *benchmath.Sample
}

// Known says whether any repeat had the figure.
func (e Estimate) Known() bool { return e.sample != nil }

const confidence = 0.95

func estimate(runs []result.Run, figure func(*result.Run) float64) Estimate {
	var values []float64
	for i := range runs {
		if value := figure(&runs[i]); !math.IsNaN(value) {
			values = append(values, value)
		}
	}
	e := Estimate{Median: math.NaN(), Low: math.NaN(), High: math.NaN(), Confidence: math.NaN()}
	if len(values) == 0 {
		return e
	}
	e.sample, e.Median = benchmath.NewSample(values, &benchmath.DefaultThresholds), values[0]
	if len(values) == 1 {
		return e
	}
	summary := benchmath.AssumeNothing.Summary(e.sample, confidence)
	e.Median, e.Low, e.High, e.Confidence = summary.Center, summary.Lo, summary.Hi, summary.Confidence
	if math.IsInf(e.Low, 0) || math.IsInf(e.High, 0) { // too few for that confidence: the range is the widest interval there is
		e.Low, e.High = e.extremes()
		e.Confidence = 1 - math.Pow(2, float64(1-len(values)))
	}
	return e
}

func (e Estimate) extremes() (least, most float64) {
	return e.sample.Values[0], e.sample.Values[len(e.sample.Values)-1]
}

// Doubt says why a difference may be none. It is empty if the difference stands.
type Doubt string

const (
	withinNoise Doubt = "within the noise"
	// tooClose is a small difference between lanes with too few repeats to tell their noise.
	tooClose Doubt = "too close to call"
)

const (
	// With fewer repeats than this in each lane, the U test cannot reach 5%.
	testableRepeats = 4
	closeShare      = 0.05
)

func doubt(a, b Estimate) Doubt {
	if !a.Known() || !b.Known() {
		return ""
	}
	countA, countB := len(a.sample.Values), len(b.sample.Values)
	if min(countA, countB) >= testableRepeats {
		if test := benchmath.AssumeNothing.Compare(a.sample, b.sample); test.P > test.Alpha {
			return withinNoise
		}
		return ""
	}
	leastA, mostA := a.extremes()
	leastB, mostB := b.extremes()
	switch {
	case max(countA, countB) > 1 && leastA <= mostB && leastB <= mostA:
		return withinNoise
	case near(a.Median, b.Median, closeShare):
		return tooClose
	}
	return ""
}

// near says whether two figures differ by no more than a share of the larger.
func near(a, b, share float64) bool { return math.Abs(a-b) <= share*max(math.Abs(a), math.Abs(b)) }
