package data

import (
	"fmt"
	"image"
	"image/color"
	"math"

	"golang.org/x/image/draw"
	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
)

// The sheet's measures, in pixels.
const (
	leastTileSide = 112
	gap           = 8
	captionHeight = 20
	captionSize   = 13
)

var (
	paper = image.NewUniform(color.Gray{Y: 0xf4})
	ink   = image.NewUniform(color.Gray{Y: 0x20})
)

// Sheet draws examples of one size in a grid, each above its class. It enlarges small ones without smoothing.
func Sheet(examples []Example) image.Image {
	tile := image.Pt(leastTileSide, leastTileSide)
	if len(examples) > 0 {
		size := examples[0].Image.Bounds().Size()
		enlarged := func(side int) int { return (leastTileSide + side - 1) / side * side }
		tile = image.Pt(enlarged(size.X), enlarged(size.Y))
	}
	cell := tile.Add(image.Pt(gap, captionHeight+gap))
	columns := max(int(math.Ceil(math.Sqrt(float64(len(examples))))), 1)
	rows := (len(examples) + columns - 1) / columns
	sheet := image.NewRGBA(image.Rect(0, 0, gap+columns*cell.X, gap+rows*cell.Y))
	draw.Draw(sheet, sheet.Rect, paper, image.Point{}, draw.Src)

	// Neither call can fail on the embedded font.
	typeface, _ := opentype.Parse(goregular.TTF)
	face, _ := opentype.NewFace(typeface, &opentype.FaceOptions{Size: captionSize, DPI: 72, Hinting: font.HintingFull})
	for i, example := range examples {
		place := image.Rectangle{Max: tile}.Add(image.Pt(gap+i%columns*cell.X, gap+i/columns*cell.Y))
		draw.NearestNeighbor.Scale(sheet, place, example.Image, example.Image.Bounds(), draw.Src, nil)

		below := image.Rect(place.Min.X, place.Max.Y, place.Max.X, place.Max.Y+captionHeight)
		writer := font.Drawer{
			Dst: sheet.SubImage(below).(draw.Image), Src: ink, Face: face,
			Dot: fixed.P(below.Min.X, below.Min.Y+captionSize+2),
		}
		writer.DrawString(example.caption(face))
	}
	return sheet
}

// caption is the class's name or, where the font lacks a letter of it, its number.
func (e Example) caption(face font.Face) string {
	for _, letter := range e.Class {
		if _, known := face.GlyphAdvance(letter); !known {
			return fmt.Sprint("class ", e.label)
		}
	}
	return e.Class
}
