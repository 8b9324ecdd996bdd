package cuda

import (
	"math/bits"

	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

// The launches of kernels/channels.cu.

const (
	// blockChannels makes a block read whole 128-byte lines of each pixel.
	blockChannels = 32
	// A thread takes at least a few pixels, to pay for the merging, and not so
	// many that its plain sum rounds badly.
	leastThreadPixels, mostThreadPixels = 8, 256
	// residentBlocks of blockThreads fill a multiprocessor.
	residentBlocks = 8
	maxGridHeight  = 65535
	tallyLen       = 3
)

// channelOp is the operands of a kernel that works channel by channel.
type channelOp struct {
	ops.Norm
	relu                          bool
	x, dy, stats, affine, dAffine *plan.Tensor
}

// normOp takes the operands of batch norm, or of a gradient of it, from the forward node.
func normOp(forward *node, norm ops.Norm, relu bool, dy, dAffine *plan.Tensor) channelOp {
	return channelOp{norm, relu, forward.In[0], dy, forward.In[1], forward.In[2], dAffine}
}

// walk makes an output of the input's shape.
func (d *Device) walk(n *node, kernel string, op channelOp) []launch {
	n.InPlace = true
	return []launch{d.overChannels(kernel, n.Out[0], op)}
}

// reduce makes an output of one or two values for each channel.
func (d *Device) reduce(n *node, kernel string, out *plan.Tensor, op channelOp) []launch {
	first := d.overChannels(kernel, out, op)
	splits, channels := first.Grid[1], op.Shape.C
	if splits == 1 {
		return []launch{first}
	}
	first.tensors[1] = n.workspace(tallyLen * splits * channels)
	join := newLaunch(kernel+"_join", ceilDiv(channels, blockThreads/warpThreads), first.tensors, first.values)
	join.cost = elementFLOPs * float64(tallyLen*splits*channels)
	return []launch{first, join}
}

func (d *Device) biasGrad(n *node, out, dy *plan.Tensor, shape ops.Shape) []launch {
	return d.reduce(n, "bias_grad", out, channelOp{Norm: ops.Norm{Shape: shape}, dy: dy})
}

func (d *Device) overChannels(kernel string, out *plan.Tensor, op channelOp) launch {
	p, pixels := packsOf(op.Shape.C), op.Shape.Pixels()
	lanes := min(1<<bits.Len(uint(p.count-1)), blockChannels/p.width)
	groups, rounds := ceilDiv(p.count, lanes), ceilDiv(pixels, blockThreads/lanes)
	filling := ceilDiv(residentBlocks*d.properties.Multiprocessors, groups)
	splits := min(max(filling, ceilDiv(rounds, mostThreadPixels)), ceilDiv(rounds, leastThreadPixels), maxGridHeight)

	l := newLaunch(p.kernel(kernel), groups, tensors{out, nil, op.x, op.dy, op.stats, op.affine, op.dAffine}, struct {
		pixels, channels, splits uint32
		lanes                    divisor
		epsilon, varianceScale   float32
		relu                     uint32
	}{uint32(pixels), uint32(op.Shape.C), uint32(splits), divideBy(lanes), op.Epsilon, op.VarianceScale, flag(op.relu)})
	l.Grid[1] = splits
	return l
}
