package result

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"gpubench-tui/internal/number"
)

// Projection is what a longer job would take at a run's steady speed, without setup and evaluation. It is not measured.
type Projection struct {
	// Size is in the run's unit.
	Size    int64    `json:"size"`
	Seconds *float64 `json:"seconds"`
	Cost    *float64 `json:"cost"`
}

// Project returns the projection of a job at a speed and an hourly price, either of which may be NaN.
func Project(size int64, speed, pricePerHour float64) Projection {
	seconds := float64(size) / Stated(speed)
	return Projection{Size: size, Seconds: number.Of(seconds), Cost: number.Of(seconds * pricePerHour / 3600)}
}

// SetJobSize projects the run to a job of so many of its unit. A size of 0 changes nothing.
func (r *Run) SetJobSize(size int64) {
	if size > 0 {
		r.Projection = new(Project(size, r.Speed(), r.PricePerHour()))
	}
}

// settleProjection makes a projection follow from its size, the speed and the price. One without a size is none.
func (r *Run) settleProjection() {
	if stated := r.Projection; stated != nil {
		r.Projection = nil
		r.SetJobSize(stated.Size)
	}
}

const maxJobSize = 1e15

var (
	jobSizePattern = regexp.MustCompile(`(?i)^(\d+(?:\.\d+)?)(?:([kmbt])|(e\d+))?$`)
	// jobSizeUnits are the powers of 1,000, from the first.
	jobSizeUnits = []string{"k", "M", "B", "T"}
)

// ParseJobSize reads a count of samples or tokens: 50000, 1.5M, 10B or 1e9.
func ParseJobSize(typed string) (int64, error) {
	var size float64
	if match := jobSizePattern.FindStringSubmatch(strings.TrimSpace(typed)); match != nil {
		exponent := match[3]
		for i, unit := range jobSizeUnits {
			if strings.EqualFold(match[2], unit) {
				exponent = fmt.Sprint("e", 3*(i+1))
			}
		}
		size, _ = strconv.ParseFloat(match[1]+exponent, 64) // too large a number is infinite
	}
	if size < 1 || size > maxJobSize || size != math.Trunc(size) {
		return 0, fmt.Errorf("%q is not a whole number of samples or tokens from 1 to 1000T, such as 50000, 1.5M or 10B; the units are k, M, B and T", typed)
	}
	return int64(size), nil
}

// SpellJobSize returns a short form that ParseJobSize reads back exactly.
func SpellJobSize(size int64) string {
	spelled, scale := strconv.FormatInt(size, 10), int64(1)
	for _, unit := range jobSizeUnits {
		if scale *= 1000; size >= scale && size%(scale/100) == 0 {
			spelled = strconv.FormatFloat(float64(size)/float64(scale), 'f', -1, 64) + unit
		}
	}
	return spelled
}
