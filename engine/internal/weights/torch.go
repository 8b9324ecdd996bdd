package weights

import (
	"iter"

	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
)

// entry is one tensor of a PyTorch state dict, as a view of our weights.
type entry struct {
	name   string
	shape  []uint64
	values []float32
	// layout is the NHWC shape of values. PyTorch holds them as NCHW.
	layout ops.Shape
}

func (w Weights) entries() []entry {
	var entries []entry
	for _, stored := range w.model.Stored {
		values, s := w.values(stored), stored.Shape
		vectors := func(names ...string) {
			for i, name := range names {
				entries = append(entries, entry{
					stored.Layer + "." + name, []uint64{uint64(s.N)}, values[i*s.N:][:s.N], ops.Shape{N: s.N, H: 1, W: 1, C: 1},
				})
			}
		}
		switch stored.Role {
		case graph.Bias:
			vectors("bias")
		case graph.Affine:
			vectors("weight", "bias")
		case graph.RunningStats:
			vectors("running_mean", "running_var")
		case graph.DenseWeights:
			entries = append(entries, entry{stored.Layer + ".weight", []uint64{uint64(s.N), uint64(s.SampleLen())}, values, s})
		default:
			shape := []uint64{uint64(s.N), uint64(s.C), uint64(s.H), uint64(s.W)}
			entries = append(entries, entry{stored.Layer + ".weight", shape, values, s})
		}
	}
	return entries
}

// inTorchOrder yields the values, numbered, in the order in which PyTorch holds them.
func (e entry) inTorchOrder() iter.Seq2[int, *float32] {
	return func(yield func(int, *float32) bool) {
		place, s := 0, e.layout
		for n := range s.N {
			for c := range s.C {
				for pixel := range s.H * s.W {
					if !yield(place, &e.values[n*s.SampleLen()+pixel*s.C+c]) {
						return
					}
					place++
				}
			}
		}
	}
}
