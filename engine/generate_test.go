package engine

import (
	"cmp"
	"math"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gpubench-tui/engine/internal/meter"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

// trainedJob generates with a model that knows the text of textJob.
func trainedJob(t testing.TB) Job {
	job := textJob(t)
	job.Save, job.NoEval = filepath.Join(t.TempDir(), "letters.safetensors"), true
	finish(t, job)
	job.Mode, job.Load, job.Save, job.NoEval, job.Temperature = "generate", job.Save, "", false, new(0.0)
	return job
}

func TestAPromptIsContinued(t *testing.T) {
	job := trainedJob(t)
	job.Prompt, job.Tokens, job.Batch = "é\r\na", 7, 100
	for _, c := range []struct {
		limits         Limits
		passes, timed  int64
		text, whatEnds string
	}{
		{Limits{}, 7, 5, "bcdé\nab", "one round"},
		{steps(3), 3, 1, "bcd", "a part of the first round"},
		{steps(17), 17, 13, "bcdé\nab", "a part of the third"},
		{Limits{Epochs: 2}, 14, 11, "bcdé\nab", "two rounds"},
	} {
		job.Limits = c.limits
		seen := follow(t, job, func(event Event, _ chan<- Control, _ func()) {
			if event.Interval != nil && (event.Interval.Loss != nil || event.Interval.Accuracy != nil) {
				t.Errorf("generation shows a loss: %+v", event.Interval)
			}
		})
		if seen.Status != Finished || *seen.Text != c.text || seen.Steps != c.passes || seen.Samples != 100*c.passes || *seen.Done != 1 ||
			seen.Rounds != int(c.passes/7) {
			t.Fatalf("after %s: %+v", c.whatEnds, seen)
		}
		// The speed is over the passes of one token, less a warm-up of at least one.
		speed := seen.Speed
		if speed.Steps < 1 || speed.Steps > c.timed || math.Abs(*speed.SamplesPerSecond*speed.Seconds-100*float64(speed.Steps)) > 1e-3 {
			t.Errorf("after %s the speed is %+v", c.whatEnds, speed)
		}
		if seen.Latency.FirstTokenSeconds == nil || seen.Latency.MedianSeconds == nil || len(seen.FirstLosses)+len(seen.scores)+len(seen.epochs) > 0 {
			t.Errorf("after %s: %+v", c.whatEnds, seen)
		}
	}

	job.Limits, job.Tokens = Limits{}, 1
	if seen := finish(t, job); *seen.Text != "b" || seen.Speed.SamplesPerSecond == nil {
		t.Errorf("one token gives %+v", seen)
	}
}

func TestGenerationGoesOnAfterAPauseAndStartsAgainAfterAMove(t *testing.T) {
	job := trainedJob(t)
	job.Prompt, job.Tokens = "a", 9
	for _, c := range []struct {
		script []Control
		passes int64
	}{{[]Control{{Pause: true}, {Resume: true}}, 9}, {[]Control{{Threads: 2}}, 9 + 3}} {
		r := &run{job: job, emit: func(Event) {}, clock: startClock()}
		r.job.Limits = steps(3)
		steer(t, r, c.script, Limits{Epochs: 1})
		if *r.end.Text != "bcdé\nabcd" || r.mark.Steps != c.passes {
			t.Errorf("with %+v it wrote %q in %d passes", c.script, *r.end.Text, r.mark.Steps)
		}
	}
}

// steer runs a job to its limit, and then on to another with some controls waiting.
func steer(t *testing.T, r *run, script []Control, then Limits) {
	controls := make(chan Control, len(script))
	r.controls, r.meter = controls, meter.New(meter.Mark{})
	t.Cleanup(func() { _ = r.close() })
	if err := cmp.Or(r.setUp(t.Context()), r.loop(t.Context())); err != nil {
		t.Fatal(err)
	}
	for _, control := range script {
		controls <- control
	}
	r.job.Limits = then
	if err := r.loop(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func TestGPUsTrainWriteAndGenerateAsTheCPUDoes(t *testing.T) {
	testenv.Long(t)
	if !emulator.Inside(t, 2) {
		return
	}
	job := textJob(t)
	job.Limits = steps(3)
	want := finish(t, job)
	job.Device, job.Batch, job.Precision, job.Kernels, job.Writes = "cuda:all", 2, "fp32", "builtin", true
	got := finish(t, job)
	sameLosses(t, got, want, 3, 1e-4)
	sameScores(t, got, want, 1e-4)

	job = trainedJob(t)
	job.Device, job.Batch, job.Precision, job.Kernels = "cuda:all", 3, "fp32", "builtin"
	job.Prompt, job.Tokens, job.Limits = "ab", 5, Limits{Epochs: 2}
	if got = finish(t, job); *got.Text != "cdé\na" || got.Samples != 2*3*5*2 || got.Latency.FirstTokenSeconds == nil {
		t.Errorf("two GPUs wrote %q, and %d tokens in all", *got.Text, got.Samples)
	}
}

func TestSampledTokensFollowTheSeed(t *testing.T) {
	job := textJob(t)
	job.Mode, job.Data, job.Limits = "generate", "synthetic", Limits{Epochs: 1}
	first := finish(t, job)
	if config := first.setups[0].Config; config.PromptTokens != 1 || config.NewTokens != 11 || config.Batch != 1 || *config.Temperature != 1 {
		t.Errorf("the defaults are %+v", config)
	}
	if !regexp.MustCompile(`^\d+( \d+){10}$`).MatchString(*first.Text) || *finish(t, job).Text != *first.Text {
		t.Errorf("it wrote %q, and not twice", *first.Text)
	}
	if job.Seed++; *finish(t, job).Text == *first.Text {
		t.Error("the seed changes nothing")
	}
}

func TestTheWorkOfAGeneratedToken(t *testing.T) {
	for name, want := range map[string]struct{ weights, cached, attended int64 }{
		"gpt2": {124_439_808 - 1024*768, 12 * 2 * 768, 12 * 768}, "llama-1b": {1_235_814_400, 16 * 2 * 512, 16 * 2048},
	} {
		d, err := Describe(Job{Preset: builtin(t, name), Device: "cpu", Mode: "generate", Batch: 3})
		if err != nil {
			t.Fatal(err)
		}
		const position = 128 + 256/2
		bytes, flops := 4*(want.weights+3*position*want.cached), 2*want.weights+4*position*want.attended
		if c := d.Config; c.BytesPerStep != bytes || c.FLOPsPerSample != flops || c.TokensPerSample != 1 {
			t.Errorf("%s has %+v, want %d bytes and %d FLOPs", name, c, bytes, flops)
		}
	}
}

func TestTheWorkOfAnOnlyTokenIsThatOfItsPrompt(t *testing.T) {
	d, err := Describe(Job{Preset: builtin(t, "gpt2"), Device: "cpu", Mode: "generate", Tokens: 1})
	const prompt, table = 128, 50257 * 768
	const want = 2*table + prompt*(2*(124_439_808-1024*768-table)+4*12*768*prompt)
	if err != nil || d.Config.FLOPsPerSample != want {
		t.Errorf("got %d FLOPs and %v, want %d", d.Config.FLOPsPerSample, err, int64(want))
	}
}

func TestBadGenerationIsRefusedWithItsCause(t *testing.T) {
	for want, change := range map[string]func(*Job){
		`character 3, '\x1b' (U+001B), is not in the text`:          func(j *Job) { j.Prompt = "ab\x1b" },
		"--prompt is not UTF-8":                                     func(j *Job) { j.Prompt = "a\xe9" },
		"12 characters, which leaves no room in the context of 12":  func(j *Job) { j.Prompt = strings.Repeat("é", 12) },
		"go past the context of 12; use --tokens 9 or less":         func(j *Job) { j.Prompt, j.Tokens = "abc", 10 },
		"go past the context of 12; use --tokens 11 or less":        func(j *Job) { j.Tokens = math.MaxInt },
		"--tokens must be 1 or more":                                func(j *Job) { j.Tokens = -1 },
		"--prompt needs a model of characters":                      func(j *Job) { j.Prompt, j.Data = "a", "synthetic" },
		"--temperature must be from 0 to 1000, not NaN":             func(j *Job) { j.Temperature = new(math.NaN()) },
		"are for a transformer in --mode generate":                  func(j *Job) { j.Mode, j.Temperature = "train", new(0.0) },
		"--mode generate needs a transformer":                       func(j *Job) { j.Preset = parse(t, tinyPreset) },
		"--target-accuracy needs training; remove it or --mode gen": func(j *Job) { j.Limits.TargetAccuracy = 0.5 },
		"--augment flip needs images":                               func(j *Job) { j.Augment = "flip" },
	} {
		job := textJob(t)
		job.Mode = "generate"
		change(&job)
		if seen := follow(t, job, nil); !seen.Refused || !strings.Contains(seen.Error, want) {
			t.Errorf("got %q, want %q", seen.Error, want)
		}
	}
}
