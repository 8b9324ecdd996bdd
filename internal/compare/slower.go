package compare

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gpubench-tui/internal/text"
)

// Slower returns a sentence for each later lane that is over so many percent
// slower than the one it is held against, or that cannot be shown not to be.
func (c Comparison) Slower(percent float64) ([]string, error) {
	if len(c.Lanes) < 2 {
		return nil, errors.New("there is no later run to check against the first; give two, which are not repeats of one job")
	}
	if first := c.Lanes[0]; !first.Whole() || !first.Speed.Known() && !first.Seconds.Known() {
		return nil, fmt.Errorf("the first run, %s, is not a whole run with a speed or a time; put one first that is", first.Title())
	}
	var failures []string
	references := c.references()
	for i, lane := range c.Lanes {
		if slices.Contains(references, i) {
			continue
		}
		if failure := shortfall(lane, c.Lanes[references[i]], percent); failure != "" {
			failures = append(failures, failure)
		}
	}
	return failures, nil
}

// references gives each lane the index of the one that it is held against. For a lane of
// a later set, that is the first set's whole lane that it matches in all that tells those
// apart. For any other, it is the very first.
func (c Comparison) references() []int {
	before := c.Lanes[:c.firstSet]
	whole := slices.DeleteFunc(slices.Clone(before), func(l Lane) bool { return !l.Whole() })
	facets := telling(whole, nil, append([]facet{machineName, deviceName}, settings...))
	references := make([]int, len(c.Lanes))
	for i := len(before); i < len(c.Lanes); i++ {
		job := spell(c.Lanes[i].First(), facets)
		references[i] = max(slices.IndexFunc(before, func(l Lane) bool { return l.Whole() && spell(l.First(), facets) == job }), 0)
	}
	return references
}

// shortfall is empty if a lane passes.
func shortfall(lane, reference Lane, percent float64) string {
	speedUp := steadySpeedUp(lane, reference)
	if math.IsNaN(speedUp.Ratio) {
		speedUp = wholeRunSpeedUp(lane, reference)
	}
	const rounding = 1e-9
	slower := 1 - speedUp.Ratio
	switch {
	case !lane.Whole():
		return fmt.Sprintf("%s is not a whole run (%s), so it cannot pass", lane.Title(), lane.Outcome)
	case math.IsNaN(slower):
		return fmt.Sprintf("%s has no speed or time to hold against that of %s", lane.Title(), reference.Title())
	case slower <= percent/100+rounding:
		return ""
	}
	failure := fmt.Sprintf("%s is %s slower than %s, over the limit of %g%%", lane.Title(), percentOver(slower, percent), reference.Title(), percent)
	if speedUp.Doubt != "" {
		failure += ", though the difference is " + string(speedUp.Doubt)
	}
	return failure
}

// percentOver spells a share with the decimals that it takes to show it over a limit.
func percentOver(share, limitPercent float64) string {
	decimals := 1
	for math.Round(100*share*math.Pow10(decimals))/math.Pow10(decimals) <= limitPercent {
		decimals++
	}
	return text.Percent(share, decimals)
}
