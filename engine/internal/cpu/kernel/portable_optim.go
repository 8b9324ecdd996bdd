package kernel

import "math"

func blend(average, value, keep float32) float32 { return keep*average + (1-keep)*value }

func root(x float32) float32 { return float32(math.Sqrt(float64(x))) }

func sgdGo(r row) {
	params, velocity, s := r.of(0), r.of(2), r.Scalars
	for i, g := range r.of(1) {
		g, params[i] = g*s[ScalarGain], params[i]-params[i]*s[ScalarShrink]
		velocity[i] = s[ScalarMomentum]*velocity[i] + g
		params[i] -= s[ScalarStep] * velocity[i]
	}
}

func rmspropGo(r row) {
	params, squares, s := r.of(0), r.of(2), r.Scalars
	for i, g := range r.of(1) {
		g, params[i] = g*s[ScalarGain], params[i]-params[i]*s[ScalarShrink]
		squares[i] = blend(squares[i], g*g, s[ScalarDecay])
		params[i] -= s[ScalarStep] * (g / (root(squares[i]) + s[ScalarEpsilon]))
	}
}

func adadeltaGo(r row) {
	params, squares, deltas, s := r.of(0), r.of(2), r.of(3), r.Scalars
	for i, g := range r.of(1) {
		g, params[i] = g*s[ScalarGain], params[i]-params[i]*s[ScalarShrink]
		squares[i] = blend(squares[i], g*g, s[ScalarDecay])
		delta := g * root((deltas[i]+s[ScalarEpsilon])/(squares[i]+s[ScalarEpsilon]))
		deltas[i] = blend(deltas[i], delta*delta, s[ScalarDecay])
		params[i] -= s[ScalarStep] * delta
	}
}

func adamGo(r row) {
	params, means, squares, s := r.of(0), r.of(2), r.of(3), r.Scalars
	for i, g := range r.of(1) {
		g, params[i] = g*s[ScalarGain], params[i]-params[i]*s[ScalarShrink]
		means[i] = blend(means[i], g, s[ScalarMomentum])
		squares[i] = blend(squares[i], g*g, s[ScalarDecay])
		params[i] -= s[ScalarStep] * (means[i] / (root(squares[i])*s[ScalarRoot] + s[ScalarEpsilon]))
	}
}
