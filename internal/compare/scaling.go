package compare

import (
	"math"
	"slices"

	"gpubench-tui/internal/result"
)

// scales says whether a lane can be either end of a scaling efficiency.
func (l Lane) scales() bool { return l.Whole() && l.Speed.Known() && l.First().GPUCount() > 0 }

// scale holds a lane against the one that did the same work on the fewest GPUs
// of the same model, and prefers one on the same machine.
func (c *Comparison) scale(lane *Lane) {
	run, count := lane.First(), lane.First().GPUCount()
	if count < 2 || !lane.scales() {
		return
	}
	var from *Lane
	var unstated []*Lane
	fewest := count
	for i := range c.Lanes {
		candidate, other := &c.Lanes[i], c.Lanes[i].First()
		n := other.GPUCount()
		if n >= count || !candidate.scales() || !sameWork(run, other) {
			continue
		}
		nearer := n == fewest && from.First().Name != run.Name && other.Name == run.Name
		if sameGPUs(run, other) && (n < fewest || nearer) {
			from, fewest = candidate, n
		} else if mayBeSameGPUs(run, other) {
			unstated = append(unstated, candidate)
		}
	}
	if from == nil && len(unstated) == 1 {
		from, lane.scalingAssumed = unstated[0], true
	}
	if from != nil {
		lane.ScalingFrom = from.Letter
		lane.Scaling = lane.Speed.Median / from.Speed.Median * float64(from.First().GPUCount()) / float64(count)
	}
}

// sameGPUs goes by the machine's name where records do not give the model.
func sameGPUs(a, b *result.Run) bool {
	return a.DeviceModel() == b.DeviceModel() && (a.DeviceModel() != "" || a.Name == b.Name)
}

// mayBeSameGPUs says whether neither record gives the model, and no prices show that one GPU rents for more than the other.
func mayBeSameGPUs(a, b *result.Run) bool {
	eachA, eachB := PricePerHour(a)/float64(a.GPUCount()), PricePerHour(b)/float64(b.GPUCount())
	return a.DeviceModel() == "" && b.DeviceModel() == "" && (math.IsNaN(eachA+eachB) || near(eachA, eachB, closeShare))
}

func (c *Comparison) scalingNotes() []Note {
	fewest := math.MaxInt
	for _, lane := range c.Lanes {
		if lane.scales() {
			fewest = min(fewest, lane.First().GPUCount())
		}
	}
	notes := c.noteOn(nil, "assumed-gpu", "The scaling efficiency holds only if the GPUs are of one model, which the records do not say.",
		func(l Lane) bool { return l.scalingAssumed })
	notes = c.noteOn(notes, "no-scaling", "No scaling efficiency, for no record shows the same work on fewer GPUs of the same model.",
		func(l Lane) bool { return l.scales() && l.First().GPUCount() > fewest && l.ScalingFrom == "" })
	if !slices.ContainsFunc(c.Lanes, Lane.scales) {
		return notes
	}
	return c.noteOn(notes, "no-gpu-count", "No scaling efficiency, for the record does not say how many GPUs "+result.AllGPUs+" is. List them in its gpus.",
		func(l Lane) bool {
			return l.First().Config.Device == result.AllGPUs && l.First().GPUCount() == 0 && l.Whole()
		})
}
