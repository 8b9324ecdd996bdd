package engine

import (
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"gpubench-tui/internal/test/testenv"
	"gpubench-tui/presets"
)

func TestEpochsStepsAndTimesAddUp(t *testing.T) {
	job := tinyJob(t)
	job.Limits.Epochs = 4
	seen := finish(t, job)
	if seen.Steps != 20 || seen.Samples != 280 || len(seen.epochs) != 4 || len(seen.scores) != 4 || len(seen.FirstLosses) != 20 {
		t.Fatalf("%+v", seen)
	}
	last, s := seen.epochs[3], seen.Seconds
	if *last.TestAccuracy < 0.95 || *last.Loss > *seen.epochs[0].Loss/2 || last.Partial || *seen.Done != 1 {
		t.Errorf("it did not learn: test accuracy %v, loss %v", *last.TestAccuracy, *last.Loss)
	}
	if s.Setup <= 0 || s.Eval <= 0 || s.Train <= s.InputWait || s.Setup+s.Train+s.Eval != s.Total {
		t.Errorf("%+v", s)
	}
	if ceiling := seen.CeilingSamplesPerSecond; ceiling == nil || *ceiling < *seen.Speed.SamplesPerSecond {
		t.Errorf("the ceiling %v is under the speed", ceiling)
	}
	var sum float64 // an epoch's loss weighs its short last batch as short
	for i, samples := range []float64{16, 16, 16, 16, 6} {
		sum += *seen.FirstLosses[i] * samples
	}
	if math.Abs(sum/70-*seen.epochs[0].Loss) > 1e-9 {
		t.Errorf("the first epoch's loss is %v, want %v", *seen.epochs[0].Loss, sum/70)
	}
}

func TestWhicheverLimitComesFirst(t *testing.T) {
	testenv.Long(t)
	for name, c := range map[string]struct {
		limits         Limits
		steps          int64
		epochs, scores int
	}{
		"the preset's":        {Limits{}, 5, 1, 1},
		"steps past an epoch": {steps(7), 7, 2, 2},
		"steps at its end":    {steps(5), 5, 1, 1},
		"only evaluation":     {steps(0), 0, 0, 1},
		"epochs before steps": {Limits{Epochs: 2, Steps: new(int64(99)), Duration: time.Hour}, 10, 2, 2},
		"an instant":          {Limits{Duration: 1}, 1, 1, 1},
		"a low target":        {Limits{TargetAccuracy: 0.01}, 5, 1, 1},
	} {
		job := tinyJob(t)
		job.Limits = c.limits
		seen := finish(t, job)
		if seen.Steps != c.steps || len(seen.epochs) != c.epochs || len(seen.scores) != c.scores ||
			(seen.SecondsToAccuracy != nil) != (c.limits.TargetAccuracy > 0) || (seen.Speed.SamplesPerSecond != nil) != (c.steps > 0) {
			t.Errorf("%s: %+v", name, seen)
		}
	}
}

func TestTheSeedDecidesTheWork(t *testing.T) {
	job := tinyJob(t)
	want := finish(t, job)
	same := job
	same.Threads, same.Workers, same.Pipeline, same.NoEval = 3, 2, "stream", true
	sameLosses(t, finish(t, same), want, 5, 1e-6)

	seed, order := job, job
	seed.Seed, order.NoShuffle = 2, true
	for _, other := range []Job{seed, order} {
		if got := finish(t, other); *got.FirstLosses[0] == *want.FirstLosses[0] {
			t.Errorf("seed %d, no shuffle %v: the same first loss", other.Seed, other.NoShuffle)
		}
	}
}

func TestTheLearningRateDecaysAfterEachEpoch(t *testing.T) {
	job := tinyJob(t)
	job.Limits.Epochs = 2
	decaying := finish(t, job)
	job.Preset.Train.LearningRateDecay = 1
	constant := finish(t, job)
	sameLosses(t, decaying, constant, 6, 0) // the sixth loss comes before the second epoch's first update
	if *decaying.FirstLosses[6] == *constant.FirstLosses[6] {
		t.Error("the seventh loss is the same without decay")
	}
}

