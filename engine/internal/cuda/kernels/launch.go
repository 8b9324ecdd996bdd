package kernels

import (
	"encoding/binary"
	"math/bits"

	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/plan"
)

// As in common.cuh.
const (
	blockThreads = 256
	warpThreads  = 32
	packBytes    = 16
)

// byteFLOPs is about how much float32 arithmetic a GPU does in the time that it moves one byte.
const byteFLOPs = 20

// Tensors are the pointers that begin a kernel's arguments. A nil one is null.
type Tensors = []*plan.Tensor

// LibraryCall has a library queue its own kernels on a stream, given the addresses of a launch's
// tensors. It runs on the GPU's thread and may be captured in a graph, so it must not wait or allocate.
type LibraryCall func(stream driver.Stream, addresses []driver.Pointer) error

// Launch is one run of a kernel, or one call of a library. It gets its arguments when it is bound to memory.
type Launch struct {
	driver.Launch
	Kernel  Kernel
	Tensors Tensors
	// Cost is a rough guide to how long it takes beside other launches, in FLOPs of float32.
	Cost float64
	// Library, if set, is called in place of a kernel.
	Library LibraryCall

	values    any // the arguments after the pointers, as a struct
	addresses []driver.Pointer
}

// newLaunch returns a launch whose time goes into moving its tensors.
func newLaunch(kernel Kernel, blocks int, pointers Tensors, values any) Launch {
	l := Launch{
		Launch: driver.Launch{Grid: [3]int{blocks, 1, 1}, Threads: blockThreads},
		Kernel: kernel, Tensors: pointers, values: values,
	}
	for _, tensor := range pointers {
		if tensor != nil {
			l.Cost += byteFLOPs * float64(tensor.Bytes())
		}
	}
	return l
}

// Loader finds a kernel on a GPU.
type Loader interface {
	Function(Kernel) (driver.Function, error)
}

// Bind finds the kernel, and lays out the arguments as its struct has them.
func (l *Launch) Bind(loader Loader, address func(*plan.Tensor) driver.Pointer) error {
	var args []byte
	l.addresses = make([]driver.Pointer, len(l.Tensors))
	for i, tensor := range l.Tensors {
		if tensor != nil {
			l.addresses[i] = address(tensor)
		}
		args = binary.LittleEndian.AppendUint64(args, uint64(l.addresses[i]))
	}
	if l.Library != nil {
		return nil
	}
	function, err := loader.Function(l.Kernel)
	if err != nil {
		return err
	}
	args, err = binary.Append(args, binary.LittleEndian, l.values)
	args = append(args, make([]byte, len(args)%8)...) // a struct with pointers is padded to 8 bytes
	l.Function, l.Args = function, args
	return err
}

// Run queues a bound launch.
func (l *Launch) Run(d driver.Driver, stream driver.Stream) error {
	if l.Library != nil {
		return l.Library(stream, l.addresses)
	}
	return d.Launch(stream, &l.Launch)
}

// packs is a run of elements that threads take 16 bytes at a time if they can, or else one at a time.
type packs struct {
	element      dtype.Type
	width, count int
}

// packsOf uses wide packs if the number of elements, and all the other sizes, are multiples of their width.
func packsOf(element dtype.Type, elements int, sizes ...int) packs {
	all := elements
	for _, size := range sizes {
		all |= size
	}
	if width := packBytes / element.Bytes(); all%width == 0 {
		return packs{element, width, elements / width}
	}
	return packs{element, 1, elements}
}

func (p packs) wide() bool { return p.width > 1 }

// kernel returns the variant of a kernel for this type and width.
func (p packs) kernel(file, name string) Kernel {
	if p.wide() {
		return typed(file, name+"_wide", p.element)
	}
	return typed(file, name+"_narrow", p.element)
}

// launch gives each pack a thread.
func (p packs) launch(file, name string, pointers Tensors, values any) Launch {
	return newLaunch(p.kernel(file, name), ceilDiv(p.count, blockThreads), pointers, values)
}

// divisor lets a kernel divide numbers below 2^31 by the method of Granlund and Montgomery.
type divisor struct{ value, multiplier, shift uint32 }

func divideBy(value int) divisor {
	d := uint64(value)
	shift := bits.Len64(d - 1)
	return divisor{uint32(d), uint32((1<<shift-d)<<32/d + 1), uint32(shift)}
}

func ceilDiv(n, d int) int { return (n + d - 1) / d }

func flag(set bool) uint32 {
	if set {
		return 1
	}
	return 0
}
