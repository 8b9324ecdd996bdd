package chart

import (
	"math"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/theme"
)

func TestAPlotTellsZeroFromMissing(t *testing.T) {
	var points []Point
	for x, y := range []float64{0, 0, 0, math.NaN(), math.NaN(), 50, 50, 50, 100, 100, 100} {
		points = append(points, Point{float64(x), y})
	}
	c := canvas.New(29, 7, theme.Theme{ASCII: true})
	Plot{
		Title: "Load", Readout: []theme.Line{{theme.Plain.Of("100%")}}, X: Axis{Unit: Seconds}, Y: Axis{Unit: Percent, To: 100},
		Series: []Series{{Points: points, Shape: Area}},
	}.Draw(c)
	want := `
+ Load --------------- 100% +
|100%|                _#####|
|    |               _######|
| 50%|           ::::#######|
|    |           ###########|
|  0%|_____      ###########|
+----- 0:00 -- 0:05 -- 0:10 +`
	if got := "\n" + ansi.Strip(c.String()); got != want {
		t.Errorf("got%s\nwant%s", got, want)
	}
}

func TestTicksAreRound(t *testing.T) {
	for want, test := range map[string]struct {
		axis        Axis
		least, most float64
	}{
		"0 1 2 3":                 {Axis{}, 1, 2.31},
		"0 10k 20k 30k 40k 50k":   {Axis{}, 1, 41_200},
		"0% 25% 50% 75% 100%":     {Axis{Unit: Percent, To: 100}, 1, 7},
		"0 4G 8G 12G 16G":         {Axis{Unit: Bytes, To: 16 << 30}, 1, 1},
		"0 20 40 60 70":           {Axis{To: 70}, 1, 66},
		"0 16G 32G 48G 64G 79.6G": {Axis{Unit: Bytes, To: 81559 << 20}, 1, 1},
		"0 100 200 300 425":       {Axis{To: 425}, 1, 66},
		"0 0.2 0.4 0.6 0.8 1":     {Axis{To: math.NaN()}, 0, 0},
		"0.01 0.1 1 3":            {Axis{Log: true}, 0.03, 2.31},
	} {
		var got []string
		for _, tick := range test.axis.fit(test.least, test.most).endToEnd(5) {
			got = append(got, test.axis.Unit.spell(tick))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestAnAxisHoldsItsData(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		axis := Axis{Unit: Unit(rapid.IntRange(0, 3).Draw(t, "unit")), Log: rapid.Bool().Draw(t, "log")}
		most := rapid.Float64Range(1e-30, 1e30).Draw(t, "most")
		if s := axis.fit(most/3, most); s.To < most*(1-1e-9) || s.share(most/3) >= s.share(most) {
			t.Fatalf("%g is off %+v", most, s)
		}
	})
}
