package verdict

import (
	"testing"

	"gpubench-tui/internal/result"
)

// slowed holds the clock, whose top is 1600 MHz, for a share of 40 samples.
func slowed(reason string, percent, megahertz float64) change {
	return inGPU(func(g *result.GPU) {
		g.Throttles = append(g.Throttles, result.Throttle{Reason: reason, Samples: int(percent * 0.4), TimePercent: percent, MeanClockMegahertz: &megahertz})
	})
}

func busyBefore(percent float64, graphicsProcesses int64) change {
	return inGPU(func(g *result.GPU) {
		g.UtilizationBeforePercent, g.MemoryBeforeBytes, g.GraphicsProcessesBefore = &percent, new(uint64(2<<30)), &graphicsProcesses
	})
}

func TestThrottled(t *testing.T) {
	samples := func(count int) change { return inGPU(func(g *result.GPU) { g.Throttles[0].Samples = count }) }
	defaultCap := func(watts float64) change { return inGPU(func(g *result.GPU) { g.DefaultPowerLimitWatts = &watts }) }
	noClock := inGPU(func(g *result.GPU) { g.MaxClockMegahertz = nil })
	card := func(name string, celsius float64) change {
		return inGPU(func(g *result.GPU) { g.Name, g.PeakTemperatureCelsius = "NVIDIA "+name, &celsius })
	}
	const laptop = "GeForce RTX 4060 Laptop GPU"
	check(t, Findings, map[string]scenario{
		"a cool laptop":          {healthy(slowed("thermal", 100, 1100), card(laptop, 55)), kindComputeBound, ""},
		"a hot one":              {healthy(slowed("thermal", 100, 1100), card(laptop, 70)), kindThrottled, ""},
		"cool, but far down":     {healthy(slowed("thermal", 100, 700), card(laptop, 55)), kindThrottled, ""},
		"a server's hot memory":  {healthy(slowed("thermal", 100, 1100), card("H100 PCIe", 55)), kindThrottled, ""},
		"heat":                   {healthy(slowed("thermal", 10, 1400)), kindThrottled, "10% of the time, to 1400 of 1600 MHz"},
		"brief heat":             {healthy(slowed("thermal", 9, 900)), kindComputeBound, ""},
		"three samples":          {healthy(slowed("hardware-slowdown", 50, 900), samples(3)), kindThrottled, ""},
		"two samples":            {healthy(slowed("hardware-slowdown", 50, 900), samples(2)), kindComputeBound, ""},
		"the clock stays up":     {healthy(slowed("thermal", 100, 1440)), kindComputeBound, ""},
		"no clock to deny it":    {healthy(slowed("thermal", 100, 1440), noClock), kindThrottled, ""},
		"an idle GPU's clock":    {healthy(slowed("thermal", 100, 210), utilization(4), waits(9, "stream")), kindInputBound, ""},
		"the stock cap":          {healthy(slowed(powerCap, 100, 540), defaultCap(70)), kindComputeBound, ""},
		"under a third":          {healthy(slowed(powerCap, 100, 530), defaultCap(70)), kindThrottled, "The power cap slowed"},
		"a lowered cap":          {healthy(slowed(powerCap, 50, 1200), defaultCap(100)), kindThrottled, "cap, lowered from 100 to 70 W, slowed"},
		"lowered, seldom met":    {healthy(slowed(powerCap, 49, 1200), defaultCap(100)), kindComputeBound, ""},
		"lowered, at no cost":    {healthy(slowed(powerCap, 100, 1500), defaultCap(100)), kindComputeBound, ""},
		"lowered by very little": {healthy(slowed(powerCap, 100, 1200), defaultCap(72)), kindComputeBound, ""},
	})
}

func TestADesktopIsNoTenant(t *testing.T) {
	check(t, Findings, map[string]scenario{
		"a desktop":        {healthy(busyBefore(25, 3)), kindComputeBound, ""},
		"nobody is listed": {healthy(busyBefore(25, 0)), kindShared, "already 25% busy"},
		"on another GPU": {healthy(inRun(func(r *result.Run) {
			r.GPUs = append(r.GPUs, result.GPU{MeanUtilizationPercent: new(90.0), UtilizationBeforePercent: new(90.0), MemoryBeforeBytes: new(uint64(8 << 30))})
		})), kindComputeBound, ""},
		"too few samples": {healthy(busyBefore(90, 0), inRun(func(r *result.Run) { r.Host.SampledSeconds = 1 })), kindComputeBound, ""},
		"a game":          {healthy(busyBefore(60, 3)), kindShared, "already 60% busy"},
	})
}

func TestALostGPU(t *testing.T) {
	ours := healthy(spareGPU, slowed("thermal", 100, 900), inRun(func(r *result.Run) { r.GPUs[0].Lost = true }))
	another := healthy(inRun(func(r *result.Run) { r.GPUs = append(r.GPUs, result.GPU{Lost: true}) }))
	check(t, Findings, map[string]scenario{"ours": {ours, "", ""}, "another": {another, kindComputeBound, ""}})
	check(t, Watched, map[string]scenario{"ours": {ours, "", ""}, "another": {another, kindInconclusive, ""}})
	check(t, Warnings, map[string]scenario{
		"ours": {ours, kindGPULost, "lost GPU 0, so this run has no verdict"}, "another": {another, kindGPULost, "lost GPU 1. Look"},
	})
}
