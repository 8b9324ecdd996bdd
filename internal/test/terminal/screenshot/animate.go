package main

import (
	"cmp"
	"image"
	"image/color"
	"image/gif"
	"maps"
	"slices"
	"time"
)

type frame struct {
	cells cells
	lasts time.Duration
}

// animate makes a GIF that plays in real time. A pixel that is as in the frame before is transparent, which keeps it small.
func animate(frames []frame, brush painter) *gif.GIF {
	pictures := make([]*image.RGBA, len(frames))
	for i, f := range frames {
		pictures[i] = brush.paint(f.cells)
	}
	palette := paletteOf(pictures)
	indexes := map[color.RGBA]uint8{}
	animation := &gif.GIF{}
	for i, picture := range pictures {
		changes := image.NewPaletted(picture.Rect, palette)
		for p := range changes.Pix {
			ink := pixel(picture, p)
			if i > 0 && ink == pixel(pictures[i-1], p) {
				continue
			}
			if indexes[ink] == 0 {
				indexes[ink] = uint8(1 + palette[1:].Index(ink))
			}
			changes.Pix[p] = indexes[ink]
		}
		animation.Image = append(animation.Image, changes)
		animation.Delay = append(animation.Delay, int(frames[i].lasts/(10*time.Millisecond)))
		animation.Config = image.Config{ColorModel: palette, Width: picture.Rect.Dx(), Height: picture.Rect.Dy()}
	}
	return animation
}

func pixel(picture *image.RGBA, n int) color.RGBA {
	return color.RGBA{picture.Pix[4*n], picture.Pix[4*n+1], picture.Pix[4*n+2], 0xff}
}

// paletteOf returns transparency and then the commonest colours, without those that are close to a commoner one.
func paletteOf(pictures []*image.RGBA) color.Palette {
	counts := map[color.RGBA]int{}
	for _, picture := range pictures {
		for p := 0; p < len(picture.Pix)/4; p += 7 {
			counts[pixel(picture, p)]++
		}
	}
	palette, taken := color.Palette{color.RGBA{}}, map[[3]uint8]bool{}
	for _, ink := range slices.SortedFunc(maps.Keys(counts), func(a, b color.RGBA) int { return cmp.Compare(counts[b], counts[a]) }) {
		if shade := [3]uint8{ink.R / 16, ink.G / 16, ink.B / 16}; !taken[shade] && len(palette) < 256 {
			palette, taken[shade] = append(palette, ink), true
		}
	}
	return palette
}
