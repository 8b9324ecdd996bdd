package engine

import (
	"math"

	"gpubench-tui/presets"
)

// learningRate is that of a step, counted from 0, in an epoch. The warm-up and the cosine are nanoGPT's.
func learningRate(train presets.Train, step int64, epoch int) float64 {
	rate, final := train.Optimizer.LearningRate, train.FinalLearningRate
	switch {
	case step < train.WarmupSteps:
		rate *= float64(step+1) / float64(train.WarmupSteps+1)
	case final != nil && step >= train.Steps:
		rate = *final
	case final != nil:
		passed := float64(step-train.WarmupSteps) / float64(train.Steps-train.WarmupSteps)
		rate = *final + (rate-*final)*(1+math.Cos(math.Pi*passed))/2
	}
	return rate * math.Pow(train.LearningRateDecay, float64(epoch))
}
