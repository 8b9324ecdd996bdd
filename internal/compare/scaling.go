package compare

import (
	"math"
	"slices"

	"gpubench-tui/internal/result"
)

// scales says whether a lane can be either end of a scaling efficiency.
func (l Lane) scales() bool {
	return l.Stands(RankedBySpeed) && l.Speed.Known() && l.gpus > 0 && l.Unit() != result.Steps
}

// scale holds a lane against the one that did the same work on the fewest GPUs
// of the same model, and prefers one on the same machine. Where records give no
// model, it goes by the machine's name, or else assumes the only lane that could be.
func (c *Comparison) scale(lane *Lane) {
	if lane.gpus < 2 || !lane.scales() {
		return
	}
	var from *Lane
	var unstated []*Lane
	sameMachine := func(other *Lane) bool { return other.First().Name == lane.First().Name }
	for i := range c.Lanes {
		other := &c.Lanes[i]
		if other.gpus >= lane.gpus || other.model != lane.model || !other.scales() {
			continue
		}
		better := from == nil || other.gpus < from.gpus || other.gpus == from.gpus && sameMachine(other) && !sameMachine(from)
		switch {
		case lane.model != "" || sameMachine(other):
			if better && sameWork(lane.First(), other.First()) {
				from = other
			}
		case len(unstated) < 2 && !pricedApart(lane, other) && sameWork(lane.First(), other.First()):
			unstated = append(unstated, other)
		}
	}
	if from == nil && len(unstated) == 1 {
		from, lane.scalingAssumed = unstated[0], true
	}
	if from != nil {
		lane.ScalingFrom = from.Letter
		lane.Scaling = lane.Speed.Median / from.Speed.Median * float64(from.gpus) / float64(lane.gpus)
	}
}

// pricedApart says whether one lane's GPUs each rent for more than the other's.
func pricedApart(a, b *Lane) bool {
	eachA, eachB := a.pricePerHour/float64(a.gpus), b.pricePerHour/float64(b.gpus)
	return !math.IsNaN(eachA+eachB) && !near(eachA, eachB, closeShare)
}

func (c *Comparison) scalingNotes() []Note {
	fewest := math.MaxInt
	for _, lane := range c.Lanes {
		if lane.scales() {
			fewest = min(fewest, lane.gpus)
		}
	}
	notes := c.noteOn(nil, "assumed-gpu", "The scaling efficiency holds only if the GPUs are of one model, which the records do not say.",
		func(l Lane) bool { return l.scalingAssumed })
	notes = c.noteOn(notes, "no-scaling", "No scaling efficiency, for no record shows the same work on fewer GPUs of the same model.",
		func(l Lane) bool { return l.scales() && l.gpus > fewest && l.ScalingFrom == "" })
	if !slices.ContainsFunc(c.Lanes, Lane.scales) {
		return notes
	}
	return c.noteOn(notes, "no-gpu-count", "No scaling efficiency, for the record does not say how many GPUs "+result.AllGPUs+" is. List them in its gpus.",
		func(l Lane) bool {
			return l.First().Config.Device == result.AllGPUs && l.gpus == 0 && l.Stands(RankedBySpeed)
		})
}
