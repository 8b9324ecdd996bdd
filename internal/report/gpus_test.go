package report

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/result"
)

// eightGPUs is a run in which one card, unless slow is -1, has overheated.
func eightGPUs(name string, slow int) result.Run {
	run := fullRuns(1)[0]
	run.Name, run.Config.Device, run.Host.SampledSeconds, run.GPUs, run.Findings = name, result.AllGPUs, 30, nil, nil
	run.Series.Readings = []result.ReadingPoint{{Seconds: 10}, {Seconds: 20}}
	for i := range 8 {
		gpu := result.GPU{
			Name: "H100", Used: true, MeanUtilizationPercent: new(100.0), PeakMemoryBytes: new(uint64(70 << 30)), MeanPowerWatts: new(690.0),
			PeakTemperatureCelsius: new(70.0), MeanClockMegahertz: new(1800.0), MaxClockMegahertz: new(1980.0),
			MeanSMActivityPercent: new(100.0), MeanTensorActivityPercent: new(55.0), Throttles: []result.Throttle{},
		}
		if i == slow {
			gpu.PeakTemperatureCelsius, gpu.MeanClockMegahertz = new(90.0), new(1000.0)
			gpu.Throttles = []result.Throttle{{Reason: "hardware-slowdown", Samples: 99, TimePercent: 100, MeanClockMegahertz: gpu.MeanClockMegahertz}}
		}
		run.GPUs = append(run.GPUs, gpu)
		for j := range run.Series.Readings {
			p := &run.Series.Readings[j]
			p.GPUs = append(p.GPUs, result.GPUPoint{TemperatureCelsius: gpu.PeakTemperatureCelsius, ClockMegahertz: gpu.MeanClockMegahertz})
		}
	}
	return run
}

func withoutMarkup(page []byte) []byte {
	return regexp.MustCompile(`<[^>]*>|\|`).ReplaceAll(page, []byte(" "))
}

func TestEachGPUHasARowAndOnlyTheOddOneIsMarked(t *testing.T) {
	slow, sound := eightGPUs("slow", 5), eightGPUs("sound", -1)
	for _, c := range []compare.Comparison{compare.Of([]result.Run{slow}), compare.Of([]result.Run{sound, slow})} {
		for _, format := range []string{"text", "markdown", "html"} {
			output := withoutMarkup(Formats[format](c))
			says(t, output, "GPU Util Memory Power Temp Clock SM Tensor Throttling", "7 100% 70.0 GiB 690 W 70 C 1,800 MHz 100% 55% none",
				"! 5 100% 70.0 GiB 690 W ! 90 C ! 1,000 MHz 100% 55% ! hw-slowdown 100%", "! GPU 5 is the odd one out", "Look into GPU 5")
			if marks := strings.Count(string(output), "! "); marks != 5 {
				t.Errorf("%s has %d marks:\n%s", format, marks, output)
			}
		}
		for line := range strings.Lines(string(Text(c))) {
			if ansi.StringWidth(line) > lineWidth {
				t.Errorf("this is too wide: %s", line)
			}
		}
	}
	says(t, Text(compare.Of([]result.Run{sound, slow})), "GPU temperature 70 C 90 C the hottest", "GPU clock 1,800 MHz 1,000 MHz the slowest")
}

func TestTheSlowCardShowsInThePlots(t *testing.T) {
	clocks := func(runs ...result.Run) (paths []string) {
		drawn, _ := charts(compare.Of(runs))
		for _, l := range drawn[slices.IndexFunc(drawn, func(c chart) bool { return strings.HasPrefix(c.Title, "GPU clock") })].Lines {
			paths = append(paths, fmt.Sprint(l.Path[strings.LastIndexByte(l.Path, ' ')+1:], " ", l.Heavy))
		}
		return paths
	}
	const sound = "30.0 false" // 1,800 on an axis of 2,000
	if got := clocks(eightGPUs("a", 7)); !slices.Equal(got, append(slices.Repeat([]string{sound}, 7), "110.0 true")) {
		t.Errorf("one lane's GPUs are at %q", got)
	}
	if got := clocks(eightGPUs("a", -1), eightGPUs("b", 7)); !slices.Equal(got, []string{sound, "110.0 false"}) {
		t.Errorf("the lanes are at %q", got)
	}
}

func TestATickStandsAtItsValue(t *testing.T) {
	read := func(label string) float64 {
		return must(strconv.ParseFloat(strings.NewReplacer(",", "", "k", "e3", "M", "e6").Replace(label), 64))
	}
	for _, data := range [][2]float64{{0.05, 2.3}, {6.901, 6.909}, {70, 70}, {0, 0}, {1e-12, 1e-11}, {3e-5, 4e-5}, {1410, 1980}, {9e4, 1.1e5}, {1e6, 7e7}} {
		for _, s := range []scale{fromZero, toHundred, fitted} {
			drawn := newChart("", "", s, []curve{{points: []point{{0, data[0]}, {1, data[1]}}}})
			ticks := drawn.YTicks
			low, high := read(ticks[0].Label), read(ticks[len(ticks)-1].Label)
			place := func(value float64) float64 { return plotBottom + (plotTop-plotBottom)*(value-low)/(high-low) }
			var first, second float64
			must(fmt.Sscanf(drawn.Lines[0].Path, "M52.0 %fL464.0 %f", &first, &second))
			wrong := len(ticks) < 3 || low > data[0] || high < data[1] || math.Abs(first-place(data[0])) > 0.1 || math.Abs(second-place(data[1])) > 0.1
			if wrong || slices.ContainsFunc(ticks, func(k tick) bool { return math.Abs(read(k.At)-place(read(k.Label))) > 0.1 }) {
				t.Errorf("%v is drawn as %s, on %v", data, drawn.Lines[0].Path, ticks)
			}
		}
	}
	if ticks := newChart("", "", fitted, []curve{{points: []point{{0, 7}, {1, 6}}}}).YTicks; ticks[0].Label != "6" {
		t.Errorf("a loss from 7 to 6 has the axis %v", ticks)
	}
}
