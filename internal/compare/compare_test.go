package compare

import (
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gpubench-tui/engine"
	"gpubench-tui/internal/result"
)

type change = func(*result.Run)

// made is a whole run of 60,000 samples, with 10 s of setup.
func made(name string, speed float64, changes ...change) result.Run {
	run := result.Run{
		Name: name, Status: engine.Finished, Version: "1", Samples: 60000, SamplesPerSecond: &speed,
		Config: engine.Config{
			Preset: "mnist", Mode: "train", Parameters: 100, Device: "cpu", Threads: 2, Kernels: "builtin", Precision: "fp32",
			Batch: 64, Augment: "none", Pipeline: "cached", Seed: 1, PresetDigest: "aa",
		},
		Data:        engine.Data{Source: "mnist", TrainSamples: 60000, Fingerprint: "ff"},
		Seconds:     engine.Seconds{Total: 10 + 60000/speed, Setup: 10, Train: 60000 / speed},
		FirstLosses: []*float64{new(2.3), new(2.2), new(2.1), new(2.0)},
	}
	for _, apply := range changes {
		apply(&run)
	}
	return run
}

func repeats(lane string, speeds ...float64) (runs []result.Run) {
	for i, speed := range speeds {
		runs = append(runs, made("box", speed, func(r *result.Run) { r.ID, r.Group, r.Lane = fmt.Sprint(lane, i), "group", lane }))
	}
	return runs
}

func priced(perHour float64) change     { return func(r *result.Run) { r.SetPrice(perHour) } }
func ended(status engine.Status) change { return func(r *result.Run) { r.Status = status } }
func augmented(r *result.Run)           { r.Config.Augment = "full" }

func onGPUs(count int, model string) change {
	return func(r *result.Run) {
		r.Config.Device, r.GPUs = "cuda:all", slices.Repeat([]result.GPU{{Name: model, Used: true}}, count)
	}
}

func of(runs ...result.Run) Comparison { return Of(runs) }

