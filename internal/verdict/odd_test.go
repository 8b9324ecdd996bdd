package verdict

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"gpubench-tui/internal/result"
)

// healthyServer has eight cards at their power cap, as far apart as sound ones are.
func healthyServer(random *rand.Rand) result.Run {
	between := func(low, high float64) *float64 { return new(low + (high-low)*random.Float64()) }
	run := result.Run{Host: result.Host{SampledSeconds: 30}}
	for range 8 {
		clock := between(1550, 1750)
		run.GPUs = append(run.GPUs, result.GPU{
			Name: "H100", Used: true, MeanUtilizationPercent: between(85, 100), MeanSMActivityPercent: between(70, 90),
			MeanPowerWatts: between(560, 700), MeanClockMegahertz: clock, MaxClockMegahertz: new(1980.0),
			PeakTemperatureCelsius: between(55, 79), PowerLimitWatts: new(700.0), DefaultPowerLimitWatts: new(700.0),
			Throttles: []result.Throttle{{Reason: powerCap, Samples: 100, TimePercent: *between(0, 100), MeanClockMegahertz: clock}},
		})
	}
	return run
}

func TestOnlyTheOddGPUIsMarked(t *testing.T) {
	heat := []result.Throttle{{Reason: "thermal", Samples: 50, TimePercent: 40, MeanClockMegahertz: new(1100.0)}}
	for name, c := range map[string]struct {
		change func(gpu *result.GPU, run *result.Run)
		want   string
	}{
		"healthy":     {func(*result.GPU, *result.Run) {}, ""},
		"slow":        {func(g *result.GPU, _ *result.Run) { g.MeanClockMegahertz = new(1300.0) }, "5 [clock]"},
		"overheating": {func(g *result.GPU, _ *result.Run) { g.Throttles, g.PeakTemperatureCelsius = heat, new(95.0) }, "5 [throttling temperature]"},
		"capped":      {func(g *result.GPU, _ *result.Run) { g.PowerLimitWatts, g.Throttles = new(500.0), nil }, "5 [power limit]"},
		"lost":        {func(g *result.GPU, _ *result.Run) { *g = result.GPU{Name: g.Name, Used: true, Lost: true} }, "5 [lost]"},
		"idle": {func(g *result.GPU, _ *result.Run) {
			g.MeanUtilizationPercent, g.MeanSMActivityPercent, g.MeanClockMegahertz, g.MeanPowerWatts = new(0.0), new(0.0), new(345.0), new(70.0)
		}, "5 [utilization SM activity]"},
		"one of two":    {func(g *result.GPU, r *result.Run) { g.MeanClockMegahertz, r.GPUs = new(900.0), r.GPUs[4:6] }, "1 [clock]"},
		"not used":      {func(g *result.GPU, _ *result.Run) { g.Used, g.MeanUtilizationPercent = false, new(0.0) }, ""},
		"another model": {func(g *result.GPU, _ *result.Run) { g.Name, g.MeanClockMegahertz = "T4", new(900.0) }, ""},
		"no readings":   {func(g *result.GPU, _ *result.Run) { *g = result.GPU{Name: g.Name, Used: true} }, ""},
		"too soon":      {func(g *result.GPU, r *result.Run) { g.MeanClockMegahertz, r.Host.SampledSeconds = new(900.0), 1 }, ""},
		"all hot": {func(_ *result.GPU, r *result.Run) {
			for i := range r.GPUs {
				r.GPUs[i].Throttles = heat
			}
		}, ""},
	} {
		for seed := range uint64(200) {
			run, got := healthyServer(rand.New(rand.NewPCG(seed, 0))), ""
			c.change(&run.GPUs[5], &run)
			for _, odd := range OddGPUs(run) {
				got += fmt.Sprint(odd.Index, " ", odd.In)
			}
			if got != c.want {
				t.Fatalf("%s, seed %d: got %q, want %q", name, seed, got, c.want)
			}
		}
	}
}
