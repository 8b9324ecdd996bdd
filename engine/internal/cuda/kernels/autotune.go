package kernels

import "gpubench-tui/engine/internal/plan"

// Compare leaves two words for each warp, in at most SummaryWords.
const (
	mostCompareBlocks = 128
	blockSummaryWords = blockThreads / warpThreads * 2
	SummaryWords      = mostCompareBlocks * blockSummaryWords
)

func autotuneKernel(name string) Kernel { return Kernel{Module: "autotune", Name: "autotune_" + name} }

// Fill gives a tensor random values within spread of the centre, or if it holds integers, from 0 to below spread.
func Fill(tensor *plan.Tensor, seed int, centre, spread float32) Launch {
	return newLaunch(autotuneKernel("fill"), ceilDiv(tensor.Len(), blockThreads), Tensors{tensor}, struct {
		elements, seed, element uint32
		centre, spread          float32
	}{uint32(tensor.Len()), uint32(seed), uint32(tensor.Type), centre, spread})
}

// Compare writes pairs of words to summary, and says how many words. Each pair is the
// largest difference and the largest wanted value in one part of the tensors.
func Compare(summary, got, want *plan.Tensor) (l Launch, words int) {
	const threadElements = 16
	blocks := min(ceilDiv(got.Len(), threadElements*blockThreads), mostCompareBlocks)
	values := struct{ elements, element uint32 }{uint32(got.Len()), uint32(got.Type)}
	return newLaunch(autotuneKernel("compare"), blocks, Tensors{summary, got, want}, values), blocks * blockSummaryWords
}

// Delay holds a stream for about 0.2 ms, and overwrites one word.
func Delay(word *plan.Tensor) Launch {
	const rounds = 100_000
	return newLaunch(autotuneKernel("delay"), 1, Tensors{word}, uint32(rounds))
}
