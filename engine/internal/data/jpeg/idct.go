package jpeg

import (
	"encoding/binary"
	"math"
)

const (
	blockSide = 8
	blockLen  = blockSide * blockSide
)

// block holds quantised coefficients, column by column, which saves the vector transform a transposition.
type block [blockLen]int16

// zigzag gives the place in a block of each coefficient in a file's order.
var zigzag = func() (order [blockLen]uint8) {
	k := 0
	for diagonal := range 2*blockSide - 1 {
		for i := max(0, diagonal-blockSide+1); i <= min(diagonal, blockSide-1); i++ {
			row := i
			if diagonal%2 == 0 {
				row = diagonal - i
			}
			order[k] = uint8((diagonal-row)*blockSide + row)
			k++
		}
	}
	return order
}()

// prescale holds the factors that the Arai-Agui-Nakajima transform leaves to be done
// beforehand: cos(k pi / 16) / 2, and for 0 that over the root of 2.
var prescale = [blockSide]float64{
	math.Sqrt2 / 4, 0.490392640201615, 0.461939766255643, 0.415734806151273, math.Sqrt2 / 4, 0.277785116509801, 0.191341716182545, 0.097545161008064,
}

func scalesFor(quant *[blockLen]uint16) (scales [blockLen]float32) {
	for at, step := range quant {
		scales[at] = float32(float64(step) * prescale[at/blockSide] * prescale[at%blockSide])
	}
	return scales
}

// reconstruct turns a block's coefficients into pixels, at a place counted in blocks.
func (c *component) reconstruct(b *block, x, y int) {
	to := c.Pix[(y*c.Stride+x)*c.side:]
	switch c.side {
	case blockSide:
		transform(to, c.Stride, b, &c.scales)
	case 1:
		to[0] = level(float32(float32(b[0])*c.scales[0]) + levelAndRounding)
	default:
		var whole [blockLen]byte
		transform(whole[:], blockSide, b, &c.scales)
		shrink(to, c.Stride, &whole, c.side)
	}
}

// shrink averages a block's pixels down to a side of 4 or 2. It adds four pairs of pixels in each word.
func shrink(to []byte, stride int, whole *[blockLen]byte, side int) {
	const evenBytes, ones = 0x00ff00ff00ff00ff, 0x0001000100010001
	pairs := func(row int) uint64 {
		upper, lower := binary.LittleEndian.Uint64(whole[row*blockSide:]), binary.LittleEndian.Uint64(whole[(row+1)*blockSide:])
		return upper&evenBytes + upper>>8&evenBytes + lower&evenBytes + lower>>8&evenBytes
	}
	for y := range side {
		if line := to[y*stride:]; side == 4 {
			means := (pairs(2*y) + uint64(1+y%2)*ones) >> 2 // halves go down and up in turn
			line[0], line[1], line[2], line[3] = byte(means), byte(means>>16), byte(means>>32), byte(means>>48)
		} else {
			sums := pairs(4*y) + pairs(4*y+2) + 4*ones
			sums += sums >> 16
			line[0], line[1] = byte(sums>>4), byte(sums>>36)
		}
	}
}

const levelAndRounding = 128.5

// transformGo is the inverse DCT of a block. Its vector twin does the same operations in the same order, and
// each product is converted so that no processor fuses it with a sum. So every machine decodes the same bytes.
func transformGo(to []byte, stride int, b *block, scales *[blockLen]float32) {
	var t [blockLen]float32
	for i := range blockSide {
		at := func(k int) float32 { return float32(float32(b[k*blockSide+i]) * scales[k*blockSide+i]) }
		if b[8+i]|b[16+i]|b[24+i]|b[32+i]|b[40+i]|b[48+i]|b[56+i] == 0 {
			v := at(0)
			t[i], t[8+i], t[16+i], t[24+i], t[32+i], t[40+i], t[48+i], t[56+i] = v, v, v, v, v, v, v, v
			continue
		}
		t[i], t[8+i], t[16+i], t[24+i], t[32+i], t[40+i], t[48+i], t[56+i] = inverseDCT(at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7))
	}
	for x := range blockSide {
		r := (*[blockSide]float32)(t[x*blockSide:])
		v0, v1, v2, v3, v4, v5, v6, v7 := inverseDCT(r[0]+levelAndRounding, r[1], r[2], r[3], r[4], r[5], r[6], r[7])
		to[x], to[stride+x], to[2*stride+x], to[3*stride+x] = level(v0), level(v1), level(v2), level(v3)
		to[4*stride+x], to[5*stride+x], to[6*stride+x], to[7*stride+x] = level(v4), level(v5), level(v6), level(v7)
	}
}

func level(value float32) byte { return byte(min(max(int64(value), 0), 255)) }

// With c(k) = cos(k pi / 16), these are 2 c(4), 2 c(2), 2 (c(2) - c(6)) and 2 (c(2) + c(6)).
const root2, rotation, difference, sum = math.Sqrt2, 1.847759065022574, 1.082392200292394, 2.613125929752753

// inverseDCT takes eight prescaled frequencies to eight values, with five multiplications.
func inverseDCT(f0, f1, f2, f3, f4, f5, f6, f7 float32) (v0, v1, v2, v3, v4, v5, v6, v7 float32) {
	outer, inner := f0+f4, f0-f4
	wide := f2 + f6
	narrow := float32((f2-f6)*root2) - wide
	even0, even1, even2, even3 := outer+wide, inner+narrow, inner-narrow, outer-wide

	sum17, less17, sum53, less53 := f1+f7, f1-f7, f5+f3, f5-f3
	turned := float32((less17 + less53) * rotation)
	odd0 := sum17 + sum53
	odd1 := turned - float32(less53*sum) - odd0
	odd2 := float32((sum17-sum53)*root2) - odd1
	odd3 := turned - float32(less17*difference) - odd2

	return even0 + odd0, even1 + odd1, even2 + odd2, even3 + odd3, even3 - odd3, even2 - odd2, even1 - odd1, even0 - odd0
}
