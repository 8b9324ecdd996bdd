package session

import (
	"cmp"
	"fmt"

	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/resident"
)

// buffer is GPU memory that can grow.
type buffer struct {
	driver.Pointer
	bytes int
}

// memory is a session's buffers.
type memory struct {
	layout
	spaces        [plan.SpaceCount]buffer // but for those in the feed
	feed, staging buffer
	pinned        []float32 // the ring
	// held describes the dataset in store. It is nil if the host makes the batches.
	held  *resident.Store
	store buffer
}

func (m *memory) address(t *plan.Tensor) driver.Pointer {
	switch {
	case t.Space == kernels.Store:
		return m.store.Pointer
	case inFeed(t.Space):
		return m.feed.Pointer + driver.Pointer(m.feedOffset(t.Space)+t.Offset)
	}
	return m.spaces[t.Space].Pointer + driver.Pointer(t.Offset)
}

func (m *memory) slotWords() int {
	if m.held != nil {
		return (resultsBytes + m.feedOffset(plan.Input)) / plan.WordBytes
	}
	return (resultsBytes + m.feedBytes()) / plan.WordBytes
}

func (m *memory) slots() int { return min(len(m.pinned)/m.slotWords(), mostSlots) }

// slot returns the parts of the ring that serve the n-th step.
func (m *memory) slot(n int) (results, feed []float32) {
	slot := m.pinned[n%m.slots()*m.slotWords():][:m.slotWords()]
	return slot[:plan.ResultLen], slot[resultsBytes/plan.WordBytes:]
}

// grow enlarges the buffers to hold this layout too. Nothing may be using them. A buffer that grows loses its contents,
// except for Streams. That is safe: the spaces that hold a run's state have one size in all passes, and the Cache one for each batch size.
func (m *memory) grow(d driver.Driver, stream driver.Stream, needed layout) error {
	m.cover(needed)
	for space := range plan.SpaceCount {
		if inFeed(space) || m.spaces[space].bytes >= m.sizes[space] {
			continue
		}
		if err := m.growSpace(d, stream, space); err != nil {
			return err
		}
	}
	for _, b := range []*buffer{&m.feed, &m.staging} {
		if err := m.resize(d, b, m.feedBytes()); err != nil {
			return err
		}
	}
	words := m.pinnedBytes() / plan.WordBytes
	if len(m.pinned) >= words {
		return nil
	}
	err := m.freePinned(d)
	if err != nil {
		return err
	}
	if m.pinned, err = d.AllocPinned(words); err != nil {
		return fmt.Errorf("pinning %d MiB of RAM for batches: %w", mebibytes(m.need().HostBytes), err)
	}
	return nil
}

func (m *memory) growSpace(d driver.Driver, stream driver.Stream, space plan.Space) error {
	var kept buffer
	b := &m.spaces[space]
	if space == plan.Streams {
		kept, *b = *b, kept
	}
	err := m.resize(d, b, plan.Align(m.sizes[space]))
	if err == nil && space != plan.Arena { // no kernel reads there what no kernel has written
		err = d.Zero(stream, b.Pointer, b.bytes)
	}
	if err == nil && kept.bytes > 0 {
		err = cmp.Or(d.Copy(stream, b.Pointer, kept.Pointer, kept.bytes), d.Synchronize(stream))
	}
	return cmp.Or(err, kept.free(d))
}

func (m *memory) resize(d driver.Driver, b *buffer, bytes int) error {
	if b.bytes == bytes {
		return nil
	}
	if err := b.free(d); err != nil {
		return err
	}
	pointer, err := d.Alloc(bytes)
	if err != nil {
		return fmt.Errorf("allocating the %d MiB that this job needs on the GPU: %w", mebibytes(m.need().DeviceBytes), err)
	}
	*b = buffer{pointer, bytes}
	return nil
}

// mebibytes rounds up.
func mebibytes(bytes int64) int64 { return (bytes + 1<<20 - 1) >> 20 }

func (m *memory) freeMemory(d driver.Driver) error {
	err := cmp.Or(m.feed.free(d), m.staging.free(d), m.store.free(d), m.freePinned(d))
	for space := range m.spaces {
		err = cmp.Or(err, m.spaces[space].free(d))
	}
	return err
}

func (m *memory) freePinned(d driver.Driver) error {
	pinned := m.pinned
	if m.pinned = nil; pinned == nil {
		return nil
	}
	return d.FreePinned(pinned)
}

func (b *buffer) free(d driver.Driver) error {
	pointer := b.Pointer
	if *b = (buffer{}); pointer == 0 {
		return nil
	}
	return d.Free(pointer)
}
