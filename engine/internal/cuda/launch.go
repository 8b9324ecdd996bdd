package cuda

import (
	"encoding/binary"
	"fmt"
	"math/bits"

	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/plan"
)

// As in kernels/common.cuh.
const (
	blockThreads = 256
	warpThreads  = 32
)

// elementFLOPs is about how much arithmetic a GPU does in the time that it moves one element.
const elementFLOPs = 80

// tensors are the pointers that begin a kernel's arguments. A nil one is null.
type tensors []*plan.Tensor

// libraryCall has a library queue its own kernels on a stream, given the addresses of a launch's
// tensors. It runs on the device's thread and may be captured, so it must not wait or allocate.
type libraryCall func(stream driver.Stream, addresses []driver.Pointer) error

// launch is one run of a kernel, or a library's call. It gets its arguments when it is bound to memory.
type launch struct {
	driver.Launch
	kernel  string
	tensors tensors
	values  any // the rest of the arguments: a struct of 32-bit fields
	// cost, in FLOPs, is a rough guide to how long it takes beside other launches.
	cost float64

	call      libraryCall // if set, it takes the place of the kernel and its values
	addresses []driver.Pointer
}

// newLaunch returns a launch whose time goes into moving its tensors.
func newLaunch(kernel string, blocks int, pointers tensors, values any) launch {
	l := launch{
		Launch: driver.Launch{Grid: [3]int{blocks, 1, 1}, Threads: blockThreads},
		kernel: kernel, tensors: pointers, values: values,
	}
	for _, tensor := range pointers {
		if tensor != nil {
			l.cost += elementFLOPs * float64(tensor.Len)
		}
	}
	return l
}

// bind lays out the arguments as the kernel's struct has them.
func (l *launch) bind(d *Device, address func(*plan.Tensor) driver.Pointer) error {
	var args []byte
	l.addresses = make([]driver.Pointer, len(l.tensors))
	for i, tensor := range l.tensors {
		l.addresses[i] = address(tensor)
		args = binary.LittleEndian.AppendUint64(args, uint64(l.addresses[i]))
	}
	if l.call != nil {
		return nil
	}
	function, err := d.function(l.kernel)
	if err != nil {
		return err
	}
	args, err = binary.Append(args, binary.LittleEndian, l.values)
	args = append(args, make([]byte, len(args)%8)...) // a struct with pointers is whole 8-byte words
	l.Function, l.Args = function, args
	return err
}

// run queues a bound launch.
func (l *launch) run(d driver.Driver, stream driver.Stream) error {
	if l.call != nil {
		return l.call(stream, l.addresses)
	}
	return d.Launch(stream, &l.Launch)
}

// packs is a run of elements that threads take 4 at a time if they can, or else 1.
type packs struct{ width, count int }

// packsOf uses the wide packs if the elements, and all the other sizes, are multiples of them.
func packsOf(elements int, sizes ...int) packs {
	all := elements
	for _, size := range sizes {
		all |= size
	}
	if all%4 == 0 {
		return packs{4, elements / 4}
	}
	return packs{1, elements}
}

// kernel returns the name of a kernel's variant for this width.
func (p packs) kernel(name string) string { return fmt.Sprint(name, "_", p.width) }

// launch gives each pack a thread.
func (p packs) launch(name string, pointers tensors, values any) launch {
	return newLaunch(p.kernel(name), ceilDiv(p.count, blockThreads), pointers, values)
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
