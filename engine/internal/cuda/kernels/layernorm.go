package kernels

import (
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/rng"
)

// SumNorm is a layer norm of a residual sum. After the norm's own inputs come the branch that is added to x, its bias if
// it has yet to get it, and the step if it has dropout. The sum is a third output.
type SumNorm struct {
	Norm       ops.LayerNorm
	BranchBias bool
	Mask       ops.Mask
}

// NormGradSum is a layer norm's gradient with the other gradient of x, which is a fifth input, added to dx.
// With dropout, the step is a sixth input, and a last output is that sum after dropout.
type NormGradSum struct {
	Grad ops.LayerNormGrad
	Mask ops.Mask
}

func init() {
	register(func(_ Target, c *Call, op ops.LayerNorm) []Launch { return layerNorm(c, SumNorm{Norm: op}) })
	register(func(_ Target, c *Call, op SumNorm) []Launch { return layerNorm(c, op) })
	register(func(t Target, c *Call, op ops.LayerNormGrad) []Launch {
		return layerNormGrad(t, c, NormGradSum{Grad: op})
	})
	register(layerNormGrad)
}

// normRows is the Rows of layernorm.cu.
type normRows struct {
	rows, width             uint32
	lanes                   divisor
	rms                     uint32
	epsilon                 float32
	sampleLength, threshold uint32
	keptGain                float32
	key                     rng.Key
}

// normGrid is how a norm's rows are dealt out: so many to a block at a time, each cut into parts.
type normGrid struct {
	packs
	values       normRows
	teams, parts int
}

func newNormGrid(op ops.LayerNorm, mask ops.Mask, x *plan.Tensor) normGrid {
	const mostHeldPacks, mostHeldValues = 4, 16
	p := packsOf(x.Type, op.Width)
	held, lanes := min(mostHeldPacks, mostHeldValues/p.width), warpThreads
	for lanes < blockThreads && lanes*held < p.count {
		lanes *= 2
	}
	return normGrid{packs: p, teams: blockThreads / lanes, parts: ceilDiv(p.count, lanes*held), values: normRows{
		uint32(op.Rows()), uint32(op.Width), divideBy(lanes), flag(op.RMS), op.Epsilon,
		uint32(op.Length * op.Width), mask.Threshold(), mask.Gain(), mask.Key,
	}}
}

func layerNorm(c *Call, op SumNorm) []Launch {
	grid, sum, in := newNormGrid(op.Norm, op.Mask, c.In[0]), c.optionalOut(2), operands(c.In[2:])
	l := newLaunch(grid.kernel("layernorm", "layer_norm"), ceilDiv(op.Norm.Rows(), grid.teams), Tensors{
		c.Out[0], c.Out[1], sum, c.In[0], c.In[1], in.next(op.Norm.Bias), in.next(sum != nil), in.next(op.BranchBias), in.next(op.Mask.Rate > 0),
	}, grid.values)
	l.Grid[1] = grid.parts
	return []Launch{l}
}

// layerNormGrad has blocks that last, so that they leave few shares of the gain's gradient to be added up.
func layerNormGrad(t Target, c *Call, op NormGradSum) []Launch {
	const resident = 2
	grid, out := newNormGrid(ops.LayerNorm(op.Grad), op.Mask, c.In[0]), operands(c.Out[2:])
	dBias, dBranch := out.next(op.Grad.Bias), out.next(op.Mask.Rate > 0)
	rounds := ceilDiv(op.Grad.Rows(), grid.teams)
	blocks := min(max(resident*t.Multiprocessors, ceilDiv(rounds, mostThreadPixels)), rounds)

	// To conv_join, the gain's gradient is a product of one column, and the bias's is the sums of its rows.
	sums := gemm{product: denseProduct(op.Grad.Width, 1, 0), rowSums: dBias}
	sums.product.splits = uint32(blocks)
	shares := c.Workspace(blocks * sums.product.shareLen())
	l := newLaunch(grid.kernel("layernorm", "layer_norm_grad"), blocks, Tensors{
		c.Out[0], dBranch, shares, c.In[0], c.In[1], c.In[2], c.In[3], c.optionalIn(4), c.optionalIn(5),
	}, struct {
		rows        normRows
		shareLength uint32
	}{grid.values, uint32(sums.product.shareLen())})
	l.Grid[1] = grid.parts
	return []Launch{l, t.join(sums, Tensors{c.Out[1], shares, nil, nil, dBias})}
}
