package cuda

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"unsafe"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/data/augment"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/resident"
)

// The spaces that only the kernels of gather.cu read.
const (
	picksSpace = plan.SpaceCount + iota
	storeSpace
)

// pickLen is the size of a pick, in elements.
const pickLen = int(unsafe.Sizeof(resident.Pick{})) / 4

var _ backend.Holder = (*session)(nil)

// Hold implements backend.Holder.
func (s *session) Hold(ctx context.Context, store *resident.Store) error {
	return s.device.do(func() error {
		if err := s.waitUntil(context.WithoutCancel(ctx), 0); err != nil {
			return err
		}
		s.held = nil
		err := s.store.free(s.driver)
		if err == nil && store != nil {
			if err = s.fillStore(ctx, store); err == nil {
				s.held = store
			} else {
				_ = s.store.free(s.driver) // the first error is the cause
			}
		}
		return cmp.Or(err, s.prepare(context.WithoutCancel(ctx), plan.Sizes{}))
	})
}

// fillStore moves the bytes through the ring, which is idle.
func (s *session) fillStore(ctx context.Context, store *resident.Store) error {
	pointer, err := s.driver.Alloc(int(store.Bytes()))
	if err != nil {
		return fmt.Errorf("putting the dataset's %d MiB on the GPU, which --pipeline cached would not: %w",
			mebibytes(store.Bytes()), err)
	}
	s.store = buffer{pointer, int(store.Bytes() / 4)}
	pinned := viewAs[byte](s.pinned)
	for start, part := range store.Parts {
		for chunk := range slices.Chunk(part, len(pinned)) {
			words := s.pinned[:resident.Padded(copy(pinned, chunk))/4]
			err := cmp.Or(s.driver.Upload(s.compute, pointer+driver.Pointer(start), words), s.driver.Synchronize(s.compute), ctx.Err())
			if err != nil {
				return err
			}
			start += int64(len(chunk))
		}
	}
	return nil
}

// viewAs returns the same memory as a slice of another type.
func viewAs[T any](elements []float32) []T {
	var one T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(elements))), 4*len(elements)/int(unsafe.Sizeof(one)))
}

// gather returns the launch that makes a batch's input from its picks, if there is one to make.
func (s *session) gather(samples int) []launch {
	if s.held == nil || samples == 0 {
		return nil
	}
	shape := s.program.Model.Input
	elements, pixels := samples*shape.SampleLen(), samples*shape.H*shape.W
	pointers := tensors{{Space: plan.Input, Len: elements}, {Space: storeSpace}, {Space: picksSpace}}
	if s.held.Levels == nil {
		return []launch{newLaunch("gather_values", ceilDiv(elements, blockThreads), pointers, struct {
			elements     uint32
			sampleLength divisor
		}{uint32(elements), divideBy(shape.SampleLen())})}
	}
	return []launch{newLaunch("gather_images", ceilDiv(pixels, blockThreads), pointers, struct {
		pixels, channels uint32
		height, width    divisor
		levels           augment.Levels
	}{uint32(pixels), uint32(shape.C), divideBy(shape.H), divideBy(shape.W), *s.held.Levels})}
}
