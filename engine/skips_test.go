package engine

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// photoJob has three images of each of two classes in each split. Those under a bad prefix are empty.
func photoJob(t *testing.T, pipeline string, bad ...string) Job {
	job := Job{Preset: parse(t, tinyPreset), Data: t.TempDir(), Device: "cpu", Threads: 1, Pipeline: pipeline}
	for folder, class := range []string{"train/a", "train/b", "val/a", "val/b"} {
		if err := os.MkdirAll(filepath.Join(job.Data, class), 0o755); err != nil {
			t.Fatal(err)
		}
		for i := range 3 {
			var good bytes.Buffer
			if err := png.Encode(&good, &image.Gray{Pix: []byte{byte(60*folder + 20*i)}, Stride: 1, Rect: image.Rect(0, 0, 1, 1)}); err != nil {
				t.Fatal(err)
			}
			name, contents := fmt.Sprintf("%s/%d.png", class, i), good.Bytes()
			for _, prefix := range bad {
				if strings.HasPrefix(name, prefix) {
					contents = nil
				}
			}
			write(t, filepath.Join(job.Data, name), contents)
		}
	}
	return job
}

func noted(data Data, want string) bool {
	return strings.Contains(strings.Join(data.Notes, "\n"), want)
}

func TestUnreadableTestImagesAreNotScored(t *testing.T) {
	for _, pipeline := range []string{"stream", "cached"} {
		job := photoJob(t, pipeline, "val")
		for _, job.Mode = range []string{"predict", "train"} {
			seen := finish(t, job)
			if data := seen.setups[0].Data; seen.Samples != 6 || len(seen.scores) > 0 || !noted(data, "nothing is scored") {
				t.Errorf("%s, %s: %d samples, scores %v, notes %q", pipeline, job.Mode, seen.Samples, seen.scores, data.Notes)
			}
		}
		job.Limits = Limits{TargetAccuracy: 0.9, Epochs: 2}
		if seen := follow(t, job, nil); !seen.Refused || !strings.Contains(seen.Error, "needs a test set") {
			t.Errorf("%s, with a target: %+v", pipeline, seen.End)
		}
	}
}

func TestTestImagesThatVanishDoNotEndARun(t *testing.T) {
	job := photoJob(t, "stream")
	job.Limits.Epochs = 3
	var last Data
	seen := follow(t, job, func(event Event, _ chan<- Control, _ func()) {
		if event.Setup != nil {
			if err := os.RemoveAll(filepath.Join(job.Data, "val")); err != nil {
				t.Error(err)
			}
		}
		if event.Data != nil {
			last = *event.Data
		}
	})
	if seen.Status != Finished || seen.Samples != 18 || len(seen.scores) > 0 || !noted(last, "nothing is scored") {
		t.Errorf("%+v after %d samples, scores %v, notes %q", seen.End, seen.Samples, seen.scores, last.Notes)
	}
}

func TestUnreadableTrainingImagesAreRefused(t *testing.T) {
	for _, pipeline := range []string{"stream", "cached"} {
		if seen := follow(t, photoJob(t, pipeline, "train"), nil); !seen.Refused || !strings.Contains(seen.Error, "the file is empty") {
			t.Errorf("%s: %+v", pipeline, seen.End)
		}
	}
}

func TestSkipsShowInTheBatchAndTheNotes(t *testing.T) {
	setup := finish(t, photoJob(t, "cached", "train/b")).setups[0]
	if setup.Config.Batch != 3 || !noted(setup.Data, `of class "a"`) {
		t.Errorf("batch %d, notes %q", setup.Config.Batch, setup.Data.Notes)
	}
	if notes := finish(t, photoJob(t, "cached", "train/b/0")).setups[0].Data.Notes; len(notes) > 0 {
		t.Errorf("one bad file gave the notes %q", notes)
	}
}
