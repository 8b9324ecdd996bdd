package presets

import (
	"fmt"
	"slices"
	"strings"
)

// AugmentNames lists the augmentations that AugmentNamed knows.
func AugmentNames() []string { return []string{"none", "flip", "full"} }

// AugmentNamed returns one of the augmentations in AugmentNames.
func AugmentNamed(name string) (Augment, error) {
	switch name {
	case "none":
		return Augment{}, nil
	case "flip":
		return Augment{HorizontalFlip: true}, nil
	case "full":
		return Augment{
			RotationDegrees: 40, WidthShift: 0.2, HeightShift: 0.2, ShearDegrees: 0.2, Zoom: 0.2, HorizontalFlip: true,
		}, nil
	}
	return Augment{}, fmt.Errorf("there is no augmentation %q; use %s", name, strings.Join(AugmentNames(), ", "))
}

// Name returns the augmentation's name, or "custom" for a preset's own table.
func (a Augment) Name() string {
	for _, name := range AugmentNames() {
		if named, _ := AugmentNamed(name); a == named {
			return name
		}
	}
	return "custom"
}

var dataKeys = []string{
	"source", "classes", "mean", "std", "augment", "window", "horizon", "high_column", "low_column", "value_column", "move", "setback",
}

func parseData(t table, model Model) Data {
	t.allow(dataKeys...)
	channels := model.Input[0]
	d := Data{
		Source:  t.string("source", "synthetic"),
		Mean:    t.numbers("mean", make([]float64, channels), between(-1000, 1000)),
		Std:     t.numbers("std", slices.Repeat([]float64{1}, channels), between(1e-6, 1000)),
		Augment: parseAugment(t),
	}
	d.Classes = t.integer("classes", usualClasses(model), counting(2, outputs.most))

	column, distance := counting(1, 1_000_000), between(0, 1e30)
	d.Series = Series{
		Window: t.integer("window", model.Input[1], imageSide), Horizon: t.integer("horizon", 15, counting(2, 10_000)),
		HighColumn: t.integer("high_column", 6, column), LowColumn: t.integer("low_column", 7, column),
		ValueColumn: t.integer("value_column", 8, column),
		Move:        t.number("move", 100, distance), Setback: t.number("setback", 50, distance),
	}
	return d
}

// usualClasses is the class count that a model implies.
func usualClasses(model Model) int {
	if model.Loss == "binary-cross-entropy" {
		return 2
	}
	if model.Builtin != "" {
		return 1000
	}
	for _, layer := range slices.Backward(model.Layers) {
		if layer.Outputs > 0 {
			return max(layer.Outputs, 2)
		}
		if layer.Type == "dense" {
			break
		}
	}
	return 10
}

func parseAugment(data table) Augment {
	if _, isTable := data.values["augment"].(map[string]any); !isTable {
		named, _ := AugmentNamed(data.choice("augment", AugmentNames()...))
		return named
	}
	t := data.child("augment", "augment")
	t.allow("rotation", "width_shift", "height_shift", "shear", "zoom", "horizontal_flip", "fill")
	t.choice("fill", "nearest")
	return Augment{
		RotationDegrees: t.number("rotation", 0, between(0, 360)),
		WidthShift:      t.number("width_shift", 0, between(0, 1)),
		HeightShift:     t.number("height_shift", 0, between(0, 1)),
		ShearDegrees:    t.number("shear", 0, between(0, 80)),
		Zoom:            t.number("zoom", 0, between(0, 0.99)),
		HorizontalFlip:  t.boolean("horizontal_flip", false),
	}
}
