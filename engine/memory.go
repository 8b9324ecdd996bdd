package engine

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/data"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/internal/limits"
	"gpubench-tui/internal/text"
)

// headroomBytes is RAM kept for what grows in a run without being planned:
// the collector's slack, the charts and the result.
const headroomBytes = 32 << 20

// programNeed adds the copy of the weights that the host holds for a GPU at the start and the end.
func programNeed(device backend.Device, program backend.Program) (backend.Memory, error) {
	need, err := device.Need(program)
	if isGPU(device) {
		need.HostBytes += program.Model.Sizes.Bytes()
	}
	return need, err
}

// pooled counts as RAM what is needed on a GPU that shares it. Such a GPU's own figure
// for free memory is of no use: it leaves out the page cache, which the kernel gives up on demand.
func pooled(device backend.Device, need backend.Memory) backend.Memory {
	if device.Info().SharesRAM {
		return backend.Memory{HostBytes: need.HostBytes + need.DeviceBytes}
	}
	return need
}

// room is the memory that is still to be had.
func room(device backend.Device) (backend.Memory, error) {
	free, err := device.FreeBytes() // first, since a GPU's context takes RAM
	if err != nil {
		return backend.Memory{}, err
	}
	_, ram, err := limits.Memory()
	return backend.Memory{HostBytes: max(int64(ram)-headroomBytes, 0), DeviceBytes: free}, err
}

// confineHeap makes the collector keep to the RAM that a segment's back end will
// leave. Left alone, it lets garbage grow as large as the cached images.
func confineHeap(s segment, dataset *data.Dataset) error {
	need, err := s.device.Need(s.program)
	if err != nil {
		return err
	}
	if s.holdsData() {
		need.DeviceBytes += dataset.StoreBytes(s.feed)
	}
	need = pooled(s.device, need)
	_, ram, err := limits.Memory()
	if err != nil {
		return err
	}
	var heap runtime.MemStats
	runtime.ReadMemStats(&heap)
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), int64(heap.Sys-heap.HeapReleased)+int64(ram)-need.HostBytes-headroomBytes/2))
	return nil
}

// sizer gives the memory that a job needs at a batch size.
type sizer func(batch int) (backend.Memory, error)

// needAt returns need(batch). If the batch's tensors are too large to plan, it halves
// the batch until they are not, and scales that result up.
func needAt(batch int, need sizer) (backend.Memory, error) {
	for part := batch; ; part /= 2 {
		needed, err := need(part)
		if !errors.Is(err, graph.ErrTooLarge) || part == 1 {
			scale := func(bytes int64) int64 { return int64(min(float64(bytes)*float64(batch)/float64(part), 1<<61)) }
			return backend.Memory{HostBytes: scale(needed.HostBytes), DeviceBytes: scale(needed.DeviceBytes)}, err
		}
	}
}

// checkFit returns what a batch needs, or refuses it if that does not fit. With advise set, it
// finds the largest that would.
func checkFit(device backend.Device, batch int, need sizer, advise bool, otherCures string) (backend.Memory, error) {
	free, err := room(device)
	if err != nil {
		return backend.Memory{}, err
	}
	share := func(needed backend.Memory, err error) float64 {
		if err != nil {
			return math.Inf(1)
		}
		return max(float64(needed.DeviceBytes)/float64(max(free.DeviceBytes, 1)), float64(needed.HostBytes)/float64(max(free.HostBytes, 1)))
	}
	needed, pastLimit := need(batch)
	if share(needed, pastLimit) <= 1 {
		return needed, nil
	}

	needed, err = needAt(batch, need)
	var cause string
	switch {
	case err != nil:
		return backend.Memory{}, err
	case needed.DeviceBytes > free.DeviceBytes:
		cause = fmt.Sprintf("needs %s of GPU memory, and %s has %s free",
			text.Bytes(float64(needed.DeviceBytes)), device.Info().Name, text.Bytes(float64(free.DeviceBytes)))
	case needed.HostBytes > free.HostBytes:
		cause = fmt.Sprintf("needs %s of RAM, and %s is available",
			text.Bytes(float64(needed.HostBytes)), text.Bytes(float64(free.HostBytes)))
	default:
		cause = fmt.Sprintf("passes a limit (%v)", pastLimit)
	}
	remedy := "no batch would fit: use " + otherCures + ", or free some memory"
	if advise {
		free.HostBytes -= free.HostBytes / 100 // free RAM moves, and the advice should still hold in a moment
		if most := largest(batch-1, func(n int) float64 { return share(need(n)) }); most > 0 {
			remedy = fmt.Sprintf("the largest batch that fits is %d: use --batch %d or less", most, most)
		}
	}
	return backend.Memory{}, fmt.Errorf("this job does not fit: at batch %d it %s; %s", batch, cause, remedy)
}

// otherCures is what can make a job fit when no batch does.
func (j Job) otherCures() string {
	if j.Preset.IsTransformer() {
		return "a smaller model or a shorter context"
	}
	return "a smaller model or --pipeline stream"
}

// largest returns the greatest n up to most whose share of the room is 1 or less, or 0. Each try builds the model's
// plans, which is slow for a deep one. Memory is nearly linear in the batch, so the first tries follow the secant.
func largest(most int, share func(n int) float64) int {
	const secantTries = 12
	good, bad := 0, most+1
	var last, lastShare float64
	for tries, n := 0, 1; bad-good > 1; tries++ {
		taken := share(n)
		if taken <= 1 {
			good = n
		} else {
			bad = n
		}
		guess := float64(n) + (1-taken)*(float64(n)-last)/(taken-lastShare) // NaN past a limit
		if !math.IsInf(taken, 1) {
			last, lastShare = float64(n), taken
		}
		if n = (good + bad) / 2; tries < secantTries && guess >= float64(good) && guess < float64(bad+1) {
			n = min(max(int(guess), good+1), bad-1)
		}
	}
	return good
}
