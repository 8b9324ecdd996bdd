package bench

import (
	"cmp"
	"maps"
	"slices"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/monitor"
)

// gpuReadings is one GPU's part of Readings.
type gpuReadings struct {
	uuid, name                    string
	utilization, power, clock     laggedMean
	smActivity, tensorActivity    laggedMean
	peakMemory                    *uint64
	peakTemperature               *float64
	powerLimit, defaultPowerLimit *float64
	maxClock                      *float64
	lost                          bool
	energy                        energy
	// reasonSeconds is the working time for which the throttle reasons are known.
	reasonSeconds float64
	throttles     map[string]throttle
	tenants       tenants
}

type throttle struct {
	samples int
	seconds float64
	clock   mean
}

func (g *gpuReadings) add(last, now monitor.GPU, at tick) {
	g.peakMemory, g.peakTemperature = larger(g.peakMemory, now.MemoryUsedBytes), larger(g.peakTemperature, now.TemperatureCelsius)
	g.powerLimit, g.maxClock = cmp.Or(now.PowerLimitWatts, g.powerLimit), cmp.Or(now.MaxSMClockMegahertz, g.maxClock)
	g.defaultPowerLimit, g.lost = cmp.Or(now.DefaultPowerLimitWatts, g.defaultPowerLimit), g.lost || now.Lost
	g.energy.add(last, now, at.seconds)
	g.utilization.add(number.Value(now.UtilizationPercent), at)
	g.power.add(number.Value(now.PowerWatts), at)
	g.clock.add(number.Value(now.SMClockMegahertz), at)
	g.smActivity.add(number.Value(now.SMActivityPercent), at)
	g.tensorActivity.add(number.Value(now.TensorActivityPercent), at)
	if !at.working || now.ThrottleReasons == nil {
		return
	}
	if g.throttles == nil {
		g.throttles = map[string]throttle{}
	}
	g.reasonSeconds += at.seconds
	for _, reason := range now.ThrottleReasons {
		held := g.throttles[reason]
		g.throttles[reason] = throttle{
			held.samples + 1, held.seconds + at.seconds, held.clock.plus(weighted(number.Value(now.SMClockMegahertz), at.seconds)),
		}
	}
}

func (g *gpuReadings) sum(figure func(laggedMean) *float64) result.GPU {
	gpu := result.GPU{
		UUID: g.uuid, Name: g.name, Lost: g.lost, PeakMemoryBytes: g.peakMemory, PeakTemperatureCelsius: g.peakTemperature,
		PowerLimitWatts: g.powerLimit, DefaultPowerLimitWatts: g.defaultPowerLimit, MaxClockMegahertz: g.maxClock,
	}
	if !g.lost { // else they would describe only the time before the loss
		gpu.MeanUtilizationPercent, gpu.MeanPowerWatts, gpu.MeanClockMegahertz = figure(g.utilization), figure(g.power), figure(g.clock)
		gpu.MeanSMActivityPercent, gpu.MeanTensorActivityPercent = figure(g.smActivity), figure(g.tensorActivity)
	}
	if g.throttles != nil {
		gpu.Throttles = []result.Throttle{}
	}
	for _, reason := range slices.Sorted(maps.Keys(g.throttles)) {
		held := g.throttles[reason]
		gpu.Throttles = append(gpu.Throttles, result.Throttle{
			Reason: reason, Samples: held.samples, TimePercent: number.Shorten(100 * held.seconds / g.reasonSeconds), MeanClockMegahertz: held.clock.short(),
		})
	}
	return gpu
}
