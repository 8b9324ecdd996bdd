package tui

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
)

var anyScene = rapid.Custom(func(t *rapid.T) scene {
	flat := func(value float64) func(int) float64 { return func(int) float64 { return value } }
	gappy := func(i int) float64 { return []float64{math.NaN(), 1e-300, 3, math.Inf(1), 1e38, -1, 1e308}[i%7] }
	s := scene{
		gpus:   rapid.SampledFrom([]int{0, 1, 8}).Draw(t, "gpus"),
		cores:  rapid.SampledFrom([]int{0, 2, 24, 192}).Draw(t, "cores"),
		lanes:  rapid.SampledFrom([]int{1, 2, 3, 30}).Draw(t, "lanes"),
		points: rapid.SampledFrom([]int{0, 1, 60}).Draw(t, "points"),
		name:   rapid.SampledFrom([]string{"T4", strings.Repeat("名前の長いGPU", 9), "e\u0301👩‍👩‍👧❤️\x1b[2J\r\x9b\xff\u202e"}).Draw(t, "name"),
		phase:  rapid.SampledFrom([]engine.Phase{engine.Running, engine.Downloading, engine.Ended}).Draw(t, "phase"),
		value:  []func(int) float64{wave, gappy, flat(math.NaN()), flat(0), flat(7)}[rapid.IntRange(0, 4).Draw(t, "series")],
	}
	if s.lanes < 30 {
		s.remotes = rapid.SampledFrom([]int{0, 0, 1, 4, 29}).Draw(t, "remotes")
	}
	if s.remotes == 29 {
		s.points = min(s.points, 1)
	}
	return s
})

// grid gives each cell of a frame a rune, and says what is wrong with its size or its characters.
func grid(frame string, width, height int) ([][]rune, error) {
	var rows [][]rune
	for line := range strings.SplitSeq(styles.ReplaceAllString(frame, ""), "\n") {
		if strings.ContainsFunc(line, unicode.IsControl) || ansi.StringWidthWc(line) != width || ansi.StringWidth(line) > width {
			return nil, fmt.Errorf("row %d is not %d columns of text: %q", len(rows), width, line)
		}
		var row []rune
		for _, r := range line {
			row = append(row, []rune{r, r}[:ansi.StringWidthWc(string(r))]...)
		}
		rows = append(rows, row)
	}
	if len(rows) != height {
		return nil, fmt.Errorf("there are %d rows", len(rows))
	}
	return rows, nil
}

var styles = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// checkPanels follows every frame round, and finds no corner inside it or left over.
func checkPanels(rows [][]rune) error {
	corners, owner := 0, map[[2]int]bool{}
	for top, row := range rows {
		for left, glyph := range row {
			if strings.ContainsRune("╮╰╯", glyph) {
				corners--
			}
			if glyph != '╭' {
				continue
			}
			corners += 3
			right, bottom := left+1, top+1
			for right < len(row) && row[right] != '╮' {
				right++
			}
			for right < len(row) && bottom < len(rows) && rows[bottom][left] == '│' && rows[bottom][right] == '│' {
				bottom++
			}
			if right == len(row) || bottom == len(rows) || rows[bottom][left] != '╰' || rows[bottom][right] != '╯' {
				return fmt.Errorf("the panel at %d,%d is broken", left, top)
			}
			for y := top; y <= bottom; y++ {
				for x := left; x <= right; x++ {
					if owner[[2]int{x, y}] {
						return fmt.Errorf("two panels share %d,%d", x, y)
					}
					owner[[2]int{x, y}] = true
				}
			}
		}
	}
	if corners != 0 {
		return fmt.Errorf("%d corners belong to no panel", -corners)
	}
	return nil
}

