package data

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/adrg/xdg"

	"gpubench-tui/engine/internal/ops"
)

func twoClasses(prefix string, first byte) files {
	return files{prefix + "a/1.png": shade(first), prefix + "b/2.png": shade(first + 1)}
}

func merged(trees ...files) files {
	all := files{}
	for _, tree := range trees {
		maps.Copy(all, tree)
	}
	return all
}

func TestOrdinaryClutter(t *testing.T) {
	elsewhere := folder(t, files{"x.png": shade(7)})
	root := folder(t, files{
		"val": []byte("->Train"), "README.txt": []byte("hello"),
		"Train/Cats/1.PNG":                    shade(1),
		"Train/Cats/2 is really a png.jpg":    shade(2),
		"Train/Cats/3":                        shade(3),
		"Train/Cats/4.txt":                    shade(4),
		"Train/Cats/5/deeper/5.png":           shade(5),
		"Train/Cats/5/loop":                   []byte("->.."),
		"Train/Cats/6.png":                    []byte("->1.PNG"),
		"Train/Cats/up":                       []byte("->.."),
		"Train/Cats/Thumbs.db":                []byte("\xd0\xcf\x11\xe0"),
		"Train/Cats/notes":                    []byte("BMW is a make of car, and no bitmap"),
		"Train/Cats/._1.PNG":                  []byte("resource fork"),
		"Train/Cats/.ipynb_checkpoints/1.png": shade(90),
		"Train/Cats/empty.jpg":                nil,
		"Train/Cats/broken.jpg":               []byte("->nowhere"),
		"Train/Cats/phone.HEIC":               []byte("\x00\x00\x00\x18ftypheic"),
		"Train/犬":                             []byte("->" + elsewhere),
		"Train/.hidden/1.png":                 shade(91),
		"Train/__MACOSX/Cats/1.png":           shade(92),
		"Train/annotations/1.xml":             []byte("<a/>"),
		"Train/cover.png":                     shade(93),
	})
	if err := syscall.Mkfifo(filepath.Join(root, "Train/Cats/pipe.png"), 0o644); err != nil {
		t.Fatal(err)
	}
	d := open(t, Request{Source: root, Sample: tiny})
	equal(t, "classes", d.Classes, "Cats", "犬")
	equal(t, "skipped before decoding", skippedNames(d))
	batch := whole(t, d, Train)
	equal(t, "images", shades(batch), 1, 2, 3, 4, 5, 1, 7)
	equal(t, "labels", batch.Labels, 0, 0, 0, 0, 0, 0, 1)
	equal(t, "skipped", skippedNames(d)[:3], "broken.jpg", "empty.jpg", "phone.HEIC")
	equal(t, "notes", d.Notes, "images outside the class folders are not used: 2", testsOnTraining)
}

