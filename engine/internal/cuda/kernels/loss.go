package kernels

import "gpubench-tui/engine/internal/ops"

func init() { register(loss) }

// loss has the output of ops.LossGrad as its third, in training.
func loss(_ Target, c *Call, op ops.Loss) []Launch {
	name, blockSamples := "cross_entropy", blockThreads/warpThreads
	if op.Logits == 1 {
		name, blockSamples = "binary_cross_entropy", blockThreads
	}
	pointers := append(Tensors{c.Out[0], c.Out[1], c.Workspace(2 * op.Samples), c.optionalOut(2)}, c.In...)
	values := struct{ samples, classes uint32 }{uint32(op.Samples), uint32(op.Logits)}
	return []Launch{
		newLaunch(Kernel{Module: "loss", Name: name}, ceilDiv(op.Samples, blockSamples), pointers, values),
		newLaunch(Kernel{Module: "loss", Name: "sum_scores"}, 1, pointers, values),
	}
}
