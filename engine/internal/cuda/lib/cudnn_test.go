package lib_test

import (
	"strings"
	"testing"

	"gpubench-tui/engine/internal/cuda/lib/cudnn"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

var geometry = ops.Window{Height: 3, Width: 2, StrideH: 2, StrideW: 1, PadH: 1}.Slide(ops.Shape{N: 2, H: 6, W: 4, C: 3}, 5)

// convolution makes a pass's operands, and returns its result's tensor and exact sums.
func (r *rig) convolution(pass cudnn.Pass, p dtype.Precision) (cudnn.Operands, tensor, []float64) {
	g := geometry
	taps := g.Height * g.Width * g.In.C
	x, w, y := r.tensor(p, p.Storage(), g.In.Len()), r.tensor(p, p.Storage(), g.Out.C*taps), r.tensor(p, p.Storage(), g.Out.Len())
	dx, dw, forward := make([]float64, len(x.values)), make([]float64, len(w.values)), make([]float64, len(y.values))
	for out := range y.values {
		pixel := out / g.Out.C
		for tap := range taps {
			row := pixel/g.Out.W%g.Out.H*g.StrideH - g.PadH + tap/g.In.C/g.Width
			column := pixel%g.Out.W*g.StrideW - g.PadW + tap/g.In.C%g.Width
			if row < 0 || row >= g.In.H || column < 0 || column >= g.In.W {
				continue
			}
			in, weight := ((pixel/g.Out.W/g.Out.H*g.In.H+row)*g.In.W+column)*g.In.C+tap%g.In.C, out%g.Out.C*taps+tap
			forward[out] += x.values[in] * w.values[weight]
			dx[in] += y.values[out] * w.values[weight]
			dw[weight] += y.values[out] * x.values[in]
		}
	}
	return cudnn.Operands{X: x.at, Filters: w.at, Y: y.at, Workspace: r.workspace},
		[]tensor{cudnn.Forward: y, cudnn.InputGrad: x, cudnn.FilterGrad: w}[pass],
		[][]float64{cudnn.Forward: forward, cudnn.InputGrad: dx, cudnn.FilterGrad: dw}[pass]
}

func TestEveryConvolutionIsRightInAGraph(t *testing.T) {
	testenv.Long(t)
	if !emulator.Inside(t, 1, ampere, emulator.CuDNN+"on") {
		return
	}
	r := newRig()
	handle := must(cudnn.Open(r.gpu))
	for _, precision := range dtype.Precisions() {
		for _, pass := range []cudnn.Pass{cudnn.Forward, cudnn.InputGrad, cudnn.FilterGrad} {
			conv := must(handle.Describe(pass, geometry, precision))
			algorithms := conv.Algorithms(workspaceBytes)
			if len(algorithms) != 2 {
				t.Fatalf("in %s there are the algorithms %v", precision, algorithms)
			}
			for _, algorithm := range algorithms {
				operands, result, sums := r.convolution(pass, precision)
				succeed(r.replay(func() error { return algorithm.Run(r.stream, operands) }))
				if wrong := r.wrong(result, sums); wrong > 0 {
					t.Errorf("%s in %s has %d wrong elements", algorithm, precision, wrong)
				}
			}
			conv.Free()
		}
	}
}

func TestCuDNNRefusesAndCanBeToldToGoWrong(t *testing.T) {
	if !emulator.Inside(t, 1, turing, emulator.CuDNN+"0=wrong") {
		return
	}
	r := newRig()
	handle := must(cudnn.Open(r.gpu))
	if offered := must(handle.Describe(cudnn.Forward, geometry, dtype.BFloat)).Algorithms(workspaceBytes); len(offered) > 0 {
		t.Errorf("bf16 on Turing has the algorithms %v", offered)
	}
	conv := must(handle.Describe(cudnn.Forward, geometry, dtype.Half))
	offered := conv.Algorithms(0)
	if len(offered) != 1 {
		t.Fatalf("with no workspace there are the algorithms %v", offered)
	}
	operands, y, sums := r.convolution(cudnn.Forward, dtype.Half)
	if succeed(offered[0].Run(r.stream, operands)); r.wrong(y, sums) == 0 {
		t.Error("the wrong algorithm is right")
	}
	for fault, plant := range map[string]func(*cudnn.Operands){
		"a misaligned operand": func(o *cudnn.Operands) { o.X -= 8 },
		"a short workspace":    func(o *cudnn.Operands) { o.Workspace = must(r.Alloc(16)) },
	} {
		faulty := operands
		plant(&faulty)
		if err := conv.Algorithms(workspaceBytes)[0].Run(r.stream, faulty); err == nil || !strings.HasSuffix(err.Error(), "BAD_PARAM") {
			t.Errorf("%s gave %v", fault, err)
		}
	}
}