func TestLayouts(t *testing.T) {
	flat := func(levels ...byte) (pixels []byte) {
		for _, level := range levels {
			pixels = append(pixels, bytes.Repeat([]byte{level}, tiny.SampleLen())...)
		}
		return pixels
	}
	record := func(label, level byte) []byte { return append([]byte{label}, bytes.Repeat([]byte{level}, 3072)...) }
	train := twoClasses("train/", 1)
	for name, c := range map[string]struct {
		tree, testTree files
		classes, note  string
		test           []byte
		labels         []int32
	}{
		"valid": {tree: merged(train, twoClasses("VALID/", 3)), classes: "a b", test: []byte{3, 4}, labels: []int32{0, 1}},
		"validation before test": {
			tree: merged(train, twoClasses("test/", 5), twoClasses("validation/", 3)), classes: "a b",
			test: []byte{3, 4}, labels: []int32{0, 1}, note: `not used: "test"`,
		},
		"test without labels": {tree: merged(train, files{"test/1.png": shade(9)}), classes: "a b", note: "held out"},
		"a class named train": {tree: files{"bus/1.png": shade(1), "train/2.png": shade(2)}, classes: "bus train", note: "held out"},
		"test data": {
			tree: merged(train, files{"val/other/1.png": shade(9)}), testTree: twoClasses("", 5), classes: "a b",
			test: []byte{5, 6}, labels: []int32{0, 1},
		},
		"test data with splits": {
			tree: twoClasses("", 1), testTree: merged(train, twoClasses("test/", 7)), classes: "a b",
			test: []byte{7, 8}, labels: []int32{0, 1}, note: "the test split of",
		},
		"sets, each wrapped": {
			tree: merged(twoClasses("archive/training_set/training_set/", 1), twoClasses("archive/test_set/test_set/", 3)), classes: "a b", test: []byte{3, 4}, labels: []int32{0, 1},
		},
		"a shared stem":                  {tree: merged(twoClasses("asl_Train/", 1), twoClasses("asl_Test/", 3)), classes: "a b", test: []byte{3, 4}, labels: []int32{0, 1}},
		"a class with train in its name": {tree: files{"bus/x/1.png": shade(1), "train_station/x/2.png": shade(2)}, classes: "bus train_station", note: "held out"},
		"splits within classes": {
			tree:    files{"a/train/1.png": shade(1), "b/train/2.png": shade(2), "a/test/3.png": shade(3), "b/test/4.png": shade(4)},
			classes: "a b", test: []byte{3, 4}, labels: []int32{0, 1},
		},
		"classes in names": {
			tree: files{"big_cat.1.png": shade(1), "big_cat_2.png": shade(9), "dog (1).png": shade(2), "7_dog.png": shade(2)}, classes: "big_cat dog", note: "held out",
		},
		"names, and a test folder without": {
			tree:    files{"train/a.1.png": shade(1), "train/a.2.png": shade(9), "train/b.1.png": shade(2), "train/b.2.png": shade(2), "test1/1.png": shade(3)},
			classes: "a b", note: `"test1" has no classes`,
		},
		"a list of the test classes": {
			tree: merged(twoClasses("train/", 1), files{
				"val/images/v0.png": shade(3), "val/images/v1.png": shade(4), "val/val_annotations.txt": []byte("v0.png\tb\t0\r\nv1.png\ta\t0\r\n"),
			}),
			classes: "a b", test: []byte{3, 4}, labels: []int32{1, 0},
		},
		"a lone unknown test folder": {tree: merged(train, files{"test/unknown/1.png": shade(9)}), classes: "a b", note: "held out"},
		"a class that is not tested": {
			tree: merged(train, files{"val/b/x/1.png": shade(3)}), classes: "a b", test: []byte{3}, labels: []int32{1}, note: `no images of "a"`,
		},
		"test before eval and val2": {
			tree: merged(train, twoClasses("eval/", 5), twoClasses("val2/", 7), twoClasses("test/", 3)), classes: "a b",
			test: []byte{3, 4}, labels: []int32{0, 1}, note: `not used: "eval", "val2"`,
		},
		"names in camel case":       {tree: merged(twoClasses("FaceTrain/", 1), twoClasses("FaceTest/", 3)), classes: "a b", test: []byte{3, 4}, labels: []int32{0, 1}},
		"a stem for training alone": {tree: merged(twoClasses("train_clean/", 1), twoClasses("val/", 3)), classes: "a b", test: []byte{3, 4}, labels: []int32{0, 1}},
		"a wrapper named as a split": {
			tree: merged(twoClasses("training_data/train/", 1), twoClasses("training_data/val/", 3)), classes: "a b", test: []byte{3, 4}, labels: []int32{0, 1},
		},
		"a wrapper beside other files": {
			tree: merged(twoClasses("food/", 1), files{"meta/classes.txt": []byte("a b"), "meta/loop": []byte("->.")}), classes: "a b", note: "held out",
		},
		"images beside their masks": {
			tree: files{
				"Images/pug_1.png": shade(1), "Images/pug_2.png": shade(9), "Images/Bengal_1.png": shade(2), "Images/Bengal_2.png": shade(2),
				"annotations/trimaps/pug_1.png": shade(3),
			},
			classes: "Bengal pug", note: "held out",
		},
		"splits in other words": {tree: merged(twoClasses("lernen/", 1), twoClasses("probe/", 3)), classes: "lernen probe", note: `the same folders, "a", "b"`},
		"splits beside a class": {
			tree: files{"train/1.png": shade(1), "test/2.png": shade(2), "extra/3.png": shade(3)}, classes: "extra test train", note: "are taken for classes",
		},
		"three splits within classes": {
			tree:    files{"a/train/1.png": shade(1), "b/train/2.png": shade(2), "a/val/3.png": shade(3), "b/val/4.png": shade(4), "b/test/5.png": shade(5)},
			classes: "a b", test: []byte{3, 4}, labels: []int32{0, 1}, note: `within each class folder: "test"`,
		},
		"tested on a copy": {tree: train, testTree: twoClasses("", 1), classes: "a b", note: "same as training"},
		"all alike":        {tree: merged(twoClasses("", 1), files{"a/3.png": shade(1), "b/4.png": shade(2)}), classes: "a b", note: "all come out alike"},
		"IDX": {
			tree: merged(asIDX("train", flat(1, 2), 0, 2), asIDX("t10k", flat(3), 0)), classes: "0 1 2",
			test: []byte{3}, labels: []int32{0},
		},
		"IDX tested on a folder": {
			tree: asIDX("train", flat(1, 2), 2, 10), testTree: files{"10/x.png": shade(5), "2/x.png": shade(6)},
			classes: "0 1 2 3 4 5 6 7 8 9 10", test: []byte{5, 6}, labels: []int32{10, 2},
		},
		"CIFAR": {
			tree: files{
				"data_batch_1.bin": slices.Concat(record(0, 1), record(1, 2)), "test_batch.bin": record(1, 3),
				"batches.meta.txt": []byte("ship\ntruck\n"),
			},
			classes: "ship truck", test: []byte{3}, labels: []int32{1},
		},
	} {
		t.Run(name, func(t *testing.T) {
			request := Request{Source: folder(t, c.tree), Sample: tiny}
			if c.testTree != nil {
				request.TestSource = folder(t, c.testTree)
			}
			d := open(t, request)
			equal(t, "classes", d.Classes, strings.Fields(c.classes)...)
			if mentions(t, strings.Join(d.Notes, "\n"), c.note); c.note == "" {
				equal(t, "notes", d.Notes)
			}
			if c.test != nil {
				equal(t, "training images", shades(whole(t, d, Train)), 1, 2)
				equal(t, "test images", shades(whole(t, d, Test)), c.test...)
				equal(t, "test labels", whole(t, d, Test).Labels, c.labels...)
			}
		})
	}
}

