package kernels

import (
	"fmt"

	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

func init() {
	register(func(_ Target, c *Call, _ ops.Cast) []Launch { return []Launch{Cast(c.Out[0], c.In[0])} })
}

// Cast copies a tensor. One of the two must be float32.
func Cast(to, from *plan.Tensor) Launch {
	const threadElements = 8
	kernel := Kernel{Module: "cast", Name: fmt.Sprintf("cast_%v_to_%v", from.Type, to.Type)}
	return newLaunch(kernel, ceilDiv(to.Len(), threadElements*blockThreads), Tensors{to, from}, uint64(to.Len()))
}
