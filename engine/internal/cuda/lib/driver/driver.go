// Package driver is the CUDA driver API as a small Go interface, with a binding
// that opens libcuda.so.1 at run time and needs no toolkit to build.
package driver

import (
	"fmt"
	"time"
	"unsafe"

	"gpubench-tui/internal/nvlib"
)

// Pointer is an address in a GPU's memory.
type Pointer uint64

// The driver's handles.
type (
	// Module is loaded PTX.
	Module unsafe.Pointer
	// Function is a kernel of a module.
	Function unsafe.Pointer
	// Stream is a queue of work that runs in order.
	Stream unsafe.Pointer
	// Event marks a place in a stream.
	Event unsafe.Pointer
	// Graph is captured work, ready to be replayed.
	Graph unsafe.Pointer
)

// Properties describes a GPU.
type Properties struct {
	Name            string
	UUID            string // as NVML spells it
	Major, Minor    int    // compute capability
	Multiprocessors int
	ClockMHz        int  // the highest
	Integrated      bool // its memory is the host's RAM
	// MemoryBytesPerSecond follows from the memory's highest clock and the width of its bus.
	MemoryBytesPerSecond float64
	MemoryBytes          int64
}

// Unusable says why the kernels cannot run on a GPU. It is nil if they can.
func (p Properties) Unusable() error {
	if p.Major >= nvlib.LeastComputeMajor {
		return nil
	}
	return fmt.Errorf("this GPU is too old: it has compute capability %d.%d, and %d.0 is needed; "+
		"use a Maxwell (M60, GTX 900) or newer GPU, or --device cpu", p.Major, p.Minor, nvlib.LeastComputeMajor)
}

// memoryRate counts two transfers in each cycle.
func memoryRate(kilohertz, busBits int) float64 {
	return 2e3 * float64(kilohertz) * float64(busBits) / 8
}

// Launch is one run of a kernel, whose only parameter is a struct.
type Launch struct {
	Function Function
	Grid     [3]int // in blocks
	Threads  int    // of each block
	Args     []byte // the struct
}

// Driver is an initialised CUDA driver. The methods below Bind act on the GPU
// that is bound to the calling thread. Those that take a stream queue their
// work and return, and the host memory that they touch must be pinned.
type Driver interface {
	// Describe lists the GPUs by ordinal: at least one.
	Describe() ([]Properties, error)
	// Bind makes a GPU's primary context current on the calling thread, which must be locked.
	Bind(ordinal int) error

	FreeBytes() (int64, error)
	Alloc(bytes int) (Pointer, error)
	Free(Pointer) error
	AllocPinned(elements int) ([]float32, error)
	FreePinned([]float32) error

	Zero(s Stream, to Pointer, bytes int) error
	Upload(s Stream, to Pointer, from []float32) error
	Download(s Stream, to []float32, from Pointer) error
	Copy(s Stream, to, from Pointer, bytes int) error

	// Load compiles PTX for the GPU. The module lasts as long as the process.
	Load(ptx string) (Module, error)
	Function(m Module, name string) (Function, error)
	Launch(Stream, *Launch) error

	NewStream() (Stream, error)
	FreeStream(Stream) error
	// Synchronize returns when a stream's work is done.
	Synchronize(Stream) error
	// Await holds a stream's later work until the event, as last recorded, is reached.
	Await(Stream, Event) error

	// NewEvent makes an event. Only timed ones serve Elapsed; the others are cheaper.
	NewEvent(timed bool) (Event, error)
	FreeEvent(Event) error
	Record(Stream, Event) error
	// Reached says, without waiting, whether the work before an event is done.
	Reached(Event) (bool, error)
	// Elapsed is the time between two reached events, by the GPU's clock.
	Elapsed(start, end Event) (Milliseconds, error)
}

// Milliseconds is the driver's unit of time.
type Milliseconds float64

// Duration drops what is less than a nanosecond.
func (m Milliseconds) Duration() time.Duration { return time.Duration(m * 1e6) }

// Peers is the part of a Driver that copies between GPUs. Only some bindings have it.
type Peers interface {
	// SetPeerAccess lets the bound GPU reach another's memory directly, or stops that. It says whether the two can.
	SetPeerAccess(ordinal, peer int, enabled bool) (possible bool, err error)
	// CopyPeer goes through the host's memory without such access.
	CopyPeer(s Stream, to Pointer, toOrdinal int, from Pointer, fromOrdinal, bytes int) error
}

// Graphs is the part of a Driver that only some bindings have.
type Graphs interface {
	// Capture returns, as a graph, the work that queue gives to a stream, and runs none of it.
	// Queue may only launch, fill and copy. After an error the stream is as it was before.
	Capture(s Stream, queue func() error) (Graph, error)
	// Replay queues a graph's work, with the arguments that it had at capture.
	Replay(Stream, Graph) error
	FreeGraph(Graph) error
}
