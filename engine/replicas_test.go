package engine

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

// Batch norm would tell one large batch from several small ones. Dropout must not.
const replicaPreset = `
[model]
input = [1, 8, 8]
layers = [{ type = "conv", filters = 4, activation = "relu" }, { type = "dropout", rate = 0.2 }, { type = "dense" }]
[train]
optimizer = { type = "adam", lr = 0.01 }
lr_decay = 0.5
`

func replicaJob(t *testing.T, device string, batch int) Job {
	job := tinyJob(t)
	job.Preset, job.Device, job.Batch, job.Limits = parse(t, replicaPreset), device, batch, steps(6)
	return job
}

func TestSeveralGPUsFollowOneWithTheirWholeBatch(t *testing.T) {
	if !emulator.Inside(t, 4) {
		return
	}
	// Of the 70 samples, the last step's shares are 12 and 10, and then 6, 6, 6 and 4, or 6, 0, 0 and 0.
	for _, c := range []struct {
		device, resolved, mode, pipeline string
		gpus, batch                      int
	}{
		{"cuda:3+1", "cuda:1+3", "train", "device", 2, 12},
		{"cuda:all", "cuda:0+1+2+3", "train", "cached", 4, 6},
		{"cuda:all", "cuda:0+1+2+3", "train", "device", 4, 8},
		{"cuda:all", "cuda:0+1+2+3", "predict", "device", 4, 4},
	} {
		job := replicaJob(t, c.device, c.batch)
		job.Mode, job.Pipeline = c.mode, c.pipeline
		got := withoutCeiling(t, job)
		job.Device, job.Batch = "cuda:0", c.gpus*c.batch
		want := withoutCeiling(t, job)
		sameLosses(t, got, want, 6, 1e-5)
		sameScores(t, got, want, 1e-5)
		setup := got.setups[0]
		if setup.Config.Device != c.resolved || setup.Config.Batch != c.batch || len(setup.Device.GPUs()) != c.gpus || got.Samples != want.Samples {
			t.Errorf("%+v gave %+v and %d samples", c, setup, got.Samples)
		}
		if summed := got.Seconds.Communication; (summed > 0) != (c.mode == "train") || summed > got.Seconds.Train || want.Seconds.Communication != 0 {
			t.Errorf("%+v took %+v, and one GPU %+v", c, got.Seconds, want.Seconds)
		}
	}
}

func TestEveryGPUScoresWithTheStatisticsThatAreSaved(t *testing.T) {
	if !emulator.Inside(t, 2) {
		return
	}
	job := tinyJob(t)
	job.Limits, job.Save = steps(8), filepath.Join(t.TempDir(), "weights.safetensors")
	got := follow(t, job, afterEpochs(Control{Device: "cuda:all"}))
	job.Limits, job.Save, job.Load = steps(0), "", job.Save
	got.scores = got.scores[len(got.scores)-1:]
	sameScores(t, got, withoutCeiling(t, job), 1e-5)
	if got.Status != Finished || got.setups[1].Config.Device != "cuda:0+1" {
		t.Errorf("%+v", got)
	}
}

func TestOneGPUFailingEndsTheRun(t *testing.T) {
	testenv.Long(t)
	for rule, words := range map[string]string{
		"cuGraphLaunch:3:700":       "illegal memory access", // the other is left waiting in the sum
		"cuLaunchKernel:5:2":        "on cuda:",
		"ncclAllReduce:6:2":         "NCCL_DEBUG",
		"ncclCommInitAll:1:2":       "/dev/shm",
		"ncclCommGetAsyncError:1:3": "NCCL error 3",
	} {
		t.Run(rule, func(t *testing.T) {
			if !emulator.Inside(t, 2, "GPUBENCH_EMULATED_FAIL="+rule) {
				return
			}
			job := replicaJob(t, "cuda:0+1", 2)
			job.Limits = Limits{Epochs: 1000}
			if end := follow(t, job, nil).End; end.Status != Failed || end.Refused || !strings.Contains(end.Error, words) {
				t.Errorf("%+v", end)
			}
			if !strings.HasSuffix(rule, ":700") {
				job.Limits, job.NoEval = steps(1), true
				withoutCeiling(t, job)
			}
		})
	}
}

func TestChoosingSeveralGPUs(t *testing.T) {
	testenv.Long(t)
	// This takes the place of the emulator's NCCL. The loader gives up at a library that it finds and cannot read.
	broken := t.TempDir()
	write(t, filepath.Join(broken, "libnccl.so.2"), nil)
	for gpus, cases := range map[int]map[string]string{
		1: {"cuda:all": "", "cuda:0+1": "no such GPU; use cuda:0"},
		2: {"cuda:1": "", "cuda:all": "nvidia-nccl-cu12", "cuda:0+0": "twice", "cuda:0+": "there is no --device", "cuda:all+1": "there is no --device"},
	} {
		t.Run(strings.Repeat("gpu", gpus), func(t *testing.T) {
			path := regexp.MustCompile(`[^:]*/nccl-\w+.*`).ReplaceAllLiteralString(emulator.Env(t, gpus)[0], broken)
			if !emulator.Inside(t, gpus, path, "VIRTUAL_ENV=", "CONDA_PREFIX=", "PYTHONHOME="+broken, "CUDA_HOME="+broken, "HOME="+broken) {
				return
			}
			for device, words := range cases {
				job := replicaJob(t, device, 2)
				job.Limits, job.NoEval = steps(0), true
				if end := follow(t, job, nil).End; end.Refused != (words != "") || !strings.Contains(end.Error, words) {
					t.Errorf("%s: %+v", device, end)
				}
			}
		})
	}
}
