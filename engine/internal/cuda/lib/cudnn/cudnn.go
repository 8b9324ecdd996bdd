// Package cudnn calls the convolutions of cuDNN 9, on NHWC tensors and OHWI
// filters. The library is opened at run time, and is not needed to build.
//
//nolint:gocritic // dupSubExpr takes the pointer checks that cgo generates for mistakes
package cudnn

/*
#cgo LDFLAGS: -ldl
#include <stdlib.h>
#include "library.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/internal/nvlib"
	"gpubench-tui/internal/text"
)

// Handle is cuDNN on one GPU. Only that GPU's thread may use it, and it lasts as long as the process.
type Handle struct {
	handle  C.cudnnHandle_t
	Version string
}

// library is the copy that suits the first GPU to ask. A process can hold only one, as its parts find each other by name.
var library = nvlib.Once(nvlib.CuDNN, load)

func load(path string) error {
	cPath := C.CString(path)
	defer C.free(unsafe.Pointer(cPath))
	var why [512]C.char
	if C.open_library(cPath, &why[0], C.size_t(len(why))) == 0 {
		return fmt.Errorf("%s does not work: %s", path, C.GoString(&why[0]))
	}
	return nil
}

// Open starts cuDNN on the GPU that is bound to the calling thread. Its error
// says why cuDNN cannot be used, and the remedy.
func Open(gpu driver.Properties) (*Handle, error) {
	found, err := library(gpu.Major, gpu.Minor)
	if err != nil {
		return nil, err
	}
	var handle C.cudnnHandle_t
	if err := check("cudnnCreate", C.create(&handle)); err != nil {
		return nil, fmt.Errorf("cuDNN %s does not start: %w; %s", found.Version, err, nvlib.RepairCuDNN)
	}
	return &Handle{handle, found.Version}, nil
}

type failure struct {
	call   string
	status C.uint
}

func (f failure) Error() string {
	return f.call + " gave " + text.Safe(C.GoString(C.status_name(f.status)))
}

// Is matches errors.ErrUnsupported where cuDNN only declines. A status's thousands are its category.
func (f failure) Is(target error) bool {
	return target == errors.ErrUnsupported && f.status/1000 == C.API_CUDNN_STATUS_NOT_SUPPORTED/1000
}

func check(call string, status C.uint) error {
	if status == C.API_CUDNN_STATUS_SUCCESS {
		return nil
	}
	return failure{call, status}
}

// Pass is a convolution, or one of its gradients.
type Pass int

// The passes.
const (
	Forward    Pass = C.FORWARD
	InputGrad  Pass = C.INPUT_GRAD
	FilterGrad Pass = C.FILTER_GRAD
)

// passes has each one's algorithms, with the one that usually wins on NHWC
// first. Those left out take only NCHW, or lay out every window in memory.
// Algorithms asks cuDNN which of them take a given type and shape.
var passes = [...]struct {
	call       string
	algorithms []C.uint
}{
	Forward: {"cudnnConvolutionForward", []C.uint{
		C.API_CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, C.API_CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM,
		C.API_CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED, C.API_CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD,
	}},
	InputGrad: {"cudnnConvolutionBackwardData", []C.uint{
		C.API_CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, C.API_CUDNN_CONVOLUTION_BWD_DATA_ALGO_0,
		C.API_CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD_NONFUSED, C.API_CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD,
	}},
	FilterGrad: {"cudnnConvolutionBackwardFilter", []C.uint{
		C.API_CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, C.API_CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0,
		C.API_CUDNN_CONVOLUTION_BWD_FILTER_ALGO_WINOGRAD_NONFUSED, C.API_CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3,
	}},
}

// Convolution is one pass over one geometry, as cuDNN has been told of it.
type Convolution struct {
	handle      C.cudnnHandle_t
	descriptors C.Descriptors
	pass        Pass
}

// Use gives cuDNN a stream. It keeps the last that it was given, which may since have been freed.
func (h *Handle) Use(stream driver.Stream) error { return use(h.handle, stream) }

func use(handle C.cudnnHandle_t, stream driver.Stream) error {
	return check("cudnnSetStream", C.set_stream(handle, unsafe.Pointer(stream)))
}

// arithmetic is each precision in cuDNN's terms. Its default math allows TF32, and FMA math forbids it.
var arithmetic = [...]struct{ dataType, math C.uint }{
	dtype.Full:   {C.API_CUDNN_DATA_FLOAT, C.API_CUDNN_FMA_MATH},
	dtype.TF32:   {C.API_CUDNN_DATA_FLOAT, C.API_CUDNN_DEFAULT_MATH},
	dtype.BFloat: {C.API_CUDNN_DATA_BFLOAT16, C.API_CUDNN_TENSOR_OP_MATH},
	dtype.Half:   {C.API_CUDNN_DATA_HALF, C.API_CUDNN_TENSOR_OP_MATH},
}

// Describe makes a Convolution. All three tensors have the precision's storage type, the
// filters' gradient too, and sums are float32. TF32 is allowed to cuDNN, not forced on it.
func (h *Handle) Describe(pass Pass, g ops.Geometry, precision dtype.Precision) (*Convolution, error) {
	shape := func(s ops.Shape) C.Shape { return C.Shape{n: C.int(s.N), h: C.int(s.H), w: C.int(s.W), c: C.int(s.C)} }
	geometry := C.Geometry{
		x: shape(g.In), y: shape(g.Out), w: shape(ops.Shape{N: g.Out.C, H: g.Height, W: g.Width, C: g.In.C}),
		pad_h: C.int(g.PadH), pad_w: C.int(g.PadW), stride_h: C.int(g.StrideH), stride_w: C.int(g.StrideW),
		_type: arithmetic[precision].dataType, math: arithmetic[precision].math,
	}
	c := &Convolution{handle: h.handle, pass: pass}
	if err := check("describing a convolution", C.describe(&c.descriptors, geometry)); err != nil {
		c.Free()
		return nil, err
	}
	return c, nil
}

// Free ends the convolution, and with it its algorithms.
func (c *Convolution) Free() { C.destroy(c.descriptors) }

// Algorithm is one way to compute a Convolution.
type Algorithm struct {
	*Convolution
	number         C.uint
	workspaceBytes C.size_t
}

// Algorithms lists, the likeliest first, those that cuDNN offers within this much workspace.
func (c *Convolution) Algorithms(workspaceBytes int) []Algorithm {
	var offered []Algorithm
	for _, number := range passes[c.pass].algorithms {
		var bytes C.size_t
		status := C.workspace_size(c.handle, c.descriptors, C.int(c.pass), number, &bytes)
		if status == C.API_CUDNN_STATUS_SUCCESS && bytes <= C.size_t(workspaceBytes) {
			offered = append(offered, Algorithm{c, number, bytes})
		}
	}
	return offered
}

func (a Algorithm) String() string {
	return fmt.Sprint("algorithm ", a.number, " of ", passes[a.pass].call)
}

// Operands are a convolution's tensors, or their gradients. A pass overwrites one, and reads the other two.
type Operands struct{ X, Filters, Y, Workspace driver.Pointer }

// Run queues the pass on a stream.
func (a Algorithm) Run(stream driver.Stream, o Operands) error {
	if err := use(a.handle, stream); err != nil {
		return err
	}
	return a.run(o)
}

func (a Algorithm) run(o Operands) error {
	return check(passes[a.pass].call, C.convolve(a.handle, a.descriptors, C.int(a.pass), a.number,
		C.uintptr_t(o.X), C.uintptr_t(o.Filters), C.uintptr_t(o.Y), C.uintptr_t(o.Workspace), a.workspaceBytes))
}
