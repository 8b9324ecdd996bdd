package engine

import (
	"context"
	"errors"
	"math"
	"testing"
	"time"

	"gpubench-tui/engine/internal/cpu"
	"gpubench-tui/engine/internal/data/picture"
	"gpubench-tui/internal/hostprobe"
)

var hostMeasures = map[string]func(context.Context, time.Duration) (float64, error){
	"cpu-matmul": measureCPUMatmul, "jpeg": measureJPEG,
}

func TestHostMeasuresNeedNoBudget(t *testing.T) {
	for name, measure := range hostMeasures {
		if rate, err := measure(t.Context(), 0); err != nil || !(rate > 0) || math.IsInf(rate, 0) {
			t.Errorf("%s: %v, %v", name, rate, err)
		}
	}
}

func TestHostMeasuresEndWithTheirContext(t *testing.T) {
	for name, measure := range hostMeasures {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		if rate, err := measure(ctx, time.Hour); rate != 0 || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: %v, %v", name, rate, err)
		}
		cancel()
	}
}

func TestHostMatmulCatchesOneWrongBit(t *testing.T) {
	const side = 100
	product, err := cpu.New(2).NewMatmul(side)
	if err != nil {
		t.Fatal(err)
	}
	defer product.Close()
	fillWholeNumbers(product.A, 1)
	fillWholeNumbers(product.B, 2)
	if _, err := timeMatmul(t.Context(), product, side, time.Now()); err != nil {
		t.Fatal(err)
	}
	for _, i := range []int{0, 4321, side*side - 1} {
		right := product.C[i]
		product.C[i] = math.Float32frombits(math.Float32bits(right) ^ 1)
		if err := verifyMatmul(product, side); !errors.Is(err, hostprobe.ErrWrongResult) {
			t.Errorf("element %d: %v", i, err)
		}
		product.C[i] = right
	}
}

func TestHostPhotosAreImageNetsSizeAndChecked(t *testing.T) {
	reader, pixels := picture.NewReader(1<<30, 1), make([]byte, resizedPhoto.SampleLen())
	for seed := range uint64(4) {
		photo, err := newTestPhoto(t.Context(), reader, seed)
		if err != nil {
			t.Fatal(err)
		}
		if size := len(photo.file); size < 90_000 || size > 110_000 {
			t.Errorf("photo %d has %d bytes", seed, size)
		}
		photo.want[1000] ^= 1
		if err := photo.read(t.Context(), reader, pixels); !errors.Is(err, hostprobe.ErrWrongResult) {
			t.Errorf("photo %d with a wrong bit: %v", seed, err)
		}
	}
}

func BenchmarkHostMeasures(b *testing.B) {
	for name, measure := range hostMeasures {
		b.Run(name, func(b *testing.B) {
			var sum float64
			for b.Loop() {
				rate, err := measure(b.Context(), 2*time.Second)
				if err != nil {
					b.Fatal(err)
				}
				sum += rate
			}
			b.ReportMetric(sum/float64(b.N), "work/s")
		})
	}
}
