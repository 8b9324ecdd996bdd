package data

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gpubench-tui/engine/internal/models"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/presets"
)

var (
	tiny    = ops.Shape{N: 1, H: 4, W: 4, C: 1}
	full, _ = presets.AugmentNamed("full")
)

// testData returns a folder of real files, which the project does not hold.
func testData(tb testing.TB) string {
	folder := os.Getenv("GPUBENCH_TEST_DATA")
	if folder == "" {
		tb.Skip("set GPUBENCH_TEST_DATA to a folder with odd-images and cats_and_dogs_filtered")
	}
	return folder
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return value
	}
}

func equal[T comparable](tb testing.TB, what string, got []T, want ...T) {
	tb.Helper()
	if !slices.Equal(got, want) {
		tb.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func mentions(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			tb.Errorf("%q does not mention %q", text, part)
		}
	}
}

// files maps paths to contents. Content that starts with "->" makes a link.
type files map[string][]byte

func write(tb testing.TB, root string, tree files) string {
	tb.Helper()
	for name, content := range tree {
		path := filepath.Join(root, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if target, isLink := bytes.CutPrefix(content, []byte("->")); err == nil && isLink {
			err = os.Symlink(string(target), path)
		} else if err == nil {
			err = os.WriteFile(path, content, 0o644)
		}
		if err != nil {
			tb.Fatal(err)
		}
	}
	return root
}

func folder(tb testing.TB, tree files) string { return write(tb, tb.TempDir(), tree) }

func randomBytes(seed uint64, count int) []byte {
	random := make([]byte, count)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(random)
	return random
}

func grayImage(side int, pixels []byte) *image.Gray {
	return &image.Gray{Pix: pixels, Stride: side, Rect: image.Rect(0, 0, side, side)}
}

func asPNG(m image.Image) []byte {
	var file bytes.Buffer
	_ = png.Encode(&file, m)
	return file.Bytes()
}

// shade is a tiny PNG of one gray level, by which a test can know it in a batch.
func shade(level byte) []byte {
	return asPNG(grayImage(tiny.W, bytes.Repeat([]byte{level}, tiny.SampleLen())))
}

// asIDX holds images of the tiny shape, in the files of one split.
func asIDX(split string, pixels []byte, labels ...byte) files {
	file := func(values []byte, sizes ...int) []byte {
		header := []byte{0, 0, 8, byte(len(sizes))}
		for _, size := range sizes {
			header = binary.BigEndian.AppendUint32(header, uint32(size))
		}
		return append(header, values...)
	}
	return files{
		split + "-images-idx3-ubyte": file(pixels, len(labels), tiny.H, tiny.W),
		split + "-labels-idx1-ubyte": file(labels, len(labels)),
	}
}

func requestOf(tb testing.TB, name string) Request {
	p := must(presets.Load(name))(tb)
	return Request{Source: p.Data.Source, Config: p.Data, Seed: 1, Batch: p.Train.Batch, Sample: models.Sample(p)}
}

func open(tb testing.TB, request Request) *Dataset {
	tb.Helper()
	return must(Open(tb.Context(), request))(tb)
}

func start(tb testing.TB, d *Dataset, options Options, split Split, from Place) *Batches {
	tb.Helper()
	batches := must(d.Feed(tb.Context(), options))(tb).Batches(split, from)
	tb.Cleanup(batches.Close)
	return batches
}

func next(tb testing.TB, batches *Batches) Batch {
	batch, err := batches.Next(tb.Context())
	if err != nil {
		tb.Fatal(err)
	}
	return batch
}

// take returns copies of the next batches, and closes them.
func take(tb testing.TB, batches *Batches, count int) []Batch {
	defer batches.Close()
	taken := make([]Batch, count)
	for i := range taken {
		taken[i] = next(tb, batches)
		taken[i].Input, taken[i].Labels = slices.Clone(taken[i].Input), slices.Clone(taken[i].Labels)
	}
	return taken
}

// whole returns a small split as one batch, in its listed order.
func whole(tb testing.TB, d *Dataset, split Split) Batch {
	return take(tb, start(tb, d, Options{Pipeline: Cached, Workers: 2, Batch: 1000}, split, Place{}), 1)[0]
}

// shades returns the level of each image made by shade.
func shades(batch Batch) (levels []byte) {
	for sample := range slices.Chunk(batch.Input, len(batch.Input)/len(batch.Labels)) {
		levels = append(levels, byte(sample[0]*255+0.5))
	}
	return levels
}

func skippedNames(d *Dataset) (names []string) {
	for _, skip := range d.Skipped() {
		names = append(names, filepath.Base(skip.Path))
	}
	return names
}
