package picture

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"gpubench-tui/engine/internal/ops"
)

var ample = NewReader(1<<30, 1)

func fixtures(t *testing.T, pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join("testdata", pattern))
	if len(paths) == 0 {
		t.Fatalf("no fixture matches %s", pattern)
	}
	return paths
}

func contents(t *testing.T, path string) []byte {
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func saved(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// expected reads a PNG without the code under test.
func expected(t *testing.T, path string) (pixels []byte, shape ops.Shape) {
	decoded, err := png.Decode(bytes.NewReader(contents(t, path)))
	if err != nil {
		t.Fatal(err)
	}
	shape = ops.Shape{H: decoded.Bounds().Dy(), W: decoded.Bounds().Dx(), C: 3}
	if m, isGray := decoded.(*image.Gray); isGray {
		shape.C = 1
		return m.Pix, shape
	}
	for pixel := range slices.Chunk(decoded.(*image.RGBA).Pix, 4) {
		pixels = append(pixels, pixel[:3]...)
	}
	return pixels, shape
}

func read(t *testing.T, path string, shape ops.Shape) []byte {
	t.Helper()
	pixels := make([]byte, shape.SampleLen())
	if err := ample.Read(t.Context(), pixels, shape, path); err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return pixels
}

func digestOf(t *testing.T, path string) string {
	digest := sha256.New()
	if err := ample.Dump(t.Context(), digest, path); err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return string(digest.Sum(nil))
}

func difference(a, b []byte) (mean float64, worst int) {
	for i := range a {
		apart := int(max(a[i], b[i]) - min(a[i], b[i]))
		mean, worst = mean+float64(apart)/float64(len(a)), max(worst, apart)
	}
	return mean, worst
}

func TestLosslessFormsGiveTheSameBytes(t *testing.T) {
	const original = "testdata/picture.png"
	want, shape := expected(t, original)
	small := ops.Shape{H: 11, W: 16, C: 1}
	for _, path := range fixtures(t, "lossless/*") {
		if !bytes.Equal(read(t, path, shape), want) || !bytes.Equal(read(t, path, small), read(t, original, small)) {
			t.Errorf("%s differs from the picture", path)
		}
		if digestOf(t, path) != digestOf(t, original) {
			t.Errorf("%s has another digest", path)
		}
	}
}

func TestLossyFormsAreReadAsPillowDoes(t *testing.T) {
	// libjpeg repeats chroma that is subsampled by 3 or 4, where we interpolate.
	coarse := []string{"411.jpg", "3x1.jpg", "1x4.jpg", "progressive-3x2-restarts.jpg"}
	for _, path := range fixtures(t, "lossy/*") {
		want, shape := expected(t, "testdata/pillow/"+filepath.Base(path)+".png")
		meanLimit, worstLimit := 0.8, 4
		if slices.Contains(coarse, filepath.Base(path)) {
			meanLimit, worstLimit = 4, 14
		}
		if mean, worst := difference(read(t, path, shape), want); mean > meanLimit || worst > worstLimit {
			t.Errorf("%s differs from Pillow's reading by %.2f on average, and by %d at most", path, mean, worst)
		}
	}
}

func TestResizingMatchesPillow(t *testing.T) {
	for _, path := range fixtures(t, "resized/*") {
		want, shape := expected(t, path)
		if _, worst := difference(read(t, "testdata/noise.png", shape), want); worst > 1 {
			t.Errorf("%s: off by %d", path, worst)
		}
	}
}

func TestGrayIsTheSameInEveryKindOfPixel(t *testing.T) {
	levels, shape := expected(t, "testdata/resized/gray.png")
	source := &image.Gray{Pix: levels, Stride: shape.W, Rect: image.Rect(0, 0, shape.W, shape.H)}
	var grays color.Palette
	for level := range 256 {
		grays = append(grays, color.Gray{Y: byte(255 - level)})
	}
	digest := sha256.New()
	Dump(digest, levels, shape)
	for _, m := range []draw.Image{
		image.NewGray16(source.Rect), image.NewRGBA(source.Rect), image.NewRGBA64(source.Rect),
		image.NewPaletted(source.Rect, grays),
	} {
		draw.Draw(m, source.Rect, source, image.Point{}, draw.Src)
		var file bytes.Buffer
		_ = png.Encode(&file, m)
		path := saved(t, file.Bytes())
		for _, to := range []ops.Shape{{H: 9, W: 40, C: 1}, {H: 30, W: 5, C: 3}} {
			want := make([]byte, to.SampleLen())
			if Convert(want, to, levels, shape); !bytes.Equal(read(t, path, to), want) {
				t.Errorf("%T differs at %v", m, to)
			}
		}
		if digestOf(t, path) != string(digest.Sum(nil)) {
			t.Errorf("%T has another digest", m)
		}
	}
}

func TestAFlatImageStaysFlatAtAnySize(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shape := func(name string) ops.Shape {
			return ops.Shape{
				H: rapid.IntRange(1, 40).Draw(t, name+" H"), W: rapid.IntRange(1, 700).Draw(t, name+" W"),
				C: rapid.SampledFrom([]int{1, 3}).Draw(t, name+" C"),
			}
		}
		from, to, level := shape("from"), shape("to"), []byte{rapid.Byte().Draw(t, "level")}
		pixels := make([]byte, to.SampleLen())
		Convert(pixels, to, bytes.Repeat(level, from.SampleLen()), from)
		if bytes.Count(pixels, level) != len(pixels) {
			t.Fatalf("got %v", pixels)
		}
	})
}