func TestEveryScreenFitsEverySize(t *testing.T) {
	views := [][]string{
		{"Setup"}, {"Setup", "end", "space", "down", "7"}, {"Setup", "space"}, {"Setup", "?"},
		{"Live"}, {"Live", "l", "v"}, {"Live", "e"}, {"History", "space", "end"},
	}
	rapid.Check(t, func(t *rapid.T) {
		s := anyScene.Draw(t, "scene")
		for _, view := range views {
			root := s.console(view[0])
			root.screens[1].(*live).chooseHost(rapid.IntRange(0, s.remotes).Draw(t, "host"))
			for _, key := range view[1:] {
				root.Update(keyNamed(key))
			}
			width, height := rapid.IntRange(40, 300).Draw(t, "width"), rapid.IntRange(12, 80).Draw(t, "height")
			frame := frameOf(root, width, height)
			rows, err := grid(frame, width, height)
			if err == nil {
				err = checkPanels(rows)
			}
			if err != nil {
				t.Fatalf("%v at %dx%d: %v\n%s", view, width, height, err, ansi.Strip(frame))
			}
		}
	})
}

func TestAnySizeCanBeDrawn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		root := anyScene.Draw(t, "scene").console(rapid.SampledFrom([]string{"Setup", "Live", "History"}).Draw(t, "screen"))
		root.theme.ASCII = true
		root.screens[1].(*live).chooseHost(rapid.IntRange(0, 6).Draw(t, "host"))
		width, height := rapid.IntRange(1, 90).Draw(t, "width"), rapid.IntRange(1, 30).Draw(t, "height")
		frame := frameOf(root, width, height)
		if _, err := grid(frame, width, height); err != nil || strings.ContainsFunc(frame, func(r rune) bool { return r > unicode.MaxASCII }) {
			t.Fatalf("%v, or not ASCII:\n%s", err, frame)
		}
	})
}

func training(gpus, lanes int) scene {
	return scene{gpus: gpus, cores: 8, lanes: lanes, points: 60, name: "T4", phase: engine.Running, value: wave}
}

func TestChartsAreDroppedByImportance(t *testing.T) {
	titles := regexp.MustCompile(`╭ ([\w ]+?) ─`)
	for _, test := range []struct {
		gpus, lanes, width, height int
		want                       string
	}{
		{1, 1, 80, 24, "Loss,GPU utilization,GPU memory,Throughput,Power"},
		{8, 2, 80, 24, "Loss,GPU utilization,GPU memory,Throughput,Power,GPUs"},
		{8, 30, 80, 24, "Loss,GPU utilization,GPU memory,Throughput,Power"},
		{0, 2, 80, 24, "Loss,CPU,Memory,Throughput,Cores"},
		{1, 2, 120, 40, "Loss,GPU utilization,Throughput,GPU memory,Accuracy,Power"},
		{1, 1, 80, 14, "Loss,GPU utilization,Throughput,GPU memory"},
		{1, 1, 50, 24, "Loss,Throughput,GPU utilization"},
		{1, 1, 40, 12, "Loss,Throughput"},
		{1, 2, 40, 12, "Loss"},
	} {
		frame := plainFrame(training(test.gpus, test.lanes).console("Live"), test.width, test.height)
		var got []string
		for _, match := range titles.FindAllStringSubmatch(frame, -1) {
			got = append(got, match[1])
		}
		if strings.Join(got, ",") != test.want {
			t.Errorf("%+v shows %q:\n%s", test, got, frame)
		}
	}
}

func TestEveryChartHasBothEndsOfItsAxis(t *testing.T) {
	frame := plainFrame(training(8, 1).console("Live"), 80, 24)
	if got := len(regexp.MustCompile(` 0%?┤`).FindAllString(frame, -1)); got != 5 {
		t.Errorf("%d axes reach 0 in:\n%s", got, frame)
	}
}

func TestALaneAgreesWithItsCharts(t *testing.T) {
	useEmptyHome(t)
	jobs, options, _ := tinyJobs(t)([]string{"--device", cpuName})
	jobs[0].Data, jobs[0].Limits.Duration, jobs[0].NoEval = "mnist", 20*time.Second, true
	session := bench.Start(t.Context(), jobs, options)
	defer session.Close()
	root := newShell(false, &live{})
	root.Update(startedMsg{session: session})
	both := regexp.MustCompile(`(?s)acc (\S+).*Accuracy ─+ A (\S+)`)
	for seen := 0; seen < 8; time.Sleep(100 * time.Millisecond) {
		if !session.Snapshot().Busy {
			t.Fatalf("the run ended after %d frames", seen)
		}
		root.Update(tickMsg{})
		if match := both.FindStringSubmatch(plainFrame(root, 120, 40)); match != nil {
			if seen++; match[1] != match[2] {
				t.Fatalf("the lane has %s, and its chart %s", match[1], match[2])
			}
		}
	}
}

