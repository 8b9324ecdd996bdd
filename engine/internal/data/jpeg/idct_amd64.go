//go:build !noasm

package jpeg

import "github.com/klauspost/cpuid/v2"

var hasAVX2 = cpuid.CPU.Has(cpuid.AVX2)

// factors are the constants that the assembly reads.
var factors = [...]float32{root2, rotation, difference, sum, levelAndRounding, 255}

//go:noescape
func transformAVX2(to *byte, stride int, b *block, scales *[blockLen]float32, factors *[6]float32)

func transform(to []byte, stride int, b *block, scales *[blockLen]float32) {
	if !hasAVX2 {
		transformGo(to, stride, b, scales)
		return
	}
	_ = to[(blockSide-1)*stride+blockSide-1]
	transformAVX2(&to[0], stride, b, scales, &factors)
}
