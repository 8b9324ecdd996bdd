package kernel

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gpubench-tui/engine/internal/rng"
)

// margin is how many elements lie around and between rows, where no kernel may write.
const margin = 19

func random(stream, length int) []float32 {
	values, key := make([]float32, length), rng.New(uint64(stream), rng.Samples)
	for i := range values {
		values[i] = key.Uniform(uint32(i))
	}
	return values
}

// agree compares whole buffers, so the margins act as sentinels.
func agree(t *testing.T, what string, got, want []float32) {
	t.Helper()
	for i, w := range want {
		bothNaN := math.IsNaN(float64(w)) && math.IsNaN(float64(got[i]))
		if !bothNaN && !(math.Abs(float64(got[i]-w)) <= 1e-5*max(1, math.Abs(float64(w)))) {
			t.Fatalf("%s: element %d is %v, not %v", what, i, got[i], w)
		}
	}
}

// runBlock returns all the memory of a kernel's operands after it has run.
func runBlock(set *Set, k Kernel, rows, cols int) []float32 {
	u := Unit{Set: set}
	stride := cols + margin
	size := margin + rows*stride
	memory, operands := random(int(k), len(u.block.Operands)*size), make([]Matrix, len(u.block.Operands))
	for i := range operands {
		operands[i] = Matrix{Data: memory[i*size+margin:], Stride: stride}
		operands[i].Data[i*5%cols] = float32(math.NaN())
	}
	scalars := Scalars{0.25, 0.9, 0.8, 0.7, 0.1}
	for i := 2 * size; i < 4*size; i++ {
		if k >= SGD { // their state is squares
			memory[i] *= memory[i]
		} else if k == Route && i%3 == 0 {
			memory[i] = scalars[0]
		}
	}
	u.With(scalars).Run(k, rows, cols, operands...)
	return memory
}

func TestElementwiseKernelsAgreeWithTheirTwins(t *testing.T) {
	for _, set := range vectorSets() {
		for k := range kernelCount {
			rows := 3
			if k == Dropout {
				rows = 1
			}
			for cols := 1; cols <= 50; cols++ {
				agree(t, fmt.Sprintf("%s kernel %d, %d columns", set.Name, k, cols),
					runBlock(set, k, rows, cols), runBlock(&portable, k, rows, cols))
			}
		}
	}
}

// product returns one of the given size, with the options that the bits of variant choose.
func product(rows, cols, runs, depth, variant int) Product {
	stride := cols + margin
	p := Product{Cols: cols, Runs: runs, Depth: depth, AStep: 1 + variant%2, BStep: (cols + 15) / 16 * 16, ReLU: variant&2 != 0}
	p.ARun, p.BRun = depth*p.AStep+3, (depth+1)*p.BStep
	p.A, p.B, p.C = random(1, rows*16+runs*p.ARun), random(2, max(runs, 1)*p.BRun), random(3, margin+rows*stride)
	for i := range rows {
		p.ARows, p.CRows = append(p.ARows, i*16), append(p.CRows, margin+(rows-1-i)*stride)
	}
	if variant&4 != 0 {
		p.Addend = p.C
	}
	if variant&8 != 0 {
		p.Bias = random(4, cols)
		p.Bias[0] = float32(math.NaN())
	}
	if variant&16 != 0 {
		p.Gate = random(5, len(p.C))
	}
	return p
}

func TestProductAgreesWithItsTwin(t *testing.T) {
	for _, set := range vectorSets() {
		variant := 0
		for cols := 1; cols <= set.MaxCols(); cols++ {
			for rows := 1; rows <= 13; rows++ {
				variant++
				u := Unit{Set: set, Product: product(rows, cols, variant%3, 1+variant%7, variant)}
				twin := product(rows, cols, variant%3, 1+variant%7, variant)
				u.Multiply()
				multiplyGo(&twin)
				agree(t, fmt.Sprintf("%s, %d x %d, variant %d", set.Name, rows, cols, variant), u.Product.C, twin.C)
			}
		}
	}
}

func TestTranspose(t *testing.T) {
	for _, set := range Sets() {
		for _, size := range [][2]int{{1, 1}, {8, 8}, {7, 30}, {24, 16}, {19, 27}} {
			rows, cols := size[0], size[1]
			from, got := random(1, rows*(cols+1)), random(2, cols*(rows+margin))
			want := slices.Clone(got)
			for i := range rows * cols {
				want[i%cols*(rows+margin)+i/cols] = from[i/cols*(cols+1)+i%cols]
			}
			(&Unit{Set: set}).Transpose(rows, cols, Matrix{got, rows + margin}, Matrix{from, cols + 1})
			agree(t, fmt.Sprint(set.Name, size), got, want)
		}
	}
}

// BenchmarkPeak runs the product on operands that stay in the first-level
// cache, where the FMA units are its only limit.
func BenchmarkPeak(b *testing.B) {
	const rows, runs, depth = 48, 16, 64
	for _, set := range Sets() {
		b.Run(set.Name, func(b *testing.B) {
			u := Unit{Set: set, Product: product(rows, set.MaxCols(), runs, depth, 0)}
			u.Product.ARun, u.Product.BRun = 0, 0
			for b.Loop() {
				u.Multiply()
			}
			b.ReportMetric(2*float64(b.N*rows*set.MaxCols()*runs*depth)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
		})
	}
}
