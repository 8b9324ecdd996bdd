package bench

import (
	"cmp"
	"slices"
	"time"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/runner"
	"gpubench-tui/monitor"
)

// NVML's readings lag, and its energy counter moves in steps.
const (
	leastWorkingSeconds = 0.5
	leastEnergySeconds  = 1.0
)

// leastCoverage is the share of the time for which a reading must be there to have a mean.
const leastCoverage = 0.5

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
	owner

	before, last            monitor.Sample
	seconds, workingSeconds float64
	cpu, ownCores           laggedMean
	stolen, quotaThrottled  laggedMean
	peakMemory              *uint64
	gpus                    []*gpuReadings
	series                  curve[readingPoint]
	// stretch has the samples since Restart, if that was called.
	stretch *Readings
}

// NewReadings starts at a sample from just before a job.
func NewReadings(start monitor.Sample) *Readings {
	r := &Readings{before: start, last: start, series: curve[readingPoint]{limit: 240, merge: readingPoint.merge}}
	for _, gpu := range start.GPUs {
		r.gpus = append(r.gpus, &gpuReadings{uuid: gpu.UUID, name: gpu.Name})
	}
	return r
}

// Restart begins the stretch that Evidence covers, for a job that has changed its ways.
func (r *Readings) Restart() {
	r.stretch = NewReadings(r.last)
	r.stretch.owner, r.stretch.before = r.owner, r.before
}

// Add takes in the next sample, and how long the job was suspended since the one before.
func (r *Readings) Add(sample monitor.Sample, activity Activity, suspended time.Duration) {
	if r.stretch != nil {
		r.stretch.Add(sample, activity, suspended)
	}
	last, span := r.last, sample.Time.Sub(r.last.Time).Seconds()
	if span <= 0 {
		return
	}
	r.last = sample
	if activity == Resting {
		return
	}
	if suspended > 0 {
		r.bridge(last, max(span-suspended.Seconds(), 0))
		return
	}
	r.seconds += span
	if activity == Working {
		r.workingSeconds += span
	}
	at := tick{seconds: span, working: activity == Working, late: r.workingSeconds > runner.ReadingsLag.Seconds()}

	r.addHost(last.Host, sample.Host, at)
	over := func(value float64) mean { return weighted(value, span) }
	point := readingPoint{
		seconds: r.seconds, cpu: over(number.Value(sample.Host.CPUPercent)), memory: over(number.Value(sample.Host.ResidentBytes)),
	}
	for i, g := range r.gpus {
		now := gpuAt(sample, i)
		g.add(gpuAt(last, i), now, at)
		g.tenants.add(gpuAt(r.before, i), now, r.owner, at)
		point.gpus = append(point.gpus, [5]mean{
			over(number.Value(now.UtilizationPercent)), over(number.Value(now.MemoryUsedBytes)), over(number.Value(now.PowerWatts)),
			over(number.Value(now.TemperatureCelsius)), over(number.Value(now.SMClockMegahertz)),
		})
	}
	r.series.add(point)
}

// bridge covers the moments of work around a suspension. The sample after it
// describes the suspension, so the power from before it stands in.
func (r *Readings) bridge(last monitor.Sample, seconds float64) {
	r.seconds += seconds
	for i, g := range r.gpus {
		g.energy.hold(gpuAt(last, i), seconds)
	}
}

func (r *Readings) addHost(last, now monitor.Host, at tick) {
	r.peakMemory = larger(r.peakMemory, now.ResidentBytes)
	if number.Value(now.PeakResidentBytes) > number.Value(last.PeakResidentBytes) { // a peak between samples
		r.peakMemory = larger(r.peakMemory, now.PeakResidentBytes)
	}
	r.cpu.add(number.Value(now.CPUPercent), at)
	r.ownCores.add((number.Value(now.ProcessCPUSeconds)-number.Value(last.ProcessCPUSeconds))/at.seconds, at)
	if load := number.Value(now.CPUPercent); load > 0 { // what an idle moment loses says nothing
		at.seconds *= load
		r.stolen.add(number.Value(now.StolenPercent), at)
		r.quotaThrottled.add(number.Value(now.QuotaThrottledPercent), at)
	}
}

