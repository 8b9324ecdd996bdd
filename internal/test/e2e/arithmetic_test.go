package e2e

import (
	"math"
	"testing"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

func TestMFUIsOfAllTheRunsGPUs(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	u := newUser(t, emulator.Env(t, 2)...)
	runs := u.run(0, "run", u.write("tiny.toml", tinyPreset), "--data", "synthetic", "--device", "cuda:0,cuda:all,cpu",
		"--batch", "2", "--steps", "4", "--json", "-").says("Arithmetic", "MFU", "derived").runs()
	peak := runs[0].Device.Peaks["fp32"].FLOPsPerSecond
	for i, run := range runs[:2] {
		want := 100 * run.Speed() * float64(run.Config.FLOPsPerSample) / (peak * float64(i+1))
		if got := number.Value(run.MFUPercent); !(math.Abs(got/want-1) < 1e-9) {
			t.Errorf("%s has an MFU of %v, want %v", run.Config.Device, got, want)
		}
	}
	if cpu := runs[2]; cpu.FLOPsPerSecond == nil || cpu.MFUPercent != nil {
		t.Errorf("the CPU has %+v", cpu.Arithmetic)
	}
}

func TestJobSizeIsProjected(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	run := u.run(0, "run", u.write("tiny.toml", tinyPreset), "--data", "synthetic", "--steps", "4", "--job-size", "1.5M", "--price", "3600", "--json", "-").
		says("Projected", "for 1.5M samples").runs()[0]
	if p := run.Projection; p.Size != 1.5e6 || *p.Seconds != 1.5e6/run.Speed() || math.Abs(*p.Cost / *p.Seconds - 1) > 1e-9 {
		t.Errorf("at %v samples/s, %d take %v s and cost %v", run.Speed(), p.Size, *p.Seconds, *p.Cost)
	}
	u.run(0, "compare", u.published("t4", "T4", 1, 100), "--job-size", "360k", "--price", "t4=0.75").says("Projected", "1:00:00 h and a cost of $0.75")
	u.run(2, "run", "--job-size", "10G").says("k, M, B and T")
}
