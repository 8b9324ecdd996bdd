package picture

import (
	"bytes"
	"image"
	"image/jpeg"
	"math/rand/v2"

	"gpubench-tui/engine/internal/ops"
)

// PhotoShape is the commonest size of ImageNet's photos.
var PhotoShape = ops.Shape{N: 1, H: 375, W: 500, C: 3}

// FakePhoto returns pixels of PhotoShape and their JPEG file, which at about 100 KB costs as much to
// decode as a photo of that size. It has patches of colour, with a grain that is strong in some and weak in others.
func FakePhoto(seed uint64) (pixels, file []byte, err error) {
	const quality, maxGrain = 96, 36
	random := rand.NewPCG(seed, 0)
	patches := func(down, across int) []byte {
		coarse := ops.Shape{N: 1, H: down, W: across, C: 3}
		values, smooth := make([]byte, coarse.SampleLen()), make([]byte, PhotoShape.SampleLen())
		for i := range values {
			values[i] = byte(random.Uint64())
		}
		Convert(smooth, PhotoShape, values, coarse)
		return smooth
	}
	pixels, detail := patches(9, 12), patches(75, 100)
	photo := image.NewRGBA(image.Rect(0, 0, PhotoShape.W, PhotoShape.H))
	for i := range PhotoShape.Pixels() {
		pixel := pixels[3*i:][:3]
		strength := int(pixel[0]) * int(pixel[1]) * maxGrain >> 16
		grain := int(int8(random.Uint64())) * strength >> 7
		for c := range pixel {
			pixel[c] = byte(maxGrain + int(pixel[c])/2 + int(detail[3*i+c])/6 + grain)
		}
		copy(photo.Pix[4*i:], pixel)
		photo.Pix[4*i+3] = 0xff
	}
	var encoded bytes.Buffer
	err = jpeg.Encode(&encoded, photo, &jpeg.Options{Quality: quality})
	return pixels, encoded.Bytes(), err
}
