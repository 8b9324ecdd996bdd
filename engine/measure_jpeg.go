package engine

import (
	"bytes"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"gpubench-tui/engine/internal/data/picture"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/internal/hostprobe"
	"gpubench-tui/internal/limits"
)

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
