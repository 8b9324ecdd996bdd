// Package kernel holds the CPU back end's arithmetic: a matrix product and a
// family of elementwise kernels, each in generated assembly and in portable Go.
package kernel

import "cmp"

//go:generate go run -tags asmgen,noasm ./gen

// Set is every kernel, for one instruction set.
type Set struct {
	Name string
	// Lanes is the number of elements in a vector.
	Lanes int
	// multiply has a kernel for each width of a Product, from one vector up.
	multiply  []func(*Product)
	block     [kernelCount]func(*Block)
	transpose func(*Block)
}

// Sets returns the sets that this processor claims to run, the fastest first.
func Sets() []*Set { return append(vectorSets(), &portable) }

// MaxCols is the width of the widest Product.
func (s *Set) MaxCols() int { return s.Lanes * len(s.multiply) }

// Kernel names an elementwise kernel.
type Kernel int

// The kernels, with their operands and, in brackets, their scalars. An output
// may be the same memory as an input. A floor of 0 is a ReLU, and one of -Inf
// does nothing; neither hides a NaN.
const (
	Copy          Kernel = iota // to = from
	Zero                        // to = 0
	Add                         // to = max(a + b, [floor])
	AddScaled                   // to += from * [factor]
	Gate                        // to = from where gate > 0, else 0
	Max                         // best = x where x > best
	ArgMax                      // best, place = x, [place] where x > best
	Route                       // to += from where place == [place]: to, from, place
	Moments                     // sum, squares += d, d*d where d = x - origin
	Correlate                   // products, sum += (x - mean) * dy, dy: products, sum, x, mean, dy
	Normalise                   // y = max((x - mean) * scale + shift, [floor])
	NormaliseGrad               // dx = (x - mean) * scale + shift + dy * gain
	Scale                       // to *= factor
	Pool                        // best, place = the largest of four and which it is first; then best = max(best + bias, [floor])
	Pick                        // to = from where place == [place], else 0: to, from, place
	Dropout                     // y = x or 0, in one row [gain; as bits: threshold, key A, key B, first index, step between indices]
	GELU                        // y, x
	GELUGrad                    // dx, dy, x
	SwiGLU                      // y, gate, up
	SwiGLUGrad                  // dGate, dUp, dy, gate, up
	Rotate                      // a, b = a cos - b sin, b cos + a sin: new a, new b, a, b, cos, sin
	ExpColumns                  // p = exp(p - shift); sum += p
	ScoreGrad                   // p = exp(p - logSum); dp = p * (dp - mean): p, dp, logSum, mean
	// In these, an operand in capitals has only one value for each row, or the two that are named.
	ExpRows       // p = exp((x - SHIFT) * [factor]), and SUM is theirs: p, x, SHIFT, SUM
	RowMax        // LARGEST, x. It may or may not be a NaN that is in the row
	RowMoments    // ORIGIN, x, the SUM of x - ORIGIN and that of its SQUARES
	ScaleRows     // to = from * FACTOR
	Dot           // SUM, a, b
	dots          // see Dots
	LayerNorm     // y = (x - MEAN) * SCALE * gain + bias * [1 or 0]: y, x, MEAN and SCALE, gain, bias
	LayerNormSums // dy, x, MEAN and SCALE, gain, then the results SHIFT and SLOPE, and dGain and dBias, which are added to
	LayerNormGrad // the same five, dx, addend [factors of SHIFT, SLOPE and the addend]
	SGD           // params, grads, first [the optimizer's scalars]
	RMSprop       // params, grads, first
	Adadelta      // params, grads, first, second
	Adam          // params, grads, first, second
	// The rest are the matrices of Transforms: to, from.
	SpreadInput
	SpreadFilter
	SpreadGrad
	GatherOutput
	GatherFilter
	kernelCount
)

// rowValues counts those in a row of each operand in capitals.
var rowValues = [kernelCount][maxOperands]int{
	ExpRows: {2: 1, 3: 1}, RowMax: {1}, RowMoments: {1, 0, 2}, ScaleRows: {2: 1}, Dot: {1}, dots: {1},
	LayerNorm: {2: 2}, LayerNormSums: {2: 2, 4: 2}, LayerNormGrad: {2: 2, 4: 2},
}

const maxOperands = 7

// The places of an optimizer's scalars.
const (
	ScalarStep = iota
	ScalarRoot
	ScalarMomentum
	ScalarDecay
	ScalarEpsilon
	ScalarGain   // of the gradients
	ScalarShrink // of the parameters
	scalarCount
)

