package cpu

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/conform"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/reference"
)

var networks = flag.Int("networks", 16, "how many random networks to compare with the reference")

// dice draws a network. The seeds are fixed, since with about one in 200 a ReLU tips the other way by rounding.
type dice struct{ *rand.Rand }

func (d dice) between(low, high int) int { return low + d.IntN(high-low+1) }

func (d dice) flip() bool { return d.IntN(2) == 0 }

func (d dice) linear(outputs int) graph.Linear {
	return graph.Linear{Outputs: outputs, Bias: d.flip(), ReLU: d.flip()}
}

// window fits a shape. Half are Winograd's.
func (d dice) window(s ops.Shape) ops.Window {
	w := ops.Square(3, 1, d.IntN(3))
	if d.flip() {
		w = ops.Window{
			Height: d.between(1, 4), Width: d.between(1, 4),
			StrideH: d.between(1, 2), StrideW: d.between(1, 2), PadH: d.IntN(2), PadW: d.IntN(2),
		}
	}
	w.Height, w.Width = min(w.Height, s.H+2*w.PadH), min(w.Width, s.W+2*w.PadW)
	return w
}

// sameShape adds layers that keep a shape.
func (d dice) sameShape(b *graph.Builder, name string, x graph.Value) graph.Value {
	pad := d.IntN(2)
	switch d.IntN(5) {
	case 0:
		return b.Dropout(name, x, 0.25)
	case 1:
		return b.MaxPool(name, x, ops.Square(3, 1, 1))
	case 2:
		x = b.Conv(name+" before", x, ops.Square(2*pad+1, 1, pad), d.linear(x.Shape.C))
		return b.BatchNorm(name, x, 0.1, d.flip())
	default:
		return b.Conv(name, x, ops.Square(2*pad+1, 1, pad), d.linear(x.Shape.C))
	}
}

// block adds layers. Those that branch give a tensor several readers.
func (d dice) block(b *graph.Builder, name string, x graph.Value) graph.Value {
	conv := func() graph.Value { return b.Conv(name, x, d.window(x.Shape), d.linear(d.between(14, 40))) }
	halve := func(suffix string, x graph.Value) graph.Value {
		if min(x.Shape.H, x.Shape.W) < 2 {
			return b.Dropout(name+suffix, x, 0.5)
		}
		return b.MaxPool(name+suffix, x, halving)
	}
	switch d.IntN(8) {
	case 0:
		return conv()
	case 1:
		return halve(" pool", conv())
	case 2:
		x = conv()
		return b.Add(name+" sum", halve(" pool", x), halve(" other", d.sameShape(b, name+" side", x)), d.flip())
	case 3:
		return b.Add(name+" sum", x, d.sameShape(b, name, x), d.flip())
	case 4:
		y := d.sameShape(b, name, x)
		return b.Add(name+" sum", b.Add(name+" inner", y, d.sameShape(b, name+" side", y), d.flip()), x, d.flip())
	case 5:
		return b.Concat(name+" join", d.sameShape(b, name, x), x)
	default:
		return d.sameShape(b, name, x)
	}
}

func randomNetwork(t *testing.T, seed uint64) backend.Program {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	input := ops.Shape{N: d.between(3, 5), H: d.between(6, 18), W: d.between(6, 18), C: d.between(1, 26)}
	return programOf(t, input, func(b *graph.Builder, x graph.Value) graph.Value {
		d := dice{rand.New(rand.NewPCG(seed, 1))} // each pass builds the graph anew
		for i := range d.between(2, 4) {
			x = d.block(b, fmt.Sprint("block ", i), x)
		}
		return b.Dense("head", x, graph.Linear{Outputs: 8})
	})
}

// exercise returns the logits and gradients of steps and predictions on whole and short batches.
func exercise(t *testing.T, b backend.Backend, program backend.Program) (seen [][]float32) {
	whole := prepare(t, b, program)
	read := func(space plan.Space, length int) {
		seen = append(seen, make([]float32, length))
		must(t, b.Read(space, seen[len(seen)-1]))
	}
	samples := whole.Samples
	passes := []plan.Pass{{Batch: samples}, {Mode: plan.Infer, Batch: samples}, {Batch: samples - 1}, {Mode: plan.Infer, Batch: 1}}
	for _, pass := range passes {
		work := whole
		work.Mode, work.Samples, work.Labels = pass.Mode, pass.Batch, whole.Labels[:pass.Batch]
		work.Input = slices.Clip(whole.Input[:pass.Batch*program.Model.Input.SampleLen()])
		must(t, b.Submit(context.Background(), work))
		read(plan.Logits, 8*pass.Batch)
		if pass.Mode == plan.Train {
			read(plan.Grads, program.Model.Sizes.Len(plan.Params))
		}
	}
	must(t, b.Close())
	return seen
}

func TestRandomNetworks(t *testing.T) {
	for seed := range uint64(*networks) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			program := randomNetwork(t, seed)
			want := exercise(t, reference.Open(program), program)
			for _, device := range All([]int{1, 3, 64, 200}[seed%4]) {
				b, err := device.Open(t.Context(), program)
				must(t, err)
				for i, got := range exercise(t, b, program) {
					if d := conform.Distance(got, want[i]); d > conform.Tolerance {
						t.Errorf("%s: reading %d is off by %.2g", device.Info().Kernels, i+1, d)
						break
					}
				}
			}
		})
	}
}
