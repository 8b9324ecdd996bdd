package bench

import (
	"math"

	"gpubench-tui/internal/number"
)

// curve keeps a series at a bounded size: when it is full, neighbours merge,
// and each later point takes in twice as many.
type curve[T any] struct {
	merge  func(earlier, later T) T
	points []T
	limit  int // even
	// Each point takes in 1<<halvings, and the last has room for so many more.
	halvings, room int
}

func (c *curve[T]) add(point T) {
	if c.room > 0 {
		c.room--
		c.points[len(c.points)-1] = c.merge(c.points[len(c.points)-1], point)
		return
	}
	if len(c.points) == c.limit {
		for i := range c.limit / 2 {
			c.points[i] = c.merge(c.points[2*i], c.points[2*i+1])
		}
		c.points = c.points[:c.limit/2]
		c.halvings++
	}
	c.points, c.room = append(c.points, point), 1<<c.halvings-1
}

// mean is a weighted mean of the values that are not missing.
type mean struct{ sum, weight float64 }

func weighted(value, weight float64) mean {
	if math.IsNaN(value) {
		return mean{}
	}
	return mean{value * weight, weight}
}

func (m mean) plus(other mean) mean { return mean{m.sum + other.sum, m.weight + other.weight} }

func (m mean) figure() *float64 { return number.Of(m.sum / m.weight) }

// short is figure to five digits.
func (m mean) short() *float64 { return number.Of(number.Shorten(m.sum / m.weight)) }
