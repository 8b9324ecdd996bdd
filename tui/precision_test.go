package tui

import (
	"fmt"
	"strings"
	"testing"

	"gpubench-tui/engine"
	"gpubench-tui/internal/cards"
	"gpubench-tui/internal/result"
)

func gpuOf(name string, compute int) engine.Device {
	return engine.Device{Name: name, Precisions: cards.Card{Compute: compute}.Precisions()}
}

func TestTheFormOffersThePrecisionsOfTheTickedGPUs(t *testing.T) {
	for devices, want := range map[string]string{
		"cuda:0":        ",mixed,fp32,tf32,bf16,fp16,fp32,mixed",
		"cuda:0,cpu":    ",mixed,fp32,tf32,bf16,fp16,fp32,mixed",
		"cuda:0,cuda:1": ",mixed,fp32,fp16,fp32,mixed",
		"cuda:all":      ",mixed,fp32,fp16,fp32,mixed",
		"cpu":           ",mixed,fp32",
	} {
		s := newSetup(t.Context(), Options{Flags: someFlags(choices{deviceField: devices}), Start: true}, nil)
		s.takeDevices([]engine.Device{gpuOf("cuda:0", 80), gpuOf("cuda:1", 75), {Name: cpuName}})
		if got := strings.Join(s.precisions(), ","); got != want {
			t.Errorf("%s is offered %s, want %s", devices, got, want)
		}
		root := newShell(false, s)
		s.focus = precisionField
		root.Update(keyNamed("right"))
		expectIn(t, plainFrame(root, 80, 24), `Precision +\S* ?mixed`, `--precision mixed`)
	}
}

func TestTheKeyGoesThroughAGPUsPrecisionsFromTheBest(t *testing.T) {
	for _, test := range []struct {
		device               engine.Device
		current, asked, want string
	}{
		{gpuOf("cuda:0", 80), "fp32", "", "bf16"},
		{gpuOf("cuda:0", 80), "bf16", "bf16", "fp16"},
		{gpuOf("cuda:0", 80), "fp32", "bf16", "fp16"}, // past one that was declined
		{gpuOf("cuda:0", 80), "tf32", "", "fp32"},
		{gpuOf("cuda:0", 75), "fp32", "", "fp16"},
		{gpuOf("cuda:0", 75), "fp16", "fp16", "fp32"},
		{gpuOf("cuda:0", 61), "fp32", "", "no tensor cores"},
		{engine.Device{Name: cpuName}, "fp32", "", "the CPU always"},
	} {
		setup := engine.Setup{Device: test.device, Config: engine.Config{Device: test.device.Name, Precision: test.current}}
		if got, err := precisionAfter(setup, test.asked); got != test.want && !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%+v: got %q: %v", test, got, err)
		}
	}
}

func TestTheLiveViewShowsTheCurrentSegmentsArithmetic(t *testing.T) {
	root, view := raceOf(atWork)
	lane := &view.state.Lanes[0]
	device := engine.Device{Peaks: map[string]engine.Peak{"fp32": {FLOPsPerSecond: 8e12}, "fp16": {FLOPsPerSecond: 64e12, Derived: true}}}
	segment := func(precision string, speed float64) result.Segment {
		return result.Segment{
			Device: "cuda:0", Precision: precision, Speed: engine.Speed{SamplesPerSecond: &speed, Seconds: 2, Steps: 20},
			Arithmetic: result.ArithmeticAt(&speed, engine.Config{FLOPsPerSample: 1e9, Precision: precision}, device),
		}
	}
	lane.Run.Segments = []result.Segment{segment("fp32", 4000), segment("fp16", 16000)}
	lane.Run.SamplesPerSecond, lane.Run.SkippedSteps, lane.Setup.Config.Precision = nil, new(int64(3)), "fp16"
	lane.Run.SetPrice(36)
	lane.Run.SetJobSize(16e6)
	expectIn(t, plainFrame(root, 140, 40), `16.0 TFLOP/s +MFU 25.0% of the derived fp16 peak +skipped 3 steps`,
		`projected 16:40 min and a cost of 10.00 for 16M samples`, `4.00x as fast with fp16 as with fp32`, `fp16 · batch 64`)
}
