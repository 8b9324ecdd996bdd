package kernels

import (
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
)

// MatVec is a dense layer of a few rows, with its neighbours. Its inputs are x and the
// weights, and then those that it has of the bias, the norm's gain and bias, and the residual.
type MatVec struct {
	Rows, Columns, Depth int
	Bias                 bool
	// Norm, unless it is the zero value, is applied to x first.
	Norm   ops.LayerNorm
	Ending Ending
}

// Ending is what a MatVec does with its layer's output.
type Ending uint32

// The endings, as in matvec.cu.
const (
	EndPlain Ending = iota
	EndGELU
	EndSwiGLU
	EndResidual
)

const (
	// With more rows than this, the multiplications take longer than the weights do to arrive.
	mostMatVecRows = 8
	// As in matvec.cu.
	teamOutputs, mostNormalised, bandRows = 4, 4096, 4
)

// AsMatVec returns a convolution as a MatVec, if it is one.
func AsMatVec(op ops.Conv, element dtype.Type) (MatVec, bool) {
	m := MatVec{Rows: op.Out.Pixels(), Columns: op.Out.C, Depth: op.In.C, Bias: op.Bias}
	return m, op.Window == ops.Square(1, 1, 0) && !op.ReLU && m.Rows <= mostMatVecRows && packsOf(element, m.Depth).wide()
}

// TakesNorm says whether it can have a Norm.
func (op MatVec) TakesNorm() bool { return op.Rows == 1 && op.Depth <= mostNormalised }

func init() { register(matVec) }

func matVec(t Target, c *Call, op MatVec) []Launch {
	// This many threads on each multiprocessor have enough loads under way to keep the memory busy.
	const fillingThreads = 2 * blockThreads
	name, bands := "matvec_1_row", 1
	if op.Rows > 1 {
		name, bands = "matvec_4_rows", ceilDiv(op.Rows, bandRows)
	}
	teams, lanes := ceilDiv(op.Columns, teamOutputs), warpThreads
	for lanes < blockThreads && 2*lanes <= packsOf(c.In[0].Type, op.Depth).count && teams*lanes < fillingThreads*t.Multiprocessors {
		lanes *= 2
	}
	in := operands(c.In[2:])
	return []Launch{newLaunch(typed("matvec", name, c.In[0].Type), ceilDiv(teams*lanes, blockThreads)*bands, Tensors{
		c.Out[0], c.In[0], c.In[1], in.next(op.Bias), in.next(op.Norm != ops.LayerNorm{}), in.next(op.Norm.Bias), in.next(op.Ending == EndResidual),
	}, struct {
		rows, columns, depth uint32
		lanes, bands         divisor
		ending               Ending
		rms                  uint32
		epsilon              float32
	}{
		uint32(op.Rows), uint32(op.Columns), uint32(op.Depth), divideBy(lanes), divideBy(bands), op.Ending, flag(op.Norm.RMS), op.Norm.Epsilon,
	})}
}
