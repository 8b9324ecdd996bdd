package compare

import (
	"math"
	"slices"

	"gpubench-tui/internal/result"
)

// SpeedUp is how many times as fast one lane is as another.
type SpeedUp struct {
	Ratio float64
	Doubt Doubt
}

func ratio(a, b Estimate) SpeedUp { return SpeedUp{Ratio: a.Median / b.Median, Doubt: doubt(a, b)} }

// relate gives each lane its ratios. The baseline's are 1 only where another lane has one.
func (c *Comparison) relate() {
	for _, suits := range []func(Lane) bool{
		func(l Lane) bool { return l.Stands(RankedBySpeed) && l.Speed.Known() },
		Lane.steady,
		func(l Lane) bool { return l.Stands(RankedByTime) && l.Seconds.Known() },
	} {
		if i := slices.IndexFunc(c.Lanes, suits); i >= 0 {
			c.Baseline = i
			break
		}
	}
	base := &c.Lanes[c.Baseline]
	for i := range c.Lanes {
		lane := &c.Lanes[i]
		if lane != base {
			lane.Steady, lane.WholeRun = steadySpeedUp(*lane, *base), wholeRunSpeedUp(*lane, *base)
		}
		if !math.IsNaN(lane.Steady.Ratio) {
			base.Steady.Ratio = 1
		}
		if !math.IsNaN(lane.WholeRun.Ratio) {
			base.WholeRun.Ratio = 1
		}
		c.scale(lane)
	}
	for i := range c.Lanes { // after scaling, which is to a lane's own like
		c.Lanes[i].apart = c.Lanes[i].steady() && unlike(c.Lanes[i], *base)
	}
}

// steady says whether the lane has a speed to compare.
func (l Lane) steady() bool { return l.Stands(SpeedCompared) && l.Speed.Known() }

func steadySpeedUp(lane, base Lane) SpeedUp {
	if !lane.steady() || !base.steady() || unlike(lane, base) {
		return SpeedUp{Ratio: math.NaN()}
	}
	return ratio(lane.Speed, base.Speed)
}

func wholeRunSpeedUp(lane, base Lane) SpeedUp {
	switch lengths(lane, base) {
	case sameAmount:
		return ratio(base.Seconds, lane.Seconds)
	case sameTime:
		overall := func(run *result.Run) float64 { return amount(run) / run.TotalSeconds() }
		return ratio(estimate(lane.Runs, overall), estimate(base.Runs, overall))
	}
	return SpeedUp{Ratio: math.NaN()}
}

// length says in what sense two whole jobs were equally long.
type length int

const (
	incomparable length = iota // one is not ranked by time, only one was watched, or their units differ
	sameAmount                 // of work, or to one accuracy; or nothing says otherwise
	sameTime                   // of training
	unequal
)

func lengths(a, b Lane) length {
	train := func(run *result.Run) float64 { return result.Stated(run.Seconds.Train) }
	first, second := a.First(), b.First()
	tolerance := 0.01
	if first.Samples == 0 || second.Samples == 0 {
		tolerance = 0.1
	}
	switch amountA, amountB := a.Median(amount), b.Median(amount); {
	case !a.timed() || !b.timed() || first.Watched() != second.Watched():
		return incomparable
	case first.Watched() && !countAlike(a, b):
		return sameAmount
	case unlike(a, b):
		return incomparable
	case math.IsNaN(amountA + amountB), near(amountA, amountB, tolerance), reachedSameTarget(first, second):
		return sameAmount
	case near(a.Median(train), b.Median(train), 0.1):
		return sameTime
	}
	return unequal
}

// amount is the work that a run did, in its unit. Where a record does not say, it is near enough to tell lengths apart.
func amount(run *result.Run) float64 {
	if run.Unit() == result.Steps {
		return result.Stated(run.Steps)
	}
	onlyEvaluated := run.Seconds.Eval > 0 && run.Seconds.Train == 0 && run.Steps == 0 && run.SamplesPerSecond == nil
	if run.Samples > 0 || onlyEvaluated {
		return run.InUnits(float64(run.Samples))
	}
	if bySpeed := run.Speed() * result.Stated(run.Seconds.Train); !math.IsNaN(bySpeed) {
		return bySpeed
	}
	return run.InUnits(result.Stated(run.Steps) * result.Stated(run.Config.Batch) * float64(max(run.GPUCount(), 1)))
}

func reachedSameTarget(a, b *result.Run) bool {
	return a.SecondsToAccuracy != nil && b.SecondsToAccuracy != nil &&
		a.TargetAccuracy != nil && b.TargetAccuracy != nil && *a.TargetAccuracy == *b.TargetAccuracy
}
