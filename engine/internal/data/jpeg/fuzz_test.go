package jpeg

import (
	"bytes"
	"fmt"
	"path/filepath"
	"testing"

	"gpubench-tui/internal/test/heap"
)

// FuzzDecode checks that a file gives an error or whole planes, in the memory that Bytes announces,
// and that nothing of the file decoded before it shows in the result.
func FuzzDecode(f *testing.F) {
	paths, _ := filepath.Glob(forms + "*.jpg")
	for _, path := range paths {
		f.Add(contents(f, path))
	}
	f.Add(noiseFile(1, 1, 100))
	f.Add(noiseFile(17, 9, 5))
	earlier := contents(f, forms+"progressive-3x2-restarts.jpg")

	f.Fuzz(func(t *testing.T, file []byte) {
		const slackBytes, largestPixels = 256 << 10, 1 << 14
		var fresh, used Decoder
		width, height, err := fresh.Begin(file)
		if err != nil || width*height > largestPixels { // the caller limits the size; small images fuzz faster
			return
		}
		var planes []Plane
		// The coded data is copied into a buffer that grows by appending.
		heap.Within(t, int(fresh.Bytes())+8*len(file)+slackBytes, func() { planes, _, err = fresh.Finish() })

		if _, err := used.decode(earlier); err != nil {
			t.Fatal(err)
		}
		again, errAgain := used.decode(file)
		if fmt.Sprint(err) != fmt.Sprint(errAgain) || len(planes) != len(again) {
			t.Fatalf("a new decoder gives %d planes and %v, a used one %d and %v", len(planes), err, len(again), errAgain)
		}
		if count := len(planes); err == nil && count != 1 && count != 3 && count != 4 {
			t.Fatalf("%d planes", count)
		}
		for i, p := range planes {
			if p.Width > min(width, p.Stride) || p.Height > height || p.Height*p.Stride > len(p.Pix) ||
				p.SpanX > float64(p.Width) || p.SpanY > float64(p.Height) {
				t.Fatalf("plane %d of a %dx%d image has %dx%d pixels in %d bytes", i, width, height, p.Width, p.Height, len(p.Pix))
			}
			for y := range p.Height {
				if !bytes.Equal(p.Pix[y*p.Stride:][:p.Width], again[i].Pix[y*p.Stride:][:p.Width]) {
					t.Fatalf("row %d of plane %d depends on the file before", y, i)
				}
			}
		}
	})
}
