package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"unsafe"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/resident"
)

var _ backend.Holder = (*Session)(nil)

// Hold implements backend.Holder.
func (s *Session) Hold(ctx context.Context, store *resident.Store) error {
	return s.gpu.Do(func() error {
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
		return cmp.Or(err, s.prepare(context.WithoutCancel(ctx), layout{}))
	})
}

// fillStore moves the bytes through the ring, which is idle.
func (s *Session) fillStore(ctx context.Context, store *resident.Store) error {
	pointer, err := s.driver.Alloc(int(store.Bytes()))
	if err != nil {
		return fmt.Errorf("putting the dataset's %d MiB on the GPU, which --pipeline cached would not: %w",
			mebibytes(store.Bytes()), err)
	}
	s.store = buffer{pointer, int(store.Bytes())}
	pinned := viewAs[byte](s.pinned)
	for start, part := range store.Parts {
		for chunk := range slices.Chunk(part, len(pinned)) {
			words := s.pinned[:resident.Padded(copy(pinned, chunk))/plan.WordBytes]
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
func viewAs[T any](words []float32) []T {
	var one T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(words))), len(words)*plan.WordBytes/int(unsafe.Sizeof(one)))
}

// gather returns the launch that makes a batch's input from its picks, if there is one to make.
func (s *Session) gather(samples int) []kernels.Launch {
	if s.held == nil || samples == 0 {
		return nil
	}
	batch := s.program.Model.Input
	batch.N = samples
	return []kernels.Launch{kernels.Gather(batch, s.held.Levels)}
}
