package bench

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/monitor"
)

func sampleAt(seconds float64, gpus ...monitor.GPU) monitor.Sample {
	return monitor.Sample{Time: time.Unix(0, int64(seconds*1e9)), GPUs: gpus}
}

func TestEnergyAndMeansCoverTheRightTime(t *testing.T) {
	at := func(seconds, utilization float64) monitor.Sample {
		return sampleAt(seconds,
			monitor.GPU{UUID: "counter", EnergyJoules: new(1000 + 70*seconds), PowerWatts: new(60.0), UtilizationPercent: &utilization},
			monitor.GPU{UUID: "power", PowerWatts: new(50.0), MemoryUsedBytes: new(uint64(utilization))},
			monitor.GPU{UUID: "silent"})
	}
	r := NewReadings(at(0, 0))
	var early, run result.Run
	r.Add(at(0.4, 10), Working, 0)
	r.Fill(&early, nil)
	if gpu := early.GPUs[0]; gpu.EnergyJoules != nil || gpu.MeanUtilizationPercent != nil {
		t.Errorf("a run of a moment has %+v", gpu)
	}
	r.Add(at(1, 40), Working, 0) // still in the readings' lag
	r.Add(at(2, 80), Working, 0)
	r.Add(at(12, 999), Resting, 0)
	r.Add(at(15, 100), Working, 0)
	r.Add(at(16, 5), Preparing, 0)
	r.Fill(&run, []string{"power"})
	got := fmt.Sprint(*run.GPUs[0].EnergyJoules, *run.GPUs[0].MeanUtilizationPercent, *run.GPUs[1].EnergyJoules, *run.GPUs[1].PeakMemoryBytes,
		run.GPUs[0].Used, run.GPUs[1].Used, run.GPUs[2].EnergyJoules, run.GPUs[2].MeanPowerWatts, run.GPUs[2].PeakMemoryBytes)
	if want := "420 95 300 100 false true <nil> <nil> <nil>"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// A fast GPU ends five epochs of mnist a second.
func TestADayOnEightGPUsMakesASmallRecordWithTheRightTotals(t *testing.T) {
	const epochs = 24 * 3600 * 5
	random := rand.New(rand.NewPCG(1, 1))
	noise := func() *float64 { return new(random.Float64()) }
	gpus := make([]monitor.GPU, 8)
	for i := range gpus {
		gpus[i] = monitor.GPU{UtilizationPercent: noise(), PowerWatts: noise(), MemoryUsedBytes: new(uint64(80e9))}
	}
	training, readings := newTraining(result.Run{}), NewReadings(sampleAt(0, gpus...))
	training.add(engine.Event{Setup: &engine.Setup{}})
	for i := range int64(epochs) {
		seconds := float64(i+1) / 5
		training.add(engine.Event{
			Totals:   engine.Totals{Samples: 60000 * (i + 1), Seconds: engine.Seconds{Train: seconds}},
			Interval: &engine.Interval{Samples: 60000, Seconds: 0.2, Loss: noise(), Accuracy: noise()},
			Score:    &engine.Score{Loss: noise(), Accuracy: noise()},
			Epoch:    &engine.Epoch{Samples: 60000, Seconds: 0.2, Loss: noise(), Accuracy: noise(), TestLoss: noise(), TestAccuracy: noise()},
		})
		if i%5 == 0 {
			readings.Add(sampleAt(seconds, gpus...), Working, 0)
		}
	}
	run := training.result()
	readings.Fill(&run, nil)
	var file bytes.Buffer
	if err := result.Encode(&file, []result.Run{run}); err != nil || file.Len() > 1_000_000 {
		t.Errorf("%d bytes, %v", file.Len(), err)
	}
	t.Logf("the record is %d bytes", file.Len())

	var seconds float64
	for _, epoch := range run.Epochs {
		seconds += epoch.Seconds
	}
	last := run.Series.Training[len(run.Series.Training)-1]
	if run.Epochs[len(run.Epochs)-1].Number != epochs || math.Abs(seconds-86400) > 0.01 || len(run.Series.Training) < 200 ||
		last.Samples != run.Samples || *last.SamplesPerSecond != 300_000 || math.Abs(number.Value(run.Epochs[0].Loss)-0.5) > 0.1 {
		t.Errorf("%v s in the epochs; the last point is %+v", seconds, last)
	}
}
