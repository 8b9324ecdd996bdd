package chart

import (
	"image"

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
				c.Set(x, y, "▀", theme.Style{Ink: c.Theme.Pixel(upper), Paper: c.Theme.Pixel(lower)})
			} else {
				c.Set(x, y, shades[(int(theme.Gray(upper))+int(theme.Gray(lower)))*len(shades)/512:][:1], theme.Plain)
			}
		}
	}
}
