package engine

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

func onCard(t *testing.T, gpus, compute int) bool {
	t.Parallel()
	return emulator.Inside(t, gpus, fmt.Sprint("GPUBENCH_EMULATED_COMPUTE=", compute))
}

func gpuJob(t *testing.T, precision string, limits Limits) Job {
	job := tinyJob(t)
	job.Device, job.Kernels, job.Precision, job.Limits = "cuda", "builtin", precision, limits
	return job
}

func precisionsRun(seen trace) string {
	var precisions []string
	for _, setup := range seen.setups {
		precisions = append(precisions, setup.Config.Precision)
	}
	return strings.Join(precisions, " ")
}

func TestEachCardResolvesOrRefusesEachPrecision(t *testing.T) {
	testenv.Long(t)
	// The answers are for auto, fp32, tf32, bf16, fp16, mixed, and a preset that says mixed. A dash is a refusal.
	for compute, want := range map[int]string{
		61: "fp32 fp32 - - - fp32 fp32",
		70: "fp32 fp32 - - fp16 fp16 fp16",
		75: "fp32 fp32 - - fp16 fp16 fp16",
		86: "fp32 fp32 tf32 bf16 fp16 bf16 bf16",
	} {
		t.Run(fmt.Sprint(compute), func(t *testing.T) {
			if !onCard(t, 1, compute) {
				return
			}
			var got []string
			for _, asked := range []string{"auto", "fp32", "tf32", "bf16", "fp16", "mixed", ""} {
				job := gpuJob(t, asked, steps(1))
				if asked != "auto" {
					job.Preset.Train.Precision = "mixed"
				}
				seen := follow(t, job, nil)
				if got = append(got, precisionsRun(seen)); seen.Refused && strings.Contains(seen.Error, "computes in fp32") {
					got[len(got)-1] = "-"
				}
			}
			if strings.Join(got, " ") != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestEachPrecisionLearnsSavesAndPredicts(t *testing.T) {
	for _, device := range []string{"cuda", "cuda:0+1"} {
		for precision, tolerance := range map[string]float64{"tf32": 0.005, "bf16": 0.03, "fp16": 0.005} {
			t.Run(device+" "+precision, func(t *testing.T) {
				if device != "cuda" || precision != "bf16" {
					testenv.Long(t)
				}
				if !onCard(t, 2, 80) {
					return
				}
				counts, job := emulator.Count(t), gpuJob(t, "fp32", steps(20))
				job.Device, job.Save = device, filepath.Join(t.TempDir(), "weights")
				want := finish(t, job)
				job.Precision = precision
				got := finish(t, job)
				sameLosses(t, got, want, 1, tolerance)
				score := got.scores[len(got.scores)-1]
				if count := counts(); *got.FirstLosses[0] == *want.FirstLosses[0] || *score.Accuracy < 0.95 || count.MMAs == 0 {
					t.Errorf("the first loss is %v and the accuracy %v, with %+v", *got.FirstLosses[0], *score.Accuracy, count)
				}
				if (got.SkippedSteps != nil) != (precision == "fp16") {
					t.Errorf("skipped steps: %v", got.SkippedSteps)
				}

				job.Mode, job.Load, job.Save, job.Limits = "predict", job.Save, "", Limits{Epochs: 1}
				for _, job.Device = range []string{device, "cpu"} {
					predicted := finish(t, job)
					if loss := *predicted.scores[0].Loss; math.Abs(loss-*score.Loss) > tolerance || predicted.SkippedSteps != nil {
						t.Errorf("on %s the saved weights give a loss of %v, not %v", job.Device, loss, *score.Loss)
					}
					job.Precision = "mixed"
				}
			})
		}
	}
}

// With one sample in a batch and dropout's gain of 100, the first scale of 65,536 puts a gradient beyond fp16.
func TestAnOverflowSkipsTheStepAndIsCounted(t *testing.T) {
	testenv.Long(t)
	if !onCard(t, 1, 75) {
		return
	}
	job := gpuJob(t, "fp16", steps(0))
	job.Preset = parse(t, strings.NewReplacer("filters = 4", "filters = 64", "rate = 0.2", "rate = 0.99").Replace(
		strings.Replace(tinyPreset, `{ type = "batchnorm", activation = "relu" },`, "", 1)))
	job.Batch = 1
	untrained := finish(t, job)
	job.Limits = steps(1)
	if seen := finish(t, job); *seen.SkippedSteps != 1 || *seen.scores[0].Loss != *untrained.scores[0].Loss {
		t.Errorf("%d steps were skipped, and the test loss went from %v to %v", *seen.SkippedSteps, *untrained.scores[0].Loss, *seen.scores[0].Loss)
	}
	job.Limits = steps(30)
	if seen := finish(t, job); *seen.SkippedSteps > 15 || *seen.scores[0].Loss == *untrained.scores[0].Loss {
		t.Errorf("%d of 30 steps were skipped", *seen.SkippedSteps)
	}
	job.Preset.Train.Optimizer.LearningRate = 1e6
	if seen := follow(t, job, nil); seen.Status != Diverged {
		t.Errorf("with weights beyond fp16 the run is %s", seen.Status)
	}
}

func TestARunChangesPrecisionAndKeepsItAcrossTheCPU(t *testing.T) {
	if !onCard(t, 1, 80) {
		return
	}
	job := gpuJob(t, "fp32", Limits{Epochs: 6})
	want := finish(t, job)
	seen := follow(t, job, afterEpochs(
		Control{Precision: "mixed"}, Control{Device: "cpu"}, Control{Precision: "fp16"}, Control{Device: "cuda"}, Control{Precision: "tf32"}))
	sameLosses(t, seen, want, 5, 0)
	sameLosses(t, seen, want, 20, 0.05)
	if got := precisionsRun(seen); got != "fp32 bf16 fp32 bf16 tf32" || len(seen.declined) != 1 || !strings.Contains(seen.declined[0], "needs a GPU") {
		t.Errorf("the segments ran in %s; declined: %q", got, seen.declined)
	}
}
