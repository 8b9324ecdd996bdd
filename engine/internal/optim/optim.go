// Package optim defines the optimizers, which compute what PyTorch's do, and
// holds the plain loops that the back ends' updates are tested against.
package optim

import (
	"math"

	"gpubench-tui/engine/internal/ops"
)

// Kind names an optimizer.
type Kind string

// The optimizers.
const (
	SGD      Kind = "sgd"
	Adadelta Kind = "adadelta"
	RMSprop  Kind = "rmsprop"
	Adam     Kind = "adam"
)

// Config is an optimizer's fixed settings.
type Config struct {
	Kind     Kind
	Momentum float32 // SGD's momentum, Adam's beta1
	Decay    float32 // of squared gradients: Adadelta's rho, RMSprop's alpha, Adam's beta2
	Epsilon  float32
	// WeightDecay makes Adam AdamW. It shrinks only the first Decayed parameters, which is a multiple of 64.
	WeightDecay float32
	Decayed     int
	// Clip is the most that the norm of all the gradients may be, or 0 for no limit.
	Clip float32
}

// ClipEpsilon is added to the norm of the gradients, as PyTorch's clip_grad_norm_ does.
const ClipEpsilon = 1e-6

// ClipGain is what gradients are multiplied by, given the sum of their squares.
func (c Config) ClipGain(squares float64) float32 {
	if c.Clip == 0 {
		return 1
	}
	return float32(min(float64(c.Clip)/(math.Sqrt(squares)+ClipEpsilon), 1))
}

// Slots is how many values of state the optimizer keeps for each parameter.
// The state buffer is that many copies of the parameters' layout, end to end.
func (c Config) Slots() int {
	if c.Kind == Adadelta || c.Kind == Adam {
		return 2
	}
	return 1
}

// Rates is the part of an update that changes from step to step.
type Rates struct {
	// Step is the learning rate, with Adam's first bias correction in it.
	Step float32
	// Root multiplies the root of Adam's second moment: its second bias correction.
	Root float32
	// Count is the number of updates that those corrections are for, this one included.
	Count float32
	// Shrink is the share that weight decay takes from a weight.
	Shrink float32
}

// At returns the rates of a step, counted from 0.
func (c Config) At(learningRate float64, step uint32) Rates {
	t := float64(step) + 1
	if c.Kind != Adam {
		return Rates{Step: float32(learningRate), Root: 1, Count: float32(t)}
	}
	return Rates{
		Step:  float32(learningRate / (1 - math.Pow(float64(c.Momentum), t))),
		Root:  float32(1 / math.Sqrt(1-math.Pow(float64(c.Decay), t))),
		Count: float32(t), Shrink: float32(learningRate) * c.WeightDecay,
	}
}

// Update applies one step's gradients to params and to the optimizer's state. It leaves the gradients unclipped.
func (c Config) Update(params, grads, state []float32, rates Rates) {
	first, second := state[:len(params)], state[len(params):]
	var squares float64
	for _, g := range grads {
		squares += float64(g) * float64(g)
	}
	gain := c.ClipGain(squares)
	for i, g := range grads {
		if g *= gain; i < c.Decayed {
			params[i] -= rates.Shrink * params[i]
		}
		var delta float32
		switch c.Kind {
		case SGD:
			first[i] = c.Momentum*first[i] + g
			delta = first[i]
		case RMSprop:
			first[i] = blend(first[i], g*g, c.Decay)
			delta = g / (sqrt(first[i]) + c.Epsilon)
		case Adadelta:
			first[i] = blend(first[i], g*g, c.Decay)
			delta = g * sqrt(second[i]+c.Epsilon) / sqrt(first[i]+c.Epsilon)
			second[i] = blend(second[i], delta*delta, c.Decay)
		case Adam:
			first[i] = blend(first[i], g, c.Momentum)
			second[i] = blend(second[i], g*g, c.Decay)
			delta = first[i] / (sqrt(second[i])*rates.Root + c.Epsilon)
		}
		params[i] -= rates.Step * delta
	}
}

// Track blends one step's batch statistics into the running ones.
func Track(running, stats []float32) {
	for i, value := range stats {
		running[i] = blend(running[i], value, 1-ops.StatsMomentum)
	}
}

func blend(average, value, keep float32) float32 { return keep*average + (1-keep)*value }

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }
