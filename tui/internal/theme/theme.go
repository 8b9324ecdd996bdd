// Package theme holds the console's Lip Gloss styles, named by role. Each spells out the control
// characters of what it renders, so it takes text from anywhere, but never text that is already styled.
package theme

import (
	"image/color"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/colorprofile"
)

// Terminal is what a terminal can show.
type Terminal struct {
	ASCII  bool
	Colors colorprofile.Profile
	// Background is nil unless the terminal has told it.
	Background color.Color
}

// Current is the terminal that the styles suit. Only Use sets it.
var Current Terminal

// The styles. They belong to Bubble Tea's event loop: a command must not use them.
var (
	Plain  = lipgloss.NewStyle().Transform(Safe)
	Strong = Plain.Bold(true)

	Muted   lipgloss.Style // labels, units, and what cannot be chosen
	Accent  lipgloss.Style // keys, and what has the focus
	Frame   lipgloss.Style
	Good    lipgloss.Style
	Warning lipgloss.Style
	Bad     lipgloss.Style
)

func init() { Use(Terminal{}) }

// Use suits the styles to a terminal.
func Use(terminal Terminal) {
	Current = terminal
	Muted, Frame = ink(lipgloss.BrightBlack, 244, 246, 242), ink(lipgloss.BrightBlack, 243, 240, 248)
	Accent = ink(lipgloss.Cyan, 32, 75, 25).Bold(true)
	Good, Warning, Bad = ink(lipgloss.Green, 28, 78, 28), ink(lipgloss.Yellow, 136, 221, 130), ink(lipgloss.Red, 167, 203, 160)
	if terminal.Colors < colorprofile.ANSI256 {
		Muted = Plain.Faint(true) // some schemes of 16 colours have bright black as their background
	}
}

// ink takes one of the 16 colours, and three of the 256: for any background, a dark one and a light one.
func ink(basic color.Color, either, dark, light lipgloss.ANSIColor) lipgloss.Style {
	switch {
	case Current.Colors < colorprofile.ANSI256:
		return Plain.Foreground(basic)
	case Current.Background == nil:
		return Plain.Foreground(either)
	}
	return Plain.Foreground(lipgloss.LightDark(isDark())(light, dark))
}

func isDark() bool { return Gray(Current.Background) < 128 }

var (
	basicLanes = []color.Color{lipgloss.Cyan, lipgloss.Magenta, lipgloss.Green, lipgloss.Yellow, lipgloss.BrightBlue, lipgloss.BrightRed}
	lanes      = [][3]lipgloss.ANSIColor{
		{31, 80, 31}, {166, 215, 166}, {134, 177, 91}, {64, 149, 64}, {168, 211, 162}, {63, 111, 26},
		{29, 43, 29}, {137, 180, 94}, {60, 146, 60}, {100, 186, 100}, {131, 174, 124}, {67, 153, 24},
	}
)

// Lane is the style of the lane, or other series, with an index.
func Lane(index int) lipgloss.Style {
	index = max(index, 0)
	shades := lanes[index%len(lanes)]
	return ink(basicLanes[index%len(basicLanes)], shades[0], shades[1], shades[2])
}

// Heat is the style of a share of something that can run out.
func Heat(share float64) lipgloss.Style {
	switch {
	case share >= 0.9:
		return Bad
	case share >= 0.7:
		return Warning
	}
	return Good
}

// Tint is the background with a trace of a style's colour, or nil where the terminal cannot show one.
func Tint(style lipgloss.Style) color.Color {
	switch {
	case Current.Background == nil || !ShowsPixels():
		return nil
	case Current.Colors == colorprofile.TrueColor:
		return lipgloss.Blend1D(8, Current.Background, style.GetForeground())[1]
	case isDark():
		return color.Gray{Y: max(Gray(Current.Background)+18, 28)}
	}
	return color.Gray{Y: Gray(Current.Background) - 17}
}

// Colorful says whether colours can tell things apart.
func Colorful() bool { return Current.Colors >= colorprofile.ANSI }

// ShowsPixels says whether there are the glyphs and the colours for a picture.
func ShowsPixels() bool { return !Current.ASCII && Current.Colors >= colorprofile.ANSI256 }

// Pixel is a picture's colour. Of 256 colours only the grays are fine enough for a photo.
func Pixel(c color.Color) color.Color {
	if Current.Colors < colorprofile.TrueColor {
		return color.Gray{Y: Gray(c)}
	}
	return c
}

// Gray is how bright a colour is.
func Gray(c color.Color) uint8 { return color.GrayModel.Convert(c).(color.Gray).Y }