func TestMissingReadingsAreNotZero(t *testing.T) {
	s := training(1, 1)
	s.value = func(int) float64 { return math.NaN() }
	frame := plainFrame(s.console("Live"), 80, 24)
	for _, want := range []string{`GPU utilization ─+ n/a`, `Power ─+ n/a`, `Loss ─+ A n/a`, `CPU n/a +RAM n/a  `} {
		if !regexp.MustCompile(want).MatchString(frame) {
			t.Errorf("no %s in:\n%s", want, frame)
		}
	}
}

func TestLanesDifferWithoutColor(t *testing.T) {
	s := training(1, 2)
	s.value = func(int) float64 { return 10 }
	for ascii, want := range map[bool]string{false: `(?s)⠉{6}.*A.*[⠉⠤⠒⣀]{3} [⠉⠤⠒⣀]{3} .*B`, true: `(?s)\*{6}A.*o{6}B`} {
		root := s.console("Live")
		lanes := root.shown.(*live).state.Lanes
		for i := range lanes[1].Run.Series.Training {
			lanes[1].Run.Series.Training[i].Loss = new(4.0)
		}
		root.theme.Colors, root.theme.ASCII = colorprofile.ASCII, ascii
		if frame := plainFrame(root, 50, 40); !regexp.MustCompile(want).MatchString(frame) {
			t.Errorf("no %s in:\n%s", want, frame)
		}
	}
}

func TestDownloadsShowProgress(t *testing.T) {
	s := training(0, 1)
	s.phase = engine.Downloading
	if frame := plainFrame(s.console("Live"), 120, 40); !regexp.MustCompile(`download +━+╸?─+ +5.00 MiB of 20.0 MiB  T4`).MatchString(frame) {
		t.Error(frame)
	}
}

func TestALaneWithNoStepsHasNoFindingsOrTimeLeft(t *testing.T) {
	root := training(1, 1).console("Live")
	lane := &root.shown.(*live).state.Lanes[0]
	lane.Run.Steps, lane.RemainingSeconds = 0, new(0.0)
	if frame := plainFrame(root, 120, 40); strings.Contains(frame, "Input-bound") || strings.Contains(frame, " left") {
		t.Error(frame)
	}
	lane.Run.Steps, lane.RemainingSeconds = 1, new(0.2)
	if frame := plainFrame(root, 120, 40); !strings.Contains(frame, "Input-bound") || !strings.Contains(frame, "0:01 left") {
		t.Error(frame)
	}
}

func TestRatios(t *testing.T) {
	speeds := []float64{100, 1330}
	s := training(1, 2)
	s.value = func(i int) float64 { return speeds[i%2] }
	for want, change := range map[string]func(a, b *bench.Lane){
		"B is 13.3x as fast as A.": func(_, _ *bench.Lane) {},
		"B is 13.3x as fast as A. B would take 2.00 s for this run (projected).": func(_, b *bench.Lane) {
			b.ProbeOf, b.Phase, b.ProjectedSeconds = 0, engine.Ended, new(2.0)
		},
		"B is 13.3x as fast with cpu as with cuda:0.": func(a, b *bench.Lane) { b.Run.Segments = append(b.Run.Segments, a.Run.Segments...) },
	} {
		root := s.console("Live")
		lanes := root.shown.(*live).state.Lanes
		lanes[1].Run.Segments = lanes[1].Run.Segments[:1]
		change(&lanes[0], &lanes[1])
		if frame := plainFrame(root, 120, 40); !strings.Contains(frame, want) {
			t.Errorf("no %q in:\n%s", want, frame)
		}
	}
}

func BenchmarkLiveFrame(b *testing.B) {
	s := training(8, 2)
	s.points = 400 // as long as series get
	root := s.console("Live")
	for b.Loop() {
		frameOf(root, 120, 40)
	}
}
