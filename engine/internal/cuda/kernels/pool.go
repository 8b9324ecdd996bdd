package kernels

import "gpubench-tui/engine/internal/ops"

func init() {
	// In training, its second output notes where each maximum was. If it is gated, the gate is its own input.
	register(func(_ Target, c *Call, op ops.MaxPool) []Launch {
		return pool("max_pool", op.Geometry, Tensors{c.Out[0], c.In[0], c.optionalOut(1), c.gate()})
	})
	// Its inputs are dy and that note.
	register(func(_ Target, c *Call, op ops.MaxPoolGrad) []Launch {
		return pool("max_pool_grad", op.Geometry, Tensors{c.Out[0], c.In[0], c.In[1], c.gate()})
	})
	register(func(_ Target, c *Call, op ops.AvgPool) []Launch {
		return pool("avg_pool", op.Geometry, Tensors{c.Out[0], c.In[0], nil, nil})
	})
	register(func(_ Target, c *Call, op ops.AvgPoolGrad) []Launch {
		return pool("avg_pool_grad", op.Geometry, Tensors{c.Out[0], c.In[0], nil, c.gate()})
	})
}

// pool takes the output, the input, the places of the maxima and the gate.
func pool(name string, g ops.Geometry, pointers Tensors) []Launch {
	type slide struct {
		in, out, stride divisor
		size, pad       uint32
	}
	p := packsOf(pointers[0].Type, pointers[0].Len(), g.In.C)
	return []Launch{p.launch("pool", name, pointers, struct {
		packs         uint32
		pixelPacks    divisor
		rows, columns slide
	}{
		uint32(p.count), divideBy(g.In.C / p.width),
		slide{divideBy(g.In.H), divideBy(g.Out.H), divideBy(g.StrideH), uint32(g.Height), uint32(g.PadH)},
		slide{divideBy(g.In.W), divideBy(g.Out.W), divideBy(g.StrideW), uint32(g.Width), uint32(g.PadW)},
	})}
}
