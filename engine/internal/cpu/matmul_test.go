package cpu

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMatmulEqualsThePlainLoop(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, side := range []int{1, 7, 64, gemmDepth + 5} {
		a, b, want := make([]float32, side*side), make([]float32, side*side), make([]float32, side*side)
		for i := range a {
			a[i], b[i] = float32(random.IntN(9)-4), float32(random.IntN(9)-4)
		}
		for i, value := range a {
			row := want[i/side*side:][:side]
			for j, other := range b[i%side*side:][:side] {
				row[j] += value * other
			}
		}
		for _, device := range All(3) {
			m, err := device.NewMatmul(side)
			if err != nil {
				t.Fatal(err)
			}
			copy(m.A, a)
			copy(m.B, b)
			copy(m.C, a) // what C held must not count
			err = m.Run(t.Context())
			if !slices.Equal(m.C, want) {
				t.Errorf("%s: the product of side %d is wrong", device.kernels.Name, side)
			}
			if err := errors.Join(err, m.Close()); err != nil {
				t.Fatal(err)
			}
		}
	}
}