func TestAFifthIsHeldOutByTheSeed(t *testing.T) {
	var pixels, labels, all []byte
	for level := range byte(50) {
		pixels = append(pixels, bytes.Repeat([]byte{level}, tiny.SampleLen())...)
		labels, all = append(labels, level%2), append(all, level)
	}
	for _, source := range []string{filepath.Join(numbered(t, 50), "train"), folder(t, asIDX("train", pixels, labels...))} {
		chosen := map[string]bool{}
		for _, seed := range []uint64{1, 2, 1} {
			d := open(t, Request{Source: source, Sample: tiny, Seed: seed})
			test := whole(t, d, Test)
			held := shades(test)
			chosen[string(held)] = true
			equal(t, "both splits", slices.Sorted(slices.Values(append(shades(whole(t, d, Train)), held...))), all...)
			for i, level := range held {
				if len(held) != 10 || test.Labels[i] != int32(level%2) {
					t.Fatalf("held out %v, with labels %v", held, test.Labels)
				}
			}
		}
		if len(chosen) != 2 {
			t.Errorf("seeds 1, 2 and 1 held out %d different sets", len(chosen))
		}
	}
}

func TestRefusals(t *testing.T) {
	images, table := folder(t, twoClasses("", 1)), filepath.Join(folder(t, files{"t.csv": []byte("1,2\n")}), "t.csv")
	in := func(trees ...files) Request { return Request{Source: folder(t, merged(trees...))} }
	thorough := func(r Request) Request { return Request{Source: r.Source, Thorough: true} }
	for _, c := range []struct {
		request Request
		want    []string
	}{
		{Request{Source: "mnsit\x1b"}, []string{`"mnsit\x1b"`, "mnist, ", "cifar-10", "synthetic"}},
		{in(), []string{"no images", "it is empty"}},
		{in(files{"a/notes.txt": nil, "b.zip": nil}), []string{"no images", `"a", "b.zip"`}},
		{in(files{"1.png": shade(1), "2.png": shade(1)}), []string{"2 images", "no class folders"}},
		{in(files{"cats\x1b/1.png": shade(1), "dogs/x.txt": nil}), []string{"one class only", `"cats\x1b"`}},
		{thorough(in(files{"1.png": shade(1), "2.png": nil})), []string{`read: 1; skipped: 1: "2.png" (the file is empty)`}},
		{thorough(in(files{"a/1.png": shade(1), "a/2.png": shade(2)})), []string{"one class only", "read: 2; skipped: 0"}},
		{in(files{"IMG_1.png": nil, "IMG_2.png": nil, "DSC_1.png": nil, "DSC_2.png": nil}), []string{"no class folders"}},
		{in(files{"1_left.png": nil, "1_right.png": nil, "2_left.png": nil, "2_right.png": nil}), []string{"no class folders"}},
		{in(files{"photos.tgz": []byte("\x1f\x8b\x08")}), []string{"tar -xf"}},
		{in(asIDX("train", make([]byte, 32), 3, 3)), []string{"one class only", `"3"`}},
		{in(asIDX("train", make([]byte, 16), 0, 1)), []string{"train-images-idx3-ubyte"}},
		{in(files{"train/cat.1.png": shade(1), "test/1.png": shade(1)}), []string{`"test", "train"`, "subfolder"}},
		{in(twoClasses("train/", 1), files{"val/a/1.png": nil, "val/c/1.png": nil}), []string{`only in training: "b"; only in test: "c"`}},
		{Request{Source: images, Sample: ops.Shape{H: 4, W: 4, C: 2}}, []string{"2 channels"}},
		{Request{Source: "sensor", Sample: ops.Shape{H: 4, W: 4, C: 3}}, []string{"time series", "sensor preset"}},
		{Request{Source: images, LabelColumn: "x"}, []string{"--label-column"}},
		{Request{Source: "sensor", LabelColumn: "x"}, []string{"--label-column"}},
		{Request{Source: images, TestSource: table}, []string{"holds images", "holds a time series"}},
		{Request{Source: "synthetic", TestSource: images}, []string{"--test-data"}},
		{Request{Source: images, TestSource: images + "/gone"}, []string{"no dataset, folder or file"}},
	} {
		if c.request.Sample == (ops.Shape{}) {
			c.request.Sample = tiny
		}
		_, err := Open(t.Context(), c.request)
		mentions(t, fmt.Sprint(err), c.want...)
	}

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Open(ended, Request{Source: images, Sample: tiny}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled Open gave %v", err)
	}
}

