package tune

import (
	"math"

	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

// fill gives a tensor the random values that are valid for one of a problem's inputs.
func (p *problem) fill(t *plan.Tensor, input int) kernels.Launch {
	var centre, spread float32 = 0, 1
	switch {
	case t.Type == dtype.I32:
		spread = float32(integersBelow(p.op))
	case !p.isProduct && !t.Type.IsHalf(): // it may hold variances, which must be positive
		centre, spread = 1, 0.5
	}
	switch op := p.op.(type) {
	case ops.BatchNormInputGrad: // its last input holds sums over the pixels, which it divides by their number
		if input == len(p.in)-1 {
			centre, spread = 0, float32(op.Shape.Pixels())
		}
	case ops.Attention, ops.CachedAttention: // with scores near 0, a late token's output would be too small to show a mistake
		centre, spread = 0, 2
	case ops.AttentionGrad: // its random log sums do not bound the weights, so larger scores would overflow fp16
		centre, spread = 0, 1
	case kernels.MatVec: // sums of about 1 hide neither the bias nor the bend of an activation
		if input == 1 {
			spread = float32(3 / math.Sqrt(float64(op.Depth)))
		}
	}
	return kernels.Fill(t, input, centre, spread)
}

// integersBelow bounds an op's tokens or, in a max pool's gradient, the places of the maxima.
func integersBelow(op any) int {
	switch op := op.(type) {
	case ops.Embed:
		return op.Vocabulary
	case ops.EmbedGrad:
		return op.Vocabulary
	case kernels.TokenLoss:
		return op.Vocabulary
	}
	return 4
}

// stepFor returns a step at the last position that an op can take, where it has the most to do.
func stepFor(op any) ops.Step {
	step := ops.Step{Number: 3, First: 2, Scale: 1}
	switch op := op.(type) {
	case ops.Embed:
		step.Position = uint32(op.Stride - op.Length)
	case ops.CachedAttention:
		if op.Length == 1 {
			step.Position = uint32(op.Capacity - 1)
		}
	}
	return step
}
