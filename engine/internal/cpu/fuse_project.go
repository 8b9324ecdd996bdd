package cpu

import (
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

// fuseProjections folds GELU, its gradient and the biases' gradients into a language model's
// dense layers. In its plans, each of those is the call next to the one that takes it in.
func fuseProjections(p *plan.Plan) {
	for i := 1; i < len(p.Calls); i++ {
		before, call := &p.Calls[i-1], &p.Calls[i]
		f, _ := before.Op.(fused)
		switch {
		case is[ops.Conv](before) && is[ops.GELU](call) && call.In[0] == before.Out[0]:
			f.activated = call.Out[0]
			before.Op, before.Out, call.Op = f, append(before.Out, f.activated), nil
		case is[ops.ConvInputGrad](before) && is[ops.GELUGrad](call) && call.In[0] == before.Out[0]:
			f.activated = call.In[1]
			absorb(call, before, f, f.activated)
		case is[ops.BiasGrad](before) && is[ops.ConvFilterGrad](call) && call.In[1] == before.In[0]:
			f = call.Op.(fused)
			f.biasSums = before.Out[0]
			call.Op, call.Out, before.Op = f, append(call.Out, f.biasSums), nil
		}
	}
	dropAbsorbed(p)
}
