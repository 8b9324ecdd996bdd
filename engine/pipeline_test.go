package engine

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

const colourPreset = `
[model]
input = [3, 9, 11]
layers = [{ type = "conv", filters = 4, activation = "relu" }, { type = "dense" }]
[data]
mean = [0.5, 0.4, 0.3]
std = [0.2, 0.3, 0.4]
[train]
batch = 4
optimizer = { type = "sgd", lr = 0.01 }
`

// spoiltPhotos has 14 training and 6 test files, of which 4 and 2 are bad: 3 steps an epoch, the last of 2.
func spoiltPhotos(t *testing.T) Job {
	folder, random := t.TempDir(), rand.NewChaCha8([32]byte{})
	for class, count := range map[string]int{"train/a": 7, "train/b": 7, "test/a": 3, "test/b": 3} {
		if err := os.MkdirAll(filepath.Join(folder, class), 0o755); err != nil {
			t.Fatal(err)
		}
		random.Seed([32]byte{byte(count), class[len(class)-1]})
		for i := range count {
			picture, file := image.NewNRGBA(image.Rect(0, 0, 12, 10)), &bytes.Buffer{}
			_, _ = random.Read(picture.Pix)
			if err := png.Encode(file, picture); err != nil {
				t.Fatal(err)
			}
			if i%4 == 2 {
				file.Truncate(60)
			}
			write(t, filepath.Join(folder, class, fmt.Sprint(i, ".png")), file.Bytes())
		}
	}
	return Job{Preset: parse(t, colourPreset), Data: folder, Device: "cuda", Seed: 1, Limits: steps(7)}
}

// withoutCeiling finishes a job, but for the tenth of a second of that measurement.
func withoutCeiling(t *testing.T, job Job) trace {
	t.Helper()
	seen := follow(t, job, func(event Event, _ chan<- Control, stop func()) {
		if event.Phase == Finishing {
			stop()
		}
	})
	if seen.Status != Finished {
		t.Fatalf("%s: %s", seen.Status, seen.Error)
	}
	return seen
}

func pipelinesOf(seen trace) (names []string) {
	for _, setup := range seen.setups {
		names = append(names, setup.Config.Pipeline)
	}
	return names
}

func sameScores(t *testing.T, got, want trace, tolerance float64) {
	t.Helper()
	same := func(a, b Score) bool {
		return *a.Loss >= *b.Loss-tolerance && *a.Loss <= *b.Loss+tolerance && *a.Accuracy == *b.Accuracy
	}
	if !slices.EqualFunc(got.scores, want.scores, same) {
		t.Errorf("the %d test scores are not the %d expected", len(got.scores), len(want.scores))
	}
}

func TestPipelinesGiveTheSameLossesBitForBit(t *testing.T) {
	testenv.Long(t)
	if !emulator.Inside(t, 1) {
		return
	}
	with := func(job Job, change func(*Job)) Job {
		change(&job)
		return job
	}
	photos := spoiltPhotos(t)
	series := with(photos, func(j *Job) {
		j.Data, j.Batch, j.Limits = "sensor", 500, steps(2)
		j.Preset = parse(t, "[model]\ninput = [1, 4, 6]\nlayers = [{ type = \"dense\" }]\n[data]\nwindow = 4\n")
	})
	for name, job := range map[string]Job{
		"plain":     photos,
		"flip":      with(photos, func(j *Job) { j.Augment = "flip" }),
		"full":      with(photos, func(j *Job) { j.Augment = "full" }),
		"predict":   with(photos, func(j *Job) { j.Mode, j.Batch = "predict", 3 }),
		"gray":      with(tinyJob(t), func(j *Job) { j.Device, j.Augment, j.Limits = "cuda", "full", steps(2) }),
		"synthetic": with(series, func(j *Job) { j.Data, j.Batch, j.Limits = "synthetic", 5000, steps(3) }),
		"series":    series,
	} {
		t.Run(name, func(t *testing.T) {
			got := withoutCeiling(t, job)
			if pipeline := got.setups[0].Config.Pipeline; pipeline != "device" {
				t.Errorf("auto chose %s", pipeline)
			}
			for _, job.Pipeline = range []string{"stream", "cached"} {
				want := withoutCeiling(t, job)
				sameLosses(t, got, want, int(*job.Limits.Steps), 0)
				sameScores(t, got, want, 0)
			}
		})
	}
}

