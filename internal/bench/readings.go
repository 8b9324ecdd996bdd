package bench

import (
	"slices"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/monitor"
)

// NVML's utilization and power look back up to a second, and its energy counter moves in steps.
const (
	lagSeconds          = 1.0
	leastWorkingSeconds = 0.5
	leastEnergySeconds  = 1.0
)

// Activity says how a job spent the time since the sample before.
type Activity int

// The activities.
const (
	Resting   Activity = iota // off the clock: the sample counts for nothing
	Preparing                 // setup and evaluation: it counts for energy and peaks
	Working                   // it counts for the means too
)

// Readings turns the samples taken during a job into the monitor's half of a result.
type Readings struct {
	last                    monitor.Sample
	seconds, workingSeconds float64
	cpu                     laggedMean
	peakMemory              *uint64
	gpus                    []*gpuReadings
	series                  curve[readingPoint]
}

type gpuReadings struct {
	uuid, name         string
	utilization, power laggedMean
	peakMemory         *uint64
	// joules is NaN once a stretch has had neither a counter nor a power reading.
	joules float64
}

// laggedMean leaves out a job's first second of work, unless that is all there is.
type laggedMean struct{ early, late mean }

// NewReadings starts at a sample from just before a job.
func NewReadings(start monitor.Sample) *Readings {
	r := &Readings{last: start, series: curve[readingPoint]{limit: 240}}
	for _, gpu := range start.GPUs {
		r.gpus = append(r.gpus, &gpuReadings{uuid: gpu.UUID, name: gpu.Name})
	}
	return r
}

// Add takes in the next sample.
func (r *Readings) Add(sample monitor.Sample, activity Activity) {
	last, span := r.last, sample.Time.Sub(r.last.Time).Seconds()
	if span <= 0 {
		return
	}
	r.last = sample
	if activity == Resting {
		return
	}
	r.seconds += span
	if activity == Working {
		r.workingSeconds += span
	}
	over := func(value float64) mean { return weighted(value, span) }
	average := func(into *laggedMean, value *float64) mean {
		m := over(number.Value(value))
		if activity == Working && r.workingSeconds <= lagSeconds {
			into.early = into.early.plus(m)
		} else if activity == Working {
			into.late = into.late.plus(m)
		}
		return m
	}

	r.peakMemory = larger(r.peakMemory, sample.Host.ResidentBytes)
	if number.Value(sample.Host.PeakResidentBytes) > number.Value(last.Host.PeakResidentBytes) { // a peak between samples
		r.peakMemory = larger(r.peakMemory, sample.Host.PeakResidentBytes)
	}
	point := readingPoint{
		seconds: r.seconds, cpu: average(&r.cpu, sample.Host.CPUPercent), memory: over(number.Value(sample.Host.ResidentBytes)),
	}
	for i, g := range r.gpus {
		now, before := gpuAt(sample, i), gpuAt(last, i)
		g.peakMemory = larger(g.peakMemory, now.MemoryUsedBytes)
		g.joules += energy(before, now, span)
		point.gpus = append(point.gpus, [3]mean{
			average(&g.utilization, now.UtilizationPercent), over(number.Value(now.MemoryUsedBytes)), average(&g.power, now.PowerWatts),
		})
	}
	r.series.add(point)
}

// Fill puts the readings into a run, which then shares nothing that will change.
func (r *Readings) Fill(run *result.Run, usedUUIDs []string) {
	figure := func(m laggedMean) *float64 {
		switch {
		case r.workingSeconds < leastWorkingSeconds:
			return nil
		case m.late.weight > 0:
			return m.late.figure()
		}
		return m.early.figure()
	}
	run.Host = result.Host{MeanCPUPercent: figure(r.cpu), PeakMemoryBytes: r.peakMemory}
	run.GPUs = make([]result.GPU, len(r.gpus))
	for i, g := range r.gpus {
		run.GPUs[i] = result.GPU{
			UUID: g.uuid, Name: g.name, Used: slices.Contains(usedUUIDs, g.uuid),
			MeanUtilizationPercent: figure(g.utilization), PeakMemoryBytes: g.peakMemory, MeanPowerWatts: figure(g.power),
		}
		if r.seconds >= leastEnergySeconds {
			run.GPUs[i].EnergyJoules = number.Of(g.joules)
		}
	}
	run.Series.Readings = nil
	for _, p := range r.series.points {
		point := result.ReadingPoint{Seconds: shorten(p.seconds), CPUPercent: p.cpu.short(), MemoryBytes: p.memory.short()}
		for _, g := range p.gpus {
			point.GPUs = append(point.GPUs, result.GPUPoint{UtilizationPercent: g[0].short(), MemoryBytes: g[1].short(), PowerWatts: g[2].short()})
		}
		run.Series.Readings = append(run.Series.Readings, point)
	}
}

// energy prefers the counter, unless it was reset, and otherwise integrates power.
func energy(before, now monitor.GPU, seconds float64) float64 {
	if counted := number.Value(now.EnergyJoules) - number.Value(before.EnergyJoules); counted >= 0 {
		return counted
	}
	return (number.Value(before.PowerWatts) + number.Value(now.PowerWatts)) / 2 * seconds
}

func gpuAt(sample monitor.Sample, index int) monitor.GPU {
	if index < len(sample.GPUs) {
		return sample.GPUs[index]
	}
	return monitor.GPU{}
}

func larger(a, b *uint64) *uint64 {
	if a == nil || b != nil && *b > *a {
		return b
	}
	return a
}

type readingPoint struct {
	seconds     float64
	cpu, memory mean
	gpus        [][3]mean // utilization, memory, power
}

func (p readingPoint) merge(later readingPoint) readingPoint {
	later.cpu, later.memory = p.cpu.plus(later.cpu), p.memory.plus(later.memory)
	for i, gpu := range p.gpus {
		for j, m := range gpu {
			later.gpus[i][j] = m.plus(later.gpus[i][j])
		}
	}
	return later
}
