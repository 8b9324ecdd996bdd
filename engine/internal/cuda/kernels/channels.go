package kernels

import (
	"math/bits"

	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

// NormAdd is the end of a residual block: a batch norm, the sum with the shortcut, and
// an optional ReLU. Its inputs are x, the shortcut, the statistics and the affine parameter.
type NormAdd struct {
	ops.Norm
	ReLU bool
}

func init() {
	register(func(t Target, c *Call, op ops.BiasGrad) []Launch { return t.biasGrad(c, c.Out[0], c.In[0], op.Shape) })
	register(func(t Target, c *Call, op ops.BatchStats) []Launch {
		return t.reduce(c, "batch_stats", c.Out[0], channelOp{Norm: ops.Norm{Shape: op.Shape}, x: c.In[0]})
	})
	register(func(t Target, c *Call, op ops.BatchNorm) []Launch {
		return t.normalise(c, "batch_norm", channelOp{Norm: op.Norm, relu: op.ReLU, x: c.In[0], stats: c.In[1], affine: c.In[2]})
	})
	register(func(t Target, c *Call, op NormAdd) []Launch {
		return t.normalise(c, "batch_norm_add", channelOp{Norm: op.Norm, relu: op.ReLU, x: c.In[0], dy: c.In[1], stats: c.In[2], affine: c.In[3]})
	})
	// It has the affine parameter as a fourth input, to find where the norm's ReLU was open.
	register(func(t Target, c *Call, op ops.BatchNormAffineGrad) []Launch {
		return t.reduce(c, "affine_grad", c.Out[0], channelOp{Norm: op.Norm, relu: c.Rectified, x: c.In[0], stats: c.In[1], dy: c.In[2], affine: c.In[3]})
	})
	register(func(t Target, c *Call, op ops.BatchNormInputGrad) []Launch {
		return t.normalise(c, "batch_norm_grad", channelOp{
			Norm: op.Norm, relu: c.Rectified, dy: c.In[0], x: c.In[1], stats: c.In[2], affine: c.In[3], dAffine: c.In[4],
		})
	})
}

const (
	// A block reads whole cache lines of each pixel.
	lineBytes = 128
	// A thread takes at least a few pixels, to pay for the merging, and not so
	// many that its plain sum rounds badly.
	leastThreadPixels, mostThreadPixels = 8, 256
	// residentBlocks of blockThreads fill a multiprocessor.
	residentBlocks = 8
	maxGridHeight  = 65535
	tallyWords     = 3
	// This many packs of channels fill any GPU, with a thread for each.
	wideChannelPacks = 1 << 15
)

// channelOp is the operands of a kernel that works channel by channel.
type channelOp struct {
	ops.Norm
	relu                          bool
	x, dy, stats, affine, dAffine *plan.Tensor
}

// normalise makes an output of the input's shape.
func (t Target) normalise(c *Call, name string, op channelOp) []Launch {
	c.InPlace = true
	return []Launch{t.overChannels(name, c.Out[0], op)}
}

// reduce makes an output of one or two values for each channel.
func (t Target) reduce(c *Call, name string, out *plan.Tensor, op channelOp) []Launch {
	first := t.overChannels(name, out, op)
	splits, channels := first.Grid[1], op.Shape.C
	if splits == 1 {
		return []Launch{first}
	}
	words := tallyWords * splits * channels
	first.Tensors[1] = c.Workspace(words)
	kernel := typed("channels", name+"_join", t.Precision.Storage())
	join := newLaunch(kernel, ceilDiv(channels, blockThreads/warpThreads), first.Tensors, first.values)
	join.Cost = byteFLOPs * plan.WordBytes * float64(words)
	return []Launch{first, join}
}

func (t Target) biasGrad(c *Call, out, dy *plan.Tensor, shape ops.Shape) []Launch {
	return t.reduce(c, "bias_grad", out, channelOp{Norm: ops.Norm{Shape: shape}, dy: dy})
}

// overChannels has a grid of groups of channels by splits of the pixels.
func (t Target) overChannels(name string, out *plan.Tensor, op channelOp) Launch {
	p, pixels := packsOf(t.Precision.Storage(), op.Shape.C), op.Shape.Pixels()
	lanes := min(1<<bits.Len(uint(p.count-1)), lineBytes/(p.width*p.element.Bytes()))
	// With few pixels and a great many channels, as in the gradient of a table of positions, a block takes more channels.
	for lanes < blockThreads && pixels*lanes < leastThreadPixels*blockThreads && p.count >= wideChannelPacks {
		lanes *= 2
	}
	groups, rounds := ceilDiv(p.count, lanes), ceilDiv(pixels, blockThreads/lanes)
	filling := ceilDiv(residentBlocks*t.Multiprocessors, groups)
	splits := min(max(filling, ceilDiv(rounds, mostThreadPixels)), ceilDiv(rounds, leastThreadPixels), maxGridHeight)

	l := newLaunch(p.kernel("channels", name), groups, Tensors{out, nil, op.x, op.dy, op.stats, op.affine, op.dAffine}, struct {
		pixels, channels, splits uint32
		lanes                    divisor
		epsilon, varianceScale   float32
		relu                     uint32
	}{uint32(pixels), uint32(op.Shape.C), uint32(splits), divideBy(lanes), op.Epsilon, op.VarianceScale, flag(op.relu)})
	l.Grid[1] = splits
	return l
}
