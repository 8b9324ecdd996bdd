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

func TestGenerationIsTalliedInTokensAndBandwidth(t *testing.T) {
	pair := engine.Device{Name: "cuda:0+1", MemoryBytesPerSecond: 2e12}
	generation := engine.Config{Mode: "generate", Batch: 4, TokensPerSample: 1, BytesPerStep: 2.5e9}
	for want, setup := range map[string]engine.Setup{
		"3200 50":    {Config: generation, Device: pair}, // each GPU makes 400 passes a second
		"3200 NaN":   {Config: generation},
		"204800 NaN": {Config: engine.Config{TokensPerSample: 64}, Device: pair},
		"NaN NaN":    {Device: pair},
	} {
		tally := newTraining(result.Run{})
		tally.add(engine.Event{Setup: &setup})
		speed := engine.Speed{SamplesPerSecond: new(3200.0), Steps: 800, Seconds: 2}
		tally.add(engine.Event{Totals: engine.Totals{Speed: speed}, End: &engine.End{Text: new("to be")}})
		run := tally.result()
		if got := fmt.Sprint(number.Value(run.TokensPerSecond), number.Value(run.BandwidthPercent)); got != want || *run.Text != "to be" {
			t.Errorf("got %s and %q, want %s", got, *run.Text, want)
		}
	}
}
