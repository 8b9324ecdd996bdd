package chart

import (
	"image"
	"image/color"

	"golang.org/x/image/draw"

	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/theme"
)

// shades runs from the least ink to the most.
const shades = " .:-=+*#%@"

// Picture fills a canvas with an image: in half blocks or, without the colours for that, in shades of text.
func Picture(c canvas.Canvas, picture image.Image) {
	scaled := image.NewRGBA(image.Rect(0, 0, c.Width, 2*c.Height))
	draw.BiLinear.Scale(scaled, scaled.Rect, picture, picture.Bounds(), draw.Src, nil)
	for y := range c.Height {
		for x := range c.Width {
			upper, lower := scaled.RGBAAt(x, 2*y), scaled.RGBAAt(x, 2*y+1)
			if c.Theme.ShowsPixels() {
				c.Set(x, y, "▀", theme.Style{Ink: theme.Pixel(upper.R, upper.G, upper.B), Paper: theme.Pixel(lower.R, lower.G, lower.B)})
			} else {
				c.Set(x, y, shades[(brightness(upper)+brightness(lower))*len(shades)/512:][:1], theme.Plain)
			}
		}
	}
}

func brightness(pixel color.Color) int { return int(color.GrayModel.Convert(pixel).(color.Gray).Y) }
