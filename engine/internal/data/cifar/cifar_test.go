package cifar

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"gpubench-tui/engine/internal/data/idx"
)

// batch has a record for each label, whose second pixel is (1, 2, 3) and whose others are black.
func batch(labels ...byte) *fstest.MapFile {
	var content []byte
	for _, label := range labels {
		record := make([]byte, 3073)
		record[0], record[2], record[1026], record[2050] = label, 1, 2, 3
		content = append(content, record...)
	}
	return &fstest.MapFile{Data: content}
}

func TestRead(t *testing.T) {
	for _, dir := range []string{"", "cifar-10-batches-bin/"} {
		set, err := Read(fstest.MapFS{
			dir + "data_batch_10.bin": batch(2), dir + "DATA_BATCH_2.BIN": batch(1), dir + "data_batch_1.bin": batch(0, 2),
			dir + "test_batch.bin": batch(1), dir + "batches.meta.txt": {Data: []byte("\ufeffplane\r\ncar \rbird\n\n")},
			"other/readme.html": {},
		})
		if err != nil {
			t.Fatal(err)
		}
		image := append([]byte{0, 0, 0, 1, 2, 3}, make([]byte, 3066)...)
		if !bytes.Equal(set.Train.Pixels, bytes.Repeat(image, 4)) || !bytes.Equal(set.Test.Pixels, image) {
			t.Error("the pixels are not height x width x channels")
		}
		if !bytes.Equal(set.Train.Labels, []byte{0, 2, 1, 2}) || !slices.Equal(set.Classes, []string{"plane", "car", "bird"}) ||
			len(set.Files) != 4 || set.Files[3] != (idx.File{Name: dir + "test_batch.bin", Bytes: 3073}) {
			t.Errorf("got labels %v, classes %q, files %v", set.Train.Labels, set.Classes, set.Files)
		}
	}
}

func TestOneBatchIsEnough(t *testing.T) {
	set, err := Read(fstest.MapFS{"data_batch_1.bin": batch(9)})
	if err != nil {
		t.Fatal(err)
	}
	if len(set.Classes) != 10 || set.Classes[9] != "9" || len(set.Test.Labels) != 0 {
		t.Errorf("got classes %q and test labels %v", set.Classes, set.Test.Labels)
	}
}

func TestFaults(t *testing.T) {
	if _, err := Read(fstest.MapFS{"cats/batch.jpg": {}}); !errors.Is(err, ErrNone) {
		t.Errorf("got %v for a folder of images", err)
	}
	for want, folder := range map[string]fstest.MapFS{
		"cifar-10-binary.tar.gz":    {"cifar-10-batches-py/data_batch_1": {Data: []byte("\x80\x02}")}},
		"has 3072 bytes":            {"data_batch_1.bin": {Data: make([]byte, 3072)}},
		"has 0 bytes":               {"data_batch_1.bin": batch(1), "test_batch.bin": {}},
		"record 2 has the label 10": {"data_batch_1.bin": batch(1, 10)},
		"test images only":          {"test_batch.bin": batch(1)},
		`both "a" and "b"`:          {"a/data_batch_1.bin": batch(1), "b/data_batch_1.bin": batch(1)},
	} {
		if _, err := Read(folder); err == nil || errors.Is(err, ErrNone) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
