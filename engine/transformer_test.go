package engine

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"gpubench-tui/internal/test/testenv"
	"gpubench-tui/internal/text"
	"gpubench-tui/presets"
)

const tinyTransformer = `
[model.transformer]
family = "gpt2"
depth = 1
heads = 2
width = 16
context = 12
dropout = 0.05
[train]
batch = 4
steps = 40
optimizer = { type = "adamw", lr = 0.03 }
warmup_steps = 3
final_lr = 0.003
clip = 1
`

// textJob learns a text in which each character tells the next: 26 windows train, and 2 test.
func textJob(t testing.TB) Job {
	path := filepath.Join(t.TempDir(), "letters.txt")
	write(t, path, []byte(strings.Repeat("abcdé\n", 60)))
	return Job{Preset: parse(t, tinyTransformer), Data: path, Device: "cpu", Threads: 1, Seed: 1}
}

func builtin(t testing.TB, name string) presets.Preset {
	preset, err := presets.Load(name)
	if err != nil {
		t.Fatal(err)
	}
	return preset
}

func TestATransformerLearnsATextInThePresetsSteps(t *testing.T) {
	seen := finish(t, textJob(t))
	setup, last := seen.setups[0], seen.scores[len(seen.scores)-1]
	if d := setup.Data; d.Vocabulary != 6 || !d.Characters || d.TrainSamples != 26 || d.TestSamples != 2 || setup.Config.TokensPerSample != 12 {
		t.Errorf("the setup is %+v", setup)
	}
	if first := *seen.FirstLosses[0]; math.Abs(first-math.Log(6)) > 0.25 {
		t.Errorf("the first loss is %v, which is not the mean of a guess at each token", first)
	}
	if seen.Steps != 40 || *last.Loss > 0.2 || *last.Accuracy != 1 {
		t.Errorf("after %d steps the test loss is %v, and the accuracy %v", seen.Steps, *last.Loss, *last.Accuracy)
	}
}

func TestLearningRateIsNanoGPTs(t *testing.T) {
	train := builtin(t, "shakespeare-small").Train
	for step, want := range map[int64]float64{
		0: 1e-3 / 101, 99: 1e-3 * 100 / 101, 100: 1e-3, 575: 8.681980515e-4, 1050: 5.5e-4, 2000: 1e-4, 9000: 1e-4,
	} {
		if got := learningRate(train, step, 3); math.Abs(got/want-1) > 1e-9 {
			t.Errorf("step %d: got %v, want %v", step, got, want)
		}
	}
	if train.FinalLearningRate, train.LearningRateDecay = nil, 0.5; learningRate(train, 9000, 2) != 0.25e-3 {
		t.Errorf("with lr_decay alone, got %v", learningRate(train, 9000, 2))
	}
}

func TestBuiltinTransformersHaveThePublishedSizes(t *testing.T) {
	for name, want := range map[string]int{"shakespeare-small": 804_096, "shakespeare": 10_745_088, "gpt2": 124_439_808, "llama-1b": 1_235_814_400} {
		preset := builtin(t, name)
		d, err := Describe(Job{Preset: preset, Device: "cpu", Mode: "predict"})
		if err != nil {
			t.Fatal(err)
		}
		m := preset.Model.Transformer
		multiplied := want
		if m.Family == presets.GPT2 {
			multiplied -= m.Context * m.Width
		}
		flops := int64(2*multiplied+4*m.Depth*m.Width*m.Context) * int64(m.Context)
		if d.Config.Parameters != want || d.Config.FLOPsPerSample != flops {
			t.Errorf("%s has %d parameters and %d FLOPs, want %d and %d", name, d.Config.Parameters, d.Config.FLOPsPerSample, want, flops)
		}
	}
}

