package optim

import (
	"math"
	"slices"
)

// The state of dynamic loss scaling, as float32 values. It works as PyTorch's
// GradScaler does. All zeros is a scale of 1, which is what the other precisions have.
const (
	ScalerExponent   = iota // gradients are multiplied by 2 to this power
	ScalerCleanSteps        // since the scale last changed
	ScalerSkipped           // steps so far
	ScalerOverflow          // 1 from finding an overflow until the step is skipped
	ScalerLen
)

// GradScaler's defaults: a first scale of 65,536, which doubles after this many steps without an overflow.
const (
	firstExponent = 16
	GrowthSteps   = 2000
)

// NewScaler returns the state that training starts from.
func NewScaler() []float32 { return []float32{ScalerExponent: firstExponent, ScalerLen - 1: 0} }

// UpdateScaled is Update for scaled gradients. If one is not finite, it skips
// the step and halves the scale, though not below 1.
func (c Config) UpdateScaled(params, grads, state, scaler []float32, rates Rates) (skipped bool) {
	if slices.ContainsFunc(grads, func(g float32) bool { return !(math.Abs(float64(g)) <= math.MaxFloat32) }) {
		scaler[ScalerExponent], scaler[ScalerCleanSteps] = max(scaler[ScalerExponent]-1, 0), 0
		scaler[ScalerSkipped]++
		return true
	}
	unscaled := make([]float32, len(grads))
	for i, g := range grads {
		unscaled[i] = float32(math.Ldexp(float64(g), -int(scaler[ScalerExponent])))
	}
	if c.Kind == Adam { // its corrections count only the updates that were made
		learningRate := float64(rates.Step) * (1 - math.Pow(float64(c.Momentum), float64(rates.Count)))
		rates = c.At(learningRate, uint32(rates.Count-scaler[ScalerSkipped])-1)
	}
	c.Update(params, unscaled, state, rates)
	if scaler[ScalerCleanSteps]++; scaler[ScalerCleanSteps] == GrowthSteps {
		scaler[ScalerExponent], scaler[ScalerCleanSteps] = scaler[ScalerExponent]+1, 0
	}
	return false
}
