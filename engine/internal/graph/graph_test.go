package graph_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/optim"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/reference"
)

type (
	builder = *graph.Builder
	value   = graph.Value
)

var (
	three  = ops.Shape{N: 1, H: 1, W: 1, C: 3}
	images = ops.Shape{N: 2, H: 6, W: 6, C: 3}
	train  = plan.Pass{Mode: plan.Train, Batch: 2}
)

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func small(b builder, x value) value {
	x = b.Conv("conv", x, ops.Square(3, 1, 0), graph.Linear{Outputs: 4, Bias: true})
	x = b.Dropout("drop", b.BatchNorm("norm", x, 1e-3, true), 0.5)
	return b.Dense("head", x, graph.Linear{Outputs: 5})
}

func lower(input ops.Shape, define graph.Definition, pass plan.Pass, precision dtype.Precision) *plan.Plan {
	return must(backend.Program{Model: must(graph.NewModel(input, define)), Precision: precision}.Plan(pass))
}

func callsOf[Op any](p *plan.Plan) []plan.Call {
	return slices.DeleteFunc(slices.Clone(p.Calls), func(c plan.Call) bool { _, is := c.Op.(Op); return !is })
}

// gradients runs the graph itself, on one sample of class 0. Every parameter starts as these values.
func gradients(t *testing.T, define graph.Definition, start []float32) (all [][]float32) {
	model := must(graph.NewModel(three, define))
	machine := reference.Open(backend.Program{Model: model, Optimizer: optim.Config{Kind: optim.SGD}})
	params, grads := make([]float32, model.Sizes.Len(plan.Params)), make([]float32, model.Sizes.Len(plan.Params))
	for _, stored := range model.Stored {
		copy(stored.In(params), start)
	}
	must(0, machine.Write(plan.Params, params))
	must(backend.Do(t.Context(), machine, backend.Work{Samples: 1, Input: make([]float32, 3), Labels: []int32{0}, Step: ops.Step{Scale: 1}}))
	must(0, machine.Read(plan.Grads, grads))
	for _, stored := range model.Stored {
		all = append(all, stored.In(grads))
	}
	return all
}

func wantNear(t *testing.T, got []float32, want ...float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(g float32, w float64) bool { return math.Abs(float64(g)-w) < 1e-6 }) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestParametersThatShareAGradientEachGetIt(t *testing.T) {
	define := func(b builder, _ value) value {
		return b.Add("sum", b.Variable("a", three), b.Variable("b", three), false)
	}
	for _, grad := range gradients(t, define, nil) {
		wantNear(t, grad, -2.0/3, 1.0/3, 1.0/3)
	}
	written := map[int]bool{}
	for _, call := range lower(three, define, plan.Pass{Mode: plan.Train, Batch: 1}, dtype.Full).Calls {
		for _, out := range call.Out {
			if out.Space == plan.Grads {
				written[out.Offset] = true
			}
		}
	}
	if len(written) != 2 {
		t.Errorf("the plan writes gradients at %v", written)
	}
}

// multiples gives x times each factor, as an output of its own.
type multiples struct{ Factors [2]float32 }

func (multiples) Signature() ops.Signature {
	out := ops.Output{Dims: three.Dims()}
	return ops.Signature{In: []ops.Kind{ops.Activation}, Out: []ops.Output{out, out}}
}

func (op multiples) Do(out, in [][]float32) {
	for i, x := range in[0] {
		out[0][i], out[1][i] = op.Factors[0]*x, op.Factors[1]*x
	}
}

func (op multiples) Gradient(b ops.Backward) []ops.Value {
	var dx ops.Value
	for i, dy := range b.Grad {
		switch {
		case dy != nil && dx != nil:
			dx = b.Apply(ops.Add{Dims: three.Dims()}, dx, b.ApplyAll(op, dy)[i])
		case dy != nil:
			dx = b.ApplyAll(op, dy)[i]
		}
	}
	return []ops.Value{dx}
}

func TestGradientsFlowBackFromEachOutputOfAnOp(t *testing.T) {
	for factor, use := range map[float64]func(b builder, outputs []value) value{
		2:     func(_ builder, outputs []value) value { return outputs[0] },
		5:     func(_ builder, outputs []value) value { return outputs[1] },
		2 + 5: func(b builder, outputs []value) value { return b.Add("sum", outputs[0], outputs[1], false) },
		5 + 5: func(b builder, outputs []value) value { return b.Add("sum", outputs[1], outputs[1], false) },
	} {
		define := func(b builder, _ value) value {
			return use(b, b.Apply("both", "multiples", multiples{[2]float32{2, 5}}, b.Variable("x", three)))
		}
		first := math.Exp(factor/8) / (math.Exp(factor/8) + 2) // the softmax of the first logit
		wantNear(t, gradients(t, define, []float32{1.0 / 8})[0], factor*(first-1), factor*(1-first)/2, factor*(1-first)/2)
		calls := callsOf[multiples](lower(three, define, plan.Pass{Mode: plan.Infer, Batch: 1}, dtype.Full))
		if len(calls) != 1 || len(calls[0].Out) != 2 || calls[0].Out[0] == calls[0].Out[1] {
			t.Errorf("the op is lowered to %v", calls)
		}
	}
}

