package cpu

import (
	"slices"

	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

// fused is an op with what follows it while its output is still in cache.
type fused struct {
	op     any
	addend *plan.Tensor // is added to the output
	gate   *plan.Tensor // is a ReLU's output: the result is zero unless it is positive
}

// fuse makes every call's op a fused, and folds sums of gradients and ReLU
// gradients into the calls that produce their inputs.
func fuse(p *plan.Plan) {
	readers := p.Readers()
	producers := make(map[*plan.Tensor]*plan.Call) // of the tensors that one call alone needs
	for i := range p.Calls {
		call := &p.Calls[i]
		op := call.Op
		call.Op = fused{op: op}
		switch op := op.(type) {
		case ops.ReLUGrad:
			foldGate(call, producers[call.In[0]], call.In[1])
		case ops.Add:
			if !op.ReLU && !foldAddend(call, producers[call.In[1]], call.In[0]) {
				foldAddend(call, producers[call.In[0]], call.In[1])
			}
		}
		if out := call.Out[0]; out.Space == plan.Arena && len(readers[out]) == 1 {
			producers[out] = call
		}
	}
	p.Calls = slices.DeleteFunc(p.Calls, func(call plan.Call) bool { return call.Op == nil })
}

func foldGate(call, producer *plan.Call, gate *plan.Tensor) {
	if producer == nil {
		return
	}
	f := producer.Op.(fused)
	var takesGate bool
	switch f.op.(type) {
	case ops.ConvInputGrad, ops.Add, ops.Dropout, ops.Slice:
		takesGate = true
	case ops.MaxPoolGrad:
		takesGate = producer.In[0] == gate
	}
	if takesGate && f.gate == nil {
		f.gate = gate
		absorb(call, producer, f, gate)
	}
}

func foldAddend(call, producer *plan.Call, addend *plan.Tensor) bool {
	if producer == nil {
		return false
	}
	f := producer.Op.(fused)
	if _, takesAddend := f.op.(ops.ConvInputGrad); !takesAddend || f.addend != nil || f.gate != nil {
		return false
	}
	f.addend = addend
	absorb(call, producer, f, addend)
	return true
}

// absorb makes call do its producer's work too, and marks that for removal.
func absorb(call, producer *plan.Call, f fused, extra *plan.Tensor) {
	call.Layer, call.Op, call.In = producer.Layer, f, slices.Concat(producer.In, []*plan.Tensor{extra})
	producer.Op = nil
}
