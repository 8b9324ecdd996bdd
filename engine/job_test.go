package engine

import (
	"encoding/json"
	"math"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"gpubench-tui/presets"
)

func throughJSON(t *testing.T, job Job) (received Job) {
	t.Helper()
	sent, err := json.Marshal(job)
	if err == nil {
		err = json.Unmarshal(sent, &received)
	}
	if err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(received, job) || received.Preset.Digest() != job.Preset.Digest() {
		t.Errorf("sent     %+v\nreceived %+v", job, received)
	}
	return received
}

func TestJobsOfEveryPresetSurviveJSON(t *testing.T) {
	described := func(job Job) Description {
		description, err := Describe(job)
		if err != nil {
			t.Fatal(err)
		}
		description.FreeBytes = 0 // it moves
		return description
	}
	for _, name := range append(builtinPresets, "gpt2") {
		preset, err := presets.Load(name)
		if err != nil {
			t.Fatal(err)
		}
		job := Job{Preset: preset, Device: "cpu", Batch: 1}
		if got, want := described(throughJSON(t, job)), described(job); !reflect.DeepEqual(got, want) {
			t.Errorf("%s is described as %+v, want %+v", name, got, want)
		}
	}
}

func TestEverySettingSurvivesJSON(t *testing.T) {
	throughJSON(t, Job{
		Preset: parse(t, colourPreset+"duration = \"1.5s\"\n[data.augment]\nrotation = 0.1\nhorizontal_flip = true\n"),
		Mode:   "predict", Device: "cuda:0+1", Threads: 2, Workers: 3, Batch: 4, Kernels: "cudnn", Precision: "tf32",
		Data: "猫 <&>", TestData: "b", LabelColumn: "c", Augment: "flip", Pipeline: "stream",
		Limits: Limits{Epochs: 5, Steps: new(int64(0)), Duration: time.Nanosecond, TargetAccuracy: 0.1, Steady: true},
		NoEval: true, NoShuffle: true, Seed: math.MaxUint64, Save: "d", Load: "e",
		Prompt: "猫\n", Tokens: 6, Temperature: new(0.0), Writes: true,
	})
}

// A job may run on another machine than the one that has its preset's file.
func TestAJobNeedsNoPresetFileAndFindsDataFromTheWorkingFolder(t *testing.T) {
	job := tinyJob(t)
	job.Limits = steps(2)
	want := finish(t, job)

	t.Chdir(filepath.Dir(job.Data))
	job.Preset.File, job.Preset.Data.Source, job.Data = filepath.Join(t.TempDir(), "gone", "tiny.toml"), filepath.Base(job.Data), ""
	sameLosses(t, finish(t, throughJSON(t, job)), want, 2, 0)
}
