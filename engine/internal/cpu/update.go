package cpu

import (
	"gpubench-tui/engine/internal/cpu/kernel"
	"gpubench-tui/engine/internal/optim"
	"gpubench-tui/engine/internal/plan"
)

var optimizerKernels = map[optim.Kind]kernel.Kernel{
	optim.SGD: kernel.SGD, optim.RMSprop: kernel.RMSprop, optim.Adadelta: kernel.Adadelta, optim.Adam: kernel.Adam,
}

// updatePhases returns the optimizer's update of all the parameters, after the phases that find how far to clip.
func updatePhases(config optim.Config, params int) (phases []phase) {
	pieces, k, gain := cut{params, taskLen}, optimizerKernels[config.Kind], float32(1)
	add := func(tasks int, do func(w *worker, task int)) {
		phases = append(phases, phase{layer: "optimizer", op: config, tasks: tasks, do: do})
	}
	if config.Clip > 0 {
		squares := make([]float32, pieces.pieces())
		add(len(squares), func(w *worker, task int) {
			first, length := pieces.piece(task)
			grads := matrix(w.machine.spaces[plan.Grads][first:], 0)
			w.Run(kernel.Dot, 1, length, matrix(squares[task:], 0), grads, grads)
		})
		add(1, func(*worker, int) { gain = config.ClipGain(sumOf(squares)) })
	}
	update := func(w *worker, first, length int, shrink float32) {
		part := func(space plan.Space, slot int) kernel.Matrix {
			return matrix(w.machine.spaces[space][slot*params+first:], 0)
		}
		w.With(kernel.Scalars{
			kernel.ScalarStep: w.machine.rates.Step, kernel.ScalarRoot: w.machine.rates.Root,
			kernel.ScalarMomentum: config.Momentum, kernel.ScalarDecay: config.Decay, kernel.ScalarEpsilon: config.Epsilon,
			kernel.ScalarGain: gain, kernel.ScalarShrink: shrink,
		})
		w.Run(k, 1, length, part(plan.Params, 0), part(plan.Grads, 0),
			part(plan.Optimizer, 0), part(plan.Optimizer, config.Slots()-1))
	}
	add(pieces.pieces(), func(w *worker, task int) {
		first, length := pieces.piece(task)
		decayed := min(max(config.Decayed-first, 0), length)
		update(w, first, decayed, w.machine.rates.Shrink)
		update(w, first+decayed, length-decayed, 0)
	})
	return phases
}
