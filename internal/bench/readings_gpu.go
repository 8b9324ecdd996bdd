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
	uuid, name                 string
	utilization, power         laggedMean
	smActivity, tensorActivity laggedMean
	peakMemory                 *uint64
	peakTemperature            *float64
	powerLimit, maxClock       *float64
	energy                     energy
	// reasonSeconds is the working time for which the throttle reasons are known.
	reasonSeconds float64
	throttles     map[string]throttle
	tenants       tenants
}

type throttle struct {
	seconds float64
	clock   mean
}

func (g *gpuReadings) add(last, now monitor.GPU, at tick) {
	g.peakMemory, g.peakTemperature = larger(g.peakMemory, now.MemoryUsedBytes), larger(g.peakTemperature, now.TemperatureCelsius)
	g.powerLimit, g.maxClock = cmp.Or(now.PowerLimitWatts, g.powerLimit), cmp.Or(now.MaxSMClockMegahertz, g.maxClock)
	g.energy.add(last, now, at.seconds)
	g.utilization.add(number.Value(now.UtilizationPercent), at)
	g.power.add(number.Value(now.PowerWatts), at)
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
		g.throttles[reason] = throttle{held.seconds + at.seconds, held.clock.plus(weighted(number.Value(now.SMClockMegahertz), at.seconds))}
	}
}

func (g *gpuReadings) sum(figure func(laggedMean) *float64) result.GPU {
	gpu := result.GPU{
		UUID: g.uuid, Name: g.name,
		MeanUtilizationPercent: figure(g.utilization), PeakMemoryBytes: g.peakMemory, MeanPowerWatts: figure(g.power),
		MeanSMActivityPercent: figure(g.smActivity), MeanTensorActivityPercent: figure(g.tensorActivity),
		PeakTemperatureCelsius: g.peakTemperature, PowerLimitWatts: g.powerLimit, MaxClockMegahertz: g.maxClock,
	}
	for _, reason := range slices.Sorted(maps.Keys(g.throttles)) {
		held := g.throttles[reason]
		gpu.Throttles = append(gpu.Throttles, result.Throttle{
			Reason: reason, TimePercent: shorten(100 * held.seconds / g.reasonSeconds), MeanClockMegahertz: held.clock.short(),
		})
	}
	return gpu
}