func TestTheCeilingReplaysPicks(t *testing.T) {
	testenv.Long(t)
	if !emulator.Inside(t, 2) {
		return
	}
	job := spoiltPhotos(t)
	job.Device, job.Batch, job.NoEval = "cuda:all", 1, true
	if seen := finish(t, job); seen.CeilingSamplesPerSecond == nil || pipelinesOf(seen)[0] != "device" {
		t.Errorf("%+v", seen)
	}
}

func TestChangingToAndFromTheDevicePipeline(t *testing.T) {
	if !emulator.Inside(t, 1) {
		return
	}
	job := spoiltPhotos(t)
	job.Augment, job.Pipeline, job.Limits = "full", "stream", steps(18)
	seen := follow(t, job, afterEpochs(
		Control{Pipeline: "device"}, Control{Device: "cpu"}, Control{Pipeline: "device"}, Control{Device: "cuda"}, Control{Pipeline: "cached"}))
	sameLosses(t, seen, withoutCeiling(t, job), 18, 1e-4)
	if got, want := pipelinesOf(seen), []string{"stream", "device", "cached", "device", "cached"}; !slices.Equal(got, want) {
		t.Fatalf("got pipelines %v, want %v", got, want)
	}
	if len(seen.declined) != 1 || !strings.Contains(seen.declined[0], "needs a GPU") {
		t.Errorf("declined: %q", seen.declined)
	}
}

func TestADatasetTooLargeForTheGPU(t *testing.T) {
	testenv.Long(t)
	if !emulator.Inside(t, 1, "GPUBENCH_EMULATED_MEMORY=30000000") { // MNIST's training set is 47 MB
		return
	}
	job := Job{
		Preset: parse(t, "[model]\ninput = [1, 28, 28]\nlayers = [{ type = \"dense\" }]\n"),
		Data:   "mnist", Device: "cuda", Batch: 4, Limits: steps(1), NoEval: true,
	}
	if got := pipelinesOf(withoutCeiling(t, job)); got[0] != "cached" {
		t.Errorf("auto chose %v", got)
	}
	job.Pipeline = "device"
	if end := follow(t, job, nil).End; !end.Refused || !strings.Contains(end.Error, "44.9 MiB") || !strings.Contains(end.Error, "--pipeline cached") {
		t.Errorf("%+v", end)
	}
}

func TestAFailedUploadLeavesTheRunAsItWas(t *testing.T) {
	if !emulator.Inside(t, 1, "GPUBENCH_EMULATED_FAIL=cuMemAlloc:10:2") { // the one after the model's
		return
	}
	job := spoiltPhotos(t)
	job.Pipeline = "cached"
	seen := follow(t, job, afterEpochs(Control{Pipeline: "device"}))
	sameLosses(t, seen, withoutCeiling(t, job), 7, 0)
	if len(seen.declined) != 1 || !strings.Contains(seen.declined[0], "--pipeline cached") {
		t.Errorf("declined: %q", seen.declined)
	}
}

func TestADryRunResolvesAsTheJobWouldAndTouchesNothing(t *testing.T) {
	job := tinyJob(t)
	job.Limits = steps(1)
	want := finish(t, job).setups[0]
	job.DryRun, job.Save = true, filepath.Join(t.TempDir(), "weights")
	dry := finish(t, job)
	if _, err := os.Stat(job.Save); len(dry.setups) != 1 || !reflect.DeepEqual(dry.setups[0], want) || dry.Steps != 0 || err == nil {
		t.Errorf("got %+v, want %+v; of the weights: %v", dry, want, err)
	}
}