func TestBadFilesHaveAReason(t *testing.T) {
	jpegFile, pngFile := contents(t, "testdata/lossy/444.jpg"), contents(t, "testdata/picture.png")
	withFrame := func(offset int, patch ...byte) []byte {
		file := slices.Clone(jpegFile)
		copy(file[bytes.Index(file, []byte{0xff, 0xc0})+offset:], patch)
		return file
	}
	pngHeader := func(width, height uint32) []byte {
		file := slices.Clone(pngFile[:33])
		binary.BigEndian.PutUint32(file[16:], width)
		binary.BigEndian.PutUint32(file[20:], height)
		binary.BigEndian.PutUint32(file[29:], crc32.ChecksumIEEE(file[12:29]))
		return file
	}
	huge := saved(t, jpegFile)
	if err := os.Truncate(huge, maxFileBytes+1); err != nil {
		t.Fatal(err)
	}
	for path, reason := range map[string]string{
		saved(t, nil): "empty",
		saved(t, []byte("<html>Not found</html>")):     "not JPEG, PNG",
		saved(t, jpegFile[:len(jpegFile)-20]):          "cut off",
		saved(t, pngFile[:len(pngFile)/2]):             "not enough pixel data",
		saved(t, withFrame(1, 0xc9)):                   "arithmetic",
		saved(t, withFrame(4, 12)):                     "12-bit",
		saved(t, withFrame(5, 0, 0)):                   "no pixels",
		saved(t, withFrame(5, 0x27, 0x10, 0x27, 0x11)): "10001x10000 pixels is over the limit of 100 megapixels",
		saved(t, pngHeader(10_001, 10_000)):            "100 megapixels",
		saved(t, pngHeader(maxSide+1, 1)):              "on a side",
		huge:                                           "1 GiB",
		filepath.Join(t.TempDir(), "gone"):             "no such file",
	} {
		err := ample.Read(t.Context(), make([]byte, 1), ops.Shape{H: 1, W: 1, C: 1}, path)
		if err == nil || !strings.Contains(err.Error(), reason) || strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want %q and no path", err, reason)
		}
	}
}

func TestEveryFormIsRefusedWhenCutOff(t *testing.T) {
	for _, path := range fixtures(t, "loss*/*") {
		whole := contents(t, path)
		for _, length := range []int{20, len(whole) / 2, len(whole) * 9 / 10} {
			if ample.Read(t.Context(), make([]byte, 1), ops.Shape{H: 1, W: 1, C: 1}, saved(t, whole[:length])) == nil {
				t.Errorf("%s was read from %d of its %d bytes", path, length, len(whole))
			}
		}
	}
}
