package bench

import (
	"testing"
	"time"

	"gpubench-tui/internal/verdict"
	"gpubench-tui/monitor"
)

func TestRecentReadingsFollowTheSlowCard(t *testing.T) {
	var samples []monitor.Sample
	for second := range 60 {
		sample := monitor.Sample{Time: time.Unix(int64(second), 0)}
		for i, utilization := range []float64{99, 99, 99, 99, 0} {
			clock := 1700.0
			if i == second/30 || utilization == 0 {
				clock = 900
			}
			sample.GPUs = append(sample.GPUs, monitor.GPU{UtilizationPercent: &utilization, SMClockMegahertz: &clock})
		}
		samples = append(samples, sample)
	}
	for count, slow := range map[int]int{30: 0, 60: 1} {
		odd := verdict.OddGPUs(RecentReadings(samples[:count]))
		if len(odd) != 1 || odd[0].Index != slow || odd[0].Why != "its clock is 900 MHz, against the others' 1,700 MHz" {
			t.Errorf("after %d samples: %v", count, odd)
		}
	}
}
