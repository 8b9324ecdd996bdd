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

// lanes is the number of pixels, or of one pixel's taps, that the vector kernels take at once.
const lanes = 8

// resizer is a bilinear filter that widens when it shrinks an image, as Pillow's does. It works in integers.
type resizer struct {
	across, down [4]filter   // for each layer
	line         []byte      // one row of a layer, resized vertically only
	resized      channelRows // one row of the result, still in the raster's colours
}

// render resizes first and converts colours after, on what is usually the smaller image.
func (r *resizer) render(pixels []byte, to ops.Shape, image raster) {
	r.prepare(to, image)
	for y := range to.H {
		r.renderRow(pixels[y*to.W*to.C:][:to.W*to.C], to.C, image, y)
	}
}

func (r *resizer) prepare(to ops.Shape, image raster) {
	for c := range image.space.channels() {
		r.resized[c] = sized(r.resized[c], to.W)
	}
	for i, l := range image.layers {
		r.across[i].set(l.x, to.W)
		r.down[i].set(l.y, to.H)
	}
}

func (r *resizer) renderRow(pixels []byte, channels int, image raster, y int) {
	channel := 0
	for i := range image.layers {
		l, across := &image.layers[i], &r.across[i]
		first, weights := r.down[i].taps(y)
		length := l.x.pixels * l.pixelBytes
		r.line = sized(r.line, length+across.stride) // the last pixels' taps of no weight lie past its end
		blendRows(r.line[:length], l.pix[first*l.rowBytes:], l.rowBytes, weights)
		for c := range l.channels {
			across.apply(r.resized[channel], r.line[c*l.channelBytes:], l.pixelBytes)
			channel++
		}
	}
	image.space.convert(pixels, channels, &r.resized)
}

// filter holds the weights along one axis. Each output pixel has a run of input pixels, whose weights add up to one exactly.
type filter struct {
	input          extent
	firsts, counts []int32
	// weights has stride values for each output pixel, which is whole vectors. Those after its run's are zero.
	weights []uint32
	stride  int
}

func (f *filter) taps(output int) (first int, weights []uint32) {
	return int(f.firsts[output]), f.weights[output*f.stride:][:f.counts[output]]
}

func (f *filter) set(input extent, outputs int) {
	if f.input == input && len(f.firsts) == outputs {
		return
	}
	scale := input.span / float64(outputs)
	reach := max(scale, 1)
	f.input, f.stride = input, (int(2*reach)+1+lanes)/lanes*lanes
	f.firsts, f.counts, f.weights = sized(f.firsts, outputs), sized(f.counts, outputs), sized(f.weights, outputs*f.stride)
	clear(f.weights)
	for i := range outputs {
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
			f.weights[i*f.stride+at-first], given = due-given, due
		}
		f.firsts[i], f.counts[i] = int32(first), int32(end-first)
	}
}

// apply resizes one channel of a row, whose pixels are step bytes apart.
func (f *filter) apply(to, from []byte, step int) {
	x := 0
	if step == 1 {
		x = f.applyFast(to, from)
	}
	for ; x < len(to); x++ {
		first, weights := f.taps(x)
		to[x] = blend(from, first*step, step, weights)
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
	if len(weights) == 1 {
		copy(line, rows)
		return
	}
	x := blendRowsFast(line, rows, rowBytes, weights)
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
