//go:build !amd64 || noasm

package jpeg

func transform(to []byte, stride int, b *block, scales *[blockLen]float32) {
	transformGo(to, stride, b, scales)
}
