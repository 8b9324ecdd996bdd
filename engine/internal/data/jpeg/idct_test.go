package jpeg

import (
	"math/rand/v2"
	"testing"
)

func TestTheTransformIsTheSameOnEveryInstructionSet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		var b block
		var quant [blockLen]uint16
		for i := range quant {
			quant[i] = 1 + uint16(random.IntN(1<<random.IntN(16)))
		}
		for range random.IntN(blockLen) {
			b[random.IntN(blockLen)] = int16(random.Uint32()) >> random.IntN(16)
		}
		if random.IntN(4) > 0 { // most blocks are within the range of a byte
			for i := range b {
				b[i], quant[i] = b[i]%16, 1+quant[i]%8
			}
		}
		scales := scalesFor(&quant)
		var got, want [blockLen + 7*3]byte
		transform(got[:], blockSide+3, &b, &scales)
		if transformGo(want[:], blockSide+3, &b, &scales); got != want {
			t.Fatalf("%v with steps %v gave\n%v, not\n%v", b, quant, got, want)
		}
	}
}

func TestAReducedPlaneHoldsTheMeansOfTheWholeOne(t *testing.T) {
	for _, file := range [][]byte{noiseFile(203, 171, 90), contents(t, forms+"progressive.jpg"), contents(t, forms+"411.jpg")} {
		var whole, reduced Decoder
		want, err := whole.decode(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, factor := range []int{2, 4, 8} {
			if _, _, err := reduced.Begin(file); err != nil {
				t.Fatal(err)
			}
			reduced.Reduce(int(min(want[0].SpanX, want[0].SpanY)) / factor)
			got, _, err := reduced.Finish()
			if err != nil || got[0].SpanX != want[0].SpanX/float64(factor) || got[0].Height != divideUp(want[0].Height, factor) {
				t.Fatalf("by %d: %v, with a span of %v and a height of %d", factor, err, got[0].SpanX, got[0].Height)
			}
			for at := range got[0].Width * got[0].Height {
				y, x, sum := at/got[0].Width, at%got[0].Width, 0
				for i := range factor * factor {
					sum += int(want[0].Pix[(y*factor+i/factor)*want[0].Stride+x*factor+i%factor])
				}
				// The mean of a whole block is its first coefficient, which knows nothing of clipping.
				if mean, pixel := sum/(factor*factor), int(got[0].Pix[y*got[0].Stride+x]); max(mean-pixel, pixel-mean) > 1+factor/8 {
					t.Fatalf("by %d, (%d, %d) is %d, not %d", factor, y, x, pixel, mean)
				}
			}
		}
	}
}
