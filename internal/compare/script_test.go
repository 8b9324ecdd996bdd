package compare

import (
	"math"
	"slices"
	"testing"

	"gpubench-tui/engine"
	"gpubench-tui/internal/result"
)

// scripted is a watch of a whole script of 1,000 steps.
func scripted(name string, stepsPerSecond float64, changes ...change) result.Run {
	run := result.Run{
		Name: name, Version: "1", Status: engine.Finished, Steps: 1000, Script: result.Script{StepsPerSecond: &stepsPerSecond},
		Config: engine.Config{Mode: "watch", Preset: "python train.py", PresetDigest: "aa"}, Seconds: engine.Seconds{Total: 10 + 1000/stepsPerSecond},
	}
	for _, apply := range changes {
		apply(&run)
	}
	return run
}

func withBatch(batch int) change {
	return func(r *result.Run) {
		r.Config.Batch, r.Samples, r.SamplesPerSecond = batch, r.Steps*int64(batch), new(*r.StepsPerSecond*float64(batch))
	}
}

func otherCommand(r *result.Run) { r.Config.PresetDigest = "bb" }

func TestASampleOfAScriptIsRankedBySpeedAndNeverByTime(t *testing.T) {
	cut := ended(engine.Stopped)
	c := of(scripted("a", 10, cut, priced(1)), scripted("b", 25, cut, priced(3)))
	expect(t, "the speed-up", c.Lanes[1].Steady.Ratio, 2.5)
	expect(t, "the whole-run speed-up", c.Lanes[1].WholeRun.Ratio, math.NaN())
	if c.Fastest.Lane != 1 || c.Fastest.Figure != "25.0 steps/s" || c.Cheapest.Lane != 0 || c.Cheapest.Figure != "27.78 per million steps" {
		t.Errorf("%+v, %+v", c.Fastest, c.Cheapest)
	}
	c = of(scripted("a", 10, cut, withBatch(64)), scripted("b", 25, cut, withBatch(16), otherCommand))
	if c.Fastest.Lane != 0 || c.Fastest.Figure != "640 samples/s" {
		t.Errorf("by samples: %+v", c.Fastest)
	}
	if c := of(scripted("a", 10), scripted("b", 25, ended(engine.Failed))); c.Fastest != nil {
		t.Errorf("a script that failed is ranked: %+v", c.Fastest)
	}
}

func TestStepsCompareOnlyForOneCommandOnAsManyGPUs(t *testing.T) {
	for name, differ := range map[string]change{"command": otherCommand, "GPUs": onGPUs(8, "H100"), "unit": withBatch(8)} {
		c := of(scripted("a", 10, ended(engine.Stopped)), scripted("b", 25, ended(engine.Stopped), differ))
		if c.Fastest != nil || !math.IsNaN(c.Lanes[1].Steady.Ratio) || !slices.ContainsFunc(c.Notes, func(n Note) bool { return n.Kind == "different-steps" }) {
			t.Errorf("another %s: %+v, %v", name, c.Fastest, c.Notes)
		}
		if failures, _ := c.Slower(10); len(failures) != 1 {
			t.Errorf("another %s: %q", name, failures)
		}
		whole := of(scripted("a", 10), scripted("b", 25, differ))
		expect(t, "the whole-run speed-up", whole.Lanes[1].WholeRun.Ratio, 2.2)
		if whole.Fastest == nil || whole.Fastest.Figure != "50.0 s" {
			t.Errorf("whole jobs with another %s are not ranked by time: %+v", name, whole.Fastest)
		}
	}
}
