package screentest

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/history"
	"gpubench-tui/presets"
)

// TinyJobs reads only the devices of a command, so that no key can start a download or a heavy run.
func TinyJobs(t *testing.T) func([]string) ([]engine.Job, bench.Options, error) {
	folder := t.TempDir()
	var picture bytes.Buffer
	preset, err := presets.Parse("tiny.toml", []byte(`
		model = { input = [1, 8, 8], layers = [{ type = "conv", filters = 2, kernel = 3 }, { type = "dense" }] }
		data = { source = "synthetic" }
		train = { batch = 4, duration = "2s", optimizer = { type = "sgd", lr = 0.01 } }`))
	err = errors.Join(err, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
	for i := range 40 {
		path := filepath.Join(folder, fmt.Sprint(i%2), fmt.Sprint(i, ".png"))
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, picture.Bytes(), 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
	return func(arguments []string) (jobs []engine.Job, _ bench.Options, _ error) {
		devices := "auto"
		if i := slices.Index(arguments, "--device"); i >= 0 {
			devices = arguments[i+1]
		}
		for device := range strings.SplitSeq(devices, ",") {
			jobs = append(jobs, engine.Job{Preset: preset, Data: folder, Device: device, Threads: 1})
		}
		return jobs, bench.Options{Keep: history.Save}, nil
	}
}
