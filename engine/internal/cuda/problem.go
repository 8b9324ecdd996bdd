package cuda

import (
	"gpubench-tui/engine/internal/cuda/lib/cudnn"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/ops"
)

// problem is a convolution or one of its gradients, with all that is fused into
// it. Nodes that pose the same problem share its trial.
type problem struct {
	op any
	ops.Geometry
	pass                  cudnn.Pass
	biased, rectified     bool
	gated, biasGrad, tf32 bool
}

// problemOf says whether a node may be left to cuDNN.
func (p policy) problemOf(n *node) (problem, bool) {
	posed := problem{op: n.Op, gated: n.gate != nil, biasGrad: n.biasGrad != nil, tf32: p.tf32}
	switch op := n.Op.(type) {
	case ops.Conv:
		posed.pass, posed.Geometry, posed.biased, posed.rectified = cudnn.Forward, op.Geometry, op.Bias, op.ReLU
	case ops.ConvInputGrad:
		posed.pass, posed.Geometry = cudnn.InputGrad, op.Geometry
	case ops.ConvFilterGrad:
		posed.pass, posed.Geometry = cudnn.FilterGrad, op.Geometry
	default:
		return problem{}, false
	}
	return posed, p.handle != nil && checkReach(posed.Geometry) == nil
}

// slots gives, for each pass, the places of X, Filters and Y among its output and its two inputs.
var slots = [...]struct{ x, filters, y int }{
	cudnn.Forward:    {1, 2, 0},
	cudnn.InputGrad:  {0, 2, 1},
	cudnn.FilterGrad: {1, 0, 2},
}

func (p problem) filtersLen() int { return p.Out.C * p.FilterLen() }

// workspaceLen is what cuDNN may use: room for the operands in another layout or
// as Winograd's tiles, for split sums of the filters, and for its tables of offsets.
// It depends on no trial, so that memory can be planned before them.
func (p problem) workspaceLen() int {
	const tables, mostSplitSums, most = 256 << 10, 16 << 20, 256 << 20
	return min(3*(p.In.Len()+p.Out.Len()+p.filtersLen())+min(64*p.filtersLen(), mostSplitSums)+tables, most)
}

// viaCuDNN returns a node's launches with one of cuDNN's algorithms, and then what ours do on their way.
func (d *Device) viaCuDNN(n *node, p problem, algorithm cudnn.Algorithm) []launch {
	slot := slots[p.pass]
	launches := []launch{{
		tensors: tensors{n.Out[0], n.In[0], n.In[1], n.workspace(p.workspaceLen())},
		cost:    2 * float64(p.Out.Pixels()) * float64(p.filtersLen()),
		call: func(stream driver.Stream, at []driver.Pointer) error {
			return algorithm.Run(stream, cudnn.Operands{X: at[slot.x], Filters: at[slot.filters], Y: at[slot.y], Workspace: at[3]})
		},
	}}
	switch {
	case p.biased || p.rectified:
		return append(launches, finish(n, p.Out, p))
	case p.gated:
		return append(launches, finish(n, p.In, p))
	case p.biasGrad:
		return append(launches, d.biasGrad(n, n.biasGrad, n.In[1], p.Out)...)
	}
	return launches
}

// finish applies the bias, the ReLU and the gate to a node's output, which has this shape.
func finish(n *node, shape ops.Shape, p problem) launch {
	outputs := tensors{n.Out[0], nil, nil, n.gate, nil}
	if p.biased {
		outputs[2] = n.In[2]
	}
	matrix, packs := denseProduct(shape.Pixels(), shape.C, 0), packsOf(shape.Len(), shape.C)
	matrix.relu = flag(p.rectified)
	return packs.launch("conv_finish", outputs, struct {
		product  product
		rowPacks divisor
	}{matrix, divideBy(shape.C / packs.width)})
}
