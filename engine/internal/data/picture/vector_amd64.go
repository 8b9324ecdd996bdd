//go:build !noasm

package picture

import "github.com/klauspost/cpuid/v2"

// Each of these does whole groups of pixels exactly as the plain Go after its call does, and returns how many pixels that was.

var hasAVX2 = cpuid.CPU.Has(cpuid.AVX2)

//go:noescape
func blendRowsAVX2(line *byte, groups int, rows *byte, rowBytes int, weights []uint32)

func blendRowsFast(line, rows []byte, rowBytes int, weights []uint32) (done int) {
	const group = 2 * lanes
	if done = len(line) / group * group; !hasAVX2 || done == 0 {
		return 0
	}
	_ = rows[(len(weights)-1)*rowBytes+done-1]
	blendRowsAVX2(&line[0], done/group, &rows[0], rowBytes, weights)
	return done
}

//go:noescape
func applyAVX2(to *byte, groups int, from *byte, firsts *int32, weights *uint32, stride int)

func (f *filter) applyFast(to, from []byte) (done int) {
	if done = len(f.firsts) / lanes * lanes; !hasAVX2 || done == 0 {
		return 0
	}
	_, _ = to[done-1], from[int(f.firsts[done-1])+f.stride-1]
	applyAVX2(&to[0], done/lanes, &from[0], &f.firsts[0], &f.weights[0], f.stride)
	return done
}

//go:noescape
func fromYCbCrAVX2(to *byte, groups int, y, cb, cr *byte)

func fromYCbCrFast(to []byte, from *channelRows) (done int) {
	if done = len(to) / 3 / lanes * lanes; !hasAVX2 || done == 0 {
		return 0
	}
	_, _, _ = from[0][done-1], from[1][done-1], from[2][done-1]
	fromYCbCrAVX2(&to[0], done/lanes, &from[0][0], &from[1][0], &from[2][0])
	return done
}
