package engine

import (
	"strings"
	"testing"

	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

// An epoch's short last batch, replayed graphs and evaluation all go through cuDNN here.
func TestCuDNNTrainsAsTheCPUDoesAndSurvivesAMove(t *testing.T) {
	testenv.Long(t)
	if !emulator.Inside(t, 1, emulator.CuDNN+"on") {
		return
	}
	job := tinyJob(t)
	job.Batch, job.Limits = 30, steps(9) // three steps an epoch
	want := finish(t, job)
	job.Device, job.Kernels = "cuda", "cudnn"
	counts := emulator.Count(t)
	seen := follow(t, job, afterEpochs(Control{Device: "cpu"}, Control{Device: "cuda"}))
	sameLosses(t, seen, want, 9, 1e-4)
	if counts().GraphLaunches == 0 {
		t.Error("no step was replayed as a graph")
	}
	var kernels []string
	for _, setup := range seen.setups {
		kernels = append(kernels, setup.Config.Kernels+setup.Config.CuDNN)
	}
	if got := strings.Join(kernels, " "); got != "cudnn9.10.2 builtin cudnn9.10.2" {
		t.Errorf("the segments ran on %s; declined: %v", got, seen.declined)
	}
}
