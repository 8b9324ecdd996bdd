//go:build !amd64 || noasm

package augment

func (s *Sampler) warpFast(values []float32, pixels []byte, affine Affine) {
	s.warp(values, pixels, affine)
}
