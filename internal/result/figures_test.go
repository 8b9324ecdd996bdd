package result

import (
	"math"
	"testing"
)

func TestAWatchedProgramShowsIdleGPUsButNotANeighbours(t *testing.T) {
	for utilization, want := range map[float64]int{0: 2, 90: 0} {
		run := Run{GPUs: []GPU{{MeanUtilizationPercent: new(0.0)}, {MeanUtilizationPercent: &utilization}}}
		run.Config.Mode = "watch"
		if got := len(run.UsedGPUs()); got != want {
			t.Errorf("beside a GPU at %v%%, %d are shown", utilization, got)
		}
	}
}

func TestAMovedRunHasEnergyButNoOneUtilization(t *testing.T) {
	gpu := GPU{Used: true, MeanUtilizationPercent: new(45.0), MeanPowerWatts: new(66.0), EnergyJoules: new(100.0)}
	run := Run{GPUs: []GPU{gpu, gpu}, Segments: []Segment{{Device: "cuda:0"}, {Device: "cuda:1"}}}
	if !math.IsNaN(run.UtilizationPercent()) || !math.IsNaN(run.PowerWatts()) || run.EnergyJoules() != 200 {
		t.Errorf("%v%%, %v W, %v J", run.UtilizationPercent(), run.PowerWatts(), run.EnergyJoules())
	}
	if run.Segments[0].Device, run.Segments[1].Device = "cuda:0+1", "cuda:0+1"; run.PowerWatts() != 132 {
		t.Errorf("together, %v W", run.PowerWatts())
	}
}
