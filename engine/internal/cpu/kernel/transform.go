package kernel

// Winograd's F(4, 3) finds four outputs of a filter of three taps from six
// products, by evaluating polynomials at 0, ±near, ±far and infinity. These
// points round several times less than the usual ±1 and ±2.
const (
	near, far   = 2.0 / 3, 3.0 / 2
	near2, far2 = near * near, far * far
	near3, far3 = near * near2, far * far2
	// The denominators of Lagrange's interpolation.
	nearScale = 1 / (2 * near2 * (near2 - far2))
	farScale  = 1 / (2 * far2 * (far2 - near2))
)

var (
	spreadInput = [][]float32{
		{1, 0, -near2 - far2, 0, 1, 0},
		{0, -far, -far2, near, 1, 0},
		{0, far, -far2, -near, 1, 0},
		{0, -near, -near2, far, 1, 0},
		{0, near, -near2, -far, 1, 0},
		{0, 1, 0, -near2 - far2, 0, 1},
	}
	spreadFilter = [][]float32{
		{1, 0, 0},
		{nearScale, nearScale * near, nearScale * near2},
		{nearScale, -nearScale * near, nearScale * near2},
		{farScale, farScale * far, farScale * far2},
		{farScale, -farScale * far, farScale * far2},
		{0, 0, 1},
	}
	gatherOutput = [][]float32{
		{1, 1, 1, 1, 1, 0},
		{0, near, -near, far, -far, 0},
		{0, near2, near2, far2, far2, 0},
		{0, near3, -near3, far3, -far3, 1},
	}
)

// Transforms holds, for the kernels that are Winograd's transforms along one
// axis, each result's weight for each source. Those that spread give a value
// for each of the six points, and those that gather take one.
var Transforms = [kernelCount][][]float32{
	SpreadInput: spreadInput, SpreadFilter: spreadFilter, SpreadGrad: transposed(gatherOutput),
	GatherOutput: gatherOutput, GatherFilter: transposed(spreadFilter),
}

func transposed(rows [][]float32) [][]float32 {
	columns := make([][]float32, len(rows[0]))
	for _, row := range rows {
		for i, weight := range row {
			columns[i] = append(columns[i], weight)
		}
	}
	return columns
}

func transformGo(k Kernel) func(*Block) {
	return byRow(func(r row) {
		results, sources := r.from(0), r.from(1)
		for i, weights := range Transforms[k] {
			to := results[i*r.Steps[0]:][:r.Cols]
			clear(to)
			for j, weight := range weights {
				if weight == 0 {
					continue
				}
				for col, x := range sources[j*r.Steps[1]:][:len(to)] {
					to[col] += weight * x
				}
			}
		}
	})
}