func TestFingerprintFollowsNamesAndSizes(t *testing.T) {
	of := func(change files) string {
		return open(t, Request{Source: folder(t, merged(twoClasses("", 1), change)), Sample: tiny}).Fingerprint
	}
	base := of(files{"a/x.png": []byte("1")})
	equal(t, "the same after another content, name and size", []bool{
		of(files{"a/x.png": []byte("2"), "a/Thumbs.db": nil}) == base,
		of(files{"a/y.png": []byte("1")}) == base,
		of(files{"a/x.png": []byte("12")}) == base,
	}, true, false, false)
}

func TestANameIsReadFromTheCache(t *testing.T) {
	cache := t.TempDir()
	write(t, filepath.Join(cache, "gpubench-tui", "fashion-mnist"), asIDX("train", make([]byte, 32), 0, 9))
	t.Cleanup(xdg.Reload)
	t.Setenv("XDG_CACHE_HOME", cache)
	xdg.Reload()
	t.Setenv("GPUBENCH_MIRROR", "no address") // so that a miss in the cache could not become a download
	r := reader{files: newFingerprint()}
	found := must(r.read(t.Context(), "fashion-mnist", true))(t)
	equal(t, "classes", found.train.classesPresent(), "T-shirt/top", "Ankle boot")
}

