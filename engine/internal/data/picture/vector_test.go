package picture

import (
	"image/color"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"gpubench-tui/engine/internal/ops"
)

func noiseBytes(length int) []byte {
	values := make([]byte, length)
	_, _ = rand.NewChaCha8([32]byte{}).Read(values)
	return values
}

// Each result is held against one pixel's plain arithmetic, so the bytes are the same with and without vector kernels.
func TestResizingAPlaneIsThePlainSum(t *testing.T) {
	var r resizer
	rapid.Check(t, func(t *rapid.T) {
		draw := func(name string, most int) int { return rapid.IntRange(1, most).Draw(t, name) }
		width, height, toWidth, toHeight := draw("width", 400), draw("height", 20), draw("to width", 60), draw("to height", 9)
		l := plane(noiseBytes(width*height), width, subsampled(width, 1), subsampled(height, 1))
		got := make([]byte, toWidth*toHeight)
		r.render(got, ops.Shape{H: toHeight, W: toWidth, C: 1}, raster{space: gray, layers: []layer{l}})
		for y := range toHeight {
			line := make([]byte, width)
			firstRow, down := r.down[0].taps(y)
			for x := range line {
				line[x] = blend(l.pix, firstRow*width+x, width, down)
			}
			for x := range toWidth {
				if first, across := r.across[0].taps(x); got[y*toWidth+x] != blend(line, first, 1, across) {
					t.Fatalf("pixel (%d, %d) is %d, not %d", y, x, got[y*toWidth+x], blend(line, first, 1, across))
				}
			}
		}
	})
}

func TestColoursAreThoseOfTheStandardLibrary(t *testing.T) {
	const pixels = 100_003
	noise, got := noiseBytes(3*pixels), make([]byte, 3*pixels)
	from := channelRows{noise[:pixels], noise[pixels : 2*pixels], noise[2*pixels:]}
	ycbcr.convert(got, 3, &from)
	for x := range pixels {
		if r, g, b := color.YCbCrToRGB(from[0][x], from[1][x], from[2][x]); [3]byte(got[3*x:]) != [3]byte{r, g, b} {
			t.Fatalf("pixel %d is %v, not %v", x, got[3*x:][:3], []byte{r, g, b})
		}
	}
}