func expect(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.IsNaN(got) != math.IsNaN(want) || math.Abs(got-want) > 1e-9 {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func expectNotes(t *testing.T, c Comparison, want ...string) {
	t.Helper()
	var kinds []string
	for _, note := range c.Notes {
		kinds = append(kinds, note.Kind)
	}
	if !slices.Equal(kinds, want) {
		t.Errorf("the notes are %q, want %q", c.Notes, want)
	}
}

func TestSpeedUps(t *testing.T) {
	amount := func(samples int64, train float64) change {
		return func(r *result.Run) { r.Samples, r.Seconds.Train, r.Seconds.Total = samples, train, 10+train }
	}
	toTarget := func(r *result.Run) { r.TargetAccuracy, r.SecondsToAccuracy = new(0.9), &r.Seconds.Total }
	for name, test := range map[string]struct {
		second result.Run
		whole  float64
		notes  []string
	}{
		"equal samples":  {made("b", 10000), 70.0 / 16, nil},
		"equal duration": {made("b", 10000, amount(600000, 60)), 10, []string{"same-time"}},
		"neither":        {made("b", 10000, amount(20000, 2)), math.NaN(), []string{"different-length"}},
		"equal target":   {made("b", 10000, amount(40000, 4), toTarget), 5, nil},
		"no count of samples": {
			made("b", 10000, amount(0, 60), func(r *result.Run) { r.Steps = 938 }), 10, []string{"same-time"},
		},
		"stopped": {made("b", 10000, ended(engine.Stopped)), math.NaN(), []string{"not-whole"}},
		"only one scores": {
			made("b", 10000, func(r *result.Run) { r.TestLoss, r.Seconds.Eval, r.Seconds.Total = new(1.0), 4, 20 }),
			3.5, []string{"different-evaluation"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := of(made("a", 1000, toTarget), test.second)
			expect(t, "steady", c.Lanes[1].Steady.Ratio, 10)
			expect(t, "whole-run", c.Lanes[1].WholeRun.Ratio, test.whole)
			expectNotes(t, c, test.notes...)
		})
	}
}

func TestOnlyWholeRunsAreRanked(t *testing.T) {
	steered := func(r *result.Run) { r.Segments = make([]result.Segment, 2) }
	for _, spoil := range []change{ended(engine.Stopped), ended(engine.Failed), ended(engine.Diverged), steered} {
		c := of(made("best", 9000, priced(1), spoil), made("a", 100, priced(1)), made("b", 200, priced(4)))
		if c.Baseline != 1 || c.Fastest.Lane != 2 || c.Cheapest.Lane != 1 {
			t.Error(c.Lanes[0].Outcome, c.Baseline, c.Fastest, c.Cheapest)
		}
		if c.Lanes[0].Outcome != engine.Stopped {
			expect(t, "the speed-up of a spoiled run", c.Lanes[0].Steady.Ratio, math.NaN())
		}
		expectNotes(t, c, "not-whole")
	}
	if c := of(made("a", 1), made("b", 2)); c.Cheapest != nil {
		t.Error("without prices, the cheapest is", c.Cheapest)
	}
	expectNotes(t, of(made("a", 1, priced(1)), made("b", 2, priced(0)), made("c", 3)), "no-price")
}

func TestRepeatsGiveAMedianAndAnInterval(t *testing.T) {
	for _, test := range []struct {
		speeds []float64
		want   [4]float64
	}{
		{[]float64{7}, [4]float64{7, math.NaN(), math.NaN(), math.NaN()}},
		{[]float64{30, 10, 20}, [4]float64{20, 10, 30, 0.75}},
		{[]float64{9, 1, 8, 2, 7, 3, 6, 4, 5, 1000}, [4]float64{5.5, 2, 9, 1 - 22.0/1024}},
	} {
		lanes := Of(repeats("A", test.speeds...)).Lanes
		if len(lanes) != 1 {
			t.Fatalf("%d lanes", len(lanes))
		}
		speed := lanes[0].Speed
		for i, got := range []float64{speed.Median, speed.Low, speed.High, speed.Confidence} {
			expect(t, fmt.Sprint("part ", i, " of ", test.speeds), got, test.want[i])
		}
	}
}

func edited(runs []result.Run, edit change) []result.Run {
	runs = slices.Clone(runs)
	for i := range runs {
		edit(&runs[i])
	}
	return runs
}

func TestWhatIsNotARepeat(t *testing.T) {
	runs := repeats("A", 10, 11, 12)
	stopped := slices.Clone(runs)
	stopped[2].Status = engine.Stopped
	for name, c := range map[string]Comparison{
		"two files":       Of(runs[:1], runs[1:]),
		"one run twice":   of(runs[0], runs[0]),
		"a lane twice":    Of(slices.Concat(runs, runs)),
		"a renamed copy":  Of(slices.Concat(runs, edited(runs, func(r *result.Run) { r.Name = "copy" }))),
		"another version": Of(slices.Concat(runs[:2], edited(runs[2:], func(r *result.Run) { r.Version = "2" }))),
		"a stopped one":   Of(stopped),
		"no group":        of(made("a", 1, func(r *result.Run) { r.ID = "1" }), made("a", 2)),
	} {
		if len(c.Lanes) != 2 {
			t.Errorf("%s: %d lanes", name, len(c.Lanes))
		}
	}
}

func TestNoise(t *testing.T) {
	for _, test := range []struct {
		a, b []float64
		want Doubt
	}{
		{[]float64{100, 120, 90, 110, 105}, []float64{115, 95, 125, 108, 112}, withinNoise},
		{[]float64{100, 101, 100.5, 100.2, 100.1}, []float64{102, 103, 102.5, 102.2, 102.1}, ""},
		{[]float64{100, 130}, []float64{120, 150}, withinNoise},
		{[]float64{100, 110}, []float64{200, 220}, ""},
		{[]float64{200, 220}, []float64{100, 110}, ""},
		{[]float64{100, 101, 102, 103, 104}, []float64{200}, ""}, // too few on one side for the U test
		{[]float64{100}, []float64{103}, tooClose},
		{[]float64{100}, []float64{150}, ""},
	} {
		c := Of(slices.Concat(repeats("A", test.a...), repeats("B", test.b...)))
		if got := c.Lanes[1].Steady.Doubt; got != test.want || c.Lanes[0].Steady.Doubt != "" || strings.Contains(c.Fastest.Text, "noise") != (got != "") {
			t.Errorf("%v against %v: %q, want %q; %s", test.b, test.a, got, test.want, c.Fastest.Text)
		}
	}
}

func TestNotes(t *testing.T) {
	otherLosses := func(r *result.Run) { r.FirstLosses[2] = new(2.12) }
	for i, test := range []struct {
		change change
		want   []string
	}{
		{func(r *result.Run) { r.Config.Preset, r.Config.PresetDigest = "other", "bb"; otherLosses(r) }, []string{"different-model"}},
		{func(r *result.Run) { r.Config.PresetDigest = "bb" }, []string{"different-model"}},
		{func(r *result.Run) { r.Data.Fingerprint = "00" }, []string{"different-data"}},
		{func(r *result.Run) { r.Data = engine.Data{Source: "cifar-10"} }, []string{"different-data"}},
		{func(r *result.Run) { r.Data.Source = "/a/copy" }, nil},
		{func(r *result.Run) { r.Config.Batch = 32; otherLosses(r) }, []string{"different-batch"}},
		{func(r *result.Run) { r.Config.Precision = "tf32"; otherLosses(r) }, []string{"different-precision"}},
		{func(r *result.Run) { r.Config.Kernels = "cudnn"; otherLosses(r) }, []string{"different-kernels", "different-losses"}},
		{func(r *result.Run) { r.Version = "2" }, []string{"different-version"}},
		{func(r *result.Run) { r.Version, r.Config, r.Data = "", engine.Config{}, engine.Data{} }, nil},
		{otherLosses, []string{"different-losses"}},
		{func(r *result.Run) { r.FirstLosses[0] = nil }, []string{"different-losses"}},
		{func(r *result.Run) { r.FirstLosses[0], r.FirstLosses[3] = new(2.30002), new(9.0) }, nil},
		{func(r *result.Run) { r.Config.Seed = 2; otherLosses(r) }, nil},
		{func(r *result.Run) { r.Config.Load = "weights"; otherLosses(r) }, nil},
		{func(r *result.Run) { onGPUs(2, "T4")(r); otherLosses(r) }, nil},
		{func(r *result.Run) { r.Data.ComputeOnly = true }, []string{"compute-only"}},
		{func(r *result.Run) { r.Data.Generated = true }, []string{"generated-data"}},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) { expectNotes(t, of(made("a", 100), made("b", 200, test.change)), test.want...) })
	}
}

