package bench

import (
	"fmt"
	"testing"

	"gpubench-tui/engine"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
)

func TestEachSegmentHasItsOwnMFUAndSkippedSteps(t *testing.T) {
	pair := engine.Device{Name: "cuda:0+1", Peaks: map[string]engine.Peak{"fp32": {FLOPsPerSecond: 16e12}, "fp16": {FLOPsPerSecond: 128e12, Derived: true}}}
	tally := newTraining(result.Run{})
	var totals engine.Totals
	train := func(device engine.Device, precision string, speed float64, skipped int64) string {
		config := engine.Config{Device: device.Name, Precision: precision, FLOPsPerSample: 1e9}
		totals.Speed = engine.Speed{}
		tally.add(engine.Event{Setup: &engine.Setup{Config: config, Device: device}, Totals: totals})
		totals.Steps, totals.Speed.SamplesPerSecond = totals.Steps+100, &speed
		if skipped > 0 {
			totals.SkippedSteps = &skipped
		}
		tally.add(engine.Event{Totals: totals})
		run := tally.result()
		s := run.Segments[len(run.Segments)-1]
		return fmt.Sprint(s.StartSteps, *s.FLOPsPerSecond, number.Value(s.MFUPercent), s.PeakDerived, number.Value(s.SkippedSteps),
			"; run ", number.Value(run.MFUPercent), number.Value(run.SkippedSteps))
	}
	for _, step := range [][2]string{
		{train(pair, "fp32", 8000, 0), "0 8e+12 50 false NaN; run 50 NaN"},
		{train(pair, "fp16", 32000, 3), "100 3.2e+13 25 true 3; run NaN 3"},
		{train(engine.Device{Name: "cpu"}, "fp32", 100, 3), "200 1e+11 NaN false NaN; run NaN 3"},
		{train(pair, "fp16", 32000, 5), "300 3.2e+13 25 true 2; run NaN 5"},
	} {
		if step[0] != step[1] {
			t.Errorf("got %s, want %s", step[0], step[1])
		}
	}
	if segments := tally.result().Segments; steeredPrecision(segments[:3]) != "fp16" || steeredPrecision(segments[1:]) != "" {
		t.Error("only a change of precision on one device is one that a probe must repeat")
	}
}
