package kernels

import (
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/rng"
)

func init() { register(sample) }

func sample(_ Target, c *Call, op ops.Sample) []Launch {
	const partTokens, summaryWords, blockWarps = 512, 4, blockThreads / warpThreads // as in sample.cu
	parts, loss, step := ceilDiv(op.Vocabulary, partTokens), c.Out[1], c.In[2]
	pointers := Tensors{c.Out[0], loss, nil, c.NewScratch(dtype.F32, op.Streams, parts, summaryWords), c.In[0], step}
	var sum []Launch
	if op.Streams > 1 {
		pointers[1], pointers[2] = nil, c.NewScratch(dtype.F32, op.Streams, 2)
		sum = []Launch{sumScores(loss, c.NewScratch(dtype.F32, 1), pointers[2], step, op.Streams)}
	}
	var coldness float32
	if op.Temperature > 0 {
		coldness = 1 / op.Temperature
	}
	values := struct {
		streams, vocabulary, padded uint32
		parts                       divisor
		capacity, ahead             uint32
		coldness                    float32
		key                         rng.Key
	}{
		uint32(op.Streams), uint32(op.Vocabulary), uint32(ops.PaddedVocabulary(op.Vocabulary)), divideBy(parts),
		uint32(op.Capacity), uint32(op.Ahead), coldness, op.Key,
	}
	return append([]Launch{
		newLaunch(Kernel{Module: "sample", Name: "sample_parts"}, ceilDiv(op.Streams*parts, blockWarps), pointers, values),
		newLaunch(Kernel{Module: "sample", Name: "sample_tokens"}, ceilDiv(op.Streams, blockWarps), pointers, values),
	}, sum...)
}
