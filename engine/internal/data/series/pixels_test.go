package series

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// drawings has 24 rows of a class and 784 pixels. The last pixel is mostly blank, and the others are ink.
func drawings(class func(row int) int, ink string) (g grid) {
	for i := range 24 {
		g = append(g, slices.Concat([]string{fmt.Sprint(class(i))}, slices.Repeat([]string{ink}, 783), []string{"0"}))
	}
	return g.set(20, 785, ink)
}

func TestUnnamedPixels(t *testing.T) {
	inTurn := func(row int) int { return row % 3 }
	header := []string{"kind"}
	for i := range 784 {
		header = append(header, fmt.Sprint("V", i))
	}
	packed := drawings(inTurn, "255").mapRows(func(_ int, row []string) []string { return []string{row[0], strings.Join(row[1:], " "), "Training"} })
	for name, g := range map[string]grid{
		"no header":       drawings(inTurn, "255"),
		"black and white": drawings(inTurn, "1"),
		"all in one cell": append(grid{{"emotion", "pixels", "Usage"}}, packed...),
		"an index":        append(grid{header}, drawings(inTurn, "255")...).prepend("", "3%02d"),
	} {
		path := write(t, g.csv())
		p, err := ReadPictures(t.Context(), path, "")
		if err != nil || !HoldsPictures(path) {
			t.Errorf("%s is not read as pictures: %v", name, err)
		} else if !slices.Equal(p.Labels[:4], []int32{0, 1, 2, 0}) || !slices.Equal(p.Pixels[782:785], []byte{255, 0, 255}) {
			t.Errorf("%s: got the labels %v, and the pixels %v", name, p.Labels, p.Pixels[782:785])
		}
	}

	_, err := ReadPictures(t.Context(), write(t, drawings(func(row int) int { return min(row/5, 1) }, "9").csv()), "")
	wantError(t, err, "--label-column")
	_, err = ReadPictures(t.Context(), write(t, packed.set(3, 2, "1 2").csv()), "1")
	wantError(t, err, "line 3, column 2: it has 2 values")
	if HoldsPictures(write(t, strings.Repeat("2024-01-31 10:00"+strings.Repeat(",7", 1024)+"\n", 9))) {
		t.Error("dated spectra are taken for pictures")
	}
}
