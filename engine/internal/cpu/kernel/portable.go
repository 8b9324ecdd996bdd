package kernel

import (
	"math"

	"gpubench-tui/engine/internal/rng"
)

var portable = Set{
	Name: "portable", Lanes: portableLanes,
	multiply:  []func(*Product){multiplyGo, multiplyGo, multiplyGo, multiplyGo},
	transpose: func(b *Block) { transposePart(b.Operands[0], b.Operands[1], 0, b.Rows, 0, b.Cols) },
	block: [kernelCount]func(*Block){
		Copy: byRow(copyGo), Zero: byRow(zeroGo), Add: byRow(addGo), AddScaled: byRow(addScaledGo),
		Gate: byRow(gateGo), Max: byRow(maxGo), ArgMax: byRow(argMaxGo), Route: byRow(routeGo),
		Moments: byRow(momentsGo), Correlate: byRow(correlateGo),
		Normalise: byRow(normaliseGo), NormaliseGrad: byRow(normaliseGradGo), Dropout: byRow(dropoutGo),
		Scale: byRow(scaleGo), Pool: byRow(poolGo), Pick: byRow(pickGo),
		SpreadInput: transformGo(SpreadInput), SpreadFilter: transformGo(SpreadFilter), SpreadGrad: transformGo(SpreadGrad),
		GatherOutput: transformGo(GatherOutput), GatherFilter: transformGo(GatherFilter),
		GELU: byRow(geluGo), GELUGrad: byRow(geluGradGo), SwiGLU: byRow(swiGLUGo), SwiGLUGrad: byRow(swiGLUGradGo), Rotate: byRow(rotateGo),
		ExpColumns: byRow(expColumnsGo), ScoreGrad: byRow(scoreGradGo), ExpRows: byRow(expRowsGo), RowMax: byRow(rowMaxGo),
		RowMoments: byRow(rowMomentsGo), ScaleRows: byRow(scaleRowsGo), Dot: byRow(dotGo), dots: byRow(dotsGo),
		LayerNorm: byRow(layerNormGo), LayerNormSums: byRow(layerNormSumsGo), LayerNormGrad: byRow(layerNormGradGo),
		SGD: byRow(sgdGo), RMSprop: byRow(rmspropGo), Adadelta: byRow(adadeltaGo), Adam: byRow(adamGo),
	},
}

func transposePart(to, from Matrix, firstRow, endRow, firstCol, endCol int) {
	for row := firstRow; row < endRow; row++ {
		for col := firstCol; col < endCol; col++ {
			to.Data[col*to.Stride+row] = from.Data[row*from.Stride+col]
		}
	}
}

// row is one row of a block.
type row struct {
	*Block
	index int
}

func (r row) of(operand int) []float32 { return r.from(operand)[:r.Cols] }

// from returns all of an operand from the row's start on.
func (r row) from(operand int) []float32 {
	m := &r.Operands[operand]
	return m.Data[r.index*m.Stride:]
}

func byRow(kernel func(row)) func(*Block) {
	return func(b *Block) {
		for index := range b.Rows {
			kernel(row{b, index})
		}
	}
}

// keepIf returns x or 0. It compiles to a conditional move, so its time does not depend on the data.
func keepIf(keep bool, x float32) float32 { return choose(keep, x, 0) }

func choose(first bool, a, b float32) float32 {
	aBits, bits := math.Float32bits(a), math.Float32bits(b)
	if first {
		bits = aBits
	}
	return math.Float32frombits(bits)
}

func atLeast(floor, x float32) float32 { return choose(floor > x, floor, x) }

func copyGo(r row) { copy(r.of(0), r.of(1)) }

func zeroGo(r row) { clear(r.of(0)) }

func addGo(r row) {
	to, a, b := r.of(0), r.of(1), r.of(2)
	for i := range to {
		to[i] = atLeast(r.Scalars[0], a[i]+b[i])
	}
}

func addScaledGo(r row) {
	to, from := r.of(0), r.of(1)
	for i := range to {
		to[i] += from[i] * r.Scalars[0]
	}
}

func gateGo(r row) {
	to, from, gate := r.of(0), r.of(1), r.of(2)
	for i := range to {
		to[i] = keepIf(gate[i] > 0, from[i])
	}
}

func maxGo(r row) {
	best, x := r.of(0), r.of(1)
	for i := range best {
		best[i] = atLeast(x[i], best[i])
	}
}

func argMaxGo(r row) {
	best, place, x := r.of(0), r.of(1), r.of(2)
	for i := range best {
		place[i] = choose(x[i] > best[i], r.Scalars[0], place[i])
		best[i] = atLeast(x[i], best[i])
	}
}

func routeGo(r row) {
	to, from, place := r.of(0), r.of(1), r.of(2)
	for i := range to {
		to[i] += keepIf(place[i] == r.Scalars[0], from[i])
	}
}

func momentsGo(r row) {
	sum, squares, x, origin := r.of(0), r.of(1), r.of(2), r.of(3)
	for i := range sum {
		d := x[i] - origin[i]
		sum[i] += d
		squares[i] += d * d
	}
}

func correlateGo(r row) {
	products, sum, x, mean, dy := r.of(0), r.of(1), r.of(2), r.of(3), r.of(4)
	for i := range products {
		products[i] += (x[i] - mean[i]) * dy[i]
		sum[i] += dy[i]
	}
}

func normaliseGo(r row) {
	y, x, mean, scale, shift := r.of(0), r.of(1), r.of(2), r.of(3), r.of(4)
	for i := range y {
		y[i] = atLeast(r.Scalars[0], (x[i]-mean[i])*scale[i]+shift[i])
	}
}

func normaliseGradGo(r row) {
	dx, x, mean, scale, shift, dy, gain := r.of(0), r.of(1), r.of(2), r.of(3), r.of(4), r.of(5), r.of(6)
	for i := range dx {
		dx[i] = (x[i]-mean[i])*scale[i] + shift[i] + dy[i]*gain[i]
	}
}

func scaleGo(r row) {
	to, factor := r.of(0), r.of(1)
	for i := range to {
		to[i] *= factor[i]
	}
}

func poolGo(r row) {
	best, place, bias := r.of(0), r.of(1), r.of(6)
	copy(best, r.of(2))
	clear(place)
	for tap := 1; tap < 4; tap++ {
		for i, x := range r.of(2 + tap) {
			place[i] = choose(x > best[i], float32(tap), place[i])
			best[i] = atLeast(x, best[i])
		}
	}
	for i := range best {
		best[i] = atLeast(r.Scalars[0], best[i]+bias[i])
	}
}

func pickGo(r row) {
	to, from, place := r.of(0), r.of(1), r.of(2)
	for i := range to {
		to[i] = keepIf(place[i] == r.Scalars[0], from[i])
	}
}

func dropoutGo(r row) {
	y, x := r.of(0), r.of(1)
	bits := func(scalar int) uint32 { return math.Float32bits(r.Scalars[scalar]) }
	threshold, key, first := bits(1), rng.Key{A: bits(2), B: bits(3)}, bits(4)
	for i := range y {
		y[i] = keepIf(key.Bits(first+uint32(i)*bits(5)) >= threshold, x[i]*r.Scalars[0])
	}
}
