package engine

import (
	"strings"
	"testing"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
	"gpubench-tui/presets"
)

func TestMNISTLossesAgreeOnThreadsAndTheGPU(t *testing.T) {
	testenv.Long(t)
	if !emulator.Inside(t, 1) {
		return
	}
	preset, _ := presets.Load("mnist")
	job := Job{Preset: preset, Device: "cpu", Threads: 1, Batch: 8, Limits: steps(3), NoEval: true, Seed: 1}
	want := finish(t, job)
	job.Threads = 2
	sameLosses(t, finish(t, job), want, 3, 1e-3)
	job.Device = "auto"
	got := finish(t, job)
	sameLosses(t, got, want, 3, 1e-3)
	if setup := got.setups[0]; setup.Config.Device != "cuda:0" || setup.Device.Model != "Emulated GPU" {
		t.Errorf("%+v", setup)
	}
}

func TestMovingToTheGPUAndBackChangesNothing(t *testing.T) {
	if !emulator.Inside(t, 2) {
		return
	}
	job := tinyJob(t)
	job.Batch, job.Limits = 40, steps(8) // two steps an epoch
	seen := follow(t, job, afterEpochs(Control{Device: "cuda:0"}, Control{Device: "cuda:1"}, Control{Device: "cpu"}))
	want := finish(t, job)
	sameLosses(t, seen, want, 8, 1e-4)
	if len(seen.setups) != 4 || seen.setups[2].Config.Device != "cuda:1" {
		t.Errorf("%+v", seen)
	}
	if got, want := *seen.scores[3].Loss, *want.scores[3].Loss; got < want-1e-4 || got > want+1e-4 { // through the running statistics
		t.Errorf("test loss %v, want %v", got, want)
	}
}

func TestAnIntegratedGPUSharesTheAvailableRAM(t *testing.T) {
	testenv.Long(t)
	if !emulator.Inside(t, 1, "GPUBENCH_EMULATED_INTEGRATED=1") {
		return
	}
	job := tinyJob(t)
	job.Device, job.Limits = "cuda", steps(1)
	if pipeline := finish(t, job).setups[0].Config.Pipeline; pipeline != "device" { // though the driver calls none of its memory free
		t.Errorf("the pipeline is %s", pipeline)
	}

	job.Preset.Model.Input, job.Data, job.Batch = [3]int{1, 2000, 2000}, "synthetic", 60000
	d, err := Describe(job)
	if err != nil || d.FreeBytes == 0 || d.NeedBytes < 4*2000*2000*60000 {
		t.Errorf("it needs %d bytes of %d: %v", d.NeedBytes, d.FreeBytes, err)
	}
	if end := follow(t, job, nil).End; !end.Refused || !strings.Contains(end.Error, "of RAM") {
		t.Errorf("%+v", end)
	}
	gpu, _ := findGPUs("cuda")
	if need := pooled(gpu, backend.Memory{HostBytes: 3, DeviceBytes: 4}); need != (backend.Memory{HostBytes: 7}) {
		t.Errorf("the two needs come to %+v", need)
	}
}

func TestAJobTooLargeForTheGPU(t *testing.T) {
	testenv.Long(t)
	if !emulator.Inside(t, 1, "GPUBENCH_EMULATED_MEMORY=30000000") {
		return
	}
	job := tinyJob(t)
	job.Preset.Model.Input = [3]int{1, 200, 200}
	job.Batch, job.Limits, job.NoEval = 70, Limits{Epochs: 2}, true
	moved := follow(t, job, afterEpochs(Control{Device: "cuda"}))
	if moved.Status != Finished || moved.Steps != 2 || len(moved.declined) != 1 || !strings.Contains(moved.declined[0], "does not fit") {
		t.Errorf("%+v", moved)
	}

	job.Device = "cuda"
	job.Batch = refusedWithLargestBatch(t, job) + 1
	job.Batch = refusedWithLargestBatch(t, job)
	opened := follow(t, job, func(event Event, _ chan<- Control, stop func()) {
		if event.Setup != nil {
			stop()
		}
	})
	if opened.Status != Stopped {
		t.Errorf("the largest batch, %d, gave %+v", job.Batch, opened.End)
	}
}
