package jpeg

import (
	"bytes"
	"errors"
	"image"
	stdjpeg "image/jpeg"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// forms holds a file of each kind. The picture package compares their pixels with Pillow's.
const forms = "../picture/testdata/lossy/"

func contents(t testing.TB, path string) []byte {
	file, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func (d *Decoder) decode(file []byte) ([]Plane, error) {
	if _, _, err := d.Begin(file); err != nil {
		return nil, err
	}
	planes, _, err := d.Finish()
	return planes, err
}

func noiseFile(width, height, quality int) []byte {
	noise := image.NewRGBA(image.Rect(0, 0, width, height))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	var file bytes.Buffer
	_ = stdjpeg.Encode(&file, noise, &stdjpeg.Options{Quality: quality})
	return file.Bytes()
}

// compare decodes file, and fails unless each plane is within a level of what the standard library makes of reference.
func compare(t rapid.TB, d *Decoder, file, reference []byte) {
	planes, err := d.decode(file)
	decoded, wantErr := stdjpeg.Decode(bytes.NewReader(reference))
	if err != nil || wantErr != nil {
		t.Fatal(err, wantErr)
	}
	want := decoded.(*image.YCbCr)
	strides := []int{want.YStride, want.CStride, want.CStride}
	for i, pix := range [][]byte{want.Y, want.Cb, want.Cr} {
		p := planes[i]
		for at := range p.Width * p.Height {
			y, x := at/p.Width, at%p.Width
			if got, want := p.Pix[y*p.Stride+x], pix[y*strides[i]+x]; max(got, want)-min(got, want) > 1 {
				t.Fatalf("plane %d at (%d, %d): got %d, want %d", i, y, x, got, want)
			}
		}
	}
}

func TestAgreesWithTheStandardLibrary(t *testing.T) {
	var d Decoder
	rapid.Check(t, func(t *rapid.T) {
		side := rapid.IntRange(1, 70)
		file := noiseFile(side.Draw(t, "width"), side.Draw(t, "height"), rapid.IntRange(1, 100).Draw(t, "quality"))
		compare(t, &d, file, file)
	})
	for _, name := range []string{"progressive", "restarts", "411", "progressive"} {
		file := contents(t, forms+name+".jpg")
		compare(t, &d, file, file)
	}
}

func TestHarmlessOdditiesAreRead(t *testing.T) {
	file := noiseFile(20, 20, 90)
	tables, scan := bytes.Index(file, []byte{0xff, huffmanTables}), bytes.Index(file, []byte{0xff, startOfScan})
	for name, odd := range map[string][]byte{
		"no Huffman tables": slices.Concat(file[:tables], file[scan:]),
		"stray bytes":       slices.Concat(file[:scan], []byte{0, 7, 0xff, 0xff}, file[scan:]),
		"no end marker":     file[:len(file)-2],
		"data after it":     slices.Concat(file, noiseFile(8, 8, 50)),
	} {
		t.Run(name, func(t *testing.T) { compare(t, new(Decoder), odd, file) })
	}
}

func TestACutAnywhereIsNoticed(t *testing.T) {
	var d Decoder
	for _, name := range []string{"restarts", "progressive"} {
		file := contents(t, forms+name+".jpg")
		for length := range len(file) - 2 {
			if _, err := d.decode(file[:length]); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Fatalf("%s, %d of %d bytes: %v", name, length, len(file), err)
			}
		}
	}
}

func TestScansAreLimited(t *testing.T) {
	file := contents(t, forms+"progressive.jpg")
	first := bytes.Index(file, []byte{0xff, startOfScan})
	scan, _, _ := bytes.Cut(file[first:], []byte{0xff, huffmanTables})
	_, err := new(Decoder).decode(slices.Concat(file[:first], bytes.Repeat(scan, maxScans), file[first:]))
	if err == nil || !strings.Contains(err.Error(), "more than 100 scans") {
		t.Errorf("got %v", err)
	}
}

func TestDamageGivesAnErrorOrWholePlanes(t *testing.T) {
	paths, _ := filepath.Glob(forms + "*.jpg")
	random, refused := rand.New(rand.NewPCG(1, 2)), 0
	var d Decoder
	for _, path := range paths {
		whole := contents(t, path)
		for range 500 {
			file := slices.Clone(whole)
			for range 1 + random.IntN(3) {
				file[random.IntN(len(file))] = byte(random.Uint32())
			}
			if width, height, err := d.Begin(file); err != nil || width*height > 1e5 {
				continue
			}
			planes, _, err := d.Finish()
			if err != nil {
				refused++
			}
			for _, p := range planes {
				if p.Width > p.Stride || p.Height*p.Stride > len(p.Pix) {
					t.Fatalf("%s: %d bytes for %dx%d pixels", path, len(p.Pix), p.Width, p.Height)
				}
			}
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}
