package monitor

import (
	"math"
	"testing"
	"time"
)

func TestImpossibleReadingsAreDropped(t *testing.T) {
	for name, c := range map[string]struct {
		field    func(*GPU) **float64
		possible float64
		not      []float64
	}{
		"utilization":   {func(g *GPU) **float64 { return &g.UtilizationPercent }, 100, []float64{101}},
		"SM activity":   {func(g *GPU) **float64 { return &g.SMActivityPercent }, 0.1, []float64{-1, 0, 101, math.NaN()}},
		"tensor cores":  {func(g *GPU) **float64 { return &g.TensorActivityPercent }, 0, []float64{math.Inf(1)}},
		"power":         {func(g *GPU) **float64 { return &g.PowerWatts }, 150, []float64{0, 151, 4e6}},
		"power limit":   {func(g *GPU) **float64 { return &g.PowerLimitWatts }, 1400, []float64{0, 4e6}},
		"default limit": {func(g *GPU) **float64 { return &g.DefaultPowerLimitWatts }, 1400, []float64{0, 4e6}},
		"temperature":   {func(g *GPU) **float64 { return &g.TemperatureCelsius }, 105, []float64{0, 511}},
		"clock":         {func(g *GPU) **float64 { return &g.SMClockMegahertz }, 3100, []float64{0, 3300, 65535}},
		"top clock":     {func(g *GPU) **float64 { return &g.MaxSMClockMegahertz }, 3100, []float64{0, 65535}},
	} {
		t.Run(name, func(t *testing.T) {
			check := func(value float64, kept *float64) {
				gpu, want := whole(0), whole(0)
				*c.field(&gpu), *c.field(&want) = &value, kept
				new(vetter).vet(&gpu, time.Now())
				wantEqual(t, gpu, want)
			}
			check(c.possible, &c.possible)
			for _, value := range c.not {
				check(value, nil)
			}
		})
	}
}

func TestAnIdleGPUMayHaveNoSMActivity(t *testing.T) {
	gpu := GPU{UtilizationPercent: new(49.0), SMActivityPercent: new(0.0)}
	if new(vetter).vet(&gpu, time.Now()); gpu.SMActivityPercent == nil {
		t.Error("it was dropped")
	}
}

func TestNothingHoldsMoreMemoryThanThereIs(t *testing.T) {
	all, more := new(uint64(100)), new(uint64(101))
	gpu := GPU{MemoryTotalBytes: all, MemoryUsedBytes: more, Processes: []GPUProcess{{1, "", all}, {2, "", more}}}
	new(vetter).vet(&gpu, time.Now())
	wantEqual(t, gpu, GPU{MemoryTotalBytes: all, Processes: []GPUProcess{{1, "", all}, {2, "", nil}}})
}

func TestEnergyCounterFailsForGood(t *testing.T) {
	const samples, never = 120, -1 // four a second
	steady := func(int) *float64 { return new(60.0) }
	unknown := func(int) *float64 { return nil }
	// counter rises by 60 W, but for an offset from sample 50 on.
	counter := func(offset float64) func(int) float64 {
		return func(i int) float64 { return 1e6 + 15*float64(i) + offset*float64(min(i/50, 1)) }
	}
	// The draw is 10 W, but 400 W from sample 20 to 60, and the power reading is a second late.
	bursts := func(i int) float64 { return (10*float64(i) + 390*float64(min(max(i-20, 0), 40))) / 4 }
	late := func(i int) *float64 { return new(4 * (bursts(i-3) - bursts(i-4))) }
	for name, c := range map[string]struct {
		joules  func(int) float64
		watts   func(int) *float64
		failsAt int
	}{
		"healthy":                {counter(0), steady, never},
		"healthy, with no power": {counter(0), unknown, never},
		"moves in steps":         {func(i int) float64 { return float64(i / 3 * 45) }, steady, never},
		"leads the power":        {bursts, late, never},
		"stuck":                  {func(int) float64 { return 5 }, steady, 4},
		"sticks later":           {func(i int) float64 { return 15 * float64(min(i, 50)) }, unknown, 54},
		"dips":                   {counter(-16), steady, 50},
		"jumps":                  {counter(9e6), unknown, 50},
		"jumps a little":         {counter(900), steady, 50},
		"crawls":                 {func(i int) float64 { return float64(i) / 1000 }, steady, 9},
		"races":                  {func(i int) float64 { return 150 * float64(i) }, steady, 4},
	} {
		var v vetter
		for i := range samples {
			gpu := GPU{EnergyJoules: new(c.joules(i)), PowerWatts: c.watts(i), PowerLimitWatts: new(400.0)}
			v.vet(&gpu, time.Unix(1, 0).Add(time.Duration(i)*time.Second/4))
			if kept := c.failsAt == never || i < c.failsAt; kept != (gpu.EnergyJoules != nil) {
				t.Errorf("%s: sample %d has %s", name, i, asJSON(t, gpu.EnergyJoules))
				break
			}
		}
	}
}
