package theme

import (
	"fmt"
	"image/color"
	"strconv"
	"strings"

	"github.com/charmbracelet/colorprofile"
)

// Background is what the terminal said of its background, if anything.
type Background int

// The backgrounds.
const (
	Unknown Background = iota
	Dark
	Light
)

// Theme is what a terminal can show.
type Theme struct {
	ASCII      bool
	Colors     colorprofile.Profile
	Background Background
}

// shade is a role's colour: a parameter of the 16-colour set, and an index into
// the 256 for each Background. Those for Unknown read on black and on white.
type shade struct {
	basic   string
	indexed [3]int
}

var palette = [firstLane + laneInks]shade{
	muted:   {"2", [3]int{244, 246, 242}},
	frame:   {"2", [3]int{243, 240, 248}},
	accent:  {"36", [3]int{32, 75, 25}},
	good:    {"32", [3]int{28, 78, 28}},
	warning: {"33", [3]int{136, 221, 130}},
	bad:     {"31", [3]int{167, 203, 160}},

	firstLane:     {"36", [3]int{31, 80, 31}},
	firstLane + 1: {"35", [3]int{166, 215, 166}},
	firstLane + 2: {"32", [3]int{134, 177, 91}},
	firstLane + 3: {"33", [3]int{64, 149, 64}},
	firstLane + 4: {"94", [3]int{168, 211, 162}},
	firstLane + 5: {"91", [3]int{63, 111, 26}},
}

// Colorful says whether colours can tell things apart.
func (t Theme) Colorful() bool { return t.Colors >= colorprofile.ANSI }

// ShowsPixels says whether there are the glyphs and the colours for a picture.
func (t Theme) ShowsPixels() bool { return !t.ASCII && t.Colors >= colorprofile.ANSI256 }

// Pixel is a picture's colour. Of 256 colours only the grays are fine enough for a photo.
func (t Theme) Pixel(c color.RGBA) Ink {
	if t.Colors < colorprofile.TrueColor {
		return pixel | 0x010101*Ink(Gray(c))
	}
	return pixel | Ink(c.R)<<16 | Ink(c.G)<<8 | Ink(c.B)
}

// Gray is how bright a colour is.
func Gray(c color.RGBA) uint8 { return color.GrayModel.Convert(c).(color.Gray).Y }

// Sequence returns the escape sequence that switches to a style from any other.
func (t Theme) Sequence(style Style) string {
	parameters := []string{"\x1b[0"}
	if style.Bold {
		parameters = append(parameters, "1")
	}
	if style.Faint {
		parameters = append(parameters, "2")
	}
	if style.Reverse {
		parameters = append(parameters, "7")
	}
	if ink := t.color(style.Ink, "38"); ink != "" {
		parameters = append(parameters, ink)
	}
	if style.Paper&pixel != 0 {
		parameters = append(parameters, t.color(style.Paper, "48"))
	}
	return strings.Join(parameters, ";") + "m"
}

func (t Theme) color(ink Ink, layer string) string {
	switch {
	case ink&pixel != 0:
		return fmt.Sprintf("%s;2;%d;%d;%d", layer, uint8(ink>>16), uint8(ink>>8), uint8(ink))
	case ink == plain:
		return ""
	case t.Colors >= colorprofile.ANSI256:
		return layer + ";5;" + strconv.Itoa(palette[ink].indexed[t.Background])
	case t.Colorful() || ink <= frame: // faint is no colour
		return palette[ink].basic
	}
	return ""
}
