package bench

import (
	"cmp"
	"math"

	"gpubench-tui/internal/number"
	"gpubench-tui/monitor"
)

// longestPowerGapSeconds is how long the last power reading stands in for missing ones.
const longestPowerGapSeconds = 2

// energy sums a GPU's energy in two ways. Each sum becomes NaN when its readings give out.
type energy struct {
	counted, integrated float64
	lastWatts           *float64
	gapSeconds          float64
}

func (e *energy) add(last, now monitor.GPU, seconds float64) {
	e.counted += number.Value(now.EnergyJoules) - number.Value(last.EnergyJoules)

	e.lastWatts = cmp.Or(last.PowerWatts, e.lastWatts)
	if e.gapSeconds += seconds; now.PowerWatts != nil {
		e.gapSeconds = 0
	}
	if e.gapSeconds > longestPowerGapSeconds {
		e.integrated = math.NaN()
	}
	from, to := cmp.Or(e.lastWatts, now.PowerWatts), cmp.Or(now.PowerWatts, e.lastWatts)
	e.integrated += (number.Value(from) + number.Value(to)) / 2 * seconds
}

// hold counts a moment that has no readings of its own, at the last known power.
func (e *energy) hold(last monitor.GPU, seconds float64) {
	if watts := cmp.Or(last.PowerWatts, e.lastWatts); watts != nil {
		e.counted, e.integrated = e.counted+*watts*seconds, e.integrated+*watts*seconds
	}
}

// joules prefers the counter, if every sample had it. The monitor takes a moment
// to see that a counter is faulty, so its earlier steps are not used either. A short
// job may end within that moment; if the sums then disagree, neither is known to be right.
func (e *energy) joules() *float64 {
	const tolerance = 2
	if max(e.counted, e.integrated) > tolerance*min(e.counted, e.integrated) {
		return nil
	}
	return cmp.Or(number.Of(e.counted), number.Of(e.integrated))
}
