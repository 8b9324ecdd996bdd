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
	"math"
	"os"

	"golang.org/x/sync/semaphore"

	"gpubench-tui/engine/internal/ops"
)

// The limits of one image.
const (
	maxPixels    = 100_000_000
	maxSide      = 1_000_000 // a filter's memory grows with it
	maxFileBytes = 1 << 30
)

// libraryPixelBytes is what a pixel takes at worst in a format other than JPEG:
// 8 bytes at 16 bits, as many again in interlaced passes, and an upright copy.
const libraryPixelBytes = 20

var errNoPixels = errors.New("the image has no pixels")

// Reader decodes files for several workers, within a bound on their memory.
//
// An image that fits in one worker's share of the bound is decoded at once, in
// memory that is kept for the next. Larger ones wait until there is room, and keep nothing.
type Reader struct {
	room                  *semaphore.Weighted
	roomBytes, shareBytes int64
}

// NewReader makes a Reader that stays within spareBytes, unless one image alone needs more.
func NewReader(spareBytes int64, workers int) *Reader {
	// A quarter is for the shares, a quarter for large images, and half for what the collector has yet to free.
	quarter := max(spareBytes/4, 1)
	return &Reader{room: semaphore.NewWeighted(quarter), roomBytes: quarter, shareBytes: quarter / int64(workers)}
}

// Read fills pixels (HWC, gray or RGB) from a file, upright as its EXIF data says.
// Its errors say what is wrong with the file, without naming it.
func (r *Reader) Read(ctx context.Context, pixels []byte, to ops.Shape, path string) error {
	return r.withFile(ctx, to, path, func(w *workspace, image raster) { w.render(pixels, to, image) })
}

// ReadBytes is Read for a file's content in memory.
func (r *Reader) ReadBytes(ctx context.Context, pixels []byte, to ops.Shape, content []byte) error {
	return r.withImage(to,
		func(one *reading) (raster, error) {
			return one.decode(ctx, bytes.NewReader(content), int64(len(content)))
		},
		func(w *workspace, image raster) { w.render(pixels, to, image) })
}

// Dump is the package's Dump for a file, with the errors of Read.
func (r *Reader) Dump(ctx context.Context, digest hash.Hash, path string) error {
	return r.withFile(ctx, ops.Shape{H: maxSide}, path, func(w *workspace, image raster) { w.dump(digest, image) })
}

// reading is one file on its way through a Reader.
type reading struct {
	*Reader
	*workspace
	to        ops.Shape // that the image is for
	heldBytes int64     // of the Reader's room
}

// withFile decodes a file, and lends the image to use.
func (r *Reader) withFile(ctx context.Context, to ops.Shape, path string, use func(*workspace, raster)) error {
	return r.withImage(to, func(one *reading) (raster, error) { return one.decodeFile(ctx, path) }, use)
}

// withImage lends a workspace to decode, and then the image to use.
func (r *Reader) withImage(to ops.Shape, decode func(*reading) (raster, error), use func(*workspace, raster)) (err error) {
	one := reading{Reader: r, workspace: workspaces.Get().(*workspace), to: to}
	defer func() {
		// One odd file must not end a run, whatever a library makes of it.
		if fault := recover(); fault != nil {
			err = fmt.Errorf("the decoder failed: %v", fault)
		}
		if one.heldBytes > 0 {
			r.room.Release(one.heldBytes)
		} else {
			workspaces.Put(one.workspace)
		}
	}()

	image, err := decode(&one)
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return errors.New("the file is cut off")
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	if err == nil {
		use(one.workspace, image)
	}
	return err
}

// reserve waits for room, unless the bytes fit in a worker's share or the file has its room already.
func (r *reading) reserve(ctx context.Context, bytes int64) error {
	if bytes <= r.shareBytes || r.heldBytes > 0 {
		return nil
	}
	bytes = min(bytes, r.roomBytes)
	if err := r.room.Acquire(ctx, bytes); err != nil {
		return err
	}
	r.heldBytes = bytes
	return nil
}

func (r *reading) decodeFile(ctx context.Context, path string) (raster, error) {
	file, err := os.Open(path)
	if err != nil {
		return raster{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return raster{}, err
	}
	return r.decode(ctx, file, info.Size())
}

func (r *reading) decode(ctx context.Context, file io.ReaderAt, fileBytes int64) (image raster, err error) {
	format, err := formatOf(file)
	if err != nil {
		return raster{}, err
	}
	switch {
	case fileBytes > maxFileBytes:
		err = fmt.Errorf("the file is over the limit of %d GiB", maxFileBytes>>30)
	case format == jpegFormat:
		image, err = r.decodeJPEG(ctx, file, fileBytes)
	default:
		image, err = r.decodeByLibrary(ctx, format, file, fileBytes)
	}
	if err == nil {
		image.turnUpright(format.tag(r.file, "Orientation"))
	}
	return image, err
}

func (r *reading) decodeJPEG(ctx context.Context, file io.ReaderAt, fileBytes int64) (raster, error) {
	if fileBytes > r.shareBytes { // what it needs is not known until it is loaded, so it takes all the room
		if err := r.reserve(ctx, math.MaxInt64); err != nil {
			return raster{}, err
		}
	}
	if err := r.load(file, fileBytes); err != nil {
		return raster{}, err
	}
	width, height, err := r.jpeg.Begin(r.file)
	if err != nil {
		return raster{}, err
	}
	// With two pixels or more for each of the result's, whichever way up the image is, the result barely changes.
	r.jpeg.Reduce(2 * max(r.to.H, r.to.W))
	// The decoder copies the coded data, and turning upright copies the planes.
	if err := r.admit(ctx, width, height, 2*(fileBytes+r.jpeg.Bytes())); err != nil {
		return raster{}, err
	}
	return fromJPEG(r.jpeg.Finish())
}

func (r *reading) decodeByLibrary(ctx context.Context, f *format, file io.ReaderAt, fileBytes int64) (raster, error) {
	config, err := f.config(io.NewSectionReader(file, 0, fileBytes))
	if err != nil {
		return raster{}, err
	}
	pixelBytes := int64(config.Width) * int64(config.Height) * libraryPixelBytes
	if err := r.admit(ctx, config.Width, config.Height, fileBytes+pixelBytes); err != nil {
		return raster{}, err
	}
	if err := r.load(file, fileBytes); err != nil {
		return raster{}, err
	}
	decoded, err := f.decode(bytes.NewReader(r.file))
	if err != nil {
		return raster{}, err
	}
	if m, isGray := decoded.(*image.Gray); isGray && f.decodesInverted(r.file) {
		for i := range m.Pix {
			m.Pix[i] ^= 0xff
		}
	}
	return fromImage(decoded)
}

// admit checks the size that an image's header gives, and reserves the bytes that it will need.
func (r *reading) admit(ctx context.Context, width, height int, bytes int64) error {
	switch {
	case width < 1 || height < 1:
		return errNoPixels
	case int64(width)*int64(height) > maxPixels:
		return fmt.Errorf("%dx%d pixels is over the limit of %d megapixels", width, height, maxPixels/1_000_000)
	case max(width, height) > maxSide:
		return fmt.Errorf("%dx%d pixels is over the limit of %d on a side", width, height, maxSide)
	}
	return r.reserve(ctx, bytes)
}

func (w *workspace) load(file io.ReaderAt, fileBytes int64) error {
	w.file = sized(w.file, int(fileBytes))
	_, err := file.ReadAt(w.file, 0)
	return err
}
