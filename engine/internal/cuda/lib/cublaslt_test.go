package lib_test

import (
	"errors"
	"strings"
	"testing"

	"gpubench-tui/engine/internal/cuda/lib/cublaslt"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

// product makes a product's operands, and returns its result's tensor and exact sums.
func (r *rig) product(p cublaslt.Product) (cublaslt.Operands, tensor, []float64) {
	in := p.Precision.Storage()
	a, b := r.tensor(p.Precision, in, p.Rows*p.Depth), r.tensor(p.Precision, in, p.Depth*p.Columns)
	c, sums := r.tensor(p.Precision, p.Out, p.Rows*p.Columns), make([]float64, p.Rows*p.Columns)
	for i := range sums {
		row, column := i/p.Columns, i%p.Columns
		for k := range p.Depth {
			inA, inB := row*p.Depth+k, k*p.Columns+column
			if p.TransposeA {
				inA = k*p.Rows + row
			}
			if p.TransposeB {
				inB = column*p.Depth + k
			}
			sums[i] += a.values[inA] * b.values[inB]
		}
	}
	return cublaslt.Operands{A: a.at, B: b.at, C: c.at, Workspace: r.workspace}, c, sums
}

func productIn(precision dtype.Precision) cublaslt.Product {
	return cublaslt.Product{Rows: 5, Columns: 7, Depth: 19, Precision: precision, Out: precision.Storage()}
}

func TestEveryProductIsRightInAGraph(t *testing.T) {
	testenv.Long(t)
	if !emulator.Inside(t, 1, ampere, emulator.CuBLASLt+"on") {
		return
	}
	r := newRig()
	handle := must(cublaslt.Open(r.gpu))
	if handle.Version != "12.9.2" {
		t.Errorf("the version is %s", handle.Version)
	}
	for _, precision := range dtype.Precisions() {
		for variant := range 8 {
			p := productIn(precision)
			p.TransposeA, p.TransposeB = variant&1 != 0, variant&2 != 0
			if variant&4 != 0 {
				p.Out = dtype.F32
			}
			matmul := must(handle.Describe(p))
			algorithms := matmul.Algorithms(workspaceBytes)
			if len(algorithms) != 2 || algorithms[0].String() == algorithms[1].String() {
				t.Fatalf("%+v has the algorithms %v, want the two that sum in fp32", p, algorithms)
			}
			for _, algorithm := range algorithms {
				operands, c, sums := r.product(p)
				succeed(r.replay(func() error { return algorithm.Run(r.stream, operands) }))
				if wrong := r.wrong(c, sums); wrong > 0 {
					t.Errorf("%+v by %s has %d wrong elements", p, algorithm, wrong)
				}
			}
			matmul.Free()
		}
	}
}

func TestCuBLASLtRefuses(t *testing.T) {
	if !emulator.Inside(t, 1, turing, emulator.CuBLASLt+"on") {
		return
	}
	r := newRig()
	handle := must(cublaslt.Open(r.gpu))
	if offered := must(handle.Describe(productIn(dtype.BFloat))).Algorithms(workspaceBytes); len(offered) > 0 {
		t.Errorf("bf16 on Turing has the algorithms %v", offered)
	}
	for _, p := range []cublaslt.Product{{Rows: 1, Depth: 1}, {Rows: 1, Columns: 1, Depth: 1, Precision: dtype.Half, Out: dtype.BF16}} {
		if _, err := handle.Describe(p); err == nil {
			t.Errorf("%+v was described", p)
		}
	}
	p := productIn(dtype.Half)
	matmul := must(handle.Describe(p))
	needed := 4*p.Rows*p.Columns + 128 // the workspace is aligned further before use
	if without, with := matmul.Algorithms(needed-1), matmul.Algorithms(needed); len(without) != 1 || len(with) != 2 {
		t.Fatalf("a byte short of the workspace there are %v, and with it %v", without, with)
	}
	split := matmul.Algorithms(needed)[1]
	for fault, plant := range map[string]func(*cublaslt.Operands){
		"a misaligned operand": func(o *cublaslt.Operands) { o.A -= 64 },
		"a short workspace":    func(o *cublaslt.Operands) { o.Workspace = must(r.Alloc(16)) },
	} {
		operands, _, _ := r.product(p)
		plant(&operands)
		if err := split.Run(r.stream, operands); err == nil || !strings.HasSuffix(err.Error(), "INVALID_VALUE") {
			t.Errorf("%s gave %v", fault, err)
		}
	}
}

func TestCuBLASLtCanBeToldToGoWrong(t *testing.T) {
	if !emulator.Inside(t, 1, ampere, emulator.CuBLASLt+"0=wrong,1=declining") {
		return
	}
	r, p := newRig(), productIn(dtype.BFloat)
	algorithms := must(must(cublaslt.Open(r.gpu)).Describe(p)).Algorithms(workspaceBytes)
	operands, c, sums := r.product(p)
	if succeed(algorithms[0].Run(r.stream, operands)); r.wrong(c, sums) == 0 {
		t.Error("the wrong algorithm is right")
	}
	if err := algorithms[1].Run(r.stream, operands); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("the declining algorithm gave %v", err)
	}
}

func TestCuBLASLtThatCannotServeIsExplained(t *testing.T) {
	for rule, want := range map[string]string{
		"create=failing":   "does not start: cublasLtCreate gave CUBLAS_STATUS_NOT_INITIALIZED; reinstall",
		"version=aborting": "does not work: Unable to load a part of cuBLASLt; reinstall",
	} {
		t.Run(rule, func(t *testing.T) {
			if !emulator.Inside(t, 1, emulator.CuBLASLt+rule, "PATH=", "VIRTUAL_ENV=", "CONDA_PREFIX=", "CUDA_HOME=/nowhere", "HOME=/nowhere") {
				return
			}
			if _, err := cublaslt.Open(newRig().gpu); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want an error with %q", err, want)
			}
		})
	}
}
