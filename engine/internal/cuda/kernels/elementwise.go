package kernels

import (
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/rng"
)

func init() {
	register(func(_ Target, c *Call, op ops.Add) []Launch { return add(c, c.In[1], c.gate(), op.ReLU) })
	register(func(_ Target, c *Call, _ ops.ReLUGrad) []Launch { return add(c, nil, c.In[1], false) })
	register(dropout)
	register(concat)
	register(func(_ Target, c *Call, op ops.Slice) []Launch {
		return []Launch{copyChannels(op.In.Pixels(), op.Channels, channelRun{c.Out[0], 0}, channelRun{c.In[0], op.First})}
	})
}

// Zero fills a tensor with zeros.
func Zero(out *plan.Tensor) Launch {
	p := packsOf(out.Type, out.Len())
	return p.launch("elementwise", "zero", Tensors{out}, uint32(p.count))
}

func add(c *Call, second, gate *plan.Tensor, relu bool) []Launch {
	c.InPlace = true
	p := packsOf(c.Out[0].Type, c.Out[0].Len())
	return []Launch{p.launch("elementwise", "add", Tensors{c.Out[0], c.In[0], second, gate},
		struct{ packs, relu uint32 }{uint32(p.count), flag(relu)})}
}

func dropout(_ Target, c *Call, op ops.Dropout) []Launch {
	c.InPlace = true
	p := packsOf(c.Out[0].Type, c.Out[0].Len())
	return []Launch{p.launch("elementwise", "dropout", Tensors{c.Out[0], c.In[0], c.In[1], c.gate()}, struct {
		packs, sampleLength, threshold uint32
		gain                           float32
		key                            rng.Key
	}{uint32(p.count), uint32(op.Shape.SampleLen()), op.Threshold(), op.Gain(), op.Key})}
}

// channelRun is some of each pixel's channels, from the first on.
type channelRun struct {
	tensor *plan.Tensor
	first  int
}

func copyChannels(pixels, channels int, to, from channelRun) Launch {
	toChannels, fromChannels := to.tensor.Len()/pixels, from.tensor.Len()/pixels
	p := packsOf(to.tensor.Type, pixels*channels, channels, toChannels, to.first, fromChannels, from.first)
	return p.launch("elementwise", "copy_channels", Tensors{to.tensor, from.tensor}, struct {
		packs                                      uint32
		runPacks                                   divisor
		outChannels, outFirst, inChannels, inFirst uint32
	}{
		uint32(p.count), divideBy(channels / p.width),
		uint32(toChannels), uint32(to.first), uint32(fromChannels), uint32(from.first),
	})
}

func concat(_ Target, c *Call, op ops.Concat) []Launch {
	launches, first := make([]Launch, len(op.Channels)), 0
	for i, channels := range op.Channels {
		launches[i] = copyChannels(op.Out.Pixels(), channels, channelRun{c.Out[0], first}, channelRun{c.In[i], 0})
		first += channels
	}
	return launches
}