func TestLabelsNameWhatDiffers(t *testing.T) {
	beforeSetup := func(r *result.Run) { r.Data, r.Config.Pipeline, r.Machine.OS = engine.Data{}, "auto", "linux" }
	gpu := func(r *result.Run) { r.Config.Device, r.Config.Pipeline = "cuda:0", "device" }
	id := func(id string) change { return func(r *result.Run) { r.ID = id } }
	for want, c := range map[string]Comparison{
		"box · cpu":                   of(made("box", 1)),
		"box · cpu|box · cpu":         of(made("box", 1, ended(engine.Failed), beforeSetup), made("box", 1)),
		"cpu|cuda:0":                  of(made("box", 1), made("box", 1, gpu)),
		"a|b":                         of(made("a", 1), made("b", 1, gpu)),
		"augment none|augment full":   of(made("box", 1), made("box", 1, augmented)),
		"2 threads|1 thread":          of(made("box", 1), made("box", 1, func(r *result.Run) { r.Config.Threads = 1 })),
		"a · mnist|b · other":         of(made("a", 1), made("b", 1, func(r *result.Run) { r.Config.Preset = "other" })),
		"box · first|box · second|vm": of(made("box", 1, id("first")), made("box", 1, id("second")), made("vm", 1, id("third"))),
	} {
		var labels []string
		for _, lane := range c.Lanes {
			labels = append(labels, lane.Label)
		}
		if got := strings.Join(labels, "|"); got != want {
			t.Errorf("the labels are %s, want %s", got, want)
		}
	}
}

func TestAnotherDecoderIsNotedButStillRanked(t *testing.T) {
	decoded := func(version int) change {
		return func(r *result.Run) { r.Data.NeedsDecoding, r.Data.Decoder = true, version }
	}
	old, current := made("a", 1, decoded(0)), made("b", 2, decoded(2))
	if notes := fmt.Sprint(of(old, current).Notes); !strings.Contains(notes, "decoder: version 1 (A), version 2 (B)") || !sameWork(&old, &current) {
		t.Errorf("the notes are %s", notes)
	}
}

func TestGrid(t *testing.T) {
	c := of(made("t4", 1), made("v100", 2, augmented, onGPUs(1, "V100")), made("t4", 3, augmented), made("v100", 4, ended(engine.Failed)))
	want := &Grid{Machines: []string{"t4", "v100"}, Configurations: []string{"augment none", "augment full"}, Lanes: [][]int{{0, 2}, {-1, 1}}}
	if !reflect.DeepEqual(c.Grid, want) {
		t.Errorf("the grid is %+v", c.Grid)
	}
	c = of(made("a", 1), made("a", 2, onGPUs(1, "T4")), made("b", 3), made("b", 4, onGPUs(1, "L4")))
	want = &Grid{Machines: []string{"a", "b"}, Configurations: []string{"cpu", "cuda:all"}, Lanes: [][]int{{0, 1}, {2, 3}}}
	if !reflect.DeepEqual(c.Grid, want) {
		t.Errorf("the grid by device is %+v", c.Grid)
	}
	for _, c := range []Comparison{
		of(made("a", 1), made("b", 1), made("c", 1)),
		of(made("a", 1), made("a", 1, augmented)),
		of(made("a", 1), made("b", 1, augmented)),
		of(made("a", 1), made("b", 1), made("b", 1, onGPUs(1, "T4"), func(r *result.Run) { r.Probe = true })),
		of(made("a", 1), made("a", 1), made("a", 1, augmented), made("b", 1)),
	} {
		if c.Grid != nil {
			t.Errorf("these form no grid: %+v", c.Grid)
		}
	}
}

