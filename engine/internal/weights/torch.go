package weights

import (
	"iter"
	"strings"

	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/presets"
)

// entry is one tensor of a PyTorch state dict, and its place among our weights.
type entry struct {
	name  string
	shape []uint64
	space plan.Space
	first int
	// layout is the NHWC shape of our values. PyTorch holds them as NCHW.
	layout ops.Shape
	// absent marks a bias that Hugging Face's model has and ours does not. It has no place, and is zero in a file.
	absent bool
	// tiedName is the other name of a table that the head shares.
	tiedName string
}

const headName = "lm_head.weight"

func entries(model *graph.Model) []entry {
	var all []entry
	for _, stored := range model.Stored {
		s := stored.Shape
		next := stored.Offset / plan.WordBytes
		add := func(name string, layout ops.Shape, dims ...int) {
			e := entry{name: name, space: stored.Space, first: next, layout: layout}
			for _, length := range dims {
				e.shape = append(e.shape, uint64(length))
			}
			all, next = append(all, e), next+layout.Len()
		}
		vectors := func(names ...string) {
			for _, name := range names {
				for layer, rows := range parts(model, stored) {
					add(layer+"."+name, ops.Shape{N: rows, H: 1, W: 1, C: 1}, rows)
				}
			}
		}
		gpt2 := model.Transformer != nil && model.Transformer.Family == presets.GPT2
		switch {
		case stored.Role == graph.Bias:
			vectors("bias")
		case stored.Role == graph.Gain:
			vectors("weight")
		case stored.Role == graph.Affine:
			vectors("weight", "bias")
		case stored.Role == graph.RunningStats:
			vectors("running_mean", "running_var")
		case stored.Role == graph.DenseWeights && gpt2: // a Conv1D, which is [in, out]
			add(stored.Layer+".weight", ops.Shape{N: 1, H: 1, W: s.N, C: s.C}, s.C, s.N)
		case stored.Role == graph.DenseWeights || stored.Role == graph.Embedding:
			for layer, rows := range parts(model, stored) {
				add(layer+".weight", ops.Shape{N: rows, H: s.H, W: s.W, C: s.C}, rows, s.SampleLen())
			}
		default:
			add(stored.Layer+".weight", s, s.N, s.C, s.H, s.W)
		}
		if gpt2 && !model.Transformer.Bias && stored.Role != graph.Embedding {
			add(stored.Layer+".bias", ops.Shape{N: s.N, H: 1, W: 1, C: 1}, s.N)
			all[len(all)-1].absent = true
		}
	}
	if model.Transformer != nil && model.Transformer.Tied {
		all[0].tiedName = headName
	}
	return all
}

// parts yields the layers of PyTorch's that one of ours stands for, each with its count of outputs.
func parts(model *graph.Model, stored graph.Stored) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		t, outputs := model.Transformer, stored.Shape.N
		if block, fused := strings.CutSuffix(stored.Layer, "qkv_proj"); fused && t != nil {
			keys := (outputs - t.Width) / 2
			_ = yield(block+"q_proj", t.Width) && yield(block+"k_proj", keys) && yield(block+"v_proj", keys)
		} else if block, fused := strings.CutSuffix(stored.Layer, "gate_up_proj"); fused && t != nil {
			_ = yield(block+"gate_proj", outputs/2) && yield(block+"up_proj", outputs/2)
		} else {
			yield(stored.Layer, outputs)
		}
	}
}

// in returns the entry's part of its space.
func (e entry) in(space []float32) []float32 { return space[e.first:][:e.layout.Len()] }

// reordered says whether PyTorch holds the values in another order than we do.
func (e entry) reordered() bool { return e.layout.C > 1 && e.layout.H*e.layout.W > 1 }

// places yields where we hold each of count values, which PyTorch holds from first on.
func (e entry) places(first, count int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		pixels, channels := e.layout.H*e.layout.W, e.layout.C
		for i := 0; i < count; {
			plane, pixel := (first+i)/pixels, (first+i)%pixels
			start := plane/channels*pixels*channels + plane%channels
			for ; pixel < pixels && i < count; pixel, i = pixel+1, i+1 {
				if !yield(i, start+pixel*channels) {
					return
				}
			}
		}
	}
}
