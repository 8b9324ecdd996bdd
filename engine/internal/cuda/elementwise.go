package cuda

import (
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/rng"
)

// The launches of kernels/elementwise.cu, pool.cu and loss.cu.

func zero(out *plan.Tensor) launch {
	p := packsOf(out.Len)
	return p.launch("zero", tensors{out}, uint32(p.count))
}

func add(n *node, second, gate *plan.Tensor, relu bool) []launch {
	n.InPlace = true
	p := packsOf(n.Out[0].Len)
	return []launch{p.launch("add", tensors{n.Out[0], n.In[0], second, gate},
		struct{ packs, relu uint32 }{uint32(p.count), flag(relu)})}
}

func dropout(n *node, op ops.Dropout) []launch {
	n.InPlace = true
	p := packsOf(op.Len())
	return []launch{p.launch("dropout", tensors{n.Out[0], n.In[0], stepTensor, n.gate}, struct {
		packs, sampleLength, threshold uint32
		gain                           float32
		key                            rng.Key
	}{uint32(p.count), uint32(op.Shape.SampleLen()), op.Threshold(), op.Gain(), op.Key})}
}

// run is some of each pixel's channels, from the first on.
type run struct {
	tensor *plan.Tensor
	first  int
}

func copyChannels(pixels, channels int, to, from run) launch {
	toChannels, fromChannels := to.tensor.Len/pixels, from.tensor.Len/pixels
	p := packsOf(pixels*channels, channels, toChannels, to.first, fromChannels, from.first)
	return p.launch("copy_channels", tensors{to.tensor, from.tensor}, struct {
		packs                                      uint32
		runPacks                                   divisor
		outChannels, outFirst, inChannels, inFirst uint32
	}{
		uint32(p.count), divideBy(channels / p.width),
		uint32(toChannels), uint32(to.first), uint32(fromChannels), uint32(from.first),
	})
}

func concat(n *node, op ops.Concat) []launch {
	launches, first := make([]launch, len(op.Channels)), 0
	for i, channels := range op.Channels {
		launches[i] = copyChannels(op.Out.Pixels(), channels, run{n.Out[0], first}, run{n.In[i], 0})
		first += channels
	}
	return launches
}

// pool takes the output, the input, the chosen maxima and the gate.
func pool(kernel string, g ops.Geometry, pointers tensors) []launch {
	type slide struct {
		in, out, stride divisor
		size, pad       uint32
	}
	p := packsOf(pointers[0].Len, g.In.C)
	return []launch{p.launch(kernel, pointers, struct {
		packs         uint32
		pixelPacks    divisor
		rows, columns slide
	}{
		uint32(p.count), divideBy(g.In.C / p.width),
		slide{divideBy(g.In.H), divideBy(g.Out.H), divideBy(g.StrideH), uint32(g.Height), uint32(g.PadH)},
		slide{divideBy(g.In.W), divideBy(g.Out.W), divideBy(g.StrideW), uint32(g.Width), uint32(g.PadW)},
	})}
}

func loss(n *node, s ops.Scores) []launch {
	kernel, blockSamples := "cross_entropy", blockThreads/warpThreads
	if s.Logits == 1 {
		kernel, blockSamples = "binary_cross_entropy", blockThreads
	}
	pointers := tensors{n.Out[0], n.correct, n.scratch(2 * s.Samples), n.gradient, n.In[0], n.In[1], stepTensor}
	values := struct{ samples, classes uint32 }{uint32(s.Samples), uint32(s.Logits)}
	return []launch{
		newLaunch(kernel, ceilDiv(s.Samples, blockSamples), pointers, values),
		newLaunch("sum_scores", 1, pointers, values),
	}
}
