package idx

import (
	"bytes"
	"compress/gzip"
	"io"
	"testing"

	"gpubench-tui/internal/test/heap"
)

// FuzzRead checks that two files give an error, or exactly the values after their headers, in no more
// memory than files of their size can unpack to.
func FuzzRead(f *testing.F) {
	for _, seed := range [][]byte{
		images, packed(images), append(packed(images[:20]), packed(images[20:])...),
		encode(pixels, 2, 1, 2, 3), encode(pixels, 2, 30_000, 30_000), packed(encode(make([]byte, 2*28*28), 2, 28, 28)),
	} {
		f.Add(seed, labels, false)
		f.Add(seed, packed(labels), true)
	}
	packer := gzip.NewWriter(nil)
	f.Fuzz(func(t *testing.T, imageFile, labelFile []byte, pack bool) {
		if pack { // a mutated gzip file seldom has the right checksum
			var out bytes.Buffer
			packer.Reset(&out)
			_, _ = packer.Write(imageFile)
			_ = packer.Close()
			imageFile = out.Bytes()
		}
		var set *Set
		var err error
		heap.Within(t, maxDeflateGain*(len(imageFile)+len(labelFile))+1<<20, func() {
			set, err = files{trainImages: imageFile, trainLabels: labelFile}.read()
		})
		if err != nil {
			return
		}
		size := len(set.Train.Labels) * set.Height * set.Width * set.Channels
		if size == 0 || size != len(set.Train.Pixels) || set.Channels != 1 && set.Channels != 3 {
			t.Fatalf("%d bytes for %d images of %dx%dx%d", len(set.Train.Pixels), len(set.Train.Labels), set.Height, set.Width, set.Channels)
		}
		if !bytes.Equal(set.Train.Pixels, valuesOf(t, imageFile)) || !bytes.Equal(set.Train.Labels, valuesOf(t, labelFile)) {
			t.Fatal("the values are not the files'")
		}
	})
}

// valuesOf returns what follows the header of a file that was accepted.
func valuesOf(t *testing.T, file []byte) []byte {
	if unpacker, err := gzip.NewReader(bytes.NewReader(file)); err == nil {
		if file, err = io.ReadAll(unpacker); err != nil {
			t.Fatalf("a damaged gzip file was accepted: %v", err)
		}
	}
	return file[4+4*int(file[3]):]
}
