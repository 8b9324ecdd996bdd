package weights

import (
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
)

func allocatedBy(t *testing.T, work func() error) int64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	if err := work(); err != nil {
		t.Fatal(err)
	}
	runtime.ReadMemStats(&after)
	return int64(after.TotalAlloc - before.TotalAlloc)
}

func TestSavingAndLoadingTakeThePlannedMemory(t *testing.T) {
	const slack = 256 << 10
	model, err := graph.NewModel(ops.Shape{N: 1, H: 1, W: 1, C: 1000}, func(b *graph.Builder, x graph.Value) graph.Value {
		return b.Dense("fc1", x, graph.Linear{Outputs: 1000})
	})
	if err != nil {
		t.Fatal(err)
	}
	w, path := zeroed(model), filepath.Join(t.TempDir(), "w")
	if took := allocatedBy(t, func() error { return w.Encode(io.Discard) }); took > EncodeBytes(model)+slack {
		t.Errorf("saving took %d bytes, and %d were planned", took, EncodeBytes(model))
	}
	if err := os.WriteFile(path, encode(t, w), 0o644); err != nil {
		t.Fatal(err)
	}
	load := func() error {
		_, err := Load(path, model)
		return err
	}
	if took := allocatedBy(t, load); took > 2*model.Sizes.Bytes()+slack {
		t.Errorf("loading %d bytes took %d", model.Sizes.Bytes(), took)
	}
}
