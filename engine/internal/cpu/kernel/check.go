package kernel

import (
	"cmp"
	"fmt"
	"math"
	"sync"

	"gpubench-tui/engine/internal/rng"
)

// Best returns the fastest set that agrees with the portable one, and the names of any faster that do not.
func Best() (best *Set, refused []string) { return screened() }

var screened = sync.OnceValues(func() (*Set, []string) { return screen(vectorSets()) })

func screen(candidates []*Set) (best *Set, refused []string) {
	for _, set := range candidates {
		if set.check() == nil {
			return set, refused
		}
		refused = append(refused, set.Name)
	}
	return &portable, refused
}

// check runs each kernel and its twin once, on rows that end in mid-vector.
func (s *Set) check() (err error) {
	for k := range kernelCount {
		err = cmp.Or(err, differ(fmt.Sprint("kernel ", k), runBlock(s, k, s.Lanes+3), runBlock(&portable, k, s.Lanes+3)))
	}
	const allOptions = 31
	for i := range s.multiply {
		for ragged, rows := range []int{10, 9} { // between them, tiles of every height
			cols := (i+1)*s.Lanes - ragged
			u, twin := Unit{Set: s, Product: product(rows, cols, 2, 3, allOptions)}, product(rows, cols, 2, 3, allOptions)
			u.Multiply()
			multiplyGo(&twin)
			err = cmp.Or(err, differ("the product", u.Product.C, twin.C))
		}
	}
	transpose := func(set *Set) []float32 {
		const side = TransposeTile
		to := make([]float32, side*side)
		(&Unit{Set: set}).Transpose(side, side, Matrix{to, side}, Matrix{random(1, len(to)), side})
		return to
	}
	return cmp.Or(err, differ("transposing", transpose(s), transpose(&portable)))
}

// differ compares whole buffers, so the margins act as sentinels.
func differ(what string, got, want []float32) error {
	for i, w := range want {
		if got[i] == w || math.IsNaN(float64(w)) && math.IsNaN(float64(got[i])) {
			continue
		}
		if !(math.Abs(float64(got[i]-w)) <= 1e-5*max(1, math.Abs(float64(w)))) {
			return fmt.Errorf("%s gave %v instead of %v, at element %d", what, got[i], w, i)
		}
	}
	return nil
}

// margin is how many elements lie around and between rows, where no kernel may write.
const margin = 19

func random(stream, length int) []float32 {
	values, key := make([]float32, length), rng.New(uint64(stream), rng.Samples)
	for i := range values {
		values[i] = key.Uniform(uint32(i))
	}
	return values
}

// runBlock returns all the memory of a kernel's operands after it has run.
func runBlock(set *Set, k Kernel, cols int) []float32 {
	u, rows := Unit{Set: set}, 3
	if k == Dropout {
		rows = 1
	}
	stride := cols + margin
	size := margin + rows*stride
	if Transforms[k] != nil {
		memory := random(int(k), 12*size)
		u.Transform(k, rows, cols, Matrix{memory[margin:], stride}, size, Matrix{memory[6*size:], stride - 1}, size-2)
		return memory
	}
	if k == dots {
		rows = 2*DotStreams + 1
		memory := random(int(k), (rows+2)*stride+margin)
		u.Dots(rows, cols, memory, Matrix{memory[2*stride:], stride}, memory[stride:])
		return memory
	}
	operands := make([]Matrix, len(u.block.Operands))
	memory := random(int(k), len(operands)*size)
	for i := range operands {
		operands[i] = Matrix{Data: memory[i*size+margin:], Stride: stride}
		if k != RowMax {
			operands[i].Data[i*5%cols] = float32(math.NaN())
		}
	}
	scalars := Scalars{0.25, 0.9, 0.8, 0.7, 0.1, 0.6, 0.05}
	for i := 2 * size; i < 4*size; i++ {
		if k >= SGD { // their state is squares
			memory[i] *= memory[i]
		} else if (k == Route || k == Pick) && i%3 == 0 {
			memory[i] = scalars[0]
		}
	}
	u.With(scalars).Run(k, rows, cols, operands...)
	return memory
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
