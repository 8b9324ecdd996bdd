package result

import "testing"

func TestAWatchedProgramShowsIdleGPUsButNotANeighbours(t *testing.T) {
	for utilization, want := range map[float64]int{0: 2, 90: 0} {
		run := Run{GPUs: []GPU{{MeanUtilizationPercent: new(0.0)}, {MeanUtilizationPercent: &utilization}}}
		run.Config.Mode = "watch"
		if got := len(run.UsedGPUs()); got != want {
			t.Errorf("beside a GPU at %v%%, %d are shown", utilization, got)
		}
	}
}
