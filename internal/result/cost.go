package result

import (
	"math"

	"gpubench-tui/internal/number"
)

// SetPrice works out the run's costs at an hourly price.
func (r *Run) SetPrice(perHour float64) {
	perSecond := perHour / 3600
	r.Cost = &Cost{
		PerHour:           perHour,
		Run:               number.Of(perSecond * r.TotalSeconds()),
		PerMillionSamples: number.Of(perSecond * 1e6 / r.Speed()),
		ToAccuracy:        number.Of(perSecond * number.Value(r.SecondsToAccuracy)),
	}
	r.settleProjection()
}

// PricePerHour is the run's hourly price. A price of 0 that no cost bears out was left out of the record.
func (r *Run) PricePerHour() float64 {
	if r.Cost == nil || r.Cost.PerHour == 0 && number.Value(r.Cost.Run) != 0 && number.Value(r.Cost.PerMillionSamples) != 0 {
		return math.NaN()
	}
	return r.Cost.PerHour
}

// settleCost makes a record's costs follow from its price. A cost that holds
// nothing, or only zeros that this program did not write, is no price.
func (r *Run) settleCost() {
	switch cost := r.Cost; {
	case cost == nil:
	case cost.PerHour > 0:
		r.SetPrice(cost.PerHour)
	case !r.Measured() && !(number.Value(cost.Run) > 0 || number.Value(cost.PerMillionSamples) > 0):
		r.Cost = nil
	}
}
