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