// Scalars are a kernel's constants.
type Scalars [scalarCount]float32

// Matrix is rows that start Stride elements apart. With a Stride of 0 it is one
// row used again and again: a value for each channel, or a running sum.
type Matrix struct {
	Data   []float32
	Stride int
}

// Block is the arguments of an elementwise kernel.
type Block struct {
	Rows, Cols int
	Operands   [maxOperands]Matrix
	Scalars    Scalars
	Steps      [2]int // of a transform or of dots: the elements from one of its results, and of its sources, to the next
}

// Product is the arguments of the matrix product. For each row i and column j,
//
//	C[CRows[i]+j] = sum of A[ARows[i] + r*ARun + k*AStep] * B[r*BRun + k*BStep + j]
//
// over r below Runs and k below Depth. Then come, in this order and each only
// if set, Addend, Bias, ReLU and Gate. The rows of B are read in whole vectors.
type Product struct {
	A, B, C      []float32
	ARows, CRows []int
	Cols         int
	Runs, Depth  int
	ARun, BRun   int
	AStep, BStep int
	Addend       []float32 // laid out as C, and may be C
	Bias         []float32 // for each column
	ReLU         bool
	Gate         []float32 // laid out as C, which is zeroed unless this is positive
}

// Unit runs one set's kernels for one goroutine. It holds their arguments, so
// that a call allocates nothing.
type Unit struct {
	*Set
	Product Product
	block   Block
}

// Multiply computes u.Product.
func (u *Unit) Multiply() { u.multiply[(u.Product.Cols-1)/u.Lanes](&u.Product) }

// With sets the scalars of the calls of Run that follow.
func (u *Unit) With(scalars Scalars) *Unit {
	u.block.Scalars = scalars
	return u
}

// Run applies a kernel to rows by cols elements of its operands.
func (u *Unit) Run(k Kernel, rows, cols int, operands ...Matrix) {
	if rows <= 0 || cols <= 0 {
		return
	}
	u.block.Rows, u.block.Cols = rows, cols
	for i := range operands {
		operand := &operands[i]
		_ = operand.Data[(rows-1)*operand.Stride+cmp.Or(rowValues[k][i], cols)-1] // assembly checks no bounds
		u.block.Operands[i].Data, u.block.Operands[i].Stride = operand.Data, operand.Stride
	}
	u.Set.block[k](&u.block)
}

// Transform applies one of the Transforms at each of rows by cols places.
func (u *Unit) Transform(k Kernel, rows, cols int, to Matrix, toStep int, from Matrix, fromStep int) {
	weights := Transforms[k]
	_ = to.Data[(len(weights)-1)*toStep+(rows-1)*to.Stride+cols-1]
	_ = from.Data[(len(weights[0])-1)*fromStep+(rows-1)*from.Stride+cols-1]
	u.block.Steps = [2]int{toStep, fromStep}
	u.Run(k, rows, cols, to, from)
}

// Dots reads DotStreams distant rows side by side, and prefetches in each. One core then gets more from memory.
const (
	DotStreams     = 8
	DotsAheadBytes = 1024
)

// Dots sets to to the product of each row of a matrix with x.
func (u *Unit) Dots(rows, cols int, to []float32, m Matrix, x []float32) {
	_, _ = to[rows-1], m.Data[(rows-1)*m.Stride+cols-1]
	each := rows / DotStreams
	u.block.Steps = [2]int{each, each * m.Stride}
	u.Run(dots, each, cols, Matrix{to, 1}, m, Matrix{Data: x})
	if done := each * DotStreams; done < rows {
		u.Run(Dot, rows-done, cols, Matrix{to[done:], 1}, Matrix{m.Data[done*m.Stride:], m.Stride}, Matrix{Data: x})
	}
}

// TransposeTile is the side of the squares that the transposing kernel moves.
const TransposeTile = 8

// Transpose writes the columns of from, which is rows by cols, as the rows of to.
func (u *Unit) Transpose(rows, cols int, to, from Matrix) {
	wholeRows, wholeCols := rows-rows%TransposeTile, cols-cols%TransposeTile
	if wholeRows > 0 && wholeCols > 0 {
		u.block.Rows, u.block.Cols = wholeRows, wholeCols
		u.block.Operands[0], u.block.Operands[1] = to, from
		u.transpose(&u.block)
	}
	transposePart(to, from, 0, wholeRows, wholeCols, cols)
	transposePart(to, from, wholeRows, rows, 0, cols)
}

// Forget drops the unit's references to its last operands.
func (u *Unit) Forget() { *u = Unit{Set: u.Set} }
