package jpeg

import "math"

const (
	blockSide = 8
	blockLen  = blockSide * blockSide
	// The transform is in integers, so that every machine decodes the same bytes.
	fractionBits = 16
)

// block holds quantised coefficients, row by row.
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
			order[k] = uint8(row*blockSide + diagonal - row)
			k++
		}
	}
	return order
}()

// prescale holds the factors that the Arai-Agui-Nakajima transform leaves to be done beforehand.
var prescale = func() (factors [blockSide]float64) {
	for k := range factors {
		factors[k] = math.Cos(float64(k)*math.Pi/16) / 2
	}
	factors[0] /= math.Sqrt2
	return factors
}()

func scalesFor(quant *[blockLen]uint16) (scales [blockLen]int64) {
	for at, step := range quant {
		factor := prescale[at/blockSide] * prescale[at%blockSide]
		scales[at] = int64(math.Round(float64(step) * factor * (1 << fractionBits)))
	}
	return scales
}

// reconstruct turns a block's coefficients into pixels, at a place counted in blocks.
func (c *component) reconstruct(b *block, x, y int) {
	const levelAndRounding = 128.5 * (1 << fractionBits)
	var t [blockLen]int64
	q := &c.scales
	for i := range blockSide {
		if b[8+i]|b[16+i]|b[24+i]|b[32+i]|b[40+i]|b[48+i]|b[56+i] == 0 {
			v := int64(b[i]) * q[i]
			t[i], t[8+i], t[16+i], t[24+i], t[32+i], t[40+i], t[48+i], t[56+i] = v, v, v, v, v, v, v, v
			continue
		}
		t[i], t[8+i], t[16+i], t[24+i], t[32+i], t[40+i], t[48+i], t[56+i] = inverseDCT(
			int64(b[i])*q[i], int64(b[8+i])*q[8+i], int64(b[16+i])*q[16+i], int64(b[24+i])*q[24+i],
			int64(b[32+i])*q[32+i], int64(b[40+i])*q[40+i], int64(b[48+i])*q[48+i], int64(b[56+i])*q[56+i])
	}
	for i := range blockSide {
		r := (*[blockSide]int64)(t[i*blockSide:])
		p := (*[blockSide]byte)(c.Pix[(y*blockSide+i)*c.Stride+x*blockSide:])
		v0, v1, v2, v3, v4, v5, v6, v7 := inverseDCT(r[0]+levelAndRounding, r[1], r[2], r[3], r[4], r[5], r[6], r[7])
		p[0], p[1], p[2], p[3] = level(v0), level(v1), level(v2), level(v3)
		p[4], p[5], p[6], p[7] = level(v4), level(v5), level(v6), level(v7)
	}
}

func level(value int64) byte {
	value >>= fractionBits
	if uint64(value) > 255 {
		return byte(^value >> 63)
	}
	return byte(value)
}

// inverseDCT takes eight prescaled frequencies to eight values, with five multiplications.
func inverseDCT(f0, f1, f2, f3, f4, f5, f6, f7 int64) (v0, v1, v2, v3, v4, v5, v6, v7 int64) {
	const ( // with c(k) = cos(k pi / 16), in units of 2^-fractionBits
		root2      = 92682  // 2 c(4)
		rotation   = 121095 // 2 c(2)
		difference = 70936  // 2 (c(2) - c(6))
		sum        = 171254 // 2 (c(2) + c(6))
	)
	outer, inner := f0+f4, f0-f4
	wide := f2 + f6
	narrow := (f2-f6)*root2>>fractionBits - wide
	even0, even1, even2, even3 := outer+wide, inner+narrow, inner-narrow, outer-wide

	sum17, less17, sum53, less53 := f1+f7, f1-f7, f5+f3, f5-f3
	turned := (less17 + less53) * rotation
	odd0 := sum17 + sum53
	odd1 := (turned-less53*sum)>>fractionBits - odd0
	odd2 := (sum17-sum53)*root2>>fractionBits - odd1
	odd3 := (turned-less17*difference)>>fractionBits - odd2

	return even0 + odd0, even1 + odd1, even2 + odd2, even3 + odd3, even3 - odd3, even2 - odd2, even1 - odd1, even0 - odd0
}