func TestSavedWeightsScoreTheSameInEvaluationAndPrediction(t *testing.T) {
	job := tinyJob(t)
	job.Limits.Epochs, job.Save = 2, filepath.Join(t.TempDir(), "w.safetensors")
	want := finish(t, job).scores[1]

	job.Load, job.Save, job.Seed = job.Save, "", 9
	predicting := job
	job.Limits, predicting.Mode, predicting.Batch = steps(0), "predict", 4
	predicted := finish(t, predicting)
	for _, got := range []Score{finish(t, job).scores[0], predicted.scores[1]} {
		if math.Abs(*got.Loss-*want.Loss) > 1e-6 || *got.Accuracy != *want.Accuracy {
			t.Errorf("loss %v and accuracy %v, want %v and %v", *got.Loss, *got.Accuracy, *want.Loss, *want.Accuracy)
		}
	}
	if l := predicted.Latency; predicted.Samples != 42 || !(*l.MedianSeconds > 0 && *l.P99Seconds >= *l.MedianSeconds) {
		t.Errorf("%+v", predicted)
	}
}

func TestDivergenceEndsTheRunAndSparesTheOldWeights(t *testing.T) {
	job := tinyJob(t)
	job.Preset = parse(t, strings.Replace(tinyPreset, `"adam", lr = 0.03`, `"sgd", lr = 1e30`, 1))
	job.Limits.Epochs, job.Save = 50, filepath.Join(t.TempDir(), "w")
	write(t, job.Save, []byte("old"))
	seen := follow(t, job, nil)
	kept, _ := os.ReadFile(job.Save)
	if seen.Status != Diverged || seen.Steps > 5 || seen.FirstLosses[seen.Steps-1] != nil || string(kept) != "old" {
		t.Errorf("%+v; the file holds %.9q", seen, kept)
	}
}

func TestStopKeepsWhatWasMeasuredAndSaves(t *testing.T) {
	job := tinyJob(t)
	job.Limits, job.Save = Limits{Duration: time.Hour}, filepath.Join(t.TempDir(), "w")
	seen := follow(t, job, func(event Event, _ chan<- Control, stop func()) {
		if event.Epoch != nil {
			stop()
		}
	})
	if _, err := os.Stat(job.Save); seen.Status != Stopped || seen.Steps != 5 || seen.Speed.SamplesPerSecond == nil || err != nil {
		t.Errorf("%+v, %v", seen, err)
	}
}

func TestAPauseIsOffTheClock(t *testing.T) {
	job := tinyJob(t)
	job.Limits.Epochs = 2
	var before, after Totals
	pause := afterEpochs(Control{Pause: true})
	start := time.Now()
	seen := follow(t, job, func(event Event, controls chan<- Control, stop func()) {
		pause(event, controls, stop)
		if event.Phase == Paused {
			before = event.Totals
			time.AfterFunc(100*time.Millisecond, func() { controls <- Control{Resume: true} })
		} else if before.Steps > 0 && after.Steps == 0 {
			after = event.Totals
		}
	})
	if seen.Steps != 10 || before.Steps != 5 || after.Steps != 5 || seen.Seconds.Total > time.Since(start).Seconds()-0.1 {
		t.Errorf("paused at %+v, resumed at %+v, ended at %+v", before, after, seen.Totals)
	}
}

func TestChangesStartSegmentsAndKeepTheWork(t *testing.T) {
	job := tinyJob(t)
	job.Limits.Epochs = 5
	seen := follow(t, job, afterEpochs(Control{Threads: 2}, Control{Pipeline: "stream"}, Control{Device: "cuda:99"}, Control{Augment: "full"}))
	sameLosses(t, seen, finish(t, job), 20, 1e-5)
	if len(seen.setups) != 4 || len(seen.declined) != 1 || !strings.Contains(seen.declined[0], "cuda:99") {
		t.Fatalf("%+v", seen)
	}
	if c := seen.setups[3].Config; c.Threads != 2 || c.Pipeline != "stream" || c.Augment != "full" || seen.Speed.Steps != 4 {
		t.Errorf("%+v, measured over %d steps", c, seen.Speed.Steps)
	}
}

