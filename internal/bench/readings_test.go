package bench

import (
	"math"
	"testing"
	"time"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/monitor"
)

// sumOf takes a sample of one GPU each second, from 0 to 10.
func sumOf(gpuAt func(second int) monitor.GPU) result.GPU {
	at := func(second int) monitor.Sample {
		gpu := gpuAt(second)
		gpu.UUID = "a"
		return monitor.Sample{Time: time.Unix(int64(second), 0), GPUs: []monitor.GPU{gpu}}
	}
	readings := NewReadings(at(0))
	for second := 1; second <= 10; second++ {
		readings.Add(at(second), Working, 0)
	}
	return readings.Evidence(result.Run{}, []string{"a"}).GPUs[0]
}

func TestASuspensionCountsForNoReading(t *testing.T) {
	at := func(seconds, joules, watts float64) monitor.Sample {
		gpu := monitor.GPU{UUID: "a", EnergyJoules: &joules, PowerWatts: &watts}
		return monitor.Sample{Time: time.UnixMilli(int64(1000 * seconds)), GPUs: []monitor.GPU{gpu}}
	}
	// 4.5 s of work at 100 W, around 60 s of idling at 10 W.
	readings := NewReadings(at(0, 0, 100))
	readings.Add(at(2, 200, 100), Working, 0)
	readings.Add(at(62.5, 850, 10), Working, time.Minute)
	readings.Add(at(64.5, 1050, 100), Working, 0)
	var run result.Run
	readings.Fill(&run, []string{"a"})
	if end := run.Series.Readings[len(run.Series.Readings)-1].Seconds; run.EnergyJoules() != 450 || run.PowerWatts() != 100 || end != 4.5 {
		t.Errorf("%v J at %v W in %v s", run.EnergyJoules(), run.PowerWatts(), end)
	}
}

func TestACounterThatThePowerContradictsGivesNoEnergy(t *testing.T) {
	for counterWatts, believed := range map[float64]bool{0.001: false, 29: false, 30: true, 120: true, 121: false} {
		got := sumOf(func(second int) monitor.GPU {
			return monitor.GPU{EnergyJoules: new(counterWatts * float64(second)), PowerWatts: new(60.0)}
		})
		if (got.EnergyJoules != nil) != believed {
			t.Errorf("a counter of %v W beside 60 W gave %v J", counterWatts, number.Value(got.EnergyJoules))
		}
	}
}

func TestEnergyAndMeansWithMissingReadings(t *testing.T) {
	none := math.NaN()
	same := func(got *float64, want float64) bool {
		return number.Value(got) == want || got == nil && math.IsNaN(want)
	}
	// Each character is a second. The counter rises by 50 J in each, and the power reads 60 W.
	for name, c := range map[string]struct {
		counter, power string
		joules, watts  float64
	}{
		"the counter comes first":  {"xxxxxxxxxxx", "xxxxxxxxxxx", 500, 60},
		"a counter that fails":     {"xxxxxx.....", "xxxxxxxxxxx", 600, 60},
		"dropped power samples":    {"...........", ".xx..xxx.x.", 600, 60},
		"a long gap":               {"...........", "xxx...xxxxx", none, 60},
		"power for under half":     {"xxxxxxxxxxx", "xxxxxx.....", 500, none},
		"power for just over half": {"xxxxxxxxxxx", "xxxxxxx....", 500, 60},
		"neither":                  {"xxxxxx.....", "...........", none, none},
	} {
		got := sumOf(func(second int) (gpu monitor.GPU) {
			if c.counter[second] == 'x' {
				gpu.EnergyJoules = new(50 * float64(second))
			}
			if c.power[second] == 'x' {
				gpu.PowerWatts = new(60.0)
			}
			return gpu
		})
		if !same(got.EnergyJoules, c.joules) || !same(got.MeanPowerWatts, c.watts) {
			t.Errorf("%s: %v J at %v W", name, number.Value(got.EnergyJoules), number.Value(got.MeanPowerWatts))
		}
	}
}
