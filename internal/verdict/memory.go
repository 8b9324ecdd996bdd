package verdict

import (
	"fmt"
	"math"
	"slices"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

// readsMoreThanItComputes says whether generation is nearer to the limit of the memory than to that of the
// arithmetic. Where a peak is not known, it goes by how little is computed for each byte.
func (t timing) readsMoreThanItComputes() bool {
	if bandwidth, mfu := number.Value(t.BandwidthPercent), number.Value(t.MFUPercent); !math.IsNaN(bandwidth + mfu) {
		return bandwidth > mfu
	}
	return t.flopsPerByte() < lowFLOPsPerByte
}

func (t timing) flopsPerByte() float64 {
	config := t.run.Config
	return result.Stated(config.FLOPsPerSample) * float64(config.Batch) / result.Stated(config.BytesPerStep)
}

// memoryBound is for generation, which reads all the weights for each token. A CPU's bandwidth
// is not known, so there it needs a model that no cache holds, and says "likely".
func (t timing) memoryBound() *result.Finding {
	if !t.readsMoreThanItComputes() {
		return nil
	}
	config := t.run.Config
	why := fmt.Sprintf("In this run each step reads %s of weights and cache, which comes to %s",
		text.Bytes(float64(config.BytesPerStep)), text.Unit(result.BytesPerSecond(t.Speed, config)/1e9, "GB/s"))
	next := t.batchCure() + ", if it fits: the streams share one read of the weights. "
	switch {
	case number.Value(t.BandwidthPercent) >= memoryBoundPercent:
		why += fmt.Sprintf(", or %s of the GPU's memory bandwidth, for only %s/s%s.",
			text.Percentage(*t.BandwidthPercent), text.FLOP(t.flopsPerSecond), t.peakNote())
		next += "For a faster stream, "
		if slices.Contains(t.run.Device.Precisions, "fp16") && t.inFullPrecision() {
			next += "halve the bytes with `--precision mixed`, or "
		}
		next += "take a GPU with more memory bandwidth; more TFLOP/s would not help."
	case !t.onGPU && config.BytesPerStep >= uncachedMebibytes<<20:
		why += fmt.Sprintf(", and does only %s FLOP for each byte, so the RAM's speed is likely the limit.", text.Figure(t.flopsPerByte()))
		next += "For a faster stream, take a GPU, whose memory is faster."
	default:
		return nil
	}
	return &result.Finding{Kind: kindMemoryBound, Why: why, Next: next}
}

// bandwidthNote follows a GPU's FLOP/s, which alone say little of generation.
func (t timing) bandwidthNote() string {
	if t.BandwidthPercent == nil {
		return ""
	}
	return " and " + smallShare(*t.BandwidthPercent) + " of its memory bandwidth"
}
