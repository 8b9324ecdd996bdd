package chart

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"gpubench-tui/tui/internal/theme"
)

func TestAPlotTellsZeroFromMissing(t *testing.T) {
	defer theme.Use(theme.Current)
	theme.Use(theme.Terminal{ASCII: true})
	var points []Point
	for x, y := range []float64{0, 0, 0, math.NaN(), math.NaN(), 50, 50, 50, 100, 100, 100} {
		points = append(points, Point{float64(x), y})
	}
	plot := Plot{Title: "Load", Readout: []string{"100%"}, X: Axis{Unit: Seconds}, Y: Axis{Unit: Percent, To: 100}, Series: []Series{{Points: points, Shape: Area}}}
	want := `
+ Load --------------- 100% +
|100%|                 *****|
|    |                **    |
| 50%|           *****      |
|    |                      |
|  0%|*****                 |
+-- 0:00 ----- 0:05 -- 0:10 +`
	if got := "\n" + theme.ToASCII(ansi.Strip(plot.View(29, 7))); got != want {
		t.Errorf("got%s\nwant%s", got, want)
	}
}

func TestTicksAreRoundAndFitTheData(t *testing.T) {
	for want, test := range map[string]struct {
		axis        Axis
		least, most float64
	}{
		"0 0.3 0.6 0.9 1.2":   {Axis{Fit: true}, 0.03, 1.19},
		"2 2.1 2.2 2.3 2.4":   {Axis{Fit: true}, 2.25, 2.31},
		"0 10k 20k 30k 40k":   {Axis{}, 1, 39_200},
		"0% 25% 50% 75% 100%": {Axis{Unit: Percent, To: 100}, 1, 7},
		"0 4G 8G 12G 16G":     {Axis{Unit: Bytes, To: 16 << 30}, 1, 1},
		"0 35 70":             {Axis{To: 70}, 1, 66},
		"0 0.5 1":             {Axis{To: math.NaN()}, 0, 0},
		"0.001 0.01 0.1 1 10": {Axis{Log: true}, 0.003, 2.31},
	} {
		var got []string
		for row := range 9 {
			got = append(got, test.axis.upright(test.least, test.most, 8).label(row))
		}
		if strings.Join(strings.Fields(strings.Join(got, " ")), " ") != want {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

// A label is in the middle of its row, between the second and third of its four dots.
func TestATickStandsAtItsValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		axis := rapid.SampledFrom([]Axis{{}, {Fit: true}, {Log: true}, {Unit: Percent, To: 100}, {To: 70}}).Draw(t, "axis")
		most, rows := rapid.Float64Range(1e-20, 900).Draw(t, "most"), rapid.IntRange(1, 60).Draw(t, "rows")
		least := most * rapid.Float64Range(0.001, 1).Draw(t, "least")
		s, ticks := axis.upright(least, most, rows), 0
		for row := range rows + 1 {
			label := strings.NewReplacer("%", "", "k", "e3", "M", "e6", "G", "e9", "T", "e12").Replace(s.label(row))
			if label == "" {
				continue
			}
			value, err := strconv.ParseFloat(label, 64)
			if dot := s.dot(value); err != nil || dot != 4*row+2 && (row < rows || dot != 4*row+1) {
				t.Fatalf("%s is in row %d, and its value at dot %d, on %+v", label, row, dot, s)
			}
			ticks++
		}
		if s.Log {
			least, most = math.Log10(least), math.Log10(most)
		}
		if ticks < 2 || least < s.from-slack*math.Abs(least) || most > s.top()+2*slack*math.Abs(most) {
			t.Fatalf("%+v has %d ticks, or does not hold %g and %g", s, ticks, least, most)
		}
	})
}

func TestAFullGaugeIsALine(t *testing.T) {
	plot := Plot{Y: Axis{Unit: Percent, To: 100}, Series: []Series{{Points: []Point{{0, 100}, {10, 100}}, Shape: Area}}}
	rows := strings.Split(ansi.Strip(plot.View(30, 9)), "\n")
	if dots := regexp.MustCompile(`[⠁-⣿]`); !strings.Contains(rows[1], "100%┤⠤⠤⠤") || dots.MatchString(strings.Join(rows[2:], "")) {
		t.Error(strings.Join(rows, "\n"))
	}
}
