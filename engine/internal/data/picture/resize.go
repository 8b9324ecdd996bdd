package picture

import (
	"encoding/binary"
	"math"

	"gpubench-tui/engine/internal/ops"
)

const (
	// weightBits leaves room for a byte in 32 bits.
	weightBits = 22
	half       = 1 << (weightBits - 1)
)

// resizer is a bilinear filter that widens when it shrinks an image, as Pillow's does. It works in integers.
type resizer struct {
	across, down [4]filter // for each layer
	line         []byte    // one row of a layer, resized vertically only
	resized      []byte    // one row of the result, still in the raster's colours
}

// render resizes first and converts colours after, on what is usually the smaller image.
func (r *resizer) render(pixels []byte, to ops.Shape, image raster) {
	r.prepare(to, image)
	for y := range to.H {
		r.renderRow(pixels[y*to.W*to.C:][:to.W*to.C], to.C, image, y)
	}
}

func (r *resizer) prepare(to ops.Shape, image raster) {
	r.resized = sized(r.resized, to.W*image.space.channels())
	for i, l := range image.layers {
		r.across[i].set(l.x, to.W)
		r.down[i].set(l.y, to.H)
	}
}

func (r *resizer) renderRow(pixels []byte, channels int, image raster, y int) {
	channel := 0
	for i := range image.layers {
		l, rows := &image.layers[i], r.down[i].taps[y]
		line := l.pix[rows.first*l.rowBytes:]
		if len(rows.weights) > 1 {
			r.line = sized(r.line, l.x.pixels*l.pixelBytes)
			blendRows(r.line, line, l.rowBytes, rows.weights)
			line = r.line
		}
		for c := range l.channels {
			r.across[i].apply(r.resized[channel:], image.space.channels(), line[c*l.channelBytes:], l.pixelBytes)
			channel++
		}
	}
	image.space.convert(pixels, channels, r.resized)
}

// filter holds the weights along one axis.
type filter struct {
	input   extent
	taps    []tap // one for each output pixel
	weights []uint32
}

// tap is a run of input pixels. Its weights add up to one exactly.
type tap struct {
	first   int
	weights []uint32
}

func (f *filter) set(input extent, outputs int) {
	if f.input == input && len(f.taps) == outputs {
		return
	}
	scale := input.span / float64(outputs)
	reach := max(scale, 1)
	f.input = input
	f.taps, f.weights = sized(f.taps, outputs), sized(f.weights, outputs*(int(2*reach)+2))
	free := f.weights
	for i := range f.taps {
		// The conversions keep a CPU from fusing operations, and so from rounding in its own way.
		centre := float64((float64(i)+0.5)*scale) + input.start - 0.5
		first := max(int(math.Floor(centre-reach))+1, 0)
		end := min(int(math.Ceil(centre+reach)), input.pixels)
		total := 0.0
		for at := first; at < end; at++ {
			total += reach - math.Abs(float64(at)-centre)
		}
		sum, given := 0.0, uint32(0)
		for at := first; at < end; at++ {
			sum += reach - math.Abs(float64(at)-centre)
			due := uint32(sum / total * (1 << weightBits))
			free[at-first], given = due-given, due
		}
		f.taps[i], free = tap{first, free[:end-first]}, free[end-first:]
	}
}

// apply resizes one channel of a row. The steps are the bytes from one pixel to the next.
func (f *filter) apply(to []byte, toStep int, from []byte, fromStep int) {
	if fromStep == 1 {
		f.applyToPlane(to, toStep, from)
		return
	}
	for x, t := range f.taps {
		to[x*toStep] = blend(from, t.first*fromStep, fromStep, t.weights)
	}
}

// applyToPlane is apply for pixels of one byte, which need no check of bounds in the inner loop.
func (f *filter) applyToPlane(to []byte, toStep int, from []byte) {
	for x, t := range f.taps {
		sum, run := uint32(half), from[t.first:][:len(t.weights)]
		for i, weight := range t.weights {
			sum += weight * uint32(run[i])
		}
		to[x*toStep] = byte(sum >> weightBits)
	}
}

func blend(from []byte, at, step int, weights []uint32) byte {
	sum := uint32(half)
	for _, weight := range weights {
		sum += weight * uint32(from[at])
		at += step
	}
	return byte(sum >> weightBits)
}

// blendRows weighs rows together eight bytes at a time, with two sums in each word.
func blendRows(line, rows []byte, rowBytes int, weights []uint32) {
	const (
		pair   = 0xff<<32 | 0xff
		halves = half<<32 | half
	)
	x := 0
	for ; x+8 <= len(line); x += 8 {
		var a, b, c, d uint64 = halves, halves, halves, halves
		at := x
		for _, weight := range weights {
			word, w := binary.LittleEndian.Uint64(rows[at:at+8]), uint64(weight)
			a += word & pair * w
			b += word >> 8 & pair * w
			c += word >> 16 & pair * w
			d += word >> 24 & pair * w
			at += rowBytes
		}
		word := a>>weightBits&pair | b>>weightBits&pair<<8 | c>>weightBits&pair<<16 | d>>weightBits&pair<<24
		binary.LittleEndian.PutUint64(line[x:], word)
	}
	for ; x < len(line); x++ {
		line[x] = blend(rows, x, rowBytes, weights)
	}
}
