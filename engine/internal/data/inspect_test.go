package data

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/image/bmp"

	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/presets"
)

func inspect(t *testing.T, d *Dataset) Inspection { return must(d.Inspect(t.Context(), 2, nil))(t) }

func TestDigestFollowsContentAlone(t *testing.T) {
	pixels, labels := randomBytes(1, 10*tiny.SampleLen()), []byte{0, 1, 1, 0, 1, 0, 0, 0, 1, 0}
	tree := files{"x/bad.png": nil}
	for i, label := range labels {
		var file bytes.Buffer
		_ = bmp.Encode(&file, grayImage(tiny.W, row(pixels, i, tiny.SampleLen())))
		tree[fmt.Sprintf("%c/%d.bmp", 'x'+label, 9-i)] = file.Bytes()
	}
	d := open(t, Request{Source: folder(t, tree), Sample: photo, Seed: 5})
	got := inspect(t, d)
	equal(t, "skipped", skippedNames(d), "bad.png")
	train, test := got.PerClass[Train], got.PerClass[Test]
	equal(t, "counts", []int{train[0] + test[0], train[1] + test[1]}, 6, 4)

	matches := func() bool {
		return inspect(t, open(t, Request{Source: folder(t, asIDX("train", pixels, labels...)), Sample: tiny})).Digest == got.Digest
	}
	if !matches() {
		t.Error("the same images have another digest in an IDX file")
	}
	if pixels[20]++; matches() {
		t.Error("the digest ignores a pixel")
	}
	pixels[20]--
	if labels[0], labels[1] = labels[1], labels[0]; matches() {
		t.Error("the digest ignores labels")
	}
}

func TestMadeUpDataHasADigestForEachSeed(t *testing.T) {
	digests := map[string]bool{}
	for _, preset := range []string{"sensor", "resnet-50"} {
		for _, seed := range []uint64{1, 2, 1} {
			request := requestOf(t, preset)
			request.Seed = seed
			digests[inspect(t, open(t, request)).Digest] = true
		}
	}
	if len(digests) != 4 {
		t.Errorf("got %d digests, want 4", len(digests))
	}
}

func TestOddImages(t *testing.T) {
	odd := must(filepath.Abs(filepath.Join(testData(t), "odd-images")))(t)
	root := folder(t, merged(twoClasses("val/", 1), files{"train/a": []byte("->" + odd), "train/b/1.png": shade(1)}))
	d := open(t, Request{Source: root, Sample: ops.Shape{H: 32, W: 32, C: 3}})
	batch := whole(t, d, Train)
	equal(t, "skipped", skippedNames(d), "monkey12.jpg", "testimgari.jpg")
	mentions(t, fmt.Sprint(d.Skipped()), "12-bit", "arithmetic")
	if all := must(filepath.Glob(odd + "/*"))(t); len(batch.Labels) != len(all)-2+1 {
		t.Errorf("read %d of %d files", len(batch.Labels)-1, len(all))
	}

	// The first nine show one landscape, stored in each orientation.
	samples := slices.Collect(slices.Chunk(batch.Input, d.Sample.SampleLen()))
	for orientation, sample := range samples[:9] {
		var apart float32
		for i, value := range sample {
			apart += max(value-samples[1][i], samples[1][i]-value) / float32(len(sample))
		}
		if !(apart < 0.01) {
			t.Errorf("orientation %d is %v away from upright", orientation, apart)
		}
	}
}

func TestPreviewShowsWhatARunSees(t *testing.T) {
	d := open(t, Request{Source: numbered(t, 8), Sample: tiny, Config: presets.Data{Mean: []float64{0.5}, Std: []float64{0.1}}})
	examples := must(d.Preview(t.Context(), full, 3, 5))(t)
	batch := next(t, start(t, d, Options{Pipeline: Cached, Workers: 1, Batch: 5, Seed: 3, Shuffle: true}, Train, Place{}))
	if len(examples) != 5 {
		t.Fatalf("got %d examples", len(examples))
	}
	sheet := Sheet(examples)
	const cellX, cellY = leastTileSide + gap, leastTileSide + captionHeight + gap
	equal(t, "sheet", []image.Point{sheet.Bounds().Size()}, image.Pt(gap+3*cellX, gap+2*cellY))
	for i, example := range examples {
		level := byte((batch.Input[i*16]*0.1+0.5)*255 + 0.5)
		corner := image.Pt(gap+i%3*cellX, gap+i/3*cellY)
		if got := sheet.At(corner.X, corner.Y); got != (color.RGBA{level, level, level, 255}) || example.Class != fmt.Sprint(level%2) {
			t.Errorf("example %d is %v of class %s, want level %d", i, got, example.Class, level)
		}
		inked := false
		for x := range leastTileSide {
			inked = inked || color.GrayModel.Convert(sheet.At(corner.X+x, corner.Y+leastTileSide+captionHeight/2)) != paper.C
		}
		if !inked {
			t.Errorf("example %d has no caption", i)
		}
	}

	windows := must(open(t, requestOf(t, "sensor")).Preview(t.Context(), presets.Augment{}, 1, 2))(t)
	equal(t, "window", []image.Point{windows[1].Image.Bounds().Size()}, image.Pt(16, 160))
}
