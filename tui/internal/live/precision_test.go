package live

import (
	"fmt"
	"strings"
	"testing"

	"gpubench-tui/engine"
	"gpubench-tui/internal/cards"
	"gpubench-tui/internal/result"
	"gpubench-tui/tui/internal/screentest"
	"gpubench-tui/tui/internal/words"
)

func gpuOf(compute int) engine.Device {
	return engine.Device{Name: "cuda:0", Precisions: cards.Card{Compute: compute}.Precisions()}
}

func TestTheKeyGoesThroughAGPUsPrecisionsFromTheBest(t *testing.T) {
	for _, test := range []struct {
		device               engine.Device
		current, asked, want string
	}{
		{gpuOf(80), "fp32", "", "bf16"},
		{gpuOf(80), "bf16", "bf16", "fp16"},
		{gpuOf(80), "fp32", "bf16", "fp16"}, // past one that was declined
		{gpuOf(80), "bf16", "", "fp32"},
		{gpuOf(80), "tf32", "tf32", "fp32"},
		{gpuOf(75), "fp32", "", "fp16"},
		{gpuOf(75), "fp16", "fp16", "fp32"},
		{gpuOf(61), "fp32", "", "no tensor cores"},
		{engine.Device{Name: words.CPU}, "fp32", "", "the CPU always"},
	} {
		setup := engine.Setup{Device: test.device, Config: engine.Config{Device: test.device.Name, Precision: test.current}}
		if got, err := precisionAfter(setup, test.asked); got != test.want && !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%+v: got %q: %v", test, got, err)
		}
	}
}

func TestTheLiveViewShowsTheCurrentSegmentsArithmetic(t *testing.T) {
	root, view := raceOf(screentest.AtWork)
	lane := &view.state.Lanes[0]
	device := engine.Device{Peaks: map[string]engine.Peak{"fp32": {FLOPsPerSecond: 8e12}, "fp16": {FLOPsPerSecond: 64e12, Derived: true}}}
	segment := func(precision string, speed float64) result.Segment {
		return result.Segment{
			Device: "cuda:0", Precision: precision, Speed: engine.Speed{SamplesPerSecond: &speed, Seconds: 2, Steps: 20},
			Arithmetic: result.ArithmeticAt(&speed, engine.Config{FLOPsPerSample: 1e9, Precision: precision}, device),
		}
	}
	lane.Run.Segments = []result.Segment{segment("fp32", 4000), segment("fp16", 16000)}
	lane.Run.SamplesPerSecond, lane.Run.SkippedSteps, lane.Setup.Config.Precision = nil, new(int64(7)), "fp16"
	lane.Run.Segments[1].SkippedSteps = new(int64(3))
	lane.Run.SetPrice(36)
	lane.Run.SetCurrency("€")
	lane.Run.SetJobSize(16e6)
	screentest.Expect(t, screentest.Frame(root, 140, 40), `16.0 TFLOP/s +MFU 25.0% of the derived fp16 peak +skipped 3 steps`,
		`projected 16:40 min and a cost of €10.00 for 16M samples`, `4.00x as fast with fp16 as with fp32`, `fp16 · batch 64`)
}

func TestARunCanReturnToSeveralGPUs(t *testing.T) {
	s := screentest.Training(2, 1)
	lane := s.Lane(0)
	lane.Run.Segments[0].Device, lane.Setup.Config.Device = "cuda:0+1", words.CPU
	all, current, err := (&Screen{state: s.Snapshot(), devices: s.Devices()}).places(lane)
	if to := next(all, current, place{}); err != nil || to.device != "cuda:0+1" {
		t.Errorf("after the CPU comes %v (%v)", to, err)
	}
}

func TestAKeyGetsPastADeclinedChoice(t *testing.T) {
	choices := []string{"cuda:0", "cuda:1", "cpu"}
	for _, test := range []struct{ current, asked, want string }{
		{"cpu", "", "cuda:0"},
		{"cuda:0", "cuda:0", "cuda:1"},
		{"cpu", "cuda:0", "cuda:1"},
		{"cpu", "cuda:1", "cuda:0"},
	} {
		if got := next(choices, test.current, test.asked); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
