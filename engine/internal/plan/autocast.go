package plan

import (
	"slices"

	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
)

// Autocast turns a fresh float32 plan into one of another precision. Each
// operand takes the type that its op's signature asks for. Weights are read from
// their half copy, and any other tensor of the wrong type is cast, once.
// What lies outside the arena and the cache keeps its type, so the caller sees only float32.
func (p *Plan) Autocast(precision dtype.Precision) {
	if precision.Storage().IsHalf() {
		p.Sizes[HalfParams] = p.Sizes[Params] / 2
		p.halveCache(precision.Storage())
	}
	calls := p.Calls
	p.Calls = nil
	twins := make(map[*Tensor]*Tensor) // the same values in the other type
	for _, call := range calls {
		if _, isCast := call.Op.(ops.Cast); isCast {
			p.Calls = append(p.Calls, call)
			continue
		}
		signature := call.Op.(ops.Op).Signature()
		for i, in := range call.In {
			want := signature.In[i].Type(precision)
			if in.Type == want {
				continue
			}
			switch {
			case twins[in] != nil:
			case in.Space == Params:
				twins[in] = in.HalfCopy(want)
			default:
				twins[in] = New(want, in.Dims...)
				p.Calls = append(p.Calls, Cast(call.Layer, twins[in], in))
			}
			call.In[i] = twins[in]
		}
		var casts []Call
		for i, out := range call.Out {
			switch want := signature.Out[i].Kind.Type(precision); {
			case out.Space == Arena:
				out.Type = want
			case out.Type != want:
				twins[out] = New(want, out.Dims...)
				call.Out[i], casts = twins[out], append(casts, Cast(call.Layer, out, twins[out]))
			}
		}
		p.Calls = append(append(p.Calls, call), casts...)
	}
}

func (p *Plan) halveCache(half dtype.Type) {
	p.Sizes[Cache] /= 2
	for _, call := range p.Calls {
		for _, tensor := range slices.Concat(call.In, call.Out) {
			if tensor.Space == Cache && tensor.Type != half {
				tensor.Type, tensor.Offset = half, tensor.Offset/2
			}
		}
	}
}
