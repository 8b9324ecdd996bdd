package kernel

import (
	"math"

	"gpubench-tui/engine/internal/ops"
)

func exp(x float32) float32 { return float32(math.Exp(float64(x))) }

func sigmoid(x float32) float32 { return 1 / (1 + exp(-x)) }

func geluGate(x float32) float32 { return sigmoid((ops.GELULinear + ops.GELUCubic*x*x) * x) }

func geluGo(r row) {
	y := r.of(0)
	for i, x := range r.of(1) {
		y[i] = x * geluGate(x)
	}
}

func geluGradGo(r row) {
	dx, dy := r.of(0), r.of(1)
	for i, x := range r.of(2) {
		s := geluGate(x)
		dx[i] = dy[i] * (s + x*s*(1-s)*(ops.GELULinear+3*ops.GELUCubic*x*x))
	}
}

func swiGLUGo(r row) {
	y, up := r.of(0), r.of(2)
	for i, gate := range r.of(1) {
		y[i] = gate * sigmoid(gate) * up[i]
	}
}

func swiGLUGradGo(r row) {
	dGate, dUp, dy, up := r.of(0), r.of(1), r.of(2), r.of(4)
	for i, gate := range r.of(3) {
		s := sigmoid(gate)
		dGate[i], dUp[i] = dy[i]*up[i]*(s+gate*s*(1-s)), dy[i]*gate*s
	}
}

func rotateGo(r row) {
	toA, toB, a, b, cos, sin := r.of(0), r.of(1), r.of(2), r.of(3), r.of(4), r.of(5)
	for i := range a {
		toA[i], toB[i] = a[i]*cos[i]-b[i]*sin[i], b[i]*cos[i]+a[i]*sin[i]
	}
}

func expColumnsGo(r row) {
	p, shift, sum := r.of(0), r.of(1), r.of(2)
	for i := range p {
		p[i] = exp(p[i] - shift[i])
		sum[i] += p[i]
	}
}

func scoreGradGo(r row) {
	p, dp, logSum, mean := r.of(0), r.of(1), r.of(2), r.of(3)
	for i := range p {
		p[i] = exp(p[i] - logSum[i])
		dp[i] = p[i] * (dp[i] - mean[i])
	}
}

func expRowsGo(r row) {
	p, shift := r.of(0), r.from(2)[0]
	var sum float64
	for i, x := range r.of(1) {
		p[i] = exp((x - shift) * r.Scalars[0])
		sum += float64(p[i])
	}
	r.from(3)[0] = float32(sum)
}

func dotOf(a, b []float32) float32 {
	var sum float64
	for i, value := range b {
		sum += float64(a[i] * value)
	}
	return float32(sum)
}

func dotGo(r row) { r.from(0)[0] = dotOf(r.of(1), r.of(2)) }

func dotsGo(r row) {
	for i := range DotStreams {
		r.from(0)[i*r.Steps[0]] = dotOf(r.from(1)[i*r.Steps[1]:], r.of(2))
	}
}

func rowMaxGo(r row) {
	best := float32(math.Inf(-1))
	for _, x := range r.of(1) {
		best = atLeast(x, best)
	}
	r.from(0)[0] = best
}

func scaleRowsGo(r row) {
	to, factor := r.of(0), r.from(2)[0]
	for i, x := range r.of(1) {
		to[i] = x * factor
	}
}

func rowMomentsGo(r row) {
	origin := r.from(0)[0]
	var sum, squares float32
	for _, x := range r.of(1) {
		sum, squares = sum+(x-origin), squares+(x-origin)*(x-origin)
	}
	r.from(2)[0], r.from(2)[1] = sum, squares
}

func layerNormGo(r row) {
	y, statistics, gain, bias := r.of(0), r.from(2), r.of(3), r.of(4)
	for i, x := range r.of(1) {
		y[i] = (x-statistics[0])*statistics[1]*gain[i] + r.Scalars[0]*bias[i]
	}
}

func layerNormSumsGo(r row) {
	x, statistics, gain, dGain, dBias := r.of(1), r.from(2), r.of(3), r.of(5), r.of(6)
	var shift, slope float32
	for i, dy := range r.of(0) {
		product := (x[i] - statistics[0]) * statistics[1] * dy
		shift, slope = shift+dy*gain[i], slope+product*gain[i]
		dGain[i] += product
		dBias[i] += dy
	}
	r.from(4)[0], r.from(4)[1] = shift, slope
}

func layerNormGradGo(r row) {
	x, statistics, gain, dx, addend := r.of(1), r.from(2), r.of(3), r.of(5), r.of(6)
	shift, slope := r.from(4)[0]*r.Scalars[0], r.from(4)[1]*r.Scalars[1]
	for i, dy := range r.of(0) {
		dx[i] = (dy*gain[i]-shift-slope*((x[i]-statistics[0])*statistics[1]))*statistics[1] + r.Scalars[2]*addend[i]
	}
}
