package result

import "gpubench-tui/internal/number"

// SetPrice works out the run's costs at an hourly price.
func (r *Run) SetPrice(perHour float64) {
	perSecond := perHour / 3600
	r.Cost = &Cost{
		PerHour:           perHour,
		Run:               number.Of(perSecond * r.TotalSeconds()),
		PerMillionSamples: number.Of(perSecond * 1e6 / r.Speed()),
		ToAccuracy:        number.Of(perSecond * number.Value(r.SecondsToAccuracy)),
	}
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