func TestWhatAutoBecomesIsOneColumn(t *testing.T) {
	piped := func(name, pipeline string) result.Run {
		return made(name, 1, func(r *result.Run) { r.Config.Pipeline = pipeline })
	}
	for want, c := range map[string]Comparison{
		"pipeline stream|pipeline cached or device": of(piped("pc", "stream"), piped("pc", "cached"), piped("t4", "stream"), piped("t4", "device")),
		"pipeline cached|pipeline device":           of(piped("t4", "cached"), piped("t4", "device"), piped("l4", "cached"), piped("l4", "device")),
		"pipeline stream|pipeline device":           of(piped("t4", "stream"), piped("t4", "device"), piped("l4", "stream"), piped("l4", "device")),
	} {
		if c.Grid == nil || strings.Join(c.Grid.Configurations, "|") != want || !reflect.DeepEqual(c.Grid.Lanes, [][]int{{0, 1}, {2, 3}}) {
			t.Errorf("the grid is %+v, want %s", c.Grid, want)
		}
	}
}

func TestWatchedProgramsCompareByTime(t *testing.T) {
	watched := func(name string, seconds, price float64) result.Run {
		run := result.Run{Name: name, Config: engine.Config{Mode: "watch"}, Seconds: engine.Seconds{Total: seconds}}
		run.SetPrice(price)
		return run
	}
	c := of(watched("t4", 3600, 0.75), watched("v100", 1200, 3))
	expect(t, "whole-run", c.Lanes[1].WholeRun.Ratio, 3)
	expect(t, "cost", c.Lanes[1].Median(CostPerRun), 1)
	if c.Fastest.Lane != 1 || c.Cheapest.Lane != 0 {
		t.Error(c.Fastest, c.Cheapest)
	}
	looked := watched("t4", 5, 1)
	looked.Version = "1"
	if c := of(looked, watched("v100", 9, 1)); c.Fastest != nil || c.Cheapest != nil {
		t.Error("a look at the machine is ranked:", c.Fastest, c.Cheapest)
	}
	mixed := of(made("a", 1000, priced(1)), watched("b", 1, 1))
	if expect(t, "against a training run", mixed.Lanes[1].WholeRun.Ratio, math.NaN()); mixed.Fastest != nil || mixed.Cheapest != nil {
		t.Error(mixed.Fastest, mixed.Cheapest)
	}
}

func TestPricesCanBeAddedAfterwards(t *testing.T) {
	runs := []result.Run{made("a", 1000, priced(9)), made("a", 1000, func(r *result.Run) { r.ID = "id" }), made("b", 1000)}
	if err := SetPrices(map[string]float64{"a": 3.6, "id": 7.2}, "", runs); err != nil {
		t.Fatal(err)
	}
	for i, want := range []float64{1, 2, math.NaN()} {
		expect(t, "cost per million", Of(runs).Lanes[i].CostPerMillion.Median, want)
	}
	if err := SetPrices(map[string]float64{"typo": 1}, "", runs); err == nil || !strings.Contains(err.Error(), `"typo"; the names are: a, b`) {
		t.Error(err)
	}
}

func TestAPriceByIDHoldsForAllRepeats(t *testing.T) {
	runs := edited(slices.Concat(repeats("A", 1, 2, 3), repeats("B", 4)), priced(9))
	if err := SetPrices(map[string]float64{"A1": 2}, "", runs); err != nil {
		t.Fatal(err)
	}
	expect(t, "the price of the lane named", Of(runs).Lanes[0].Median((*result.Run).PricePerHour), 2)
	expect(t, "the price of the other", Of(runs).Lanes[1].Median((*result.Run).PricePerHour), 9)
}

func TestARunThatOnlyEvaluatedIsNoFaster(t *testing.T) {
	c := of(made("a", 1000), made("b", 1, func(r *result.Run) {
		r.Samples, r.SamplesPerSecond, r.Seconds = 0, nil, engine.Seconds{Total: 11, Setup: 10, Eval: 1}
	}))
	expect(t, "whole-run", c.Lanes[1].WholeRun.Ratio, math.NaN())
	if failures, _ := c.Slower(10); c.Fastest != nil || len(failures) != 1 {
		t.Error(c.Fastest, failures)
	}
}

