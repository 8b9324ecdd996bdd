package engine

import (
	"context"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"gpubench-tui/presets"
)

// builtinPresets is those that any machine has the memory to train.
var builtinPresets = []string{"mnist", "mnist-keras", "cats-dogs", "sensor", "inception-v3", "resnet-50", "shakespeare-small", "shakespeare"}

const tinyPreset = `
[model]
input = [1, 8, 8]
layers = [
  { type = "conv", filters = 4, bias = false },
  { type = "batchnorm", activation = "relu" },
  { type = "maxpool" },
  { type = "dropout", rate = 0.2 },
  { type = "dense" },
]
[train]
batch = 16
optimizer = { type = "adam", lr = 0.03 }
lr_decay = 0.8
`

// tinyJob learns which third of a noisy image is bright, from 70 samples: 5 steps an epoch, the last of 6.
func tinyJob(t testing.TB) Job {
	folder := t.TempDir()
	for prefix, count := range map[string]uint32{"train": 70, "t10k": 21} {
		random := rand.New(rand.NewPCG(1, uint64(count)))
		images, _ := binary.Append(nil, binary.BigEndian, []uint32{0x803, count, 8, 8})
		labels, _ := binary.Append(nil, binary.BigEndian, []uint32{0x801, count})
		for i := range int(count) {
			labels = append(labels, byte(i%3))
			for pixel := range 64 {
				value := random.IntN(120)
				if pixel/22 == i%3 {
					value += 130
				}
				images = append(images, byte(value))
			}
		}
		write(t, filepath.Join(folder, prefix+"-images-idx3-ubyte"), images)
		write(t, filepath.Join(folder, prefix+"-labels-idx1-ubyte"), labels)
	}
	return Job{Preset: parse(t, tinyPreset), Data: folder, Device: "cpu", Threads: 1, Seed: 1}
}

func write(t testing.TB, path string, contents []byte) {
	if err := os.WriteFile(path, contents, 0o644); err != nil {
		t.Fatal(err)
	}
}

func parse(t testing.TB, text string) presets.Preset {
	preset, err := presets.Parse("tiny.toml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return preset
}

func steps(n int64) Limits { return Limits{Steps: &n} }

// trace is all that a job reported.
type trace struct {
	End
	Totals
	setups   []Setup
	epochs   []Epoch
	scores   []Score
	declined []string
}

// follow runs a job. React, unless nil, sees each event, and may steer or stop the job.
func follow(t testing.TB, job Job, react func(event Event, controls chan<- Control, stop func())) trace {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var seen trace
	controls := make(chan Control, 16)
	seen.End = Run(ctx, job, controls, func(event Event) {
		seen.Totals = event.Totals
		switch {
		case event.Setup != nil:
			seen.setups = append(seen.setups, *event.Setup)
		case event.Epoch != nil:
			seen.epochs = append(seen.epochs, *event.Epoch)
		case event.Score != nil:
			seen.scores = append(seen.scores, *event.Score)
		case event.Declined != "":
			seen.declined = append(seen.declined, event.Declined)
		}
		if react != nil {
			react(event, controls, stop)
		}
	})
	return seen
}

func finish(t testing.TB, job Job) trace {
	t.Helper()
	seen := follow(t, job, nil)
	if seen.Status != Finished {
		t.Fatalf("%s: %s", seen.Status, seen.Error)
	}
	return seen
}

// afterEpochs sends the n-th control when the n-th epoch ends.
func afterEpochs(script ...Control) func(Event, chan<- Control, func()) {
	return func(event Event, controls chan<- Control, _ func()) {
		if event.Epoch != nil && len(script) > 0 {
			controls <- script[0]
			script = script[1:]
		}
	}
}

func sameLosses(t testing.TB, got, want trace, count int, tolerance float64) {
	t.Helper()
	if len(got.FirstLosses) < count {
		t.Fatalf("%d losses; %s %s", len(got.FirstLosses), got.Status, got.Error)
	}
	for i := range count {
		if a, b := *got.FirstLosses[i], *want.FirstLosses[i]; !(math.Abs(a-b) <= tolerance) {
			t.Errorf("step %d: loss %v, want %v", i+1, a, b)
		}
	}
}
