package engine

import (
	"os"
	"path/filepath"
	"testing"
)

const overflowingPreset = `
[model]
input = [1, 8, 8]
layers = [{ type = "dense" }]
[data]
std = 1e-6
[train]
optimizer = { type = "sgd", lr = 1e38 }
`

func TestWorthlessWeightsSpareTheOldFile(t *testing.T) {
	overflowing := tinyJob(t)
	overflowing.Preset, overflowing.Limits, overflowing.NoEval = parse(t, overflowingPreset), steps(1), true
	for want, job := range map[Status]Job{Diverged: overflowing, Stopped: tinyJob(t)} {
		job.Save = filepath.Join(t.TempDir(), "w")
		write(t, job.Save, []byte("old"))
		seen := follow(t, job, func(event Event, _ chan<- Control, stop func()) {
			if event.Setup != nil && want == Stopped {
				stop()
			}
		})
		if kept, _ := os.ReadFile(job.Save); seen.Status != want || string(kept) != "old" {
			t.Errorf("want %s, got %+v; the file holds %.9q", want, seen.End, kept)
		}
	}
}
