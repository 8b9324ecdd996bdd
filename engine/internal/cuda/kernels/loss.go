package kernels

import (
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

func init() { register(loss) }

// loss has the output of ops.LossGrad as its third, in training.
func loss(_ Target, c *Call, op ops.Loss) []Launch {
	name, blockSamples := "cross_entropy", blockThreads/warpThreads
	if op.Logits == 1 {
		name, blockSamples = "binary_cross_entropy", blockThreads
	}
	scores := c.Workspace(2 * op.Samples)
	pointers := append(Tensors{nil, nil, scores, c.optionalOut(2)}, c.In...)
	return []Launch{
		newLaunch(Kernel{Module: "loss", Name: name}, ceilDiv(op.Samples, blockSamples), pointers, [2]uint32{uint32(op.Samples), uint32(op.Logits)}),
		sumScores(c.Out[0], c.Out[1], scores, c.In[2], op.Samples),
	}
}

// sumScores adds up pairs of a loss and a count of right answers.
func sumScores(loss, correct, scores, step *plan.Tensor, samples int) Launch {
	return newLaunch(Kernel{Module: "loss", Name: "sum_scores"}, 1, Tensors{loss, correct, scores, nil, nil, nil, step, nil}, [2]uint32{uint32(samples)})
}
