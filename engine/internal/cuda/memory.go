package cuda

import (
	"cmp"
	"fmt"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/resident"
)

const (
	// The pinned ring has two slots, and more while they fit in ringLen elements.
	leastSlots, mostSlots = 2, 32
	ringLen               = 4 << 20
	// leastPinnedLen keeps Read and Write, which go through the ring, from crawling.
	leastPinnedLen = 256 << 10
)

// layout derives a session's buffers from the sizes of its spaces.
//
// The picks, the step, the labels and the input lie end to end as the feed. A
// pass sends the first three or the last three, as one copy. A slot of the ring
// holds its results and then its feed. On the GPU a feed with input waits in
// the inbox, where it can arrive while the pass before it runs.
type layout plan.Sizes

func inFeed(space plan.Space) bool {
	return space == picksSpace || space == plan.Step || space == plan.Labels || space == plan.Input
}

func (l layout) feedOffset(space plan.Space) int {
	switch space {
	case plan.Step:
		return plan.Align(pickLen * l[plan.Labels])
	case plan.Labels:
		return l.feedOffset(plan.Step) + plan.Align(stepTensor.Len)
	case plan.Input:
		return l.feedOffset(plan.Labels) + plan.Align(l[plan.Labels])
	}
	return 0
}

func (l layout) feedLen() int { return l.feedOffset(plan.Input) + plan.Align(l[plan.Input]) }

func (l layout) pinnedLen() int {
	slotLen := plan.Align(plan.ResultLen) + l.feedLen()
	return max(min(max(ringLen/slotLen, leastSlots), mostSlots)*slotLen, leastPinnedLen)
}

func (l layout) need() backend.Memory {
	elements := 2 * l.feedLen()
	for space, size := range l {
		if !inFeed(plan.Space(space)) {
			elements += size
		}
	}
	return backend.Memory{HostBytes: 4 * int64(l.pinnedLen()), DeviceBytes: 4 * int64(elements)}
}

// buffer is device memory that can grow.
type buffer struct {
	driver.Pointer
	elements int
}

// memory is a session's buffers.
type memory struct {
	layout
	spaces      [plan.SpaceCount]buffer // but for those in the feed
	feed, inbox buffer
	pinned      []float32
	// held describes what is in store. It is nil on the host's pipelines.
	held  *resident.Store
	store buffer
}

func (m *memory) address(t *plan.Tensor) driver.Pointer {
	switch {
	case t == nil:
		return 0
	case t.Space == storeSpace:
		return m.store.Pointer
	case inFeed(t.Space):
		return m.feed.Pointer + driver.Pointer(4*(m.feedOffset(t.Space)+t.Offset))
	}
	return m.spaces[t.Space].Pointer + driver.Pointer(4*t.Offset)
}

func (m *memory) slotLen() int {
	if m.held != nil {
		return plan.Align(plan.ResultLen) + m.feedOffset(plan.Input)
	}
	return plan.Align(plan.ResultLen) + m.feedLen()
}

func (m *memory) slots() int { return min(len(m.pinned)/m.slotLen(), mostSlots) }

// slot returns the parts of the ring that serve the n-th piece of work.
func (m *memory) slot(n int) (results, feed []float32) {
	slot := m.pinned[n%m.slots()*m.slotLen():][:m.slotLen()]
	return slot[:plan.ResultLen], slot[plan.Align(plan.ResultLen):]
}

// grow makes the buffers, which nothing may be using, hold these sizes too.
// One that grows starts again from zeros; those that hold a run's state only ever grow from nothing.
func (m *memory) grow(d driver.Driver, stream driver.Stream, sizes plan.Sizes) error {
	(*plan.Sizes)(&m.layout).Cover(sizes)
	for space := range plan.SpaceCount {
		b := &m.spaces[space]
		if inFeed(space) || b.elements >= m.layout[space] {
			continue
		}
		if err := m.resize(d, b, m.layout[space]); err != nil {
			return err
		}
		if space == plan.Arena { // no kernel reads there what no kernel has written
			continue
		}
		if err := d.Zero(stream, b.Pointer, 4*b.elements); err != nil {
			return err
		}
	}
	for _, b := range []*buffer{&m.feed, &m.inbox} {
		if err := m.resize(d, b, m.feedLen()); err != nil {
			return err
		}
	}
	if len(m.pinned) >= m.pinnedLen() {
		return nil
	}
	err := m.freePinned(d)
	if err != nil {
		return err
	}
	if m.pinned, err = d.AllocPinned(m.pinnedLen()); err != nil {
		return fmt.Errorf("pinning %d MiB of RAM for batches: %w", mebibytes(m.need().HostBytes), err)
	}
	return nil
}

func (m *memory) resize(d driver.Driver, b *buffer, elements int) error {
	if b.elements == elements {
		return nil
	}
	if err := b.free(d); err != nil {
		return err
	}
	pointer, err := d.Alloc(4 * elements)
	if err != nil {
		return fmt.Errorf("allocating the %d MiB that this job needs on the GPU: %w", mebibytes(m.need().DeviceBytes), err)
	}
	*b = buffer{pointer, elements}
	return nil
}

func mebibytes(bytes int64) int { return ceilDiv(int(bytes), 1<<20) }

func (m *memory) freeMemory(d driver.Driver) error {
	err := cmp.Or(m.feed.free(d), m.inbox.free(d), m.store.free(d), m.freePinned(d))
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
