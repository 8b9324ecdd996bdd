// Package compare turns runs into a comparison, which is plain data: lanes with
// their ratios, the fastest and the cheapest, and the reasons for doubt. A
// figure that is missing is NaN. Users' text is as they gave it, so whoever
// shows it must make it safe.
package compare

import (
	"cmp"
	"slices"

	"gpubench-tui/engine"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

// Comparison is what a set of runs shows.
type Comparison struct {
	Lanes []Lane
	// Baseline is the index of the lane that the ratios are to.
	Baseline int
	// Subject is the preset, mode and machine, and Shared the settings, as far as all lanes have them in common.
	Subject, Shared []string
	// Fastest and Cheapest are nil unless two ranked lanes have the figure.
	Fastest, Cheapest *Winner
	// Grid is nil unless the lanes form one.
	Grid  *Grid
	Notes []Note

	// firstSet counts the lanes of the first set of runs.
	firstSet int
}

// Note is something to know before trusting a ratio.
type Note struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// Of compares runs. Repeats become one lane only within a set, so that two
// files are two lanes even if one began as a copy of the other.
func Of(sets ...[]result.Run) Comparison {
	var c Comparison
	for _, runs := range sets {
		for _, repeats := range gather(runs) {
			c.Lanes = append(c.Lanes, newLane(text.Letter(len(c.Lanes)), repeats))
		}
		c.firstSet = cmp.Or(c.firstSet, len(c.Lanes))
	}
	if len(c.Lanes) == 0 {
		return c
	}
	c.Subject = c.shared(presetName, modeName, machineName)
	c.Shared = c.shared(slices.Concat([]facet{parameters, deviceName}, options(pipeline))...)
	c.label()
	if c.OfChecks() {
		c.rankChecks()
		return c
	}
	c.relate()
	c.rank()
	c.Grid = newGrid(c.Lanes)
	c.Notes = slices.Concat(c.differentWork(), c.unitNotes(), c.differentLosses(), c.lengthNotes(), c.scalingNotes(), c.laneNotes())
	return c
}

// job is what the repeats of one lane have in common.
type job struct {
	group, lane, name, version, data, hardware string
	gpus                                       int
	config                                     engine.Config
	temperature                                string
}

// jobOf returns false for a run that was not started as a lane, and so has no repeats.
func jobOf(run *result.Run) (job, bool) {
	config := run.Config
	config.Temperature = nil // a pointer would differ between repeats
	return job{run.Group, run.Lane, run.Name, run.Version, run.Data.Fingerprint, run.DeviceModel(), run.GPUCount(), config, Temperature(run)}, run.Group != "" && !run.Checked()
}

// gather puts repeats together. One that was cut short stands apart from those
// that were not, and a second copy of a run is no repeat of the first.
func gather(runs []result.Run) [][]result.Run {
	type identity struct {
		job
		id string
	}
	type key struct {
		job
		outcome engine.Status
		copies  int
	}
	var lanes [][]result.Run
	places, copies := map[key]int{}, map[identity]int{}
	for _, run := range runs {
		job, repeatable := jobOf(&run)
		copies[identity{job, run.ID}]++
		key := key{job, run.Outcome(), copies[identity{job, run.ID}]}
		place, repeat := places[key]
		if !repeat || !repeatable || key.outcome == result.Steered {
			place = len(lanes)
			places[key], lanes = place, append(lanes, nil)
		}
		lanes[place] = append(lanes[place], run)
	}
	return lanes
}

// Runs returns every run, lane by lane.
func (c Comparison) Runs() []result.Run {
	runs := []result.Run{}
	for _, lane := range c.Lanes {
		runs = append(runs, lane.Runs...)
	}
	return runs
}
