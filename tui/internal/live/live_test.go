package live

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/pick"
	"gpubench-tui/tui/internal/results"
	"gpubench-tui/tui/internal/screentest"
	"gpubench-tui/tui/internal/setup"
	"gpubench-tui/tui/internal/shell"
	"gpubench-tui/tui/internal/theme"
	"gpubench-tui/tui/internal/words"
)

func TestChartsAreDroppedByImportance(t *testing.T) {
	titles := regexp.MustCompile(`╭ ([\w ]+?) ─`)
	for _, test := range []struct {
		gpus, lanes, width, height int
		want                       string
	}{
		{1, 1, 80, 24, "Loss,GPU utilization,GPU memory,Throughput,Power"},
		{8, 1, 80, 24, "Loss,Throughput,8 GPUs"},
		{8, 1, 120, 40, "Loss,GPU 0 utilization,Throughput,GPU 0 memory,Accuracy,Power,8 GPUs"},
		{8, 30, 80, 24, "Loss,Throughput"},
		{0, 2, 80, 24, "Loss,CPU,Memory,Throughput,Cores"},
		{1, 2, 120, 40, "Loss,GPU utilization,Throughput,GPU memory,Accuracy,Power"},
		{1, 1, 80, 14, "Loss,GPU utilization,Throughput,GPU memory"},
		{1, 1, 50, 24, "Loss,Throughput,GPU utilization"},
		{1, 1, 40, 12, "Loss,Throughput"},
		{1, 2, 40, 12, "Loss"},
	} {
		frame := screentest.Frame(rootOf(screentest.Training(test.gpus, test.lanes)), test.width, test.height)
		var got []string
		for _, match := range titles.FindAllStringSubmatch(frame, -1) {
			got = append(got, match[1])
		}
		if strings.Join(got, ",") != test.want {
			t.Errorf("%+v shows %q:\n%s", test, got, frame)
		}
	}
}

func liveOf(s screentest.Scene) (*shell.Model, *Screen) {
	state := s.Snapshot()
	view := &Screen{session: &bench.Session{}, state: state, devices: s.Devices(), result: results.NewReport(state.Runs())}
	if s.Remotes > 0 {
		view.news = []shell.Notice{shell.NewNotice(theme.Warning, "Copied to "+s.Name)}
	}
	return shell.New(view), view
}

func rootOf(s screentest.Scene) *shell.Model {
	root, _ := liveOf(s)
	return root
}

func TestLiveFitsEverySize(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := screentest.AnyScene.Draw(t, "scene")
		root, view := liveOf(s)
		view.chooseHost(rapid.IntRange(0, s.Remotes).Draw(t, "host"))
		for _, keys := range [][]string{nil, {"t", "g"}, {"e"}, {"esc", "l", "v"}} {
			screentest.Press(root, keys...)
			screentest.Fits(t, root)
		}
	})
}

func TestEachGPUHasARowAndTheOddOneIsMarked(t *testing.T) {
	root, view := liveOf(screentest.Training(8, 1))
	now, run := pick.Last(view.state.Hosts[0].Recent).GPUs, &view.state.Lanes[0].Run
	run.Host.SampledSeconds = 10
	var rows []string
	for i := range now {
		clock, mark := 1700.0, " "
		if i == 5 {
			clock, mark = 900, "!"
		}
		now[i].UtilizationPercent, now[i].PowerWatts, now[i].TemperatureCelsius = new(float64(90+i)), new(300.0), new(70.0)
		now[i].SMClockMegahertz, now[i].SMActivityPercent, now[i].TensorActivityPercent, now[i].ThrottleReasons = &clock, new(80.0), new(40.0), []string{}
		run.GPUs = append(run.GPUs, result.GPU{Used: true, MeanUtilizationPercent: new(95.0), MeanClockMegahertz: &clock})
		rows = append(rows, fmt.Sprintf(`%d%s +━+─* +9%[1]d%% +1.0/16 +300 +70°C +%[3]g +80%% +40%% +none`, i, mark, clock))
	}
	screentest.Expect(t, screentest.Frame(root, 80, 24), append(rows, `╰ ! GPU 5: its clock is 900 MHz`)...)
	screentest.Press(root, "g")
	screentest.Expect(t, screentest.Frame(root, 80, 24), `GPU 5 utilization ─+ 95%`)
}

func TestALaneAgreesWithItsCharts(t *testing.T) {
	screentest.UseEmptyHome(t)
	jobs, options, _ := screentest.TinyJobs(t)([]string{"--device", words.CPU})
	jobs[0].Data, jobs[0].Limits.Duration, jobs[0].NoEval = "mnist", 20*time.Second, true
	session := bench.Start(t.Context(), jobs, options)
	defer session.Close()
	root := shell.New(&Screen{})
	root.Update(setup.Started{Session: session})
	both := regexp.MustCompile(`(?s)acc (\S+).*Accuracy ─+ A (\S+)`)
	for seen := 0; seen < 8; time.Sleep(100 * time.Millisecond) {
		if !session.Snapshot().Busy {
			t.Fatalf("the run ended after %d frames", seen)
		}
		root.Update(shell.Tick{})
		if match := both.FindStringSubmatch(screentest.Frame(root, 120, 40)); match != nil {
			if seen++; match[1] != match[2] {
				t.Fatalf("the lane has %s, and its chart %s", match[1], match[2])
			}
		}
	}
}

