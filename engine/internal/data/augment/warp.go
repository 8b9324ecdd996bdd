package augment

// weightBits is the precision of a bilinear weight along one axis. Two of them
// and a byte fit in 31 bits.
const weightBits = 11

const (
	fullWeight = 1 << weightBits
	// halfStep rounds a coordinate to the nearest weight.
	halfStep = 1 << (coordinateBits - weightBits - 1)
)

// at returns the coordinate for an output pixel, ready to be cut down to weightBits of fraction.
func (a Axis) at(row, column int) int64 {
	return a.Origin + int64(row)*a.PerRow + int64(column)*a.PerColumn + halfStep
}

// warp is the plain loop, which every kernel must match bit for bit.
func (s *Sampler) warp(values []float32, pixels []byte, affine Affine) {
	channels, stride := s.image.C, s.image.W*s.image.C
	for row := range s.image.H {
		for column := range s.image.W {
			y, x := clamped(affine.Y.at(row, column), s.image.H), clamped(affine.X.at(row, column), s.image.W)
			top, bottom := y>>weightBits*stride, (y+fullWeight-1)>>weightBits*stride
			left, right := x>>weightBits*channels, (x+fullWeight-1)>>weightBits*channels
			for c := range channels {
				upper := mix(int(pixels[top+left+c]), int(pixels[top+right+c]), x)
				lower := mix(int(pixels[bottom+left+c]), int(pixels[bottom+right+c]), x)
				values[row*stride+column*channels+c] = s.value(c, int32(mix(upper, lower, y)))
			}
		}
	}
}

// clamped brings a coordinate inside the image, with weightBits of fraction.
func clamped(coordinate int64, side int) int {
	return min(max(int(coordinate>>(coordinateBits-weightBits)), 0), (side-1)<<weightBits)
}

// mix weighs b by a coordinate's fraction, and a by the rest.
func mix(a, b, coordinate int) int { return a<<weightBits + (b-a)*(coordinate&(fullWeight-1)) }
