package cpu

import (
	"gpubench-tui/engine/internal/cpu/kernel"
	"gpubench-tui/engine/internal/optim"
	"gpubench-tui/engine/internal/plan"
)

var optimizerKernels = map[optim.Kind]kernel.Kernel{
	optim.SGD: kernel.SGD, optim.RMSprop: kernel.RMSprop, optim.Adadelta: kernel.Adadelta, optim.Adam: kernel.Adam,
}

// updatePhase returns the optimizer's update of all the parameters.
func updatePhase(config optim.Config, params int) phase {
	pieces, k := cut{params, taskLen}, optimizerKernels[config.Kind]
	return phase{layer: "optimizer", op: config, tasks: pieces.pieces(), do: func(w *worker, task int) {
		first, length := pieces.piece(task)
		part := func(space plan.Space, slot int) kernel.Matrix {
			return matrix(w.machine.spaces[space][slot*params+first:], 0)
		}
		w.With(kernel.Scalars{
			kernel.ScalarStep: w.machine.rates.Step, kernel.ScalarRoot: w.machine.rates.Root,
			kernel.ScalarMomentum: config.Momentum, kernel.ScalarDecay: config.Decay, kernel.ScalarEpsilon: config.Epsilon,
		})
		w.Run(k, 1, length, part(plan.Params, 0), part(plan.Grads, 0),
			part(plan.Optimizer, 0), part(plan.Optimizer, config.Slots()-1))
	}}
}
