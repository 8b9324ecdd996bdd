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
	norm   *folded      // is applied to a convolution's output, before any addend
	// pooled says that a convolution's output is halved by a max pool, which
	// notes places for the convolution's gradients to read.
	pooled bool
	places *plan.Tensor
	// activated is the output of a GELU that follows a dense layer or, for the layer's input gradient, the input of one before it.
	activated *plan.Tensor
	// biasSums is the gradient of a dense layer's bias, which that of its weights works out on the way.
	biasSums *plan.Tensor
}

// opOf returns a call's op, if it is of one type.
func opOf[Op any](call *plan.Call) (Op, bool) {
	f, _ := call.Op.(fused) // an absorbed call has none
	op, ok := f.op.(Op)
	return op, ok
}

func is[Op any](call *plan.Call) bool {
	_, ok := opOf[Op](call)
	return ok
}

func dropAbsorbed(p *plan.Plan) {
	p.Calls = slices.DeleteFunc(p.Calls, func(call plan.Call) bool { return call.Op == nil })
}

// fuse makes every call's op a fused, and folds pools, sums, ReLU gradients and
// prediction's batch norms into the calls that produce their inputs.
func fuse(p *plan.Plan) {
	for i := range p.Calls {
		p.Calls[i].Op = fused{op: p.Calls[i].Op}
	}
	fusePools(p)
	readers := p.Readers()
	producers := make(map[*plan.Tensor]*plan.Call) // of the tensors that one call alone needs
	for i := range p.Calls {
		call := &p.Calls[i]
		switch op := call.Op.(fused).op.(type) {
		case ops.BatchNorm:
			if p.Pass.Mode == plan.Infer {
				foldBatchNorm(call, producers[call.In[0]], op)
			}
		case ops.ReLUGrad:
			foldGate(call, producers[call.In[0]], call.In[1])
		case ops.Add:
			if !foldAddend(call, producers[call.In[1]], call.In[0], op.ReLU) {
				foldAddend(call, producers[call.In[0]], call.In[1], op.ReLU)
			}
		}
		if out := call.Out[0]; out.Space == plan.Arena && len(readers[out]) == 1 {
			producers[out] = call
		}
	}
	dropAbsorbed(p)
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

// linear returns a forward convolution whose sums nothing has yet bent, ending it with a ReLU if asked.
func linear(producer *plan.Call, relu bool) (fused, bool) {
	f := producer.Op.(fused)
	conv, isConv := f.op.(ops.Conv)
	if !isConv || conv.ReLU || f.pooled || f.addend != nil {
		return f, false
	}
	conv.ReLU = relu
	f.op = conv
	return f, true
}

func foldBatchNorm(call, producer *plan.Call, op ops.BatchNorm) {
	if producer == nil {
		return
	}
	if f, ok := linear(producer, op.ReLU); ok && f.norm == nil {
		f.norm = &folded{op.Norm, call.In[1], call.In[2]}
		absorb(call, producer, f, call.In[1:]...)
	}
}

func foldAddend(call, producer *plan.Call, addend *plan.Tensor, relu bool) bool {
	if producer == nil {
		return false
	}
	f, ok := linear(producer, relu)
	if ok = ok || (is[ops.ConvInputGrad](producer) || is[ops.LayerNormGrad](producer)) && !relu && f.addend == nil && f.gate == nil; ok {
		f.addend = addend
		absorb(call, producer, f, addend)
	}
	return ok
}

// absorb makes call do its producer's work too, and marks that for removal.
func absorb(call, producer *plan.Call, f fused, extra ...*plan.Tensor) {
	call.Layer, call.Op, call.In = producer.Layer, f, slices.Concat(producer.In, extra)
	call.Out = append(call.Out, producer.Out[1:]...)
	producer.Op = nil
}
