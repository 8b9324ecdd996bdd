package data

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"gpubench-tui/engine/internal/data/picture"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/rng"
	"gpubench-tui/internal/limits"
)

// heldOutShare makes one sample in five a test sample, where a dataset has none.
const heldOutShare = 5

// images is a list of labelled images: files, or pixels of one shape in memory.
type images struct {
	classes []string
	labels  []int32
	paths   []string
	pixels  []byte
	shape   ops.Shape
}

// collection is what one source holds. Its test list may be empty.
type collection struct{ train, test images }

func (d *Dataset) openImages(ctx context.Context, request Request) error {
	if c := d.Sample.C; c != 1 && c != 3 {
		return fmt.Errorf("%q holds images, which are gray or RGB, but the model takes %d channels; "+
			"give its input 1 or 3, or use --data synthetic", d.Source, c)
	}
	r := &reader{request: request, files: newFingerprint()}
	found, err := r.read(ctx, d.Source, request.TestSource == "")
	if err != nil {
		return err
	}
	if classes := found.train.classesPresent(); len(classes) < 2 {
		return fmt.Errorf("%q has one class only, %s, with %d images; "+
			"give a dataset of two or more, such as a folder with a subfolder for each class%s%s",
			d.Source, listed(classes), len(found.train.labels), innerFolder(d.Source, found.train), r.readable(ctx, found.train.paths))
	}
	if request.TestSource != "" {
		if found.test, err = r.readTest(ctx, request.TestSource); err != nil {
			return err
		}
	}

	if len(found.test.labels) == 0 {
		d.heldOut, found = true, found.train.holdOut(d.seed)
		r.note("there is no test split, so 20%% of the images are held out, chosen by the seed")
	} else if err := found.matchClasses(); err != nil {
		return fmt.Errorf("%q: %w", d.Source, err)
	}
	d.Images, d.Classes, d.Fingerprint, d.Notes = true, found.train.classes, r.files.String(), r.notes
	for split, list := range [...]images{Train: found.train, Test: found.test} {
		d.splits[split].images, d.splits[split].bad = list, make([]atomic.Bool, len(list.paths))
	}
	return nil
}

// innerFolder points at a lone class that has folders of its own, as an unpacked archive does.
func innerFolder(source string, lone images) string {
	if len(lone.paths) == 0 {
		return ""
	}
	inner := filepath.Join(source, lone.classes[0])
	if below, inside := strings.CutPrefix(lone.paths[0], inner+"/"); !inside || !strings.Contains(below, "/") {
		return ""
	}
	return fmt.Sprintf(", perhaps %q", inner)
}

func (m images) classesPresent() (names []string) {
	present := make([]bool, len(m.classes))
	for _, label := range m.labels {
		present[label] = true
	}
	for label, name := range m.classes {
		if present[label] {
			names = append(names, name)
		}
	}
	return names
}

// matchClasses gives the test images the training images' class numbers, by name.
func (c *collection) matchClasses() error {
	numbers := make(map[string]int32)
	for label, name := range c.train.classes {
		numbers[name] = int32(label)
	}
	present := c.test.classesPresent()
	onlyTest := slices.DeleteFunc(slices.Clone(present), func(name string) bool {
		_, known := numbers[name]
		return known
	})
	// A few packed test images may lack a class by chance, but a missing folder is a mistake.
	lacksFolders := c.test.paths != nil && len(present) < len(c.train.classesPresent())
	if len(onlyTest) > 0 || lacksFolders {
		return fmt.Errorf("the training and test images have different classes, and need the same: %s",
			differences(c.train.classesPresent(), present))
	}
	if slices.Equal(c.train.classes, c.test.classes) {
		return nil
	}
	for i, label := range c.test.labels {
		c.test.labels[i] = numbers[c.test.classes[label]]
	}
	return nil
}

func differences(train, test []string) string {
	only := func(these, others []string) string {
		these = slices.DeleteFunc(slices.Clone(these), func(name string) bool { return slices.Contains(others, name) })
		if len(these) == 0 {
			return "none"
		}
		return listed(these)
	}
	return fmt.Sprintf("training has %s; test has %s; only in training: %s; only in test: %s",
		listed(train), listed(test), only(train, test), only(test, train))
}

func (m images) holdOut(seed uint64) collection {
	indices := make([]int32, len(m.labels))
	rng.New(seed, rng.HoldOut).Permute(indices)
	held := max(len(indices)/heldOutShare, 1)
	return collection{train: m.subset(indices[held:]), test: m.subset(indices[:held])}
}

// subset keeps the listed order.
func (m images) subset(indices []int32) images {
	slices.Sort(indices)
	length := m.shape.SampleLen()
	part := images{classes: m.classes, shape: m.shape, pixels: make([]byte, 0, len(indices)*length)}
	for _, index := range indices {
		part.labels = append(part.labels, m.labels[index])
		if m.paths != nil {
			part.paths = append(part.paths, m.paths[index])
		} else {
			part.pixels = append(part.pixels, row(m.pixels, int(index), length)...)
		}
	}
	return part
}

// newPictures makes a reader of image files that keeps to the available RAM, less some that is planned for other things.
func newPictures(plannedBytes int64, workers int) *picture.Reader {
	_, available, _ := limits.Memory() // if it is unknown, images are decoded one at a time
	return picture.NewReader(int64(available)-plannedBytes, workers)
}

// load writes an image at some size.
func (m images) load(ctx context.Context, pictures *picture.Reader, pixels []byte, shape ops.Shape, index int) error {
	if m.paths != nil {
		return pictures.Read(ctx, pixels, shape, m.paths[index])
	}
	picture.Convert(pixels, shape, row(m.pixels, index, m.shape.SampleLen()), m.shape)
	return nil
}
