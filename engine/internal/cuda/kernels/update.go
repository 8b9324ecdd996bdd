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

// Update returns the launches that end a training step. They update the weights, their copy in
// half precision and the running statistics. In fp16 they also find overflows and adjust the loss scale.
func Update(optimizer optim.Config, precision dtype.Precision, sizes plan.Sizes) []Launch {
	const packWords = packBytes / plan.WordBytes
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
	pointers := Tensors{
		params, grads, slots[0], slots[1], sizes.Whole(plan.Step), sizes.Whole(plan.Running), sizes.Whole(plan.Stats), halfParams, scaler,
	}
	update := newLaunch(updateKernel("update_"+string(optimizer.Kind)), ceilDiv(packs+statistics, blockThreads), pointers, struct {
		packs, statistics              uint32
		momentum, decay, epsilon, keep float32
		halfType                       uint32
	}{
		uint32(packs), uint32(statistics), optimizer.Momentum, optimizer.Decay, optimizer.Epsilon, 1 - ops.StatsMomentum,
		uint32(precision.Storage()),
	})
	if scaler == nil {
		return []Launch{update}
	}
	skipped := &plan.Tensor{Space: plan.Results, Offset: plan.ResultSkipped * plan.WordBytes, Dims: ops.Dims{1}}
	values := struct{ packs, growthSteps uint32 }{uint32(packs), optim.GrowthSteps}
	return []Launch{
		newLaunch(updateKernel("find_overflow"), ceilDiv(packs, blockThreads), Tensors{scaler, grads, nil}, values),
		update,
		newLaunch(updateKernel("update_scale"), 1, Tensors{scaler, nil, skipped}, values),
	}
}

func updateKernel(name string) Kernel { return Kernel{Module: "update", Name: name} }
