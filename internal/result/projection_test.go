package result

import (
	"testing"

	"pgregory.net/rapid"

	"gpubench-tui/internal/number"
)

func TestJobSizes(t *testing.T) {
	for typed, want := range map[string]int64{
		"1": 1, "50000": 50_000, "1.1k": 1100, "1.5M": 1_500_000, "2m": 2e6, "10B": 1e10, "1e9": 1e9, "1000T": 1e15,
		"": 0, "0": 0, "-5": 0, "1.5": 0, "0.0001k": 0, "1001T": 0, "1e999": 0, "10G": 0, "B": 0, "NaN": 0, "0x10": 0, "1e3k": 0,
	} {
		if got, err := ParseJobSize(" " + typed + " "); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q is %d, want %d: %v", typed, got, want, err)
		}
	}
	for size, want := range map[int64]string{999: "999", 60_000: "60k", 1_281_167: "1281167", 1_500_000: "1.5M", 1e10: "10B", 1e15: "1000T"} {
		if got := SpellJobSize(size); got != want {
			t.Errorf("%d is spelled %s, want %s", size, got, want)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.Int64Range(1, 1e5).Draw(t, "digits") * rapid.SampledFrom([]int64{1, 10, 1e3, 1e4, 1e7, 1e10}).Draw(t, "scale")
		if got, err := ParseJobSize(SpellJobSize(size)); got != size {
			t.Fatalf("%d comes back as %d: %v", size, got, err)
		}
	})
}

func TestProjectionFollowsTheSpeedAndThePrice(t *testing.T) {
	run := must(Decode([]byte(`{"schema": 1, "runs": [{"samples_per_second": 1000, "projection": {"size": 7200000, "seconds": 1, "cost": 1}}]}`)))[0]
	if p := run.Projection; *p.Seconds != 7200 || p.Cost != nil {
		t.Errorf("without a price: %v s at %v", *p.Seconds, number.Value(p.Cost))
	}
	if run.SetPrice(3); *run.Projection.Cost != 6 {
		t.Errorf("two hours at 3 cost %v", *run.Projection.Cost)
	}
	run.SamplesPerSecond = nil
	if run.SetJobSize(5); *run.Projection != (Projection{Size: 5}) {
		t.Errorf("without a speed: %+v", run.Projection)
	}
}

func TestOlderRecordsGainFLOPsButNoMFU(t *testing.T) {
	for _, run := range must(ReadFile(fixture)) {
		for _, s := range append(run.Segments, Segment{Speed: run.Segments[0].Speed, Arithmetic: run.Arithmetic}) {
			if want := *s.SamplesPerSecond * float64(run.Config.FLOPsPerSample); want == 0 || number.Value(s.FLOPsPerSecond) != want || s.MFUPercent != nil {
				t.Errorf("%s has %v FLOP/s, want %v; and the MFU %v", run.ID, number.Value(s.FLOPsPerSecond), want, number.Value(s.MFUPercent))
			}
		}
	}
	if sparse := must(Decode([]byte(`{"schema": 1, "runs": [{"samples_per_second": 23}]}`)))[0]; sparse.FLOPsPerSecond != nil {
		t.Errorf("a record without flops_per_sample has %v FLOP/s", *sparse.FLOPsPerSecond)
	}
}
