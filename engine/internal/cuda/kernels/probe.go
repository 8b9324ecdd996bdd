package kernels

import (
	"fmt"

	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/plan"
)

// Pattern is a sequence of words, no two alike.
type Pattern struct{ Seed, Mask uint32 }

// Word returns one of them, as probe_memory.cu does.
func (p Pattern) Word(index int) uint32 { return (uint32(index)*0x9e3779b1 + p.Seed) ^ p.Mask }

// memoryProbe takes a tensor of whole packs. Its blocks are enough to fill the largest GPU.
func memoryProbe(name string, pointers Tensors, over *plan.Tensor, pattern Pattern) Launch {
	const threadPacks, mostBlocks = 16, 2048
	packs := over.Bytes() / packBytes
	blocks := min(ceilDiv(packs, threadPacks*blockThreads), mostBlocks)
	return newLaunch(Kernel{Module: "probe_memory", Name: name}, blocks, pointers, struct {
		packs   uint32
		pattern Pattern
	}{uint32(packs), pattern})
}

// WritePattern fills a tensor with a pattern.
func WritePattern(out *plan.Tensor, pattern Pattern) Launch {
	return memoryProbe("probe_write_pattern", Tensors{out}, out, pattern)
}

// CountPattern adds to count the number of a tensor's words that are the pattern's.
func CountPattern(count, got *plan.Tensor, pattern Pattern) Launch {
	return memoryProbe("probe_count_right", Tensors{count, got, nil}, got, pattern)
}

// CountEqual adds to count the number of words in which two tensors are the same.
func CountEqual(count, got, want *plan.Tensor) Launch {
	return memoryProbe("probe_count_right", Tensors{count, got, want}, got, Pattern{})
}

// MostLoopRounds keeps the sums of MultiplyLoop exact in float32.
const MostLoopRounds = 1 << 16

// MultiplyLoop multiplies in registers, and adds to count the number of threads whose sums are right.
// It returns the FLOPs that it does. In fp16 it uses Turing's instruction, which is half as deep as later ones.
func MultiplyLoop(count *plan.Tensor, precision dtype.Precision, blocks, rounds int) (l Launch, flops float64) {
	const roundTurns = 8 * 8
	variant := [...]struct {
		element      string
		target, ones uint32
		turnTerms    int // of each thread
	}{
		dtype.Full:   {"f32", 50, 0x3f800000, 4},
		dtype.TF32:   {"tf32", 80, 0x3f800000, 4 * 8},
		dtype.BFloat: {"bf16", 80, 0x3f803f80, 4 * 16},
		dtype.Half:   {"f16", 75, 0x3c003c00, 4 * 8},
	}[precision]
	kernel := Kernel{Module: fmt.Sprintf("probe_multiply_%s_sm%d", variant.element, variant.target), Name: "probe_multiply_" + variant.element}
	return newLaunch(kernel, blocks, Tensors{count}, struct{ rounds, ones uint32 }{uint32(rounds), variant.ones}),
		2 * float64(blocks*blockThreads) * float64(rounds*roundTurns*variant.turnTerms)
}
