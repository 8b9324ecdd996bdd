package data

import (
	"context"
	"fmt"
	"hash"
	"slices"

	"gpubench-tui/engine/internal/data/picture"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/rng"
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
	origin  string // says where they and their classes were found
}

// collection is the images that a name or folder holds. Its test list may be empty.
type collection struct{ train, test images }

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

// matchClasses gives the test images the training images' class numbers, by name. It returns the classes that no test image has.
func (c *collection) matchClasses() (untested []string, err error) {
	numbers := make(map[string]int32)
	for label, name := range c.train.classes {
		numbers[name] = int32(label)
	}
	present := c.test.classesPresent()
	if len(without(present, c.train.classes)) > 0 {
		return nil, fmt.Errorf("the test images have classes that the training images lack; rename or remove them: %s",
			differences(c.train.classesPresent(), present))
	}
	for i, label := range c.test.labels {
		c.test.labels[i] = numbers[c.test.classes[label]]
	}
	c.test.classes = c.train.classes
	return without(c.train.classesPresent(), present), nil
}

// without returns the names that are not among others.
func without(names, others []string) []string {
	others = slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return isAmong(others, name) })
}

func isAmong(sorted []string, name string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}

func differences(train, test []string) string {
	only := func(these, others []string) string {
		if these = without(these, others); len(these) == 0 {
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
	part := images{classes: m.classes, shape: m.shape, origin: m.origin, pixels: make([]byte, 0, len(indices)*length)}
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

// load decodes an image and resizes it to shape.
func (m images) load(ctx context.Context, pictures *picture.Reader, pixels []byte, shape ops.Shape, index int) error {
	if m.paths != nil {
		return pictures.Read(ctx, pixels, shape, m.paths[index])
	}
	picture.Convert(pixels, shape, row(m.pixels, index, m.shape.SampleLen()), m.shape)
	return nil
}

// dump writes an image at its own size.
func (m images) dump(ctx context.Context, pictures *picture.Reader, to hash.Hash, index int) error {
	if m.paths != nil {
		return pictures.Dump(ctx, to, m.paths[index])
	}
	picture.Dump(to, row(m.pixels, index, m.shape.SampleLen()), m.shape)
	return nil
}