// Fill puts the readings into a run, which then shares nothing that will change.
func (r *Readings) Fill(run *result.Run, usedUUIDs []string) {
	r.sum(run, usedUUIDs)
	run.Series.Readings = nil
	for _, p := range r.series.points {
		point := result.ReadingPoint{Seconds: number.Shorten(p.seconds), CPUPercent: p.cpu.short(), MemoryBytes: p.memory.short()}
		for _, g := range p.gpus {
			point.GPUs = append(point.GPUs, result.GPUPoint{
				UtilizationPercent: g[0].short(), MemoryBytes: g[1].short(), PowerWatts: g[2].short(),
				TemperatureCelsius: g[3].short(), ClockMegahertz: g[4].short(),
			})
		}
		run.Series.Readings = append(run.Series.Readings, point)
	}
}

// Evidence returns a run as it is to be judged: with the readings since Restart, or else all.
func (r *Readings) Evidence(run result.Run, usedUUIDs []string) result.Run {
	cmp.Or(r.stretch, r).sum(&run, usedUUIDs)
	return run
}

func (r *Readings) sum(run *result.Run, usedUUIDs []string) {
	figure := func(m laggedMean) *float64 {
		if r.workingSeconds < leastWorkingSeconds || m.weight < leastCoverage*m.seconds {
			return nil
		}
		return m.figure()
	}
	run.Host = result.Host{
		MeanCPUPercent: figure(r.cpu), PeakMemoryBytes: r.peakMemory, SampledSeconds: number.Shorten(r.workingSeconds),
		MeanOwnCores: figure(r.ownCores), MeanStolenPercent: figure(r.stolen), MeanQuotaThrottledPercent: figure(r.quotaThrottled),
	}
	run.GPUs = make([]result.GPU, len(r.gpus))
	for i, g := range r.gpus {
		gpu, before := g.sum(figure), gpuAt(r.before, i)
		gpu.Used = g.uuid != "" && slices.Contains(usedUUIDs, g.uuid)
		gpu.UtilizationBeforePercent, gpu.MemoryBeforeBytes = before.UtilizationPercent, before.MemoryUsedBytes
		if before.GraphicsProcesses != nil {
			gpu.GraphicsProcessesBefore = new(int64(len(before.GraphicsProcesses)))
		}
		if gpu.Used { // elsewhere, none of the processes need be the job's
			g.tenants.sum(&gpu, figure)
		}
		if r.seconds >= leastEnergySeconds && !gpu.Lost {
			gpu.EnergyJoules = g.energy.joules()
		}
		run.GPUs[i] = gpu
	}
}

// tick is the time since the sample before.
type tick struct {
	seconds float64
	working bool
	late    bool // after the job's first second of work
}

// laggedMean leaves out a job's first second of work, unless that is all there is.
type laggedMean struct {
	mean
	late bool
	// seconds includes the time in which the reading was missing.
	seconds float64
}

func (m *laggedMean) add(value float64, at tick) {
	if !at.working {
		return
	}
	if at.late && !m.late {
		*m = laggedMean{late: true}
	}
	m.mean, m.seconds = m.plus(weighted(value, at.seconds)), m.seconds+at.seconds
}

func gpuAt(sample monitor.Sample, index int) monitor.GPU {
	if index < len(sample.GPUs) {
		return sample.GPUs[index]
	}
	return monitor.GPU{}
}

func larger[T uint64 | float64](a, b *T) *T {
	if a == nil || b != nil && *b > *a {
		return b
	}
	return a
}

type readingPoint struct {
	seconds     float64
	cpu, memory mean
	gpus        [][5]mean // utilization, memory, power, temperature, clock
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
