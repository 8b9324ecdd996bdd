package verdict

import (
	"fmt"
	"math"
	"slices"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

// A Reading is what a GPU can be odd in.
type Reading string

// The readings, with causes before their effects.
const (
	Lost        Reading = "lost"
	Throttling  Reading = "throttling"
	PowerLimit  Reading = "power limit"
	Clock       Reading = "clock"
	Utilization Reading = "utilization"
	SMActivity  Reading = "SM activity"
	Power       Reading = "power"
	Temperature Reading = "temperature"
)

// OddGPU is a GPU that does worse than its siblings.
type OddGPU struct {
	// Index is into the run's GPUs, and is the number that nvidia-smi shows.
	Index int
	// In lists the readings in which it does, the likeliest cause first.
	In []Reading
	// Why is the evidence for the first: "its clock is 900 MHz, against the others' 1,700 MHz".
	Why string
}

// OddGPUs returns the GPUs that do worse than their siblings, which are the other GPUs of the same model that the
// run used. Each is held against its siblings' median. The run may be under way, but needs two seconds of readings.
func OddGPUs(run result.Run) []OddGPU {
	if !sampled(run) || run.Moved() {
		return nil
	}
	var found []OddGPU
	for index, gpu := range run.GPUs {
		var siblings []result.GPU
		for i, other := range run.GPUs {
			if i != index && other.Used && !other.Lost && other.Name == gpu.Name {
				siblings = append(siblings, other)
			}
		}
		if !gpu.Used || len(siblings) == 0 {
			continue
		}
		if odd := oddAmong(gpu, siblings); len(odd.In) > 0 {
			odd.Index = index
			found = append(found, odd)
		}
	}
	return found
}

func oddAmong(gpu result.GPU, siblings []result.GPU) OddGPU {
	if gpu.Lost {
		return OddGPU{In: []Reading{Lost}, Why: "the driver lost it"}
	}
	var odd OddGPU
	mark := func(reading Reading, why string) {
		if odd.In = append(odd.In, reading); odd.Why == "" {
			odd.Why = why
		}
	}
	if held, slowed := Slowdown(gpu); slowed && medianOf(siblings, slowedShare) < 0.5 {
		mark(Throttling, fmt.Sprintf("it is throttled (%s) %s of the time", held.Reason, text.Percentage(held.TimePercent)))
	}
	// An idle GPU lowers its clock and its power by itself.
	atWork := AtWork(gpu.MeanUtilizationPercent)
	for _, rule := range oddRules {
		own, usual := number.Value(rule.figure(gpu)), medianOf(siblings, rule.figure)
		if rule.worse(own, usual) && (atWork || !rule.needsWork) {
			mark(rule.reading, fmt.Sprintf("its %s is %s, against the others' %s", rule.reading, rule.spell(own), rule.spell(usual)))
		}
	}
	return odd
}

var oddRules = []struct {
	reading   Reading
	figure    func(result.GPU) *float64
	worse     func(own, usual float64) bool
	spell     func(float64) string
	needsWork bool
}{
	{PowerLimit, func(g result.GPU) *float64 { return g.PowerLimitWatts }, underPercent(loweredCapPercent), whole("W"), false},
	{Clock, func(g result.GPU) *float64 { return g.MeanClockMegahertz }, underPercent(oddClockPercent), whole("MHz"), true},
	{Utilization, func(g result.GPU) *float64 { return g.MeanUtilizationPercent }, lessActive, text.Percentage, false},
	{SMActivity, func(g result.GPU) *float64 { return g.MeanSMActivityPercent }, lessActive, text.Percentage, false},
	{Power, func(g result.GPU) *float64 { return g.MeanPowerWatts }, underPercent(oddPowerPercent), whole("W"), true},
	{Temperature, func(g result.GPU) *float64 { return g.PeakTemperatureCelsius }, hotter, whole("C"), false},
}

func underPercent(percent float64) func(own, usual float64) bool {
	return func(own, usual float64) bool { return 100*own < percent*usual }
}

func lessActive(own, usual float64) bool { return usual-own >= oddActivityPoints }

// hotter allows for the cards at the back of a server, which breathe the others' air.
func hotter(own, usual float64) bool { return own-usual >= oddCelsius && own >= oddLeastCelsius }

func whole(unit string) func(float64) string {
	return func(value float64) string { return text.Count(int64(math.Round(value))) + " " + unit }
}

// slowedShare is 1 for a GPU that is slowed and 0 for one that is not, so that its median is the majority's.
func slowedShare(gpu result.GPU) *float64 {
	if _, slowed := Slowdown(gpu); slowed {
		return new(1.0)
	}
	return new(0.0)
}

// medianOf is over the GPUs that have the figure, and NaN if none has.
func medianOf(gpus []result.GPU, figure func(result.GPU) *float64) float64 {
	var values []float64
	for _, gpu := range gpus {
		if value := figure(gpu); value != nil {
			values = append(values, *value)
		}
	}
	if len(values) == 0 {
		return math.NaN()
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
