package idx

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"gpubench-tui/internal/test/heap"
)

const (
	trainImages = "train-images-idx3-ubyte"
	trainLabels = "train-labels-idx1-ubyte"
	testImages  = "t10k-images-idx3-ubyte"
	testLabels  = "t10k-labels-idx1-ubyte"
)

var (
	pixels = []byte{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}
	images = encode(pixels, 2, 2, 3)
	labels = encode([]byte{7, 1}, 2)
)

type files map[string][]byte

func (f files) read() (*Set, error) {
	fsys := fstest.MapFS{}
	for name, content := range f {
		fsys[name] = &fstest.MapFile{Data: content}
	}
	return Read(fsys)
}

func encode(values []byte, dims ...uint32) []byte {
	header, _ := binary.Append([]byte{0, 0, unsignedByte, byte(len(dims))}, binary.BigEndian, dims)
	return append(header, values...)
}

func packed(content []byte) []byte {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = writer.Write(content)
	_ = writer.Close()
	return out.Bytes()
}

func TestLayouts(t *testing.T) {
	for name, folder := range map[string]files{
		"plain":          {trainImages: images, trainLabels: labels},
		"names that lie": {trainImages: packed(images), trainLabels + ".gz": labels},
		"dots and case":  {"TRAIN-IMAGES.IDX3-UBYTE.GZ": packed(images), "Train-Labels.idx1-ubyte": labels},
		"raw":            {"raw/" + trainImages: images, "raw/" + trainLabels: labels},
		"both forms":     {"MNIST/raw/" + trainImages: images, "MNIST/raw/" + trainImages + ".gz": packed(images), "MNIST/raw/" + trainLabels: labels},
		"folders":        {trainImages + "/train-images.idx3-ubyte": images, trainLabels + "/" + trainLabels: labels},
		"prefix":         {"emnist-digits-" + trainImages: images, "emnist-digits-" + trainLabels: labels, "._" + trainImages: {0}},
		"gzip members":   {trainImages: append(packed(images[:20]), packed(images[20:])...), trainLabels: labels},
	} {
		set, err := folder.read()
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		if !bytes.Equal(set.Train.Pixels, pixels) || !bytes.Equal(set.Train.Labels, []byte{7, 1}) ||
			set.Height != 2 || set.Width != 3 || set.Channels != 1 || len(set.Test.Labels) != 0 || len(set.Files) != 2 {
			t.Errorf("%s: got %+v", name, set)
		}
	}
}

func TestColourAndTestPair(t *testing.T) {
	colour := encode(pixels, 2, 1, 2, 3)
	set, err := files{trainImages: colour, trainLabels: labels, "test-images-idx4-ubyte": colour, testLabels: labels}.read()
	if err != nil {
		t.Fatal(err)
	}
	want := []File{{trainImages, 32}, {trainLabels, 10}, {"test-images-idx4-ubyte", 32}, {testLabels, 10}}
	if set.Channels != 3 || !bytes.Equal(set.Test.Pixels, pixels) || !slices.Equal(set.Files, want) {
		t.Errorf("got %+v", set)
	}
}

func TestNone(t *testing.T) {
	if _, err := (files{"cats/1.jpg": {1}, "raw/2.jpg": {2}}).read(); !errors.Is(err, ErrNone) {
		t.Errorf("got %v", err)
	}
}

func TestFaultsAreNamedWithoutAllocatingTheClaim(t *testing.T) {
	boast := encode(pixels, 2, 30_000, 30_000)
	forged := packed(boast)
	binary.LittleEndian.PutUint32(forged[len(forged)-4:], 16+2*30_000*30_000)
	badSum := packed(images)
	badSum[len(badSum)-5]++
	for _, fault := range []struct {
		change files // to a sound training pair; nil removes a file
		want   string
	}{
		{files{trainLabels: nil}, "has no labels"},
		{files{testLabels: labels}, "has no images"},
		{files{trainImages: nil, trainLabels: nil, testImages: images, testLabels: labels}, "test images only"},
		{files{"other-" + trainImages: images}, "several datasets"},
		{files{trainLabels: encode([]byte{1}, 1)}, "2 images but"},
		{files{trainImages: labels, trainLabels: images}, "swapped"},
		{files{trainImages: encode(pixels, 2, 6)}, "images must be"},
		{files{testImages: encode(pixels, 2, 3, 2), testLabels: labels}, "[3 2 1]"},
		{files{trainImages: boast}, "more than the file holds"},
		{files{trainImages: packed(boast)}, "more than the file holds"},
		{files{trainImages: forged}, "invalid checksum"},
		{files{trainImages: encode(pixels, 1<<32-1, 1<<32-1, 1<<32-1)}, "more than the file holds"},
		{files{trainImages: encode(pixels, 2, 2, 2)}, "less than the file holds"},
		{files{trainImages: encode(nil, 0, 2, 2)}, "hold nothing"},
		{files{trainImages: badSum}, "invalid checksum"},
		{files{trainImages: {}}, "empty"},
		{files{trainImages: []byte("<html>")}, "IDX header"},
		{files{trainImages: {0, 0, 0x0d, 3}}, "type 0x0d"},
	} {
		folder := files{trainImages: images, trainLabels: labels}
		maps.Copy(folder, fault.change)
		maps.DeleteFunc(folder, func(_ string, content []byte) bool { return content == nil })
		var err error
		used := heap.Allocated(func() { _, err = folder.read() })
		if err == nil || errors.Is(err, ErrNone) || !strings.Contains(err.Error(), fault.want) || used > 4<<20 {
			t.Errorf("want %q, got %v after allocating %d bytes", fault.want, err, used)
		}
	}
}

func TestEveryCutIsRefused(t *testing.T) {
	for _, whole := range [][]byte{images, packed(images)} {
		for length := range len(whole) {
			if _, err := (files{trainImages: whole[:length], trainLabels: labels}).read(); err == nil {
				t.Errorf("%d of %d bytes were accepted", length, len(whole))
			}
		}
	}
}

func TestMNISTIsAllocatedOnce(t *testing.T) {
	var set *Set
	var err error
	used := heap.Allocated(func() { set, err = Read(os.DirFS("../mnist")) })
	if err != nil {
		t.Fatal(err)
	}
	if len(set.Train.Pixels) != 60_000*28*28 || len(set.Test.Labels) != 10_000 ||
		!bytes.HasPrefix(set.Train.Labels, []byte{5, 0, 4, 1, 9}) || !bytes.HasPrefix(set.Test.Labels, []byte{7, 2, 1, 0, 4}) {
		t.Errorf("got %d bytes of pixels, and labels from %v and %v", len(set.Train.Pixels), set.Train.Labels[:5], set.Test.Labels[:5])
	}
	if content := 70_000 * (28*28 + 1); used > content+content/10 {
		t.Errorf("allocated %d bytes for %d", used, content)
	}
}
