package lower

import (
	"slices"

	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

// This file has the fusions around a transformer's norms, activations and dense layers.

// fuseSumNorm has a layer norm make the residual sum that it is the first to read, with the dropout of its branch.
func (f *fuser) fuseSumNorm(c *kernels.Call, norm ops.LayerNorm) {
	sum := c.In[0]
	add, op, ok := madeBy[ops.Add](f, sum)
	if !ok || op.ReLU || f.calls[f.readers[sum][0]] != c {
		return
	}
	fused, branch, step := kernels.SumNorm{Norm: norm}, add.In[1], kernels.Tensors{}
	if dropout, op, ok := madeBy[ops.Dropout](f, branch); ok && f.readOnce(branch) && op.Rate > 0 && op.Shape == norm.Shape() {
		fused.Mask, branch, step, f.absorbed[dropout] = op.Mask, dropout.In[0], dropout.In[1:], true
	}
	var bias kernels.Tensors
	if f.readOnce(branch) {
		bias = f.takeBias(branch, norm.Width)
	}
	fused.BranchBias = len(bias) > 0
	c.Op, c.In = fused, slices.Concat(add.In[:1], c.In[1:], kernels.Tensors{branch}, bias, step)
	f.absorb(c, add)
	f.producer[sum] = c
}

// takeBias leaves the dense layer that makes a tensor without its bias, for the tensor's readers to add. The built-in
// products add theirs for nothing, but after a library's that would be a pass over the tensor of its own.
func (f *fuser) takeBias(t *plan.Tensor, width int) (bias kernels.Tensors) {
	dense, op, ok := madeBy[ops.Conv](f, t)
	if !ok || !f.libraries || !op.Bias || op.ReLU || op.Out.C != width {
		return nil
	}
	op.Bias = false
	dense.Op, dense.In, bias = op, dense.In[:2:2], dense.In[2:]
	return bias
}

// fuseGELUBias has a GELU and its gradient add the bias of the layer before.
func (f *fuser) fuseGELUBias(c *kernels.Call, op ops.GELU) {
	x, readers := c.In[0], []*kernels.Call{c}
	for _, index := range f.readers[x] {
		if reader := f.calls[index]; reader.Op == ops.GELUGrad(op) {
			readers = append(readers, reader)
		} else if reader != c {
			return
		}
	}
	bias := f.takeBias(x, op.Width)
	for _, reader := range readers {
		reader.In = slices.Concat(reader.In, bias)
	}
}

// fuseSum leaves a sum to the call that makes the later of its terms, if that is a norm's gradient or a MatVec.
func (f *fuser) fuseSum(c *kernels.Call, sum ops.Add) {
	for i, term := range c.In {
		source, ok := f.soleUse(term)
		other := c.In[1-i]
		if !ok || sum.ReLU || slices.Index(f.calls, f.producer[other]) >= slices.Index(f.calls, source) {
			continue
		}
		if grad, ok := source.Op.(ops.LayerNormGrad); ok && source.Out[0] == term {
			source.Op = kernels.NormGradSum{Grad: grad}
			f.replaceOutput(source, c)
		} else if !f.endMatVec(c, term, kernels.EndResidual) {
			continue
		}
		source.In = append(source.In, other)
		return
	}
}

// fuseDropoutGrad has the norm's gradient that makes a residual stream's gradient make its branch's too.
func (f *fuser) fuseDropoutGrad(c *kernels.Call, dropout ops.Dropout) {
	source, op, ok := madeBy[kernels.NormGradSum](f, c.In[0])
	if ok && source.Out[0] == c.In[0] && op.Mask.Rate == 0 && dropout.Rate > 0 && dropout.Shape == op.Grad.Shape() {
		op.Mask = dropout.Mask
		source.Op, source.In, f.producer[c.Out[0]] = op, append(source.In, c.In[1]), source
		f.absorb(source, c)
	}
}

// useMatVec turns a dense layer of a few rows into a MatVec, which may take the norm before it.
func (f *fuser) useMatVec(c *kernels.Call, dense ops.Conv) {
	x := c.In[0]
	op, ok := kernels.AsMatVec(dense, x.Type)
	if !ok || !f.matVecs {
		return
	}
	if source, norm, ok := madeBy[ops.LayerNorm](f, x); ok && op.TakesNorm() && f.readOnce(x) {
		op.Norm, c.In, f.absorbed[source] = norm, slices.Concat(source.In[:1], c.In[1:], source.In[1:]), true
	}
	c.Op = op
}

// endMatVec leaves a call to the MatVec that makes its input, if there is one.
func (f *fuser) endMatVec(c *kernels.Call, in *plan.Tensor, ending kernels.Ending) bool {
	source, op, ok := madeBy[kernels.MatVec](f, in)
	if !ok || op.Ending != kernels.EndPlain || !f.readOnce(in) {
		return false
	}
	op.Ending = ending
	source.Op = op
	f.replaceOutput(source, c)
	return true
}