func TestBadJobsAreRefusedBeforeAnyStep(t *testing.T) {
	for want, spoil := range map[string]func(*Job){
		"no preset":                 func(j *Job) { j.Preset = presets.Preset{} },
		`no --device "gpu"`:         func(j *Job) { j.Device = "gpu" },
		`no --mode "fly"`:           func(j *Job) { j.Mode = "fly" },
		"--threads must be from 1":  func(j *Job) { j.Threads = -1 },
		"cannot be negative":        func(j *Job) { j.Limits = steps(-1) },
		"remove --no-eval":          func(j *Job) { j.NoEval, j.Limits.TargetAccuracy = true, 0.9 },
		"needs a test set":          func(j *Job) { j.Data, j.Limits.TargetAccuracy = "synthetic", 0.9 },
		"needs images":              func(j *Job) { j.Data, j.Augment = "synthetic", "flip" },
		"never augmented":           func(j *Job) { j.Mode, j.Augment = "predict", "flip" },
		"device needs a GPU":        func(j *Job) { j.Pipeline = "device" },
		"there is no dataset":       func(j *Job) { j.Data += "/absent" },
		"cannot write":              func(j *Job) { j.Save = j.Data + "/absent/w" },
		"not standard output":       func(j *Job) { j.Save = "-" },
		"cannot read the weights":   func(j *Job) { j.Load = j.Data + "/absent" },
		"or not a safetensors file": func(j *Job) { j.Load = j.Data + "/train-labels-idx1-ubyte" },
	} {
		job := tinyJob(t)
		spoil(&job)
		if seen := follow(t, job, nil); !seen.Refused || seen.Status != Failed || seen.Steps > 0 || !strings.Contains(seen.Error, want) {
			t.Errorf("%s: %+v", want, seen.End)
		}
	}
}

var largestBatch = regexp.MustCompile(`needs [\d.,]+ .iB of (RAM|GPU memory), and .*[\d.,]+ .iB .*the largest batch that fits is (\d+)`)

func refusedWithLargestBatch(t *testing.T, job Job) int {
	t.Helper()
	seen := follow(t, job, nil)
	match := largestBatch.FindStringSubmatch(seen.Error)
	if !seen.Refused || match == nil {
		t.Fatalf("%+v", seen.End)
	}
	batch, _ := strconv.Atoi(match[2])
	return batch
}

func TestAJobBeyondAnyRAMIsRefused(t *testing.T) {
	preset, _ := presets.Load("cats-dogs")
	job := Job{Preset: preset, Data: "synthetic", Device: "cpu", Batch: 5_000_000}
	job.Batch = refusedWithLargestBatch(t, job)
	if d, err := Describe(job); err != nil || d.NeedBytes > d.FreeBytes+d.FreeBytes/10 {
		t.Errorf("batch %d needs %d of %d bytes: %v", job.Batch, d.NeedBytes, d.FreeBytes, err)
	}
}

func TestLargestFindsTheEdge(t *testing.T) {
	for most := range 300 {
		for _, edge := range []int{0, 1, 15, 16, 17, 255, 299} {
			if got := largest(most, func(n int) float64 { return map[bool]float64{true: 0.5, false: math.Inf(1)}[n <= edge] }); got != min(most, edge) {
				t.Fatalf("up to %d with the edge at %d: got %d", most, edge, got)
			}
		}
	}
}

func TestEveryPresetTrainsAndPredicts(t *testing.T) {
	testenv.Long(t)
	if testing.Short() {
		t.Skip("the large models are slow under the race detector")
	}
	for _, name := range builtinPresets {
		preset, _ := presets.Load(name)
		for _, mode := range []string{"train", "predict"} {
			seen := finish(t, Job{Preset: preset, Mode: mode, Data: "synthetic", Device: "cpu", Batch: 2, Limits: steps(1)})
			if *seen.FirstLosses[0] <= 0 || seen.epochs[0].Accuracy != nil || len(seen.scores) > 0 || !seen.setups[0].Data.ComputeOnly {
				t.Errorf("%s, %s: %+v", name, mode, seen)
			}
		}
	}
}

func TestTheLargestBatchTakesFewPlans(t *testing.T) {
	for _, want := range []int{1, 35, 708, 181_003} {
		tries := 0
		bytes := func(n int) float64 { return float64(5e8 + 70_001*n + n%7*100) }
		got := largest(maxBatch, func(n int) float64 {
			tries++
			return bytes(n) / (bytes(want) + 9)
		})
		if got != want || tries > 8 {
			t.Errorf("got %d in %d tries, want %d", got, tries, want)
		}
	}
}