func TestWritingChangesNoFigure(t *testing.T) {
	job := textJob(t)
	job.Limits = steps(8)
	plain := finish(t, job)

	var pieces []string
	job.Writes = true
	seen := follow(t, job, func(event Event, _ chan<- Control, _ func()) {
		if event.Writing != nil {
			pieces = append(pieces, *event.Writing)
		}
		if event.Phase == writing {
			t.Error("an event has the clock's own phase")
		}
	})
	sameLosses(t, seen, plain, 8, 0)
	if seen.Steps != plain.Steps || seen.Samples != plain.Samples || *seen.scores[1].Loss != *plain.scores[1].Loss {
		t.Errorf("with writing: %+v; without: %+v", seen.Totals, plain.Totals)
	}
	if len(pieces) == 0 || pieces[0] == "" || len([]rune(pieces[0])) > writtenCharacters || strings.Trim(pieces[0], "abcdé\n") != "" {
		t.Errorf("it wrote %q", pieces)
	}
}

func TestWritingGoesPastTheContextOffTheClock(t *testing.T) {
	job := trainedJob(t)
	job.Mode, job.Temperature, job.Writes, job.Limits = "train", nil, true, steps(1)
	var piece []rune
	r := &run{job: job, clock: startClock(), emit: func(event Event) {
		if event.Writing != nil && piece == nil {
			piece = []rune(*event.Writing)
		}
	}}
	steer(t, r, nil, steps(2))
	if r.clock.in(writing) == 0 || r.nextWriting < writeEvery || r.mark.Steps != 2 {
		t.Errorf("writing took %v, and is due again at %v, after %d steps", r.clock.in(writing), r.nextWriting, r.mark.Steps)
	}
	wrong, cycle := 0, "abcdé\na"
	for i := 1; i < len(piece); i++ {
		if !strings.Contains(cycle, string(piece[i-1:i+1])) {
			wrong++
		}
	}
	if cutShort := r.clock.in(writing) >= longestWriting; len(piece) != writtenCharacters && !cutShort || wrong > writtenCharacters/20 {
		t.Errorf("it wrote %q", string(piece))
	}
}

func TestInspectReadsAText(t *testing.T) {
	found, err := Inspect(t.Context(), textJob(t), Survey{Whole: true, Examples: 4})
	if err != nil || found.Vocabulary != 6 || found.Digest == "" || found.Sample != [3]int{1, 1, 12} || found.Examples != nil || found.Sheet != nil {
		t.Errorf("%+v, %v", found, err)
	}
}

func TestTokensHaveNoDevicePipeline(t *testing.T) {
	job := textJob(t)
	job.Limits = Limits{Epochs: 2}
	if seen := follow(t, job, afterEpochs(Control{Pipeline: "device"})); seen.Status != Finished || len(seen.declined) != 1 {
		t.Errorf("%s, declining %q", seen.Status, seen.declined)
	}
	job.Pipeline = "device"
	if _, err := Describe(job); !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), "use --pipeline auto") {
		t.Error(err)
	}
}

func TestABatchOfTooManyTokensIsRefused(t *testing.T) {
	for vocabulary, most := range map[int]int{2: 4_194_304, 1_000_000: 137_438} {
		preset := parse(t, fmt.Sprint("[model.transformer]\nfamily = 'gpt2'\ndepth = 1\nheads = 1\nwidth = 1\ncontext = 2\nvocabulary = ", vocabulary))
		seen := follow(t, Job{Preset: preset, Device: "cpu", Threads: 1, Mode: "predict", DryRun: true, Batch: most/2 + 1}, nil)
		if want := fmt.Sprintf("the limit is %s); the largest batch that fits is %d:", text.Count(most), most/2); !seen.Refused || !strings.Contains(seen.Error, want) {
			t.Errorf("got %q, want %q", seen.Error, want)
		}
	}
}

func TestATransformerThatDoesNotFitIsRefusedWithTheLargestBatch(t *testing.T) {
	testenv.Long(t)
	for _, mode := range []string{"train", "generate"} {
		job := textJob(t)
		job.Mode, job.Data, job.Batch = mode, "synthetic", maxBatch
		if seen := follow(t, job, nil); !seen.Refused || !strings.Contains(seen.Error, "the largest batch that fits is") {
			t.Errorf("%s: %s", mode, seen.Error)
		}
	}
}
