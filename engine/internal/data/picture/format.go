package picture

import (
	"errors"
	"image"
	"image/gif"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bep/imagemeta"
	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"
	"golang.org/x/image/webp"
)

// format is a kind of file. In a signature, ? stands for any byte.
type format struct {
	signatures []string
	metadata   imagemeta.ImageFormat // zero if it carries no EXIF data
	config     func(io.Reader) (image.Config, error)
	decode     func(io.Reader) (image.Image, error)
}

var (
	jpegFormat = &format{signatures: []string{"\xff\xd8\xff"}, metadata: imagemeta.JPEG}
	formats    = []*format{
		jpegFormat,
		{[]string{"\x89PNG\r\n\x1a\n"}, imagemeta.PNG, png.DecodeConfig, png.Decode},
		{[]string{"RIFF????WEBP"}, imagemeta.WebP, webp.DecodeConfig, webp.Decode},
		{[]string{"II*\x00", "MM\x00*"}, imagemeta.TIFF, tiff.DecodeConfig, tiff.Decode},
		{[]string{"GIF87a", "GIF89a"}, 0, gif.DecodeConfig, gif.Decode},
		{[]string{"BM?????????????\x00\x00\x00"}, 0, bmp.DecodeConfig, bmp.Decode},
		{netpbmSignatures(), 0, netpbmConfig, decodeNetpbm},
	}

	// extensions include those of images that cannot be read, so that they are reported and not passed over.
	extensions = strings.Fields(`.jpg .jpeg .jpe .jfif .png .webp .tif .tiff .gif .bmp .ppm .pgm .pbm .pnm .pam
		.heic .heif .avif .jxl .jp2`)
)

// HasImageName reports whether a file's name promises an image.
func HasImageName(name string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(name)))
}

// HasImageContent reports whether a regular file starts as an image does.
func HasImageContent(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = formatOf(file)
	return err == nil
}

func formatOf(file io.ReaderAt) (*format, error) {
	var head [32]byte
	length, err := file.ReadAt(head[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if length == 0 {
		return nil, errors.New("the file is empty")
	}
	for _, f := range formats {
		if slices.ContainsFunc(f.signatures, func(signature string) bool { return matches(head[:length], signature) }) {
			return f, nil
		}
	}
	return nil, errors.New("the content is not JPEG, PNG, BMP, GIF, WebP, TIFF or Netpbm")
}

func matches(head []byte, signature string) bool {
	for i := range len(signature) {
		if i == len(head) || signature[i] != '?' && signature[i] != head[i] {
			return false
		}
	}
	return true
}
