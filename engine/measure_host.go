package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"gpubench-tui/engine/internal/cpu"
	"gpubench-tui/engine/internal/data/picture"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/internal/hostprobe"
	"gpubench-tui/internal/limits"
)

// The sides of the matrices, which double from the least to the most.
const (
	leastMatmulSide = 384
	mostMatmulSide  = 3072
)

// measureCPUMatmul returns the rate of a square fp32 product on all allowed threads, with the kernels that train on the CPU.
//
// The side is the largest of 384, 768, 1536 and 3072 that the budget and the available RAM allow. After one product
// to warm up, the rate is the mean over whole products, packing included, at 2 x side^3 operations each.
// The matrices hold small whole numbers, so the last result is checked exactly.
func measureCPUMatmul(ctx context.Context, budget time.Duration) (flopsPerSecond float64, err error) {
	deadline, device := time.Now().Add(budget), cpu.New(limits.Threads())
	_, availableBytes, err := limits.Memory()
	if err != nil {
		return 0, err
	}
	for side := leastMatmulSide; ; side *= 2 {
		start := time.Now()
		product, err := device.NewMatmul(side)
		if err != nil {
			return 0, err
		}
		fillWholeNumbers(product.A, 1)
		fillWholeNumbers(product.B, 2)
		if err := product.Run(ctx); err != nil {
			return 0, errors.Join(err, product.Close())
		}
		// Twice the side takes up to eight times as long, once to warm up and again to be timed.
		timeForMore := time.Until(deadline) > 2*8*time.Since(start)
		nextBytes := uint64(4 * len(product.A) * 4 * 4) // of A, B, C and the packed B
		if side == mostMatmulSide || !timeForMore || nextBytes > availableBytes/2 {
			rate, err := timeMatmul(ctx, product, side, deadline)
			return rate, errors.Join(err, product.Close())
		}
		if err := product.Close(); err != nil {
			return 0, err
		}
	}
}

// fillWholeNumbers draws from -64 to 63, so that fp32 holds any sum of mostMatmulSide products exactly.
func fillWholeNumbers(values []float32, seed uint64) {
	random := rand.NewPCG(seed, 0)
	for i := range values {
		values[i] = float32(int64(random.Uint64()) >> 57)
	}
}

// timeMatmul runs a product once, and then as often as ends nearest to the deadline.
func timeMatmul(ctx context.Context, product *cpu.Matmul, side int, deadline time.Time) (flopsPerSecond float64, err error) {
	clear(product.C)
	var runs int
	var elapsed time.Duration
	for start := time.Now(); runs == 0 || time.Until(deadline) > elapsed/time.Duration(2*runs); runs++ {
		if err := product.Run(ctx); err != nil {
			return 0, err
		}
		elapsed = time.Since(start)
	}
	if err := verifyMatmul(product, side); err != nil {
		return 0, err
	}
	return 2 * float64(side*side) * float64(side*runs) / elapsed.Seconds(), nil
}

// verifyMatmul is Freivalds' check, that C x equals A (B x). No element of x is 0, so any one wrong element shows.
func verifyMatmul(product *cpu.Matmul, side int) error {
	times := func(matrix []float32, vector []float64) []float64 {
		result := make([]float64, side)
		for row := range result {
			var sum float64
			for col, value := range matrix[row*side:][:side] {
				sum += float64(value) * vector[col]
			}
			result[row] = sum
		}
		return result
	}
	x := make([]float64, side)
	for i := range x {
		x[i] = float64(i + 1)
	}
	want := times(product.A, times(product.B, x))
	for row, got := range times(product.C, x) {
		if got != want[row] {
			return fmt.Errorf("%w: the CPU miscalculated row %d of a matrix product; run selftest, and use another machine",
				hostprobe.ErrWrongResult, row)
		}
	}
	return nil
}

// resizedPhoto is the input of ImageNet's models.
var resizedPhoto = ops.Shape{N: 1, H: 224, W: 224, C: 3}

// testPhoto is a JPEG file, and the pixels that reading it must give.
type testPhoto struct{ file, want []byte }

// measureJPEG returns how many photos a second all allowed threads decode and resize to 224 x 224, with the input pipeline's code.
//
// The photos are generated in memory, so no disk is involved. Like ImageNet's, they are 500 x 375 and about 100 KB.
// Augmentation is not included. The first result of each photo must be close to the pixels that
// were encoded, and every later one must equal the first.
func measureJPEG(ctx context.Context, budget time.Duration) (imagesPerSecond float64, err error) {
	deadline, threads := time.Now().Add(budget), limits.Threads()
	_, availableBytes, err := limits.Memory()
	if err != nil {
		return 0, err
	}
	reader := picture.NewReader(int64(availableBytes), threads)
	// Several photos keep the processor from learning the branches of one.
	const mostPhotos = 4
	var photos []testPhoto
	for len(photos) == 0 || len(photos) < mostPhotos && time.Until(deadline) > budget*3/4 && ctx.Err() == nil {
		photo, err := newTestPhoto(ctx, reader, uint64(len(photos)))
		if err != nil {
			return 0, err
		}
		photos = append(photos, photo)
	}

	var images atomic.Int64
	start, window := time.Now(), max(time.Until(deadline), budget/2)
	group, ctx := errgroup.WithContext(ctx)
	for range threads {
		group.Go(func() error {
			pixels := make([]byte, resizedPhoto.SampleLen())
			for first := true; ctx.Err() == nil && (first || time.Since(start) < window); first = false {
				if err := photos[int(images.Add(1))%len(photos)].read(ctx, reader, pixels); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	return float64(images.Load()) / time.Since(start).Seconds(), nil
}

var errWrongPhoto = fmt.Errorf("%w: the CPU decoded a JPEG wrongly; run selftest, and use another machine", hostprobe.ErrWrongResult)

func newTestPhoto(ctx context.Context, reader *picture.Reader, seed uint64) (testPhoto, error) {
	original, file, err := picture.FakePhoto(seed)
	if err != nil {
		return testPhoto{}, err
	}
	photo := testPhoto{file: file, want: make([]byte, resizedPhoto.SampleLen())}
	if err := reader.ReadBytes(ctx, photo.want, resizedPhoto, file); err != nil {
		return testPhoto{}, err
	}
	lossless := make([]byte, len(photo.want))
	picture.Convert(lossless, resizedPhoto, original, picture.PhotoShape)
	const mostMeanLoss = 3 // of 255 levels, to compression
	var loss int
	for i, value := range photo.want {
		loss += int(max(value, lossless[i]) - min(value, lossless[i]))
	}
	if loss > mostMeanLoss*len(lossless) {
		return testPhoto{}, errWrongPhoto
	}
	return photo, nil
}

func (p testPhoto) read(ctx context.Context, reader *picture.Reader, pixels []byte) error {
	if err := reader.ReadBytes(ctx, pixels, resizedPhoto, p.file); err != nil {
		return err
	}
	if !bytes.Equal(pixels, p.want) {
		return errWrongPhoto
	}
	return nil
}
