package chart

import (
	"image"
	"strings"

	"charm.land/lipgloss/v2"
	"golang.org/x/image/draw"

	"gpubench-tui/tui/internal/theme"
)

// shades runs from the least ink to the most.
const shades = " .:-=+*#%@"

// Picture shows an image: in half blocks or, without the colours for that, in shades of text.
func Picture(picture image.Image, width, height int) string {
	scaled := image.NewRGBA(image.Rect(0, 0, width, 2*height))
	draw.BiLinear.Scale(scaled, scaled.Rect, picture, picture.Bounds(), draw.Src, nil)
	var out strings.Builder
	for y := range height {
		for x := range width {
			upper, lower := scaled.RGBAAt(x, 2*y), scaled.RGBAAt(x, 2*y+1)
			if theme.ShowsPixels() {
				out.WriteString(lipgloss.NewStyle().Foreground(theme.Pixel(upper)).Background(theme.Pixel(lower)).Render("▀"))
			} else {
				out.WriteByte(shades[(int(theme.Gray(upper))+int(theme.Gray(lower)))*len(shades)/512])
			}
		}
		out.WriteByte('\n')
	}
	return strings.TrimSuffix(out.String(), "\n")
}
