package conform

import (
	"encoding/binary"
	"math"
	"slices"

	"gpubench-tui/engine/internal/data/augment"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/resident"
	"gpubench-tui/engine/internal/rng"
	"gpubench-tui/presets"
)

// storeKind is what a dataset on a GPU holds. The zero value is no dataset.
type storeKind int

const (
	storedValues storeKind = iota + 1
	storedImages
)

// store returns a dataset, and the picks that make a batch from it. For images, it
// overwrites the batch with what the host's augmentation makes of those picks.
func (kind storeKind) store(sample ops.Shape, batch []float32, key rng.Key) (store *resident.Store, picks []resident.Pick) {
	if kind == 0 {
		return nil, nil
	}
	store = &resident.Store{}
	sampler := augment.NewSampler(sample, nil, nil)
	full, _ := presets.AugmentNamed("full") // it is built in
	for values := range slices.Chunk(batch, sample.SampleLen()) {
		var bytes []byte
		if kind == storedValues {
			for _, value := range values {
				bytes = binary.LittleEndian.AppendUint32(bytes, math.Float32bits(value))
			}
			picks = append(picks, resident.Pick{StartByte: store.Add(bytes)})
			continue
		}
		for i := range values {
			bytes = append(bytes, byte(key.Sub(uint32(len(picks))).Bits(uint32(i))))
		}
		pick := resident.Pick{StartByte: store.Add(bytes), Affine: augment.Draw(full, sample, 1, 0, len(picks))}
		sampler.Sample(values, bytes, pick.Affine)
		store.Levels, picks = sampler.Levels(), append(picks, pick)
	}
	return store, picks
}
