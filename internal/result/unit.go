package result

import (
	"gpubench-tui/engine"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/text"
)

// Unit is what a run's work is counted in, wherever it is shown. Speeds in different units cannot be compared.
type Unit int

// The units. A transformer reads its tokens a window at a time, and generates them one by one.
// Steps are those of a watched program whose samples are not known.
const (
	Samples Unit = iota
	Tokens
	GeneratedTokens
	Steps
)

// UnitOf is the unit of a job.
func UnitOf(config engine.Config) Unit { return (&Run{Config: config}).Unit() }

// Unit is the run's. A record from elsewhere shows it by which speed it states.
func (r *Run) Unit() Unit {
	switch {
	case r.Config.Mode == "generate":
		return GeneratedTokens
	case r.Config.TokensPerSample > 0 || r.TokensPerSecond != nil:
		return Tokens
	case r.Watched() && r.SamplesPerSecond == nil && r.Config.Batch == 0 && (r.StepsPerSecond != nil || r.Steps > 0):
		return Steps
	}
	return Samples
}

// Noun is "sample", "token" or "step".
func (u Unit) Noun() string {
	switch u {
	case Samples:
		return "sample"
	case Steps:
		return "step"
	}
	return "token"
}

// Plural is such as "samples".
func (u Unit) Plural() string { return u.Noun() + "s" }

// String tells all the units apart.
func (u Unit) String() string {
	if u == GeneratedTokens {
		return "generated tokens"
	}
	return u.Plural()
}

// Rate is such as "samples/s".
func (u Unit) Rate() string { return u.Plural() + "/s" }

// Speed spells one: "41,203 tokens/s".
func (u Unit) Speed(perSecond float64) string { return text.Unit(perSecond, u.Rate()) }

// InUnits converts a count of the run's samples, or a speed in them.
func (r *Run) InUnits(samples float64) float64 {
	if r.Unit() == Samples {
		return samples
	}
	return samples * Stated(r.Config.TokensPerSample)
}

// Speed is the steady speed, in the run's unit.
func (r *Run) Speed() float64 {
	switch {
	case r.TokensPerSecond != nil:
		return Stated(*r.TokensPerSecond)
	case r.Unit() == Steps:
		return Stated(number.Value(r.StepsPerSecond))
	}
	return r.InUnits(Stated(number.Value(r.SamplesPerSecond)))
}

// SpeedIn is that of one of the run's segments, in the run's unit.
func (r *Run) SpeedIn(s Segment) float64 { return r.InUnits(number.Value(s.SamplesPerSecond)) }

// At returns the work so far and the speed at a point of the run's curve, in the run's unit.
func (r *Run) At(p TrainingPoint) (work, speed float64) {
	if r.Unit() == Steps {
		return float64(p.Steps), number.Value(p.StepsPerSecond)
	}
	return r.InUnits(float64(p.Samples)), r.InUnits(number.Value(p.SamplesPerSecond))
}

// TokenRates is what a transformer's speed comes to.
type TokenRates struct {
	TokensPerSecond *float64 `json:"tokens_per_second"`
	// BandwidthPercent, in generation, is the weights and cache that a GPU reads each second, as a share of its memory's peak.
	BandwidthPercent *float64 `json:"bandwidth_percent"`
}

// TokenRatesAt converts a speed in samples. Without a peak, as on a CPU, there is no share of it.
func TokenRatesAt(speed engine.Speed, config engine.Config, device engine.Device) TokenRates {
	return TokenRates{
		TokensPerSecond:  number.Of(number.Value(speed.SamplesPerSecond) * Stated(config.TokensPerSample)),
		BandwidthPercent: number.Of(100 * BytesPerSecond(speed, config) / Stated(device.MemoryBytesPerSecond)),
	}
}

// BytesPerSecond is the weights and cache that one device reads in generation.
func BytesPerSecond(speed engine.Speed, config engine.Config) float64 {
	return Stated(config.BytesPerStep) * Stated(speed.Steps) / Stated(speed.Seconds)
}
