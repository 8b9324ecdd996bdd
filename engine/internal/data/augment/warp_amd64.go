//go:build !noasm

package augment

import "github.com/klauspost/cpuid/v2"

const (
	// lanes is the number of neighbouring pixels that the kernel makes at once.
	lanes = 8
	// longestSide keeps the kernel's coordinates and offsets within 32 bits.
	longestSide = 1 << 14
)

var hasAVX2 = cpuid.CPU.Has(cpuid.AVX2)

// kernelSetup is what the kernel needs to know of an image and a map.
type kernelSetup struct {
	y, x          axisSetup
	scale, offset [3]float32
	channels      int32
	rowBytes      int32
}

type axisSetup struct {
	// even and odd are the coordinates of lanes 0, 2, 4, 6 and of 1, 3, 5, 7, from lane 0's.
	even, odd [lanes / 2]int64
	// last is the highest coordinate, and lastPair the highest pixel that has one after it.
	last, lastPair [lanes]int32
}

func (s *axisSetup) set(axis Axis, side int) {
	for i := range s.even {
		s.even[i], s.odd[i] = int64(2*i)*axis.PerColumn, int64(2*i+1)*axis.PerColumn
	}
	for i := range s.last {
		s.last[i], s.lastPair[i] = int32(side-1)<<weightBits, int32(side-2)
	}
}

// warpAVX2 makes count groups of pixels. The first starts at (y, x), and each
// further one lies stepY and stepX on in the image, and stepValues on in values.
//
//go:noescape
func warpAVX2(setup *kernelSetup, pixels *byte, values *float32, count, stepValues int, y, x, stepY, stepX int64)

// prefetch asks for pixels in order, for the kernel would wait for them one line of the cache at a time.
//
//go:noescape
func prefetch(pixels []byte)

func (s *Sampler) warpFast(values []float32, pixels []byte, a Affine) {
	height, width, channels := s.image.H, s.image.W, s.image.C
	if !hasAVX2 || height < 2 || width < lanes || max(height, width) > longestSide {
		s.warp(values, pixels, a)
		return
	}
	stride := width * channels
	_, _ = values[height*stride-1], pixels[height*stride-1]
	prefetch(pixels)
	setup := kernelSetup{scale: s.levels.Scale, offset: s.levels.Offset, channels: int32(channels), rowBytes: int32(stride)}
	setup.y.set(a.Y, height)
	setup.x.set(a.X, width)

	for row := range height {
		warpAVX2(&setup, &pixels[0], &values[row*stride], width/lanes, lanes*channels,
			a.Y.at(row, 0), a.X.at(row, 0), lanes*a.Y.PerColumn, lanes*a.X.PerColumn)
	}
	// What is left of each row is made as one strip down the right side, which overlaps the rest.
	if last := width - lanes; width%lanes != 0 {
		warpAVX2(&setup, &pixels[0], &values[last*channels], height, stride,
			a.Y.at(0, last), a.X.at(0, last), a.Y.PerRow, a.X.PerRow)
	}
}
