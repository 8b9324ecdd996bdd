package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"
)

// Release 0.2.0 wrote the history, result and weights in testdata/0.2.0, from the preset there. They must never be changed.
func TestFilesOfAnEarlierReleaseOpenWhole(t *testing.T) {
	t.Parallel()
	const (
		watched = "data/gpubench-tui/runs/20261231-114651-676d.json"
		trained = "data/gpubench-tui/runs/20261231-114712-5ae9.json"
	)
	u := newUser(t)
	u.must(os.CopyFS(u.home, os.DirFS("testdata/0.2.0")))
	u.env = append(u.env, "XDG_DATA_HOME="+filepath.Join(u.home, "data"))
	runsIn := func(text string) []any {
		var record struct{ Runs []any }
		u.must(json.Unmarshal([]byte(text), &record))
		return record.Runs
	}

	history := u.run(0, "history", "--json", "-")
	wantKept(t, "history", runsIn(history.stdout), append(runsIn(u.read(watched)), runsIn(u.read(trained))...))
	wantKept(t, "predict.json", runsIn(u.run(0, "compare", "predict.json", "--format", "json").stdout), runsIn(u.read("predict.json")))

	then := history.runs()[1]
	now := u.run(0, "run", "tiny.toml", "--load", "tiny.safetensors", "--steps", "0", "--threads", "1", "--json", "-").runs()[0]
	if now.Config.PresetDigest != then.Config.PresetDigest || math.Abs(*now.TestLoss-*then.TestLoss) > 1e-5 {
		t.Errorf("the preset has the digest %s and its weights the loss %v; they had %s and %v",
			now.Config.PresetDigest, *now.TestLoss, then.Config.PresetDigest, *then.TestLoss)
	}
}

// wantKept checks that decoded JSON has every value that it had before. Objects may have gained fields.
func wantKept(t *testing.T, path string, got, want any) {
	t.Helper()
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for key, value := range want {
			wantKept(t, path+"."+key, fields[key], value)
		}
	case []any:
		items, _ := got.([]any)
		if len(items) != len(want) {
			t.Fatalf("%s has %d items, and had %d", path, len(items), len(want))
		}
		for i := range want {
			wantKept(t, fmt.Sprint(path, "[", i, "]"), items[i], want[i])
		}
	default:
		if got != want {
			t.Errorf("%s is %v, and was %v", path, got, want)
		}
	}
}