func TestRowsOfPixelsAreImages(t *testing.T) {
	table := func(header string, row func(label, level int) string) Request {
		for i := range 12 {
			header += row(i%3, 20*i) + "\n"
		}
		path := filepath.Join(folder(t, files{"t.csv": []byte(header)}), "t.csv")
		return Request{Source: path, TestSource: path, Sample: tiny}
	}
	var names string
	for i := range 48 {
		names += fmt.Sprint(",pixel", i)
	}
	gray, _, _ := strings.Cut(names, ",pixel16")
	for name, request := range map[string]Request{
		"Kaggle's": table("label"+gray+"\n", func(label, level int) string { return fmt.Sprint(label, strings.Repeat(fmt.Sprint(",", level), 16)) }),
		"fractions, with an index": table(gray+",kind\n", func(label, level int) string {
			return fmt.Sprint(level, strings.Repeat(fmt.Sprintf(",%.4f", float64(level)/255), 16), ",", label)
		}),
		"RGB": table("y"+names+"\n", func(label, level int) string { return fmt.Sprint(label, strings.Repeat(fmt.Sprint(",", level), 48)) }),
		"no header, the class last": table("", func(label, level int) string {
			return fmt.Sprint("0", strings.Repeat(fmt.Sprint(",", level), 783), ",", label)
		}),
	} {
		t.Run(name, func(t *testing.T) {
			d := open(t, request)
			batch := whole(t, d, Train)
			equal(t, "classes", d.Classes, "0", "1", "2")
			equal(t, "labels", batch.Labels[:5], 0, 1, 2, 0, 1)
			if got := batch.Input[3*tiny.SampleLen()-1] * 255; got < 39.9 || got > 40.1 {
				t.Errorf("the third image ends in %v", got)
			}
			mentions(t, d.Understood+fmt.Sprint(d.Notes), "in each row", "same as training")
		})
	}
	_, err := Open(t.Context(), table(gray[1:]+"\n", func(_, level int) string { return strings.Repeat(fmt.Sprint(",", level), 16)[1:] }))
	mentions(t, fmt.Sprint(err), "--label-column")
}

func TestTrainingAloneDecodesNoTestImage(t *testing.T) {
	d := open(t, Request{Source: folder(t, merged(twoClasses("train/", 1), files{"val/a/bad.png": nil, "val/b/bad.png": nil})), Sample: tiny})
	for _, pipeline := range []string{Stream, Cached, Device} {
		must(d.Feed(t.Context(), Options{Pipeline: pipeline, Workers: 1, Batch: 1, NoTest: true}))(t)
	}
	equal(t, "skipped", skippedNames(d))
}

func TestSeries(t *testing.T) {
	request := requestOf(t, "sensor")
	if d := open(t, request); !d.Generated || d.Images || d.Sample != (ops.Shape{N: 1, H: 160, W: 16, C: 1}) {
		t.Errorf("the generated series has samples of %v", d.Sample)
	}

	table := []byte("place,level,state\n")
	for i := range 50 {
		table = fmt.Appendf(table, "hall,%d,%s\n", i, []string{"off", "on"}[i%2])
	}
	request.Source, request.LabelColumn, request.Config.Series.Window = filepath.Join(t.TempDir(), "t.csv"), "State", 3
	if err := os.WriteFile(request.Source, table, 0o644); err != nil {
		t.Fatal(err)
	}
	d := open(t, request)
	mentions(t, strings.Join(d.Notes, "\n"), "columns used: level\n", "columns left out: place (")
	if d.Generated || d.Sample != (ops.Shape{N: 1, H: 3, W: 6, C: 1}) {
		t.Fatalf("samples are %v", d.Sample)
	}
	batch := whole(t, d, Train)
	equal(t, "labels", batch.Labels[:3], 0, 1, 0)
	equal(t, "the second window's first rows", batch.Input[18:30], batch.Input[6:18]...)
	if first, second := batch.Input[0], batch.Input[6]; !(first < second && second < -1.5) {
		t.Errorf("a rising column starts with %v, %v", first, second)
	}
}
