package session

import (
	"unsafe"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/resident"
)

const (
	// The ring of pinned memory has two slots, and more while they fit in ringBytes.
	leastSlots, mostSlots = 2, 32
	ringBytes             = 16 << 20
	// leastPinnedBytes keeps Read and Write, which go through the ring, from crawling.
	leastPinnedBytes = 1 << 20

	pickBytes = int(unsafe.Sizeof(resident.Pick{}))
	// resultsBytes is the start of a slot of the ring.
	resultsBytes = plan.Alignment
)

// layout derives a session's buffers from the sizes of its spaces.
//
// The feed is what the host sends for a step: the picks, the step, the labels and the
// input, end to end. A step sends the first three or the last three, as one copy.
// A slot of the ring holds a step's results and then its feed. On the GPU, a feed with
// input waits in a staging buffer, so that it can arrive while the step before it runs.
type layout struct {
	sizes   plan.Sizes
	samples int // of the largest batch
}

func (l *layout) cover(other layout) {
	l.sizes.Cover(other.sizes)
	l.samples = max(l.samples, other.samples)
}

func inFeed(space plan.Space) bool {
	return space == kernels.Picks || space == plan.Step || space == plan.Labels || space == plan.Input
}

// feedOffset is in bytes.
func (l layout) feedOffset(space plan.Space) int {
	switch space {
	case plan.Step:
		return plan.Align(pickBytes * l.samples)
	case plan.Labels:
		return l.feedOffset(plan.Step) + plan.Align(kernels.StepWords*plan.WordBytes)
	case plan.Input:
		return l.feedOffset(plan.Labels) + plan.Align(l.sizes[plan.Labels])
	}
	return 0
}

// feedIndex is the same offset in words.
func (l layout) feedIndex(space plan.Space) int { return l.feedOffset(space) / plan.WordBytes }

func (l layout) feedBytes() int { return l.feedOffset(plan.Input) + plan.Align(l.sizes[plan.Input]) }

func (l layout) pinnedBytes() int {
	slotBytes := resultsBytes + l.feedBytes()
	return max(min(max(ringBytes/slotBytes, leastSlots), mostSlots)*slotBytes, leastPinnedBytes)
}

func (l layout) need() backend.Memory {
	bytes := 2 * l.feedBytes()
	for space, size := range l.sizes {
		if !inFeed(plan.Space(space)) {
			bytes += plan.Align(size)
		}
	}
	return backend.Memory{HostBytes: int64(l.pinnedBytes()), DeviceBytes: int64(bytes)}
}
