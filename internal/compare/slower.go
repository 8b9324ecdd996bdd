package compare

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gpubench-tui/internal/text"
)

// Slower returns a sentence for each later lane that is over so many percent slower than the one
// it is held against, or that cannot be shown not to be, and for each job that the later sets lack.
func (c Comparison) Slower(percent float64) ([]string, error) {
	if len(c.Lanes) < 2 {
		return nil, errors.New("there is no later run to check against the first; give two, which are not repeats of one job")
	}
	if first := c.Lanes[0]; !first.Stands(RankedBySpeed) || !first.Speed.Known() && !first.Seconds.Known() {
		return nil, fmt.Errorf("the first run, %s, is not a whole run with a speed or a time; put one first that is", first.Title())
	}
	c.Lanes = slices.Clone(c.Lanes)
	for i := range c.Lanes {
		c.Lanes[i].apart = false // each is held against its own like, whatever the baseline counts
	}
	var failures []string
	jobs, references := c.pair()
	later := jobs[c.firstSet:]
	for i, lane := range c.Lanes {
		var failure string
		switch {
		case len(later) > 0 && lane.Stands(RankedBySpeed) && !slices.Contains(later, jobs[i]):
			failure = lane.Title() + " has no like among the later runs, so it cannot be checked; run it again, or leave it out"
		case !slices.Contains(references, i):
			failure = shortfall(lane, c.Lanes[references[i]], percent)
		}
		failures = append(failures, failure)
	}
	return stated(failures...), nil
}

// pair names each lane's job by all that tells the first set's ranked lanes apart, and gives it the index of the
// lane that it is held against. For a lane of a later set, that is the first set's of the same job. For any other, it is the very first.
func (c Comparison) pair() (jobs []string, references []int) {
	ranked := slices.DeleteFunc(slices.Clone(c.Lanes[:c.firstSet]), func(l Lane) bool { return !l.Stands(RankedBySpeed) })
	facets := telling(ranked, nil, append([]facet{machineName, deviceName}, settings...))
	firsts := map[string]int{}
	for i, lane := range c.Lanes {
		job := spell(lane.First(), facets)
		reference, seen := firsts[job]
		if i < c.firstSet {
			if reference = 0; !seen && lane.Stands(RankedBySpeed) {
				firsts[job] = i
			}
		}
		jobs, references = append(jobs, job), append(references, reference)
	}
	return jobs, references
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
	case !lane.Stands(RankedBySpeed):
		return lane.Title() + " cannot pass: " + lane.ruling.reason
	case math.IsNaN(slower) && unlike(lane, reference) && lane.Unit() == reference.Unit():
		return fmt.Sprintf("%s counts other steps than %s. %s", lane.Title(), reference.Title(), giveBatch)
	case math.IsNaN(slower) && unlike(lane, reference):
		return fmt.Sprintf("%s counts %s, so it cannot be held against %s, which counts %s", lane.Title(), unitWords[lane.Unit()], reference.Title(), unitWords[reference.Unit()])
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
