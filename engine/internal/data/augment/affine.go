// Package augment turns an image's bytes into a model's input: it draws one
// random affine map for each image and epoch, samples the image through it, and
// normalises the result.
package augment

import (
	"math"

	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/rng"
	"gpubench-tui/presets"
)

// coordinateBits is the number of fractional bits in an Affine. With integers,
// any device that is given the same map reads the same pixels with the same weights.
const coordinateBits = 32

const onePixel = 1 << coordinateBits

// Affine maps the output's pixel at (row, column) to a point in the image.
type Affine struct{ Y, X Axis }

// Axis gives one coordinate of that point: Origin + row*PerRow + column*PerColumn.
type Axis struct{ Origin, PerRow, PerColumn int64 }

var identity = Affine{Y: Axis{PerRow: onePixel}, X: Axis{PerColumn: onePixel}}

// Draw returns the map of a split's index-th file in one epoch.
func Draw(ranges presets.Augment, image ops.Shape, seed uint64, epoch, index int) Affine {
	if ranges == (presets.Augment{}) {
		return identity
	}
	key := rng.New(seed, rng.Augment).Sub(uint32(epoch)).Sub(uint32(index))
	return drawTransform(ranges, image, key).affine(image)
}

// transform is one draw from the ranges. Shifts are in pixels.
type transform struct {
	RotationDegrees, ShearDegrees float64
	ShiftY, ShiftX                float64
	ZoomY, ZoomX                  float64
	Flip                          bool
}

func drawTransform(ranges presets.Augment, image ops.Shape, key rng.Key) transform {
	within := func(i uint32, limit float64) float64 { return float64(key.Uniform(i)) * limit }
	return transform{
		RotationDegrees: within(0, ranges.RotationDegrees),
		ShearDegrees:    within(1, ranges.ShearDegrees),
		ShiftY:          within(2, ranges.HeightShift) * float64(image.H),
		ShiftX:          within(3, ranges.WidthShift) * float64(image.W),
		ZoomY:           1 + within(4, ranges.Zoom),
		ZoomX:           1 + within(5, ranges.Zoom),
		Flip:            ranges.HorizontalFlip && key.Uniform(6) < 0,
	}
}

// affine composes rotation, shift, shear and zoom about the centre, in that
// order, as Keras does. The flip then mirrors the output.
func (t transform) affine(image ops.Shape) Affine {
	sin, cos := math.Sincos(t.RotationDegrees * math.Pi / 180)
	shearSin, shearCos := math.Sincos(t.ShearDegrees * math.Pi / 180)
	centreY, centreX := float64(image.H-1)/2, float64(image.W-1)/2

	// axis makes a coordinate from one row (x, y) of the rotation matrix.
	axis := func(x, y, centre float64) Axis {
		perColumn := x * t.ZoomX
		perRow := (y*shearCos - x*shearSin) * t.ZoomY
		origin := centre + x*t.ShiftX + y*t.ShiftY - perRow*centreY - perColumn*centreX
		return Axis{Origin: fixed(origin), PerRow: fixed(perRow), PerColumn: fixed(perColumn)}
	}
	a := Affine{X: axis(cos, -sin, centreX), Y: axis(sin, cos, centreY)}
	if t.Flip {
		return a.mirrored(image.W)
	}
	return a
}

func fixed(pixels float64) int64 { return int64(math.Round(pixels * onePixel)) }

func (a Affine) mirrored(width int) Affine {
	for _, axis := range [...]*Axis{&a.Y, &a.X} {
		axis.Origin += int64(width-1) * axis.PerColumn
		axis.PerColumn = -axis.PerColumn
	}
	return a
}
