// Package picture brings an image, from a file or from memory, to a model's
// size and channels. Equal pixels give equal bytes, whatever held them.
package picture

import (
	"fmt"
	"hash"
	"slices"
	"sync"

	"gpubench-tui/engine/internal/data/jpeg"
	"gpubench-tui/engine/internal/ops"
)

// DecoderVersion changes whenever some file gives other bytes than it did. Results without one are of version 1.
const DecoderVersion = 2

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

// Dump hashes an image at its own size, so that gray and RGB forms of it agree.
func Dump(digest hash.Hash, image []byte, shape ops.Shape) {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	w.dump(digest, fromMemory(image, shape))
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

// sized returns a slice of some length, in the old one's memory if that will do.
func sized[T any](old []T, length int) []T { return slices.Grow(old[:0], length)[:length] }
