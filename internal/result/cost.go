package result

import (
	"math"

	"gpubench-tui/internal/number"
)

// DefaultCurrency is that of a price for which none is given.
const DefaultCurrency = "$"

// SetPrice works out the run's costs at an hourly price. It keeps the currency.
func (r *Run) SetPrice(perHour float64) {
	perSecond := perHour / 3600
	r.Cost = &Cost{
		Currency:          r.Currency(),
		PerHour:           perHour,
		Run:               number.Of(perSecond * r.TotalSeconds()),
		PerMillionSamples: number.Of(PerMillion(number.Value(r.SamplesPerSecond), perHour)),
		ToAccuracy:        number.Of(perSecond * number.Value(r.SecondsToAccuracy)),
	}
	if r.Unit() != Samples {
		*r.Cost.perMillion(r.Unit()) = number.Of(PerMillion(r.Speed(), perHour))
	}
	teraFLOPs, _ := r.TeraFLOPs()
	r.Cost.PerTeraFLOPsHour = number.Of(perHour / teraFLOPs)
	r.settleProjection()
}

// PerMillion is the cost of a million samples or tokens, at a speed in them and an hourly price.
func PerMillion(speed, perHour float64) float64 { return perHour / 3600 * 1e6 / Stated(speed) }

// CostPerMillion is in the run's unit.
func (r *Run) CostPerMillion() float64 {
	if r.Cost == nil {
		return math.NaN()
	}
	return number.Value(*r.Cost.perMillion(r.Unit()))
}

// perMillion is the field that holds the cost in a unit.
func (c *Cost) perMillion(unit Unit) **float64 {
	switch unit {
	case Samples:
		return &c.PerMillionSamples
	case Steps:
		return &c.PerMillionSteps
	}
	return &c.PerMillionTokens
}

// SetCurrency names the currency of the run's price, if it has one.
func (r *Run) SetCurrency(sign string) {
	if r.Cost != nil {
		cost := *r.Cost // which other copies of the run may share
		cost.Currency, r.Cost = sign, &cost
	}
}

// Currency is that of the run's costs, or empty.
func (r *Run) Currency() string {
	if r.Cost == nil {
		return ""
	}
	return r.Cost.Currency
}

// PricePerHour is the run's hourly price. A price of 0 that no cost bears out was left out of the record.
func (r *Run) PricePerHour() float64 {
	if r.Cost == nil || r.Cost.PerHour == 0 && number.Value(r.Cost.Run) != 0 && r.CostPerMillion() != 0 {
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
	case !r.Measured() && !(number.Value(cost.Run) > 0 || r.CostPerMillion() > 0):
		r.Cost = nil
	}
}
