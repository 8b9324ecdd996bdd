package kernels

import (
	"gpubench-tui/engine/internal/data/augment"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

// The spaces that only Gather reads: a batch's resident.Pick values, and the dataset.
const (
	Picks = plan.SpaceCount + iota
	Store
)

// Gather makes a batch of this shape from a dataset on the GPU. The dataset holds
// images of bytes if levels is set, and otherwise float32 values.
func Gather(batch ops.Shape, levels *augment.Levels) Launch {
	pointers := Tensors{{Space: plan.Input, Dims: batch.Dims()}, {Space: Store}, {Space: Picks}}
	if levels == nil {
		return newLaunch(Kernel{Module: "gather", Name: "gather_values"}, ceilDiv(batch.Len(), blockThreads), pointers, struct {
			elements     uint32
			sampleLength divisor
		}{uint32(batch.Len()), divideBy(batch.SampleLen())})
	}
	return newLaunch(Kernel{Module: "gather", Name: "gather_images"}, ceilDiv(batch.Pixels(), blockThreads), pointers, struct {
		pixels, channels uint32
		height, width    divisor
		levels           augment.Levels
	}{uint32(batch.Pixels()), uint32(batch.C), divideBy(batch.H), divideBy(batch.W), *levels})
}