func TestMissingReadingsAreNotZero(t *testing.T) {
	s := screentest.Training(1, 1)
	s.Value = func(int) float64 { return math.NaN() }
	frame := screentest.Frame(rootOf(s), 80, 24)
	for _, want := range []string{`GPU utilization ─+ n/a`, `Power ─+ n/a`, `Loss ─+ A n/a`, `CPU n/a +RAM n/a  `} {
		if !regexp.MustCompile(want).MatchString(frame) {
			t.Errorf("no %s in:\n%s", want, frame)
		}
	}
}

func TestLanesDifferWithoutColor(t *testing.T) {
	s := screentest.Training(1, 2)
	s.Value = func(int) float64 { return 10 }
	for ascii, want := range map[bool]string{false: `(?s)[⠉⠤⠒⣀]{6}.*A.*[⠉⠤⠒⣀]{3} [⠉⠤⠒⣀]{3} .*B`, true: `(?s)\*{6}A.*o{6}B`} {
		root, view := liveOf(s)
		lanes := view.state.Lanes
		for i := range lanes[1].Run.Series.Training {
			lanes[1].Run.Series.Training[i].Loss = new(4.0)
		}
		screentest.Use(t, theme.Terminal{Colors: colorprofile.ASCII, ASCII: ascii})
		if frame := screentest.Frame(root, 50, 40); !regexp.MustCompile(want).MatchString(frame) {
			t.Errorf("no %s in:\n%s", want, frame)
		}
	}
}

func TestRandomSamplesHaveNoChartOfAccuracy(t *testing.T) {
	for _, random := range []bool{false, true} {
		root, view := liveOf(screentest.Training(1, 1))
		view.state.Lanes[0].Run.Data.ComputeOnly = random
		view.result = results.NewReport(view.state.Runs())
		for _, view.state.Busy = range []bool{true, false} {
			if frame := screentest.Frame(root, 120, 40); strings.Contains(frame, "╭ Accuracy") == random {
				t.Error(frame)
			}
		}
	}
}

func TestEachLaneOfManyRepeatsIsCharted(t *testing.T) {
	s := screentest.Training(1, 1)
	var curves results.Curves
	for i := range 60 {
		curves.Runs = append(curves.Runs, results.Curve{Run: s.Lane(0).Run, Letter: text.Letter(i / 30), Color: i / 30})
	}
	screentest.Expect(t, ansi.Strip(curves.Loss().View(80, 10)), `Loss ─+ A \S+  B `)
}

func TestARankedResultReadsOutTheLaneUnderTheCursor(t *testing.T) {
	s := screentest.Training(1, 8)
	s.Phase = engine.Ended
	root := rootOf(s)
	for range 4 {
		frame := screentest.Frame(root, 80, 24)
		screentest.Expect(t, frame, `Throughput ─+ `+regexp.MustCompile(`▸.{5}(\w)`).FindStringSubmatch(frame)[1])
		screentest.Press(root, "down")
	}
}

func TestDownloadsShowProgress(t *testing.T) {
	s := screentest.Training(0, 1)
	s.Phase = engine.Downloading
	if frame := screentest.Frame(rootOf(s), 120, 40); !regexp.MustCompile(`download +━+╸?─+ +5.00 MiB of 20.0 MiB  T4`).MatchString(frame) {
		t.Error(frame)
	}
}

func TestALaneWithNoStepsHasNoFindingsOrTimeLeft(t *testing.T) {
	root, view := liveOf(screentest.Training(1, 1))
	lane := &view.state.Lanes[0]
	lane.Run.Steps, lane.RemainingSeconds = 0, new(0.0)
	if frame := screentest.Frame(root, 120, 40); strings.Contains(frame, "Input-bound") || strings.Contains(frame, " left") {
		t.Error(frame)
	}
	lane.Run.Steps, lane.RemainingSeconds = 1, new(0.2)
	if frame := screentest.Frame(root, 120, 40); !strings.Contains(frame, "Input-bound") || !strings.Contains(frame, "0:01 left") {
		t.Error(frame)
	}
}

func TestRatios(t *testing.T) {
	speeds := []float64{100, 1330}
	s := screentest.Training(1, 2)
	s.Value = func(i int) float64 { return speeds[i%2] }
	for want, change := range map[string]func(a, b *bench.Lane){
		"B is 13.3x as fast as A.": func(_, _ *bench.Lane) {},
		"B is 13.3x as fast as A. B would take 2.00 s for this run (projected).": func(_, b *bench.Lane) {
			b.ProbeOf, b.Phase, b.ProjectedSeconds = 0, engine.Ended, new(2.0)
		},
		"B is 13.3x as fast with cpu as with cuda:0.": func(a, b *bench.Lane) { b.Run.Segments = append(b.Run.Segments, a.Run.Segments...) },
	} {
		root, view := liveOf(s)
		lanes := view.state.Lanes
		lanes[1].Run.Segments = lanes[1].Run.Segments[:1]
		change(&lanes[0], &lanes[1])
		if frame := screentest.Frame(root, 120, 40); !strings.Contains(frame, want) {
			t.Errorf("no %q in:\n%s", want, frame)
		}
	}
}

func BenchmarkLiveFrame(b *testing.B) {
	s := screentest.Training(8, 2)
	s.Points = 400 // as long as series get
	root := rootOf(s)
	root.Update(tea.WindowSizeMsg{Width: 120, Height: 40})
	for b.Loop() {
		root.View()
	}
}