func TestAPlanHoldsWhatItsPassNeedsInOrder(t *testing.T) {
	for mode, want := range map[plan.Mode]string{
		plan.Infer: "Conv BatchNorm Conv Loss",
		plan.Train: "Conv BatchStats BatchNorm Dropout Conv Loss LossGrad ConvFilterGrad ConvInputGrad Dropout " +
			"ReLUGrad BatchNormAffineGrad BatchNormInputGrad BiasGrad ConvFilterGrad",
	} {
		var names []string
		for _, call := range lower(images, small, plan.Pass{Mode: mode, Batch: 2}, dtype.Full).Calls {
			names = append(names, strings.TrimPrefix(fmt.Sprintf("%T", call.Op), "ops."))
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}

func TestAutocastKeepsWeightsStatisticsAndTheLossInFloat32(t *testing.T) {
	for _, precision := range dtype.Precisions() {
		p, storage := lower(images, small, train, precision), precision.Storage()
		conv, filterGrad := callsOf[ops.Conv](p)[0], callsOf[ops.ConvFilterGrad](p)[0]
		for name, c := range map[string]struct {
			tensor *plan.Tensor
			want   dtype.Type
		}{
			"a product's input":  {conv.In[0], storage},
			"its filters":        {conv.In[1], storage},
			"its bias":           {conv.In[2], dtype.F32},
			"its output":         {conv.Out[0], storage},
			"a filter gradient":  {filterGrad.Out[0], dtype.F32},
			"a norm's statistic": {callsOf[ops.BatchStats](p)[0].Out[0], dtype.F32},
			"the logits":         {callsOf[ops.Loss](p)[0].In[0], dtype.F32},
			"the labels":         {callsOf[ops.Loss](p)[0].In[1], dtype.I32},
		} {
			if c.tensor.Type != c.want {
				t.Errorf("in %v, %s is %v", precision, name, c.tensor.Type)
			}
		}
		wantCasts, wantSpace := 0, plan.Params
		if storage.IsHalf() { // of the input, the logits and their gradient
			wantCasts, wantSpace = 3, plan.HalfParams
		}
		if casts := len(callsOf[ops.Cast](p)); casts != wantCasts || conv.In[1].Space != wantSpace {
			t.Errorf("in %v there are %d casts, and the filters are in space %d", precision, casts, conv.In[1].Space)
		}
	}
}

func TestLayersCountTheirParametersAndFLOPs(t *testing.T) {
	model := must(graph.NewModel(images, small))
	const convFLOPs, denseFLOPs = 2 * (4 * 4 * 4) * (3 * 3 * 3), 2 * 5 * 64
	conv, dense := model.Layers[0], model.Layers[3]
	if model.Parameters() != 4*27+4+2*4+5*64 || model.Logits != 5 || conv.ForwardFLOPs != convFLOPs ||
		conv.TrainFLOPs != 2*convFLOPs || dense.TrainFLOPs != 3*denseFLOPs {
		t.Errorf("got %d parameters in %+v", model.Parameters(), model.Layers)
	}
	norm := callsOf[ops.BatchNorm](lower(images, small, train, dtype.Full))[0].Op.(ops.BatchNorm)
	if want := float32(31.0 / 32); norm.VarianceScale != want {
		t.Errorf("over 32 pixels the variance is scaled by %v, not %v", norm.VarianceScale, want)
	}
}

func TestAFaultAlongOneAxisIsEnough(t *testing.T) {
	for _, axis := range [][2]int{{1, 0}, {0, 1}} {
		window := func(size, pad int) ops.Window {
			return ops.Window{Height: 1 + axis[0]*(size-1), Width: 1 + axis[1]*(size-1), StrideH: 1, StrideW: 1, PadH: axis[0] * pad, PadW: axis[1] * pad}
		}
		for want, define := range map[string]graph.Definition{
			"kernel is larger": func(b builder, x value) value { return b.Conv("bad", x, window(7, 0), graph.Linear{Outputs: 1}) },
			"more than half":   func(b builder, x value) value { return b.MaxPool("bad", x, window(3, 2)) },
			"branches have":    func(b builder, x value) value { return b.Concat("bad", x, b.MaxPool("pool", x, window(3, 0))) },
		} {
			if _, err := graph.NewModel(images, define); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("along %v: got %v, want %q", axis, err, want)
			}
		}
	}
}

func TestAFaultNamesItsLayer(t *testing.T) {
	for want, define := range map[string]graph.Definition{
		"kernel is larger":  func(b builder, x value) value { return b.Conv("bad", x, ops.Square(9, 1, 1), graph.Linear{Outputs: 1}) },
		"more than half":    func(b builder, x value) value { return b.MaxPool("bad", x, ops.Square(3, 1, 2)) },
		"have shapes":       func(b builder, x value) value { return b.Add("bad", x, b.GlobalPool("pool", x), false) },
		"branches have":     func(b builder, x value) value { return b.Concat("bad", x, b.GlobalPool("pool", x)) },
		"tensor is too lar": func(b builder, x value) value { return b.Dense("bad", x, graph.Linear{Outputs: 20_000_000}) },
	} {
		_, err := graph.NewModel(images, func(b builder, x value) value { return small(b, define(b, x)) })
		if fault, ok := errors.AsType[*graph.LayerError](err); !ok || fault.Name != "bad" || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	// A kernel may just cover the padded input, and a pool's padding may be half of its size.
	must(graph.NewModel(images, func(b builder, x value) value {
		return b.MaxPool("pool", b.Conv("conv", x, ops.Square(8, 1, 1), graph.Linear{Outputs: 1}), ops.Square(2, 1, 1))
	}))
}
