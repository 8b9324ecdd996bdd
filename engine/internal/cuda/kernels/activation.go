package kernels

import (
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

// GELU and its gradient may have one more input: the bias of the dense layer before, which they then add to x.
func init() {
	register(func(_ Target, c *Call, op ops.GELU) []Launch {
		c.InPlace = true
		return activate(c, "gelu", op.Tokens, c.In[0], nil, c.optionalIn(1))
	})
	register(func(_ Target, c *Call, op ops.GELUGrad) []Launch {
		c.InPlace = true
		return activate(c, "gelu", op.Tokens, c.In[1], c.In[0], c.optionalIn(2))
	})
	register(func(_ Target, c *Call, op ops.SwiGLU) []Launch {
		return activate(c, "swiglu", op.Tokens, c.In[0], nil, nil)
	})
	register(func(_ Target, c *Call, op ops.SwiGLUGrad) []Launch {
		return activate(c, "swiglu", op.Tokens, c.In[1], c.In[0], nil)
	})
}

func activate(c *Call, name string, size ops.Tokens, x, dy, bias *plan.Tensor) []Launch {
	p := packsOf(x.Type, size.Rows()*size.Width, size.Width)
	return []Launch{p.launch("activation", name, Tensors{c.Out[0], x, dy, bias}, struct {
		packs    uint32
		rowPacks divisor
	}{uint32(p.count), divideBy(size.Width / p.width)})}
}
