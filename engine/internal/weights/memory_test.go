package weights

import (
	"path/filepath"
	"slices"
	"testing"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cpu"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/internal/outfile"
	"gpubench-tui/internal/test/heap"
	"gpubench-tui/presets"
)

func allocatedBy(t *testing.T, work func() error) int64 {
	return int64(heap.Allocated(func() { must(t, work()) }))
}

func TestTheCPUsWeightsAreNeverHeldTwice(t *testing.T) {
	if testing.Short() {
		t.Skip("-short is for the race detector, under which slices.Grow and sync.Pool allocate more")
	}
	const slack = 256 << 10
	model := transformer(t, presets.Transformer{
		Family: presets.GPT2, Depth: 2, Heads: 1, KVHeads: 1, Width: 256, Hidden: 4200, Context: 2, Vocabulary: 9000, Tied: true,
	})
	open := func() backend.Backend {
		b, err := cpu.New(1).Open(t.Context(), backend.Program{Model: model})
		must(t, err)
		t.Cleanup(func() { must(t, b.Close()) })
		return b
	}
	drawn, loaded, moved := open(), open(), open()
	path := filepath.Join(t.TempDir(), "w")
	for _, step := range []struct {
		what    string
		planned int64
		work    func() error
	}{
		{"drawing", 4 << 16, func() error { return Initial(model, "", 1).To(t.Context(), drawn) }},
		{"saving", EncodeBytes(model), func() error {
			w, err := From(drawn, model)
			must(t, err)
			return outfile.Write(path, w.Encode)
		}},
		{"loading", 3 * 4 * chunkLen, func() error {
			source, err := Load(t.Context(), path, model)
			must(t, err)
			defer source.Close()
			return source.To(t.Context(), loaded)
		}},
		{"moving", 0, func() error { return backend.Copy(moved, loaded, plan.Params, model.Sizes.Len(plan.Params)) }},
	} {
		if took := allocatedBy(t, step.work); took > min(step.planned+slack, model.Sizes.Bytes()*3/4) {
			t.Errorf("%s %d bytes took %d, and %d were planned", step.what, model.Sizes.Bytes(), took, step.planned)
		}
	}
	first, err := From(drawn, model)
	must(t, err)
	last, err := From(moved, model)
	must(t, err)
	if params := first.spaces[plan.Params]; params[0] == 0 || !slices.Equal(params, last.spaces[plan.Params]) {
		t.Error("the weights did not come through")
	}
}
