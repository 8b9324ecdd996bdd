package cpu

import (
	"math"
	"slices"
	"testing"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

func TestANaNInAnyWeightsReachesTheLoss(t *testing.T) {
	for _, program := range []backend.Program{everyOp(t), programOf(t, ops.Shape{N: 3, H: 65, W: 65, C: 2}, predicting)} {
		for _, device := range All(2) {
			m, work := openTraining(t, device, program)
			params, running := slices.Clone(m.spaces[plan.Params]), slices.Clone(m.spaces[plan.Running])
			for _, stored := range program.Model.Stored {
				for _, work.Mode = range []plan.Mode{plan.Infer, plan.Train} {
					if stored.Space != plan.Params && work.Mode == plan.Train {
						continue
					}
					must(t, m.Write(plan.Params, params))
					must(t, m.Write(plan.Running, running))
					stored.In(m.spaces[stored.Space])[stored.Len()-1] = float32(math.NaN())
					must(t, m.Submit(t.Context(), work))
					if loss := m.spaces[plan.Results][plan.ResultLoss]; !math.IsNaN(float64(loss)) {
						t.Errorf("%s, mode %d: with a NaN in %s, the loss is %v", device.Info().Kernels, work.Mode, stored.Layer, loss)
					}
				}
			}
		}
	}
}

// A max pool passes over a NaN that is not first in its window. The input that
// made it still spoils the gradient of the filters, and so the next loss.
func TestALoneNaNBeforeAMaxPoolShowsByTheNextStep(t *testing.T) {
	for name, c := range map[string]struct {
		input  ops.Shape
		window ops.Window
	}{
		"fused":    {ops.Shape{N: 2, H: 8, W: 8, C: 2}, ops.Square(1, 1, 0)},
		"apart":    {ops.Shape{N: 2, H: 8, W: 8, C: 2}, ops.Square(1, 1, 2)},
		"Winograd": {ops.Shape{N: 4, H: 16, W: 16, C: 24}, ops.Square(3, 1, 1)},
	} {
		program := programOf(t, c.input, func(b *graph.Builder, x graph.Value) graph.Value {
			return b.Dense("head", thenHalved(convLayer(c.window, 24))(b, x), graph.Linear{Outputs: 8})
		})
		for _, device := range All(2) {
			m, work := openTraining(t, device, program)
			spoiled := work
			spoiled.Input = slices.Clone(work.Input)
			spoiled.Input[len(work.Input)-1] = float32(math.NaN())
			must(t, m.Submit(t.Context(), spoiled))
			must(t, m.Submit(t.Context(), work))
			if loss := m.outcomes[1].Loss; !math.IsNaN(float64(loss)) {
				t.Errorf("%s, %s: the next loss is %v", device.Info().Kernels, name, loss)
			}
		}
	}
}
