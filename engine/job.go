package engine

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"gpubench-tui/internal/limits"
	"gpubench-tui/presets"
)

// Job is one configuration on one device. It is plain data, and a zero field
// means the preset's choice or "auto". The fields are the flags of the same names.
type Job struct {
	Preset presets.Preset `json:"preset"`
	Mode   string         `json:"mode,omitzero"`   // train, predict, generate
	Device string         `json:"device,omitzero"` // auto, cpu, cuda, cuda:1, cuda:0+1, cuda:all
	// Threads compute on the CPU, and Workers prepare batches.
	Threads int `json:"threads,omitzero"`
	Workers int `json:"workers,omitzero"`
	Batch   int `json:"batch,omitzero"`
	// Kernels and Precision are a GPU's. A CPU has its own kernels, and computes in fp32.
	Kernels   string `json:"kernels,omitzero"`   // auto, builtin, cudnn
	Precision string `json:"precision,omitzero"` // auto, fp32, tf32, bf16, fp16, mixed

	Data        string `json:"data,omitzero"`
	TestData    string `json:"test_data,omitzero"`
	LabelColumn string `json:"label_column,omitzero"`
	Augment     string `json:"augment,omitzero"`  // none, flip, full
	Pipeline    string `json:"pipeline,omitzero"` // auto, stream, cached, device

	Limits    Limits `json:"limits,omitzero"`
	NoEval    bool   `json:"no_eval,omitzero"`
	NoShuffle bool   `json:"no_shuffle,omitzero"`
	Seed      uint64 `json:"seed"`
	// Save and Load are paths of safetensors files.
	Save string `json:"save,omitzero"`
	Load string `json:"load,omitzero"`

	// Prompt, Tokens and Temperature are for generation. Tokens counts the new ones in each stream, and Batch the streams, 1 by default.
	// A nil Temperature is 1, and 0 takes the likeliest token.
	Prompt      string   `json:"prompt,omitzero"`
	Tokens      int      `json:"tokens,omitzero"`
	Temperature *float64 `json:"temperature,omitzero"`

	// Writes, which is no flag, has a model of characters write a few lines now and then: see Event.Writing.
	Writes bool `json:"writes,omitzero"`
	// DryRun, which is no flag, ends the job at its Setup, once the data is listed and the pipeline chosen.
	DryRun bool `json:"dry_run,omitzero"`
}

// Limits ends a job at whichever comes first. With none, the preset's apply.
type Limits struct {
	// Epochs counts rounds in generation.
	Epochs int `json:"epochs,omitzero"`
	// Steps may point to 0, which only evaluates.
	Steps *int64 `json:"steps,omitzero"`
	// Duration counts training time.
	Duration time.Duration `json:"duration,omitzero"`
	// TargetAccuracy is a share of the test set, checked after each epoch.
	TargetAccuracy float64 `json:"target_accuracy,omitzero"`
	// Steady ends the job as soon as its speed is known.
	Steady bool `json:"steady,omitzero"`
}

const (
	maxThreads = 1024
	maxBatch   = 1_000_000_000
)

// resolve checks what can be checked without a device or data, and fills in the defaults.
func (j Job) resolve() (Job, error) {
	j.Mode, j.Device, j.Pipeline = cmp.Or(j.Mode, "train"), cmp.Or(j.Device, "auto"), cmp.Or(j.Pipeline, "auto")
	j.Kernels, j.Precision = cmp.Or(j.Kernels, "auto"), cmp.Or(j.Precision, "auto")
	j.Threads = cmp.Or(j.Threads, limits.Threads())
	j.Workers = cmp.Or(j.Workers, j.Threads)
	if j.generates() {
		j = j.withRound()
	}
	j.Batch, j.Data = cmp.Or(j.Batch, j.Preset.Train.Batch), cmp.Or(j.Data, j.Preset.Data.Source)
	j.Data, j.TestData = datasetName(j.Data), datasetName(j.TestData)
	if j.Limits == (Limits{}) {
		j.Limits = Limits{Epochs: j.Preset.Train.Epochs, Duration: j.Preset.Train.Duration}
		if steps := j.Preset.Train.Steps; steps > 0 {
			j.Limits.Steps = &steps
		}
	}
	_, augmentErr := j.augmentation()
	return j, cmp.Or(
		refuseIf(j.Preset.TOML == "", "the job has no preset; take one from presets.Load"),
		oneOf("--mode", j.Mode, "train", "predict", "generate"),
		j.checkRound(),
		oneOf("--pipeline", j.Pipeline, "auto", "stream", "cached", "device"),
		refuseIf(j.Pipeline == "device" && j.Preset.IsTransformer(),
			"--pipeline device is for a CNN's data, and a batch of tokens is too small to gain from it; use --pipeline auto"),
		inRange("--threads", j.Threads, maxThreads),
		inRange("--workers", j.Workers, maxThreads),
		inRange("--batch", j.Batch, maxBatch),
		refuseIf(j.Save == "-", "--save writes a file, not standard output; name one, such as weights.safetensors"),
		augmentErr,
		oneOf("--kernels", j.Kernels, "auto", "builtin", "cudnn"),
		oneOf("--precision", j.Precision, presets.PrecisionNames()...),
		j.checkLimits(),
	)
}

// datasetName takes "MNIST" for the named dataset, unless there is such a folder.
func datasetName(source string) string {
	if _, err := os.Stat(source); err != nil && slices.Contains(Datasets(), strings.ToLower(source)) {
		return strings.ToLower(source)
	}
	return source
}

func (j Job) checkLimits() error {
	l := j.Limits
	return cmp.Or(
		refuseIf(l.Epochs < 0 || l.Duration < 0 || l.Steps != nil && *l.Steps < 0,
			"--epochs, --steps and --duration cannot be negative"),
		refuseIf(!(l.TargetAccuracy >= 0 && l.TargetAccuracy <= 1),
			"--target-accuracy must be a share such as 0.98, or a percentage such as 98%"),
		refuseIf(l.TargetAccuracy > 0 && j.NoEval,
			"--target-accuracy needs the test set to be scored; remove --no-eval"),
		refuseIf(l.TargetAccuracy > 0 && !j.trains(),
			"--target-accuracy needs training; remove it or --mode "+j.Mode),
	)
}

func (j Job) trains() bool { return j.Mode == "train" }

func (j Job) scores() bool { return !j.NoEval && !j.generates() }

// steps says whether the job runs any timed step.
func (j Job) steps() bool { return j.Limits.Steps == nil || *j.Limits.Steps > 0 }

func (j Job) augmentation() (presets.Augment, error) {
	if j.Augment == "" || j.Augment == j.Preset.Data.Augment.Name() {
		return j.Preset.Data.Augment, nil
	}
	return presets.AugmentNamed(j.Augment)
}

func refuseIf(bad bool, message string) error {
	if bad {
		return errors.New(message)
	}
	return nil
}

func oneOf(flag, value string, options ...string) error {
	return refuseIf(!slices.Contains(options, value),
		fmt.Sprintf("there is no %s %q; use %s", flag, value, strings.Join(options, ", ")))
}

func inRange(flag string, value, most int) error {
	return refuseIf(value < 1 || value > most, fmt.Sprintf("%s must be from 1 to %d, not %d", flag, most, value))
}
