package chart

import (
	"math"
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
	// The axis starts at From, which is 0 for an upright one. It ends at To or,
	// if the data go further or To is missing, a little past them.
	From, To float64
	// Fit starts an upright axis just under the data. Log does so too, and spaces powers of ten evenly.
	Fit, Log bool
}

// huge keeps the arithmetic on a diverging loss finite.
const huge = 1e100

// slack allows for rounding in comparisons.
const slack = 1e-9

func finite(value float64) bool { return math.Abs(value) < huge }

// ceiling rounds up by at most a half, so that an axis seldom moves and is never mostly empty.
func (u Unit) ceiling(value float64) float64 {
	switch {
	case !(value > 1/huge):
		return 1
	case u == Seconds:
		return u.step(value)
	}
	return roundUp(value, 1, 1.5, 2, 3, 4, 5, 6, 8, 10)
}

// step is the least round distance between ticks of a horizontal axis that is no less than a value.
func (u Unit) step(value float64) float64 {
	if u != Seconds {
		return roundUp(value, 1, 2, 5, 10)
	}
	for _, step := range []float64{1, 2, 5, 10, 15, 20, 30, 60, 90, 120, 180, 300, 600, 900, 1200, 1800, 3600} {
		if step >= value {
			return step
		}
	}
	return 3600 * math.Ceil(Number.step(value/3600))
}

// rise is the same for an upright axis, whose ticks must also suit its rows, and so have more choice.
func (u Unit) rise(value float64) float64 {
	if u == Bytes {
		return math.Exp2(math.Ceil(math.Log2(value)))
	}
	return roundUp(value, 1, 2, 3, 4, 5, 10)
}

// divides says whether equal parts of a limit are short to spell.
func (u Unit) divides(limit float64, parts int) bool {
	if u == Bytes {
		return parts == 2 || parts == 4
	}
	return parts <= 5 && math.Mod(limit, 5*float64(parts)) == 0
}

func roundUp(value float64, multiples ...float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(value)))
	for _, multiple := range multiples {
		if multiple*power >= value*(1-slack) {
			return multiple * power
		}
	}
	return 10 * power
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
