//go:build !amd64 || noasm

package picture

// Without vector kernels, these leave all the pixels to plain Go.

func blendRowsFast([]byte, []byte, int, []uint32) (done int) { return 0 }

func (*filter) applyFast([]byte, []byte) (done int) { return 0 }

func fromYCbCrFast([]byte, *channelRows) (done int) { return 0 }
