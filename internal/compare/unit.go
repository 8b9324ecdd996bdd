package compare

import (
	"fmt"
	"slices"

	"gpubench-tui/internal/result"
)

// Unit is that of the lane's speed, cost per million and projection.
func (l Lane) Unit() result.Unit { return l.First().Unit() }

// Unit is that of every lane that is ranked.
func (c Comparison) Unit() result.Unit {
	if len(c.Lanes) == 0 {
		return result.Samples
	}
	return c.Lanes[c.Baseline].Unit()
}

// Units lists the lanes' units, once each, with the baseline's first.
func (c Comparison) Units() []result.Unit {
	units := []result.Unit{c.Unit()}
	for _, lane := range c.Lanes {
		if !slices.Contains(units, lane.Unit()) {
			units = append(units, lane.Unit())
		}
	}
	return units
}

// unlike says whether two lanes have speeds, and count different things in them.
func unlike(a, b Lane) bool { return a.Speed.Known() && b.Speed.Known() && !countAlike(a, b) }

// countAlike says whether two lanes count the same thing. A step is the same work only for one command, on as many GPUs.
func countAlike(a, b Lane) bool {
	sameSteps := func() bool {
		first, second := a.First().Config, b.First().Config
		return first.Preset == second.Preset && first.PresetDigest == second.PresetDigest && max(a.gpus, 1) == max(b.gpus, 1)
	}
	return a.Unit() == b.Unit() && (a.Unit() != result.Steps || sameSteps())
}

const giveBatch = "Watch each with --batch, so that samples are compared."

var unitWords = map[result.Unit]string{
	result.Samples: "samples", result.Tokens: "tokens of training or prediction", result.GeneratedTokens: "generated tokens",
	result.Steps: "steps",
}

func (c *Comparison) unitNotes() (notes []Note) {
	inSteps := func(l Lane) bool { return l.Unit() == result.Steps || c.Unit() == result.Steps }
	for _, unit := range c.Units()[1:] {
		sentence := fmt.Sprintf("Not ranked, for %s cannot be held against %s's %s. Compare such runs by themselves.",
			unitWords[unit], c.Lanes[c.Baseline].Letter, unitWords[c.Unit()])
		notes = c.noteOn(notes, "different-unit", sentence, func(l Lane) bool { return l.apart && l.Unit() == unit && !inSteps(l) })
	}
	return c.noteOn(notes, "different-steps", "Not ranked by speed against "+c.Lanes[c.Baseline].Letter+
		", for steps compare only between runs of one command on as many GPUs. "+giveBatch, func(l Lane) bool { return l.apart && inSteps(l) })
}
