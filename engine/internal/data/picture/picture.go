// Package picture brings an image, from a file or from memory, to a model's
// size and channels. Equal pixels give equal bytes, whatever held them.
package picture

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash"
	"image"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"gpubench-tui/engine/internal/data/jpeg"
	"gpubench-tui/engine/internal/ops"
)

// The limits of one image.
const (
	maxPixels    = 100_000_000
	maxSide      = 1_000_000 // a filter's memory grows with it
	maxFileBytes = 1 << 30
)

var errNoPixels = errors.New("the image has no pixels")

// inHand bounds the pixels being decoded at once, however many workers there are.
var inHand = semaphore.NewWeighted(2 * maxPixels)

// workspace is the memory that one image needs on its way, kept for the next.
type workspace struct {
	file []byte
	jpeg jpeg.Decoder
	resizer
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// Convert fills pixels, of shape to, from an image of shape from. Both are HWC, gray or RGB.
func Convert(pixels []byte, to ops.Shape, image []byte, from ops.Shape) {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	w.render(pixels, to, fromMemory(image, from))
}

// Read fills pixels (HWC, gray or RGB) from a file, upright as its EXIF data says.
// Its errors say what is wrong with the file, without naming it.
func Read(ctx context.Context, pixels []byte, to ops.Shape, path string) error {
	return withFile(ctx, path, func(w *workspace, image raster) { w.render(pixels, to, image) })
}

// Dump hashes an image at its own size, so that gray and RGB forms of it agree.
func Dump(digest hash.Hash, image []byte, shape ops.Shape) {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	w.dump(digest, fromMemory(image, shape))
}

// DumpFile is Dump for a file, with the errors of Read.
func DumpFile(ctx context.Context, digest hash.Hash, path string) error {
	return withFile(ctx, path, func(w *workspace, image raster) { w.dump(digest, image) })
}

func (w *workspace) dump(digest hash.Hash, image raster) {
	// Only lossy files come in planes, and no other format decodes to the same pixels as they do.
	if len(image.layers) > 1 {
		for _, l := range image.layers {
			fmt.Fprintln(digest, image.space, l.y.pixels, l.x.pixels)
			for y := range l.y.pixels {
				digest.Write(l.pix[y*l.rowBytes:][:l.x.pixels])
			}
		}
		return
	}
	size := ops.Shape{H: image.layers[0].y.pixels, W: image.layers[0].x.pixels, C: 3}
	fmt.Fprintln(digest, size.H, size.W)
	w.prepare(size, image)
	line := make([]byte, size.W*size.C)
	for y := range size.H {
		w.renderRow(line, size.C, image, y)
		digest.Write(line)
	}
}

// withFile decodes a file, and lends the image to use.
func withFile(ctx context.Context, path string, use func(*workspace, raster)) (err error) {
	w := workspaces.Get().(*workspace)
	defer func() {
		// One odd file must not end a run, whatever a library makes of it.
		if fault := recover(); fault != nil {
			err = fmt.Errorf("the decoder failed: %v", fault)
		}
		workspaces.Put(w)
	}()

	err = w.read(ctx, path, use)
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return errors.New("the file is cut off")
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}

func (w *workspace) read(ctx context.Context, path string, use func(*workspace, raster)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	format, err := formatOf(file)
	if err != nil {
		return err
	}

	width, height, decode, err := w.begin(file, format)
	area := int64(width) * int64(height)
	switch {
	case err != nil:
		return err
	case width < 1 || height < 1:
		return errNoPixels
	case area > maxPixels:
		return fmt.Errorf("%dx%d pixels is over the limit of %d megapixels", width, height, maxPixels/1_000_000)
	case max(width, height) > maxSide:
		return fmt.Errorf("%dx%d pixels is over the limit of %d on a side", width, height, maxSide)
	}
	if err := inHand.Acquire(ctx, area); err != nil {
		return err
	}
	defer inHand.Release(area)

	image, err := decode()
	if err != nil {
		return err
	}
	image.turnUpright(format.tag(w.file, "Orientation"))
	use(w, image)
	return nil
}

// begin reads an image's size from its header. By the time decode returns, w.file holds the file.
func (w *workspace) begin(file *os.File, f *format) (width, height int, decode func() (raster, error), err error) {
	if f == jpegFormat {
		if err = w.load(file); err == nil {
			width, height, err = w.jpeg.Begin(w.file)
		}
		return width, height, func() (raster, error) { return fromJPEG(w.jpeg.Finish()) }, err
	}
	config, err := f.config(file)
	return config.Width, config.Height, func() (raster, error) {
		if err := w.load(file); err != nil {
			return raster{}, err
		}
		decoded, err := f.decode(bytes.NewReader(w.file))
		if err != nil {
			return raster{}, err
		}
		if m, isGray := decoded.(*image.Gray); isGray && f.decodesInverted(w.file) {
			for i := range m.Pix {
				m.Pix[i] ^= 0xff
			}
		}
		return fromImage(decoded)
	}, err
}

func (w *workspace) load(file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() > maxFileBytes {
		return fmt.Errorf("the file is over the limit of %d GiB", maxFileBytes>>30)
	}
	w.file = sized(w.file, int(info.Size()))
	_, err = file.ReadAt(w.file, 0)
	return err
}

// sized returns a slice of some length, in the old one's memory if that will do.
func sized[T any](old []T, length int) []T { return slices.Grow(old[:0], length)[:length] }
