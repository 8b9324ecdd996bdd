package weights

import (
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func allocatedBy(t *testing.T, work func() error) int64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	must(t, work())
	runtime.ReadMemStats(&after)
	return int64(after.TotalAlloc - before.TotalAlloc)
}

func TestSavingAndLoadingTakeThePlannedMemory(t *testing.T) {
	const slack = 256 << 10
	model := oneTensor(t, 2*chunkLen)
	w, path := zeroed(model), filepath.Join(t.TempDir(), "w")
	if took := allocatedBy(t, func() error { return w.Encode(io.Discard) }); took > EncodeBytes(model)+slack {
		t.Errorf("saving took %d bytes, and %d were planned", took, EncodeBytes(model))
	}
	must(t, os.WriteFile(path, encode(t, w), 0o644))
	load := func() error {
		_, err := Load(t.Context(), path, model)
		return err
	}
	if took := allocatedBy(t, load); took > 2*model.Sizes.Bytes()+slack {
		t.Errorf("loading %d bytes took %d", model.Sizes.Bytes(), took)
	}
}
