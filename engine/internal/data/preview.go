package data

import (
	"context"
	"image"
	"image/color"
	"runtime"

	"gpubench-tui/presets"
)

// Example is a training sample as a picture.
type Example struct {
	Image image.Image
	Class string
	label int // the class's number
}

// Preview returns up to count training samples, the first that a shuffled run with this seed sees:
// resized and augmented, but not normalised. A window of a series has one pixel for each value.
// Tokens have no pictures.
func (d *Dataset) Preview(ctx context.Context, ranges presets.Augment, seed uint64, count int) ([]Example, error) {
	source, hasClasses := d.source.(classified)
	if !hasClasses {
		return nil, nil
	}
	feed, err := d.Feed(ctx, Options{
		Pipeline: Stream, Workers: min(runtime.GOMAXPROCS(0), 4), Batch: count, Seed: seed, Shuffle: true, Augment: ranges,
		unnormalised: true,
	})
	if err != nil {
		return nil, err
	}
	black, white := source.previewRange()
	batches := feed.Batches(Train, Place{})
	defer batches.Close()
	batch, err := batches.Next(ctx)
	if err != nil {
		return nil, err
	}

	examples := make([]Example, len(batch.Labels))
	for i, label := range batch.Labels {
		picture := d.paint(row(batch.Input, i, d.Sample.SampleLen()), black, white)
		examples[i] = Example{Image: picture, Class: d.Classes[int(label)], label: int(label)}
	}
	return examples, nil
}

// paint draws a sample of three channels in colour. Of any other, it draws the first channel in gray.
func (d *Dataset) paint(values []float32, black, white float32) image.Image {
	level := func(value float32) byte { return byte(min(max((value-black)/(white-black), 0), 1)*255 + 0.5) }
	picture := image.NewRGBA(image.Rect(0, 0, d.Sample.W, d.Sample.H))
	for i := range d.Sample.H * d.Sample.W {
		pixel := row(values, i, d.Sample.C)
		r, g, b := pixel[0], pixel[0], pixel[0]
		if len(pixel) == 3 {
			g, b = pixel[1], pixel[2]
		}
		picture.SetRGBA(i%d.Sample.W, i/d.Sample.W, color.RGBA{R: level(r), G: level(g), B: level(b), A: 255})
	}
	return picture
}
