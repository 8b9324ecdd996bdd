package kernels

import (
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/optim"
	"gpubench-tui/engine/internal/plan"
)

// StepWords is the length of the Step of common.cuh: an ops.Step, then optim.Rates.
const StepWords = ops.StepLen + 4

// PutStep writes that Step.
func PutStep(words []float32, step ops.Step, rates optim.Rates) {
	*(*[ops.StepLen]float32)(words) = step.Words()
	*(*[4]float32)(words[ops.StepLen:]) = [4]float32{rates.Step, rates.Root, rates.Count, rates.Shrink}
}

const packWords = packBytes / plan.WordBytes

// Update returns the launches that end a training step. They update the weights, their copy in
// half precision and the running statistics. In fp16 they also find overflows and adjust the loss scale.
// The call only takes their scratch.
func Update(c *Call, optimizer optim.Config, precision dtype.Precision, sizes plan.Sizes) []Launch {
	params, grads := sizes.Whole(plan.Params), sizes.Whole(plan.Grads)
	packs, statistics := params.Len()/packWords, sizes.Len(plan.Running)
	if packs+statistics == 0 {
		return nil
	}
	var slots [2]*plan.Tensor
	for slot := range optimizer.Slots() {
		slots[slot] = &plan.Tensor{Space: plan.Optimizer, Offset: slot * params.Bytes(), Dims: params.Dims}
	}
	var halfParams, scaler *plan.Tensor
	if precision.Storage().IsHalf() {
		halfParams = params.HalfCopy(precision.Storage())
	}
	if precision.ScalesLoss() {
		scaler = sizes.Whole(plan.Scaler)
	}
	launches, gain := survey(c, grads, scaler, optimizer.Clip)
	pointers := Tensors{
		params, grads, slots[0], slots[1], sizes.Whole(plan.Step), sizes.Whole(plan.Running), sizes.Whole(plan.Stats), halfParams, scaler, gain,
	}
	var decayed int
	if optimizer.WeightDecay != 0 {
		decayed = optimizer.Decayed
	}
	launches = append(launches, newLaunch(updateKernel("update_"+string(optimizer.Kind)), ceilDiv(packs+statistics, blockThreads), pointers, struct {
		decayedPacks, packs, statistics uint32
		momentum, decay, epsilon, keep  float32
		halfType                        uint32
	}{
		uint32(decayed / packWords), uint32(packs), uint32(statistics),
		optimizer.Momentum, optimizer.Decay, optimizer.Epsilon, 1 - ops.StatsMomentum, uint32(precision.Storage()),
	}))
	if scaler == nil {
		return launches
	}
	skipped := &plan.Tensor{Space: plan.Results, Offset: plan.ResultSkipped * plan.WordBytes, Dims: ops.Dims{1}}
	return append(launches, newLaunch(updateKernel("update_scale"), 1, Tensors{scaler, skipped}, uint32(optim.GrowthSteps)))
}

// survey returns the launches that must see all the gradients before any is used, and the gain that clips them, if any.
// Its sums are split alike on every GPU, so that replicas of different models keep the same weights.
func survey(c *Call, grads, scaler *plan.Tensor, clip float32) (launches []Launch, gain *plan.Tensor) {
	const leastThreadPacks, mostBlocks = 4, 4096
	if scaler == nil && clip == 0 {
		return nil, nil
	}
	packs := grads.Len() / packWords
	blocks := min(max(ceilDiv(packs, leastThreadPacks*blockThreads), 1), mostBlocks)
	values := struct {
		packs, blocks uint32
		clip, epsilon float32
	}{uint32(packs), uint32(blocks), clip, optim.ClipEpsilon}
	var squares *plan.Tensor
	if clip != 0 {
		squares, gain = c.NewScratch(dtype.F32, blocks), c.NewScratch(dtype.F32, 1)
	}
	launches = []Launch{newLaunch(updateKernel("survey_gradients"), blocks, Tensors{scaler, grads, squares, nil}, values)}
	if clip != 0 {
		launches = append(launches, newLaunch(updateKernel("clip_gain"), 1, Tensors{nil, nil, squares, gain}, values))
	}
	return launches, gain
}

func updateKernel(name string) Kernel { return Kernel{Module: "update", Name: name} }
