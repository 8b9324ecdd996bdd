package chart

import (
	"math"
)

// xScale is a horizontal axis fitted to its data.
type xScale struct{ Axis }

func (a Axis) across(most float64) xScale {
	if !finite(a.To) || a.To <= a.From || most > a.To {
		a.To = a.From + a.Unit.ceiling(most-a.From)
	}
	return xScale{a}
}

// cell returns which of so many cells holds a value.
func (s xScale) cell(value float64, cells int) int {
	return cellAt(min(max(value-s.From, 0)/(s.To-s.From), 1), cells)
}

// cellAt returns which of so many cells holds a share of their length.
func cellAt(share float64, cells int) int { return min(int(share*float64(cells)), cells-1) }

// ticks returns round values, with at most so many gaps between them.
func (s xScale) ticks(gaps int) (ticks []float64) {
	step := s.Unit.step((s.To - s.From) / float64(max(gaps, 1)))
	for n := math.Ceil(s.From / step); n*step <= s.To*(1+slack); n++ {
		ticks = append(ticks, n*step)
	}
	return ticks
}

// yScale is an upright axis. A tick can only be drawn in the middle of a row, so the scale is
// made to suit: the bottom row's middle is from, and each tick is a whole number of rows above the last.
type yScale struct {
	Axis
	// from and step are logarithms if the axis is Log.
	from, step  float64
	rowsPerTick int
	// rows counts those above the bottom one.
	rows int
}

// upright chooses the ticks that waste least of the height, and of those that come close, the most.
func (a Axis) upright(least, most float64, rows int) yScale {
	rows = max(rows, 1)
	limited := finite(a.To) && a.To > 0 && most <= a.To
	switch a.Log = a.Log && least > 1/huge && least <= most; {
	case a.Log:
		least, most = math.Log10(least), math.Log10(most)
	case limited:
		least, most = 0, a.To
	case a.Fit && least > 0 && most > 1/huge:
		least = min(least, 0.9*most) // a flat line must not look like a wild one
	case most > 1/huge:
		least = 0
	default:
		least, most = 0, 1
	}
	var best yScale
	bestScore := math.Inf(-1)
	for perTick := rows; perTick >= min(2, rows); perTick-- {
		s, gaps := yScale{Axis: a, rowsPerTick: perTick, rows: rows}, rows/perTick
		if limited && !a.Log {
			if s.step = most / float64(gaps); gaps > 1 && !a.Unit.divides(most, gaps) {
				continue
			}
		} else {
			s.cover(least, most)
		}
		if score := (most-least)/(s.top()-s.from) + 0.08*float64(min(gaps, 4)) - 0.02*float64(max(gaps-5, 0)); score > bestScore {
			best, bestScore = s, score
		}
	}
	return best
}

// cover sets the least round step with which the scale holds two values.
func (s *yScale) cover(least, most float64) {
	for wanted := (most - least) * float64(s.rowsPerTick) / float64(s.rows); ; wanted = s.step * 1.01 {
		if s.Log {
			s.step, s.from = max(math.Ceil(wanted), 1), math.Floor(least)
		} else {
			s.step = s.Unit.rise(wanted)
			s.from = s.step * math.Floor(least/s.step)
		}
		if s.top() >= most-slack*math.Abs(most) {
			return
		}
	}
}

func (s yScale) top() float64 { return s.from + s.step*float64(s.rows)/float64(s.rowsPerTick) }

// dot returns the row of dots that holds a value, from the bottom. A cell has four, and its middle is under the third.
func (s yScale) dot(value float64) int {
	if s.Log {
		value = math.Log10(max(value, 1/huge))
	}
	return 2 + cellAt(min(max((value-s.from)/(s.top()-s.from)+slack, 0), 1), 4*s.rows)
}

// label is that of a row, counted from the bottom. It is empty if the row has no tick.
func (s yScale) label(row int) string {
	value := s.from + s.step*float64(row/s.rowsPerTick)
	switch {
	case row%s.rowsPerTick != 0:
		return ""
	case s.Log:
		value = math.Pow(10, value)
	}
	return s.Unit.spell(value)
}
