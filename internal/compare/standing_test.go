package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gpubench-tui/engine"
	"gpubench-tui/internal/result"
)

func asProbe(r *result.Run)    { r.Probe = true }
func inSegments(r *result.Run) { r.Segments, r.SamplesPerSecond = make([]result.Segment, 2), nil }
func missed(r *result.Run)     { r.TargetAccuracy = new(0.97) }
func reached(r *result.Run)    { r.TargetAccuracy, r.SecondsToAccuracy = new(0.97), &r.Seconds.Total }
func attached(r *result.Run)   { r.Attached = true }
func lostGPU(r *result.Run)    { r.GPUs = []result.GPU{{Used: true, Lost: true}} }
func suspended(r *result.Run)  { r.Seconds.Suspended = 5 }

// privileges lists what a comparison grants its last lane.
func privileges(c Comparison) string {
	last := len(c.Lanes) - 1
	lane := c.Lanes[last]
	failures, _ := c.Slower(100)
	var granted []string
	for name, has := range map[string]bool{
		"steady": !math.IsNaN(lane.Steady.Ratio), "whole": !math.IsNaN(lane.WholeRun.Ratio),
		"fastest": c.Fastest.Lane == last, "cheapest": c.Cheapest.Lane == last,
		"cell":   c.Grid != nil && slices.Contains(slices.Concat(c.Grid.Lanes...), last),
		"passes": len(failures) == 0,
	} {
		if has {
			granted = append(granted, name)
		}
	}
	slices.Sort(granted)
	return strings.Join(granted, " ")
}

func TestEveryRatioWinnerCellAndCheckGoesByTheStanding(t *testing.T) {
	for _, test := range []struct {
		changes    []change
		want, note string
	}{
		{nil, "cell cheapest fastest passes steady whole", "[]"},
		{[]change{reached}, "cell cheapest fastest passes steady whole", "[]"},
		{[]change{missed}, "cell cheapest fastest passes steady", "missed-target D: It missed the target accuracy, so it is ranked by its steady speed, and not"},
		{[]change{suspended}, "cell cheapest fastest passes steady whole", "[]"},
		{[]change{lostGPU}, "", "lost-gpu D: The driver lost its GPU, so it is not ranked."},
		{[]change{lostGPU, inSegments}, "", "lost its GPU, so it is not ranked."},
		{[]change{asProbe}, "cheapest fastest passes steady", "probe D: It ran only until"},
		{[]change{ended(engine.Stopped)}, "steady", "not-whole D: Not a whole run (stopped), so its steady speed is compared, but"},
		{[]change{ended(engine.Stopped), asProbe}, "", "(stopped), so it is not ranked."},
		{[]change{inSegments}, "", "(steered), so only its segments' speeds are compared."},
		{[]change{inSegments, ended(engine.Stopped)}, "", "(stopped), so only its segments'"},
		{[]change{inSegments, ended(engine.Diverged)}, "", "(diverged), so it is not ranked."},
		{[]change{ended(engine.Failed)}, "", "(failed), so it is not ranked."},
	} {
		best := made("b", 9000, append(test.changes, augmented, priced(1))...)
		c := of(made("a", 100, priced(1)), made("a", 200, augmented, priced(1)), made("b", 300, priced(1)), best)
		notes := fmt.Sprint(c.Notes[1:]) // after that of the augmentation
		if got := privileges(c); got != test.want || !strings.Contains(notes, test.note) {
			t.Errorf("got %q, want %q; the notes are %s, want %s", got, test.want, notes, test.note)
		}
	}
}

func TestAWatchIsRankedOnlyIfItSawAWholeJob(t *testing.T) {
	watched := func(name string, seconds float64, changes ...change) result.Run {
		run := result.Run{Name: name, Version: "1", Config: engine.Config{Mode: "watch", Preset: "sleep"}, Seconds: engine.Seconds{Total: seconds}}
		for _, apply := range append(changes, priced(1)) {
			apply(&run)
		}
		return run
	}
	noProgram := func(r *result.Run) { r.Config.Preset = "" }
	for _, spoil := range []change{ended(engine.Stopped), attached, noProgram, suspended, lostGPU} {
		short := watched("short", 1, spoil)
		c := of(watched("a", 4), watched("b", 2), short)
		if got := privileges(c); got != "" || c.Fastest.Lane != 1 || c.Cheapest.Lane != 1 || !strings.HasSuffix(c.Notes[1].Text, "so it is not ranked.") {
			t.Errorf("it has %q beside %v, with the notes %v", got, c.Fastest, c.Notes)
		}
		if c := of(short, watched("a", 4), watched("b", 2)); c.Baseline != 1 || c.Fastest.Lane != 2 {
			t.Errorf("put first, it makes the baseline %d and the fastest %v", c.Baseline, c.Fastest)
		}
	}
}

func TestAMissedTargetIsNeverAWholeRunSpeedUp(t *testing.T) {
	c := of(made("a", 100, missed), made("b", 50, reached))
	if expect(t, "the speed-up over a lane that missed", c.Lanes[1].WholeRun.Ratio, math.NaN()); !strings.HasSuffix(c.Fastest.Text, "It missed the target accuracy.") {
		t.Error(c.Fastest.Text)
	}
	runs := edited(slices.Concat(repeats("A", 1, 2), repeats("B", 3, 4)), reached)
	runs[3].SecondsToAccuracy = nil
	expect(t, "the speed-up of a lane that missed once", Of(runs).Lanes[1].WholeRun.Ratio, math.NaN())
}
