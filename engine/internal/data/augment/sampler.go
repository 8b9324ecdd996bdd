package augment

import "gpubench-tui/engine/internal/ops"

// Levels normalises pixels: a channel's value is its weighted sum of bytes
// times Scale, rounded to a float32, plus Offset.
type Levels struct{ Scale, Offset [3]float32 }

// Sampler reads images of one shape, gray or RGB. It is safe for concurrent use.
type Sampler struct {
	image  ops.Shape
	levels Levels
	// table holds a channel's value for each whole byte.
	table  [3][256]float32
	mirror Affine
}

// NewSampler takes a mean and a standard deviation for each channel, of pixels
// scaled to 0..1. Without them it only scales.
func NewSampler(image ops.Shape, mean, std []float64) *Sampler {
	s := &Sampler{image: image, mirror: identity.mirrored(image.W)}
	for c := range image.C {
		centre, spread := 0.0, 1.0
		if c < len(mean) && c < len(std) {
			centre, spread = mean[c], std[c]
		}
		s.levels.Scale[c], s.levels.Offset[c] = float32(1/(255*spread*fullWeight*fullWeight)), float32(-centre/spread)
		for level := range 256 {
			s.table[c][level] = s.value(c, int32(level)*fullWeight*fullWeight)
		}
	}
	return s
}

// Levels returns what a device needs, besides the maps, to sample as s does.
func (s *Sampler) Levels() *Levels { return &s.levels }

// value rounds the product before it adds, so that no CPU fuses the two.
func (s *Sampler) value(channel int, sum int32) float32 {
	return float32(float32(sum)*s.levels.Scale[channel]) + s.levels.Offset[channel]
}

// Sample fills values (HWC) from pixels (HWC) through a map. Sampling is
// bilinear, and a point outside the image takes the nearest edge.
func (s *Sampler) Sample(values []float32, pixels []byte, affine Affine) {
	switch affine {
	case identity:
		s.normalise(values, pixels)
	case s.mirror:
		s.normaliseMirrored(values, pixels)
	default:
		s.warpFast(values, pixels, affine)
	}
}

func (s *Sampler) normalise(values []float32, pixels []byte) {
	// Six values are a whole number of gray pixels, and of RGB ones.
	a, b, c := &s.table[0], &s.table[1%s.image.C], &s.table[2%s.image.C]
	i := 0
	for ; i+6 <= len(pixels); i += 6 {
		v, p := values[i:i+6:i+6], pixels[i:i+6:i+6]
		v[0], v[1], v[2] = a[p[0]], b[p[1]], c[p[2]]
		v[3], v[4], v[5] = a[p[3]], b[p[4]], c[p[5]]
	}
	for ; i < len(pixels); i++ {
		values[i] = s.table[i%s.image.C][pixels[i]]
	}
}

func (s *Sampler) normaliseMirrored(values []float32, pixels []byte) {
	channels, stride := s.image.C, s.image.W*s.image.C
	for start := 0; start < len(pixels); start += stride {
		v, p := values[start:][:stride], pixels[start:][:stride]
		for c := range channels {
			table := &s.table[c]
			for to, from := c, stride-channels+c; from >= 0; to, from = to+channels, from-channels {
				v[to] = table[p[from]]
			}
		}
	}
}
