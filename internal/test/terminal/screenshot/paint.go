package main

import (
	"cmp"
	"image"
	"image/color"
	"image/draw"
	"os"
	"unicode/utf8"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/vt"
	"golang.org/x/image/font"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"

	"gpubench-tui/internal/test/terminal"
)

// Sizes in pixels.
const (
	cellWidth, cellHeight = 10, 20
	fontSize, baseline    = 16.6, 16
	margin                = 12
	dotSize               = 3
)

// painter draws a screen. Like many terminals, it draws braille and blocks itself, so that they fill their cells.
type painter struct {
	regular, bold          font.Face
	foreground, background color.Color
	picture                *image.RGBA
}

func newPainter(regular, bold string, light bool) (p painter, err error) {
	p.foreground, p.background = color.RGBA{0xdc, 0xdf, 0xe4, 0xff}, color.RGBA{0x14, 0x16, 0x1b, 0xff}
	if light {
		p.foreground, p.background = p.background, color.White
	}
	if p.regular, err = openFace(regular); err == nil {
		p.bold, err = openFace(bold)
	}
	return p, err
}

func openFace(path string) (font.Face, error) {
	contents, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	parsed, err := opentype.Parse(contents)
	if err != nil {
		return nil, err
	}
	return opentype.NewFace(parsed, &opentype.FaceOptions{Size: fontSize, DPI: 72})
}

// cells is a copy of a screen, by rows.
type cells [][]uv.Cell

func cellsOf(t *terminal.Terminal) (rows cells) {
	t.Look(func(screen *vt.Emulator) {
		rows = make(cells, screen.Height())
		for y := range rows {
			for x := range screen.Width() {
				rows[y] = append(rows[y], *screen.CellAt(x, y))
			}
		}
	})
	return rows
}

func (p *painter) paint(rows cells) *image.RGBA {
	p.picture = image.NewRGBA(image.Rect(0, 0, len(rows[0])*cellWidth+2*margin, len(rows)*cellHeight+2*margin))
	p.fill(p.picture.Rect, p.background)
	for y, row := range rows {
		for x := range row {
			box := image.Rect(0, 0, cellWidth, cellHeight).Add(image.Pt(margin+x*cellWidth, margin+y*cellHeight))
			p.paintCell(box, &row[x])
		}
	}
	return p.picture
}

func (p *painter) fill(box image.Rectangle, ink color.Color) {
	draw.Draw(p.picture, box, image.NewUniform(ink), image.Point{}, draw.Over)
}

func (p *painter) paintCell(box image.Rectangle, cell *uv.Cell) {
	ink, paper, face := cmp.Or(cell.Style.Fg, p.foreground), cmp.Or(cell.Style.Bg, p.background), p.regular
	if cell.Style.Attrs&uv.AttrReverse != 0 {
		ink, paper = paper, ink
	}
	if cell.Style.Attrs&uv.AttrFaint != 0 {
		faint := color.NRGBAModel.Convert(ink).(color.NRGBA)
		faint.A /= 2
		ink = faint
	}
	if cell.Style.Attrs&uv.AttrBold != 0 {
		face = p.bold
	}
	p.fill(box, paper)

	switch glyph, _ := utf8.DecodeRuneInString(cell.Content); {
	case cell.Content == "":
	case glyph == '▀':
		p.fill(image.Rect(box.Min.X, box.Min.Y, box.Max.X, box.Min.Y+cellHeight/2), ink)
	case glyph >= '▁' && glyph <= '█':
		p.fill(image.Rect(box.Min.X, box.Max.Y-int(glyph-'▀')*cellHeight/8, box.Max.X, box.Max.Y), ink)
	case glyph>>8 == 0x28:
		for bit, dot := range []image.Point{{0, 0}, {0, 1}, {0, 2}, {1, 0}, {1, 1}, {1, 2}, {0, 3}, {1, 3}} {
			if glyph>>bit&1 == 1 {
				p.fill(image.Rect(0, 0, dotSize, dotSize).Add(box.Min).Add(dot.Mul(cellWidth/2)).Add(image.Pt(1, 1)), ink)
			}
		}
	default:
		pen := font.Drawer{Dst: p.picture, Src: image.NewUniform(ink), Face: face, Dot: fixed.P(box.Min.X, box.Min.Y+baseline)}
		pen.DrawString(cell.Content)
	}
}
