package picture

import (
	"bytes"

	"github.com/bep/imagemeta"
)

// tag returns a number from a file's EXIF or TIFF tags, or 0 if it is not there.
func (f *format) tag(file []byte, name string) (value uint16) {
	if f.metadata == 0 {
		return 0
	}
	// Broken metadata is no reason to lose the image.
	_, _ = imagemeta.Decode(imagemeta.Options{
		R: bytes.NewReader(file), ImageFormat: f.metadata, Sources: imagemeta.EXIF,
		ShouldHandleTag: func(tag imagemeta.TagInfo) bool { return tag.Tag == name && tag.Namespace == "IFD0" },
		HandleTag: func(tag imagemeta.TagInfo) error {
			switch number := tag.Value.(type) {
			case uint16:
				value = number
			case uint32:
				value = uint16(number)
			}
			return imagemeta.ErrStopWalking
		},
	})
	return value
}

// decodesInverted finds the files that x/image gets wrong: it takes every TIFF in a fax code to have white as 0.
func (f *format) decodesInverted(file []byte) bool {
	const group3, group4, blackIsZero = 3, 4, 1
	if f.metadata != imagemeta.TIFF {
		return false
	}
	compression := f.tag(file, "Compression")
	return (compression == group3 || compression == group4) && f.tag(file, "PhotometricInterpretation") == blackIsZero
}
