package cpu

import (
	"slices"

	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

// fusePools folds halving max pools into the convolutions before them. Neither
// the convolution's output nor its gradient is then stored: the pool notes the
// place of each maximum, and the convolution's gradients read the pool's by those.
func fusePools(p *plan.Plan) {
	readers := p.Readers()
	callsReading := func(t *plan.Tensor) (calls []*plan.Call) {
		for _, i := range readers[t] {
			calls = append(calls, &p.Calls[i])
		}
		return calls
	}
	for i := range p.Calls {
		call := &p.Calls[i]
		conv, isConv := opOf[ops.Conv](call)
		if !isConv || call.Out[0].Space != plan.Arena {
			continue
		}
		// These are the pool and then, in training, its gradient and the ReLU's.
		users := callsReading(call.Out[0])
		if !onlyPooled(users) {
			continue
		}
		var gradients []*plan.Call
		if len(users) > 1 {
			gradients = callsReading(users[len(users)-1].Out[0])
		}
		if suitsWinograd(conv.Geometry) || sweepCanPool(conv.Geometry) && !slices.ContainsFunc(gradients, is[ops.ConvInputGrad]) {
			fusePool(call, conv, users, gradients)
		}
	}
	dropAbsorbed(p)
}

func onlyPooled(users []*plan.Call) bool {
	if len(users) == 0 || len(users) > 3 {
		return false
	}
	pool, isPool := opOf[ops.MaxPool](users[0])
	return isPool && pool.Window == halving &&
		(len(users) < 2 || is[ops.MaxPoolGrad](users[1])) && (len(users) < 3 || is[ops.ReLUGrad](users[2]))
}

func fusePool(call *plan.Call, conv ops.Conv, users, gradients []*plan.Call) {
	f, pooled := fused{op: conv, pooled: true}, users[0].Out[0]
	call.Out[0] = pooled
	users[0].Op = nil
	if len(users) > 1 {
		f.places = plan.Scratch(pooled.Len())
		call.Out = append(call.Out, f.places)
		whole, dy := users[len(users)-1].Out[0], users[1].In[1]
		users[1].Op = nil
		if conv.ReLU { // which passes a maximum's gradient if the pool's output is positive
			gate := users[2]
			gate.Op, gate.In = fused{op: ops.ReLUGrad{Dims: pooled.Dims}}, []*plan.Tensor{dy, pooled}
			dy = plan.Scratch(pooled.Len())
			gate.Out[0] = dy
		}
		for _, gradient := range gradients {
			gradient.In[slices.Index(gradient.In, whole)] = dy
			if is[ops.BiasGrad](gradient) {
				gradient.Op = fused{op: ops.BiasGrad{Shape: halved(conv.Out)}}
				continue
			}
			gradient.Op, gradient.In = fused{op: gradient.Op.(fused).op, places: f.places}, append(gradient.In, f.places)
		}
	}
	call.Op = f
}
