// Package lib_test runs the bindings of cuDNN and cuBLASLt against the emulator's stand-ins.
package lib_test

import (
	"math"
	"math/rand/v2"
	"runtime"
	"unsafe"

	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/dtype"
)

const (
	turing, ampere = "GPUBENCH_EMULATED_COMPUTE=75", "GPUBENCH_EMULATED_COMPUTE=80"
	workspaceBytes = 1 << 16
)

// rig is a bound GPU with a stream and a workspace.
type rig struct {
	driver.Driver
	gpu       driver.Properties
	stream    driver.Stream
	workspace driver.Pointer
	random    *rand.Rand
}

func must[T any](value T, err error) T {
	succeed(err)
	return value
}

func succeed(err error) {
	if err != nil {
		panic(err)
	}
}

func newRig() *rig {
	runtime.LockOSThread()
	r := &rig{Driver: must(driver.Open()), random: rand.New(rand.NewPCG(1, 2))}
	succeed(r.Bind(0))
	r.gpu, r.stream = must(r.Describe())[0], must(r.NewStream())
	r.workspace = r.alloc(workspaceBytes)
	return r
}

// alloc returns memory that has the 128 bytes of alignment that the bindings ask for, and no more.
func (r *rig) alloc(bytes int) driver.Pointer { return (must(r.Alloc(bytes+384))+255)&^255 + 128 }

// tensor is an operand on the GPU, and the values that a product should read from it.
type tensor struct {
	at     driver.Pointer
	dtype  dtype.Type
	values []float64
}

// tensor makes one of random values, whose magnitudes are from 1/2 to 1.
func (r *rig) tensor(p dtype.Precision, t dtype.Type, elements int) tensor {
	host, halves := r.pinned(t, elements)
	made := tensor{r.alloc(4 * len(host)), t, make([]float64, elements)}
	for i := range elements {
		value := t.Round((r.random.Float32() + 1) * (float32(r.random.IntN(2)) - 0.5))
		made.values[i] = float64(p.RoundOperand(value))
		switch bits := math.Float32bits(value); t {
		case dtype.BF16:
			halves[i] = uint16(bits >> 16)
		case dtype.F16:
			halves[i] = uint16(bits>>16&0x8000 | math.Float32bits(value*0x1p-112)>>13&0x7fff)
		default:
			host[i] = value
		}
	}
	succeed(r.Upload(r.stream, made.at, host))
	return made
}

// pinned returns host memory for a tensor, as floats and as 16-bit words.
func (r *rig) pinned(t dtype.Type, elements int) ([]float32, []uint16) {
	host := must(r.AllocPinned((t.Bytes()*elements + 3) / 4))
	return host, unsafe.Slice((*uint16)(unsafe.Pointer(&host[0])), 2*len(host))
}

// wrong counts the elements that are not the exact sums, rounded once to the tensor's type.
func (r *rig) wrong(result tensor, sums []float64) (count int) {
	host, halves := r.pinned(result.dtype, len(sums))
	succeed(r.Download(r.stream, host, result.at))
	succeed(r.Synchronize(r.stream))
	for i, sum := range sums {
		var got float32
		switch bits := uint32(halves[i]); result.dtype {
		case dtype.BF16:
			got = math.Float32frombits(bits << 16)
		case dtype.F16:
			got = math.Float32frombits(bits&0x8000<<16|bits&0x7fff<<13) * 0x1p112
		default:
			got = host[i]
		}
		if got != result.dtype.Round(float32(sum)) {
			count++
		}
	}
	return count
}

// replay captures work as a graph, and runs that.
func (r *rig) replay(queue func() error) error {
	graphs := r.Driver.(driver.Graphs)
	graph, err := graphs.Capture(r.stream, queue)
	if err != nil {
		return err
	}
	return graphs.Replay(r.stream, graph)
}
