package kernel

import (
	"fmt"
	"math"
	"slices"
	"testing"
)

func agree(t *testing.T, what string, got, want []float32) {
	t.Helper()
	if err := differ(what, got, want); err != nil {
		t.Fatal(err)
	}
}

func TestElementwiseKernelsAgreeWithTheirTwins(t *testing.T) {
	for _, set := range vectorSets() {
		for k := range kernelCount {
			for cols := 1; cols <= 50; cols++ {
				agree(t, fmt.Sprintf("%s kernel %d, %d columns", set.Name, k, cols),
					runBlock(set, k, cols), runBlock(&portable, k, cols))
			}
		}
	}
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

func TestAFaultySetIsRefused(t *testing.T) {
	if best, refused := Best(); best != Sets()[0] || refused != nil {
		t.Fatalf("%v were refused", refused)
	}
	idle := func(*Block) {}
	faults := []func(*Set){
		func(s *Set) { s.transpose = idle },
		func(s *Set) { s.multiply = []func(*Product){multiplyGo, func(*Product) {}} },
	}
	for k := range kernelCount {
		faults = append(faults, func(s *Set) { s.block[k] = idle })
	}
	for i, spoil := range faults {
		faulty := portable
		faulty.Name = "faulty"
		spoil(&faulty)
		best, refused := screen(append([]*Set{&faulty}, vectorSets()...))
		if best != Sets()[0] || !slices.Equal(refused, []string{"faulty"}) {
			t.Errorf("with fault %d, %s was chosen and %v refused", i, best.Name, refused)
		}
	}
}

func BenchmarkCheck(b *testing.B) {
	for b.Loop() {
		screen(vectorSets())
	}
}

// BenchmarkPeak runs the product on operands that stay in the first-level
// cache, where the FMA units are its only limit. -cpu sets the threads.
func BenchmarkPeak(b *testing.B) {
	const rows, runs, depth = 48, 16, 64
	for _, set := range Sets() {
		b.Run(set.Name, func(b *testing.B) {
			b.RunParallel(func(pb *testing.PB) {
				u := Unit{Set: set, Product: product(rows, set.MaxCols(), runs, depth, 0)}
				u.Product.ARun, u.Product.BRun = 0, 0
				for pb.Next() {
					u.Multiply()
				}
			})
			b.ReportMetric(2*float64(b.N*rows*set.MaxCols()*runs*depth)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
		})
	}
}

func TestExponentialsAreExactToRounding(t *testing.T) {
	xs := []float32{float32(math.Inf(-1)), -1000, -88, 0}
	for x := float32(-87); x < 80; x += 0.0137 {
		xs = append(xs, x)
	}
	for _, set := range vectorSets() {
		got := slices.Clone(xs)
		(&Unit{Set: set}).Run(ExpColumns, 1, len(xs), Matrix{Data: got}, Matrix{Data: make([]float32, len(xs))}, Matrix{Data: make([]float32, len(xs))})
		for i, x := range xs {
			if want := math.Exp(float64(x)); x <= -88 && got[i] != 0 || x > -88 && !(math.Abs(float64(got[i])-want) <= 4e-7*want) {
				t.Fatalf("%s: exp(%v) is %v, not %v", set.Name, x, got[i], want)
			}
		}
	}
}
