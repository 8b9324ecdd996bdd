// Package cublaslt multiplies dense row-major matrices with cuBLASLt 12 or 13.
// The library is opened at run time, and is not needed to build.
//
//nolint:gocritic // dupSubExpr takes the pointer checks that cgo generates for mistakes
package cublaslt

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
	"gpubench-tui/internal/nvlib"
	"gpubench-tui/internal/text"
)

// Callers align every address to 128 bytes. cuBLASLt takes that of matrices if it is
// told so, but wants 256 of a workspace, whose first 128 bytes may therefore go unused.
const operandAlignment, workspaceAlignment = 128, 256

// Handle is cuBLASLt on one GPU. Only that GPU's thread may use it, and it lasts as long as the process.
type Handle struct {
	handle  C.cublasLtHandle_t
	Version string
}

var library = nvlib.Once(nvlib.CuBLASLt, load)

func load(path string) error {
	cPath := C.CString(path)
	defer C.free(unsafe.Pointer(cPath))
	var why [512]C.char
	if C.open_library(cPath, &why[0], C.size_t(len(why))) == 0 {
		return fmt.Errorf("%s does not work: %s", path, C.GoString(&why[0]))
	}
	return nil
}

// Open starts cuBLASLt on the GPU that is bound to the calling thread. Its error says why
// cuBLASLt cannot be used, and the remedy. It wraps nvlib.ErrNotFound if there is no copy.
func Open(gpu driver.Properties) (*Handle, error) {
	found, err := library(gpu.Major, gpu.Minor)
	if err != nil {
		return nil, err
	}
	var handle C.cublasLtHandle_t
	if err := check("cublasLtCreate", C.create(&handle)); err != nil {
		return nil, fmt.Errorf("cuBLASLt %s does not start: %w; %s", found.Version, err, nvlib.RepairCuBLASLt)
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

// Is matches errors.ErrUnsupported where cuBLASLt only declines.
func (f failure) Is(target error) bool {
	return target == errors.ErrUnsupported &&
		(f.status == C.API_CUBLAS_STATUS_NOT_SUPPORTED || f.status == C.API_CUBLAS_STATUS_ARCH_MISMATCH)
}

func check(call string, status C.uint) error {
	if status == C.API_CUBLAS_STATUS_SUCCESS {
		return nil
	}
	return failure{call, status}
}

var dataTypes = [...]C.uint{dtype.F32: C.API_CUDA_R_32F, dtype.BF16: C.API_CUDA_R_16BF, dtype.F16: C.API_CUDA_R_16F}

// columnMajor describes a row-major matrix to cuBLASLt, which reads the same memory as its transpose.
func columnMajor(t dtype.Type, rows, columns int, transposed bool) C.Matrix {
	operation := C.int32_t(C.API_CUBLAS_OP_N)
	if transposed {
		rows, columns, operation = columns, rows, C.API_CUBLAS_OP_T
	}
	return C.Matrix{_type: dataTypes[t], rows: C.uint64_t(columns), columns: C.uint64_t(rows), operation: operation}
}

// Matmul is a Product, as cuBLASLt has been told of it.
type Matmul struct {
	handle      C.cublasLtHandle_t
	descriptors C.Descriptors
	beta        C.float
}

// Describe makes a Matmul. TF32 is allowed to cuBLASLt, not forced on it.
func (h *Handle) Describe(p Product) (*Matmul, error) {
	in := p.Precision.Storage()
	if min(p.Rows, p.Columns, p.Depth) < 1 || p.Out != in && p.Out != dtype.F32 {
		return nil, fmt.Errorf("the product %+v is empty, or its result is neither %s nor f32", p, in)
	}
	// cuBLASLt sees every matrix transposed, so it computes Cᵀ = Bᵀ·Aᵀ.
	problem := C.Problem{
		left:    columnMajor(in, p.Depth, p.Columns, p.TransposeB),
		right:   columnMajor(in, p.Rows, p.Depth, p.TransposeA),
		out:     columnMajor(p.Out, p.Rows, p.Columns, false),
		compute: C.API_CUBLAS_COMPUTE_32F, reductions: C.API_CUBLASLT_REDUCTION_SCHEME_MASK, alignment: operandAlignment,
	}
	if p.Precision == dtype.TF32 {
		problem.compute = C.API_CUBLAS_COMPUTE_32F_FAST_TF32
	}
	if p.Out.IsHalf() { // the other schemes add the parts of a split sum in the result's type
		problem.reductions = C.API_CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE
	}
	m := &Matmul{handle: h.handle}
	if p.Onto {
		m.beta = 1
	}
	if err := check("describing a product", C.describe(&m.descriptors, problem)); err != nil {
		m.Free()
		return nil, err
	}
	return m, nil
}

// Free ends the product, and with it its algorithms.
func (m *Matmul) Free() { C.destroy(m.descriptors) }

// Algorithm is one way to compute a Matmul.
type Algorithm struct {
	matmul         *Matmul
	algo           C.MatmulAlgo
	workspaceBytes C.size_t
}

// Algorithms lists up to four that cuBLASLt's heuristic offers within this much workspace, the likeliest first.
func (m *Matmul) Algorithms(workspaceBytes int) []Algorithm {
	var results [4]C.HeuristicResult
	count, usable := C.int(len(results)), max(0, workspaceBytes-(workspaceAlignment-operandAlignment))
	if C.suggest(m.handle, m.descriptors, C.uint64_t(usable), &results[0], &count) != C.API_CUBLAS_STATUS_SUCCESS {
		return nil
	}
	var offered []Algorithm
	for _, result := range results[:count] {
		if result.state == C.API_CUBLAS_STATUS_SUCCESS && result.workspaceSize <= C.size_t(usable) {
			offered = append(offered, Algorithm{m, result.algo, result.workspaceSize})
		}
	}
	return offered
}

// String lists the settings that tell algorithms apart, so it is the same on two like GPUs.
func (a Algorithm) String() string {
	get := func(attribute C.uint) int { return int(C.setting(a.algo, attribute)) }
	return fmt.Sprintf("algorithm %d of cublasLtMatmul (tile %d, stages %d, splits %d, reduction %d, swizzle %d, option %d, inner shape %d, cluster %d)",
		get(C.API_CUBLASLT_ALGO_CONFIG_ID), get(C.API_CUBLASLT_ALGO_CONFIG_TILE_ID), get(C.API_CUBLASLT_ALGO_CONFIG_STAGES_ID),
		get(C.API_CUBLASLT_ALGO_CONFIG_SPLITK_NUM), get(C.API_CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME),
		get(C.API_CUBLASLT_ALGO_CONFIG_CTA_SWIZZLING), get(C.API_CUBLASLT_ALGO_CONFIG_CUSTOM_OPTION),
		get(C.API_CUBLASLT_ALGO_CONFIG_INNER_SHAPE_ID), get(C.API_CUBLASLT_ALGO_CONFIG_CLUSTER_SHAPE_ID))
}

// Run queues the product on a stream, which may be capturing. It allocates no Go memory.
func (a Algorithm) Run(stream driver.Stream, o Operands) error {
	workspace := (o.Workspace + workspaceAlignment - 1) &^ (workspaceAlignment - 1)
	return check("cublasLtMatmul", C.multiply(a.matmul.handle, a.matmul.descriptors, a.algo, a.matmul.beta,
		C.uintptr_t(o.B), C.uintptr_t(o.A), C.uintptr_t(o.C), C.uintptr_t(workspace), a.workspaceBytes, unsafe.Pointer(stream)))
}