func TestSlower(t *testing.T) {
	timeOnly := func(seconds float64) result.Run { return result.Run{Seconds: engine.Seconds{Total: seconds}} }
	for want, c := range map[string]Comparison{
		"":                                 of(made("a", 100), made("b", 90), made("c", 500)),
		"C (c) is 10.1% slower than A (a)": of(made("a", 100), made("b", 95), made("c", 89.9)),
		"is 10.01% slower":                 of(made("a", 100), made("b", 89.99)),
		"though the difference is within the noise": Of(slices.Concat(repeats("A", 80, 120), repeats("B", 70, 90))),
		"not a whole run (failed)":                  of(made("a", 100), made("b", 100, ended(engine.Failed))),
		"20.0% slower":                              of(timeOnly(80), timeOnly(100)),
		"no speed or time":                          of(made("a", 100), result.Run{Name: "b"}),
	} {
		failures, err := c.Slower(10)
		if err != nil || len(failures) != min(len(want), 1) || !strings.Contains(strings.Join(failures, ""), want) {
			t.Errorf("got %q, %v; want %q", failures, err, want)
		}
	}
	for _, c := range []Comparison{of(made("a", 1)), of(made("a", 1, ended(engine.Stopped)), made("b", 1))} {
		if _, err := c.Slower(10); err == nil {
			t.Error("a check with nothing to go by passed")
		}
	}
}

func TestSlowerHoldsLikeAgainstLike(t *testing.T) {
	race := func(speeds ...float64) []result.Run {
		return []result.Run{
			made("t4", speeds[0]), made("t4", speeds[1], augmented), made("v100", speeds[2]), made("v100", speeds[3], augmented),
		}
	}
	one := func(speed float64, changes ...change) []result.Run {
		return []result.Run{made("t4", speed, changes...)}
	}
	before := race(100, 50, 400, 200)
	moreWorkers := edited(before, func(r *result.Run) { r.Config.Workers, r.Version = 8, "2" })
	reversed := race(100, 50, 400, 150)
	slices.Reverse(reversed)
	lacking := regexp.MustCompile(`^(\w+) .* has no like .*`)
	pair := regexp.MustCompile(`^(\w+) .* slower than (\w+) .*`)
	for name, test := range map[string]struct {
		c    Comparison
		want string
	}{
		"no change":                 {Of(before, race(100, 50, 400, 200)), ""},
		"one lane slowed":           {Of(before, race(100, 50, 300, 200)), "G<C"},
		"another order":             {Of(before, reversed), "E<D"},
		"a setting of all":          {Of(before, moreWorkers), ""},
		"three files":               {Of(before, race(100, 99, 400, 200), race(100, 50, 400, 100)), "L<D"},
		"a lane with no match":      {Of(before[:2], before[:2], one(80, func(r *result.Run) { r.Config.Augment = "flip" })), "E<A"},
		"a lane is lacking":         {Of(before[:2], one(100)), "B missing"},
		"the first lane is lacking": {Of(before, before[1:]), "A missing"},
		"a file for each machine":   {Of(before, before[:2], before[2:]), ""},
		"one job twice at first":    {Of(slices.Concat(one(100), one(100)), one(100)), ""},
		"one file":                  {Of(before), "B<A"},
		"files of one lane":         {Of(one(100), one(400, augmented), one(95, augmented), one(80, augmented)), "D<A"},
	} {
		failures, err := test.c.Slower(10)
		for i, failure := range failures {
			failures[i] = lacking.ReplaceAllString(pair.ReplaceAllString(failure, "$1<$2"), "$1 missing")
		}
		if got := strings.Join(failures, " "); err != nil || got != test.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, test.want)
		}
	}
}

func TestAProbeHasOnlyASteadySpeedUp(t *testing.T) {
	probe := func(r *result.Run) { r.Probe = true }
	lane := of(made("a", 100), made("b", 200, probe)).Lanes[1]
	expect(t, "steady", lane.Steady.Ratio, 2)
	expect(t, "whole run", lane.WholeRun.Ratio, math.NaN())

	steered := func(r *result.Run) {
		r.Segments = []result.Segment{{Augment: "none", Precision: "fp32"}, {Augment: "full", Precision: "bf16"}}
	}
	for _, note := range of(made("a", 100, steered), made("b", 200, probe, augmented, func(r *result.Run) { r.Config.Precision = "bf16" })).Notes {
		if strings.HasPrefix(note.Kind, "different-") {
			t.Errorf("%+v", note)
		}
	}
}
