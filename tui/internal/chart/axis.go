package chart

import (
	"math"
	"slices"
	"strconv"

	"gpubench-tui/internal/text"
)

// Unit is what an axis counts, which decides what is round and how it is spelled.
type Unit int

// The units.
const (
	Number  Unit = iota // 0.5, 20k, 1.5M
	Percent             // from 0 to 100
	Bytes               // 512M, 16G, in powers of 1024
	Seconds             // 0:30
)

// Axis is one direction of a Plot.
type Axis struct {
	Unit Unit
	// The axis starts at From. It ends at To or, if the data go further or To
	// is missing, at a round value past them.
	From, To float64
	// Log spaces powers of ten evenly, and takes both ends from the data.
	Log bool
}

// scale is an axis fitted to its data.
type scale struct{ Axis }

// huge keeps the arithmetic on a diverging loss finite.
const huge = 1e100

func finite(value float64) bool { return math.Abs(value) < huge }

// fit takes the least positive value and the largest.
func (a Axis) fit(least, most float64) scale {
	if a.Log && least <= most {
		a.From = math.Pow(10, math.Floor(math.Log10(least)))
		a.To = max(Number.ceiling(most), 10*a.From)
		return scale{a}
	}
	a.Log = false
	if !finite(a.To) || a.To <= a.From || most > a.To {
		a.To = a.From + a.Unit.ceiling(most-a.From)
	}
	return scale{a}
}

// share says how far along the axis a value is, from 0 to 1.
func (s scale) share(value float64) float64 {
	if value <= s.From {
		return 0
	}
	if s.Log {
		return min(math.Log(value/s.From)/math.Log(s.To/s.From), 1)
	}
	return min((value-s.From)/(s.To-s.From), 1)
}

// ceiling rounds up by at most a half, so that an axis seldom moves and is never mostly empty.
func (u Unit) ceiling(value float64) float64 {
	switch {
	case !(value > 1/huge):
		return 1
	case u == Seconds:
		return u.step(value)
	case u == Bytes:
		unit := math.Exp2(math.Floor(math.Log2(value)) - 1)
		return math.Ceil(value/unit) * unit
	}
	return roundUp(value, 1, 1.5, 2, 3, 4, 5, 6, 8, 10)
}

// step is the least round distance between ticks that is no less than a value.
func (u Unit) step(value float64) float64 {
	switch u {
	case Bytes:
		return math.Exp2(math.Ceil(math.Log2(value)))
	case Seconds:
		for _, step := range []float64{1, 2, 5, 10, 15, 20, 30, 60, 90, 120, 180, 300, 600, 900, 1200, 1800, 3600} {
			if step >= value {
				return step
			}
		}
		return 3600 * math.Ceil(Number.step(value/3600))
	case Percent:
		return roundUp(value, 1, 2.5, 5, 10)
	}
	return roundUp(value, 1, 2, 5, 10)
}

func roundUp(value float64, multiples ...float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(value)))
	for _, multiple := range multiples {
		if multiple*power >= value*(1-1e-9) {
			return multiple * power
		}
	}
	return 10 * power
}

// ticks returns round values, with at most so many gaps between them.
func (s scale) ticks(gaps int) []float64 {
	var ticks []float64
	gaps = max(gaps, 1)
	if s.Log {
		factor := math.Pow(10, math.Ceil(math.Log10(s.To/s.From)/float64(gaps)))
		for value := s.From; value <= s.To*(1+1e-9); value *= factor {
			ticks = append(ticks, value)
		}
		return ticks
	}
	step := s.Unit.step((s.To - s.From) / float64(gaps))
	first := math.Ceil(s.From / step)
	for i := range gaps + 1 {
		if value := (first + float64(i)) * step; value <= s.To*(1+1e-9) {
			ticks = append(ticks, value)
		}
	}
	return ticks
}

// endToEnd takes round steps that lead to the end if any do. Otherwise the last step is an odd one.
func (s scale) endToEnd(most int) []float64 {
	for gaps := most; gaps > 1; gaps-- {
		if ticks := s.ticks(gaps); len(ticks) > 2 && s.share(ticks[len(ticks)-1]) > 1-1e-9 {
			return ticks
		}
	}
	crowdsTheEnd := func(tick float64) bool { return s.share(tick) > 1-0.5/float64(max(most, 1)) }
	return append(slices.DeleteFunc(s.ticks(most), crowdsTheEnd), s.To)
}

func (u Unit) spell(value float64) string {
	base := 1000.0
	switch u {
	case Seconds:
		return text.Clock(value)
	case Percent:
		return Number.spell(value) + "%"
	case Bytes:
		base = 1024
	}
	scaled, suffixes := value, []string{"", "k", "M", "G", "T"}
	for scaled >= 999.5 && len(suffixes) > 1 {
		scaled, suffixes = scaled/base, suffixes[1:]
	}
	if scaled >= 999.5 {
		return strconv.FormatFloat(value, 'g', 2, 64)
	}
	return strconv.FormatFloat(scaled, 'g', 3, 64) + suffixes[0]
}
