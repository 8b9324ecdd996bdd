package picture

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"testing"

	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/internal/test/heap"
)

func TestEachFormKeepsItsPicture(t *testing.T) {
	encoded := func(m image.Image) string {
		var file bytes.Buffer
		_ = png.Encode(&file, m)
		return file.String()
	}
	line := image.Rect(0, 0, 3, 1)
	alpha := func(pix ...byte) string { return encoded(&image.NRGBA{Pix: pix, Stride: 12, Rect: line}) }
	deep := func(pix ...byte) string { return encoded(&image.Gray16{Pix: pix, Stride: 6, Rect: line}) }
	for name, c := range map[string]struct {
		file string
		want [3]byte
	}{
		"black ink":       {alpha(0, 0, 0, 255, 0, 0, 0, 0, 0, 0, 0, 51), [3]byte{0, 255, 204}},
		"white ink":       {alpha(255, 255, 255, 255, 255, 255, 255, 0, 255, 255, 255, 51), [3]byte{255, 0, 51}},
		"alpha all zero":  {alpha(1, 1, 1, 0, 2, 2, 2, 0, 3, 3, 3, 0), [3]byte{1, 2, 3}},
		"a clear colour":  {encoded(&image.Paletted{Pix: []byte{0, 1, 0}, Stride: 3, Rect: line, Palette: color.Palette{color.NRGBA{}, color.Black}}), [3]byte{255, 0, 255}},
		"8 bits of 16":    {deep(0, 1, 0, 100, 0, 255), [3]byte{1, 100, 255}},
		"10 bits of 16":   {deep(0, 4, 1, 0, 3, 255), [3]byte{1, 64, 255}},
		"12 bits of 16":   {deep(0, 16, 8, 0, 15, 255), [3]byte{1, 128, 255}},
		"all 16":          {deep(0, 16, 8, 0, 16, 0), [3]byte{0, 8, 16}},
		"dark, from 8":    {deep(1, 1, 2, 2, 3, 3), [3]byte{1, 2, 3}},
		"plain PBM":       {"P1\n# a comment\n3 1\n101", [3]byte{0, 255, 0}},
		"raw PBM":         {"P4\n3 1\n\x40", [3]byte{255, 0, 255}},
		"plain PGM":       {"P2 3 1 15 0 5 15", [3]byte{0, 85, 255}},
		"a padded header": {"P2  3  1  15  0 5 15", [3]byte{0, 85, 255}},
		"raw PGM":         {"P5\n3 1\n255\n\n #", [3]byte{'\n', ' ', '#'}},
		"PGM of 16 bits":  {"P5\r3 1 #c\r65535\n\x10\x00\x80\x00\xff\xff", [3]byte{16, 128, 255}},
		"plain PPM":       {"P3\n3 1 255\n1 1 1  2 2 2  255 0 0\n", [3]byte{1, 2, 76}},
		"raw PPM":         {"P6\n3 1\n255\n\x01\x01\x01\x02\x02\x02\x00\xff\x00", [3]byte{1, 2, 150}},
		"PAM, with alpha": {"P7\nWIDTH 3\nHEIGHT 1\nDEPTH 2\nMAXVAL 255\nTUPLTYPE GRAYSCALE_ALPHA\nENDHDR\n\x07\xff\x07\x00\x09\xff", [3]byte{7, 255, 9}},
	} {
		if got := read(t, saved(t, []byte(c.file)), ops.Shape{H: 1, W: 3, C: 1}); [3]byte(got) != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestFaultyNetpbmFilesAreRefused(t *testing.T) {
	for file, want := range map[string]string{
		"P5\n3 1\n255\nab": "cut off", "P2\n1 1\n9\n10": "above", "P6\n3 x\n": "damaged", "P5\n3 1\n0\n": "damaged",
		"P5\n99999 99999\n255\n": "over the limit", "P7\nWIDTH 1\n": "cut off", "P1\n0 1\n": "no pixels",
	} {
		err := ample.Read(t.Context(), make([]byte, 1), ops.Shape{H: 1, W: 1, C: 1}, saved(t, []byte(file)))
		if err == nil || !bytes.Contains([]byte(err.Error()), []byte(want)) {
			t.Errorf("%q gave %v", file, err)
		}
	}
}

func TestTransparentLossyWebPHasVideoLevels(t *testing.T) {
	m := image.NewNYCbCrA(image.Rect(0, 0, 3, 1), image.YCbCrSubsampleRatio420)
	m.Y, m.Cb, m.Cr, m.A = []byte{16, 235, 16}, []byte{128, 128}, []byte{128, 128}, []byte{255, 255, 0}
	laid := onGround(m).(*image.RGBA).Pix
	if got := [3]byte{laid[0], laid[4], laid[8]}; got != [3]byte{0, 255, 255} {
		t.Errorf("got %v", got)
	}
}

// FuzzNetpbm checks that a file gives an error or an image of its header's size, in memory that its length bounds.
func FuzzNetpbm(f *testing.F) {
	for _, seed := range []string{
		"P1\n3 1\n101", "P2 3 1 15 0 5 15", "P3\n1 1 255\n1 2 3", "P4\n9 1\n\x40\x80", "P5\n1 1 #c\n65535\n\x10\x00", "P6\n9000 9000\n255\n",
		"P7\nWIDTH 1\nHEIGHT 1\nDEPTH 2\nMAXVAL 255\nENDHDR\n\x07\xff",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if _, err := formatOf(bytes.NewReader(file)); err != nil || file[0] != 'P' {
			return
		}
		config, err := netpbmConfig(bytes.NewReader(file))
		if err != nil || (&reading{Reader: ample}).admit(t.Context(), config.Width, config.Height, 0) != nil {
			return
		}
		var decoded image.Image
		heap.Within(t, 256*len(file)+64<<10, func() { decoded, err = decodeNetpbm(bytes.NewReader(file)) })
		if err == nil && decoded.Bounds() != image.Rect(0, 0, config.Width, config.Height) {
			t.Fatalf("the header says %v, and the image has %v", config, decoded.Bounds())
		}
	})
}
