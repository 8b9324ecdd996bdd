package live

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/result"
	"gpubench-tui/tui/internal/pick"
	"gpubench-tui/tui/internal/readings"
	"gpubench-tui/tui/internal/results"
	"gpubench-tui/tui/internal/screentest"
	"gpubench-tui/tui/internal/shell"
)

// raceOf shows hosts named vm, vm-1… with one lane each, on GPUs of one UUID. All their figures are 11, 22….
func raceOf(fates ...screentest.Fate) (*shell.Model, *Screen) {
	state := bench.Snapshot{Busy: true}
	for i, fate := range fates {
		s := screentest.Training(1, 1)
		s.Name, s.Value = "vm", func(int) float64 { return float64(11 * (i + 1)) }
		host, lanes := s.Host(i)
		fate(&host, lanes)
		state.Hosts, state.Lanes = append(state.Hosts, host), append(state.Lanes, lanes...)
	}
	view := &Screen{session: &bench.Session{}, state: state, devices: screentest.Training(1, 1).Devices()}
	return shell.New(view), view
}

func TestEachHostShowsItsOwnReadings(t *testing.T) {
	root, _ := raceOf(screentest.AtWork, screentest.AtWork, screentest.AtWork, screentest.Unsampled)
	rows := []string{
		`A .vm .* 11.0/s +GPU 11%`, `B .vm-1 .* 22.0/s  GPU 22%`, `C .vm-2 .* 33.0/s  GPU 33%`, `D .vm-3 .* 44.0/s  GPU n/a`,
	}
	for i, name := range []string{"vm", "vm-1", "vm-2"} {
		own := fmt.Sprint(11 * (i + 1))
		screentest.Expect(t, screentest.Frame(root, 140, 40), append(rows,
			"▸"+name+" ", "GPU utilization on "+name+" ─+ "+own+"%", "Power on "+name+" ─+ "+own+" W  "+own+"°C", "CPU "+own+"%")...)
		root.Update(screentest.Key("down"))
	}
	frame := screentest.Frame(root, 140, 40)
	if screentest.Expect(t, frame, append(rows, "Readings on vm-3", "CPU n/a +RAM n/a")...); strings.Contains(frame, "°C") {
		t.Error(frame)
	}
}

func TestAHostsRowAgreesWithItsChart(t *testing.T) {
	root, view := raceOf(screentest.AtWork, screentest.AtWork)
	for percent := range 4 {
		_, later := raceOf(screentest.AtWork, screentest.AtWork)
		pick.Last(later.state.Hosts[0].Recent).GPUs[0].UtilizationPercent = new(float64(percent))
		view.take(later.state)
		screentest.Expect(t, screentest.Frame(root, 140, 40), fmt.Sprintf(`(?s)▸vm [^\n]*GPU %d%%.*GPU utilization on vm ─+ %[1]d%%`, percent))
	}
}

func TestASteeredLaneIsNamedByWhatItDoesNow(t *testing.T) {
	root, view := raceOf(screentest.AtWork, screentest.AtWork)
	lane := &view.state.Lanes[0]
	lane.Job.Augment, lane.Setup.Config.Augment = "full", "flip"
	screentest.Expect(t, screentest.Frame(root, 140, 40), "cuda:0 full ")
	lane.Run.Segments = slices.Repeat(lane.Run.Segments, 2)
	screentest.Expect(t, screentest.Frame(root, 140, 40), "cuda:0 flip ")
}

func TestAChartPlotsItsOwnHostsSamples(t *testing.T) {
	_, view := raceOf(screentest.AtWork, screentest.AtWork)
	for host, want := range []float64{11, 22} {
		view.view(host)
		utilization, _, _ := readings.GPUCharts(view.hardware().now, "GPU-0")
		series := view.hardware().plot(utilization).Series
		if len(series) != 1 || series[0].Points[0].Y != want || pick.Last(series[0].Points).Y != want || series[0].Style.GetForeground() != view.curveOf(host).Style().GetForeground() {
			t.Errorf("host %d has %v", host, series)
		}
	}
}

func TestAHostSaysWhatItIsDoing(t *testing.T) {
	root, view := raceOf(screentest.AtWork, screentest.Reaching(bench.Connecting), screentest.Reaching(bench.Copying), screentest.Unreachable)
	frame := screentest.Frame(root, 80, 24)
	screentest.Expect(t, frame, `B  vm-1 +connecting`, `C  vm-2 +copying .* 1.00 MiB of 50.0 MiB`, `D  vm-3 +failed +cannot connect; check`, `s stop`)
	if strings.Contains(frame, "D failed on") {
		t.Errorf("another host's failure takes the footer:\n%s", frame)
	}
	root.Update(screentest.Key("end"))
	screentest.Expect(t, screentest.Frame(root, 80, 24), `D failed on vm-3: cannot connect \(ssh: refused\)`)
	for _, do := range []func() error{view.compare, view.nextDevice, view.nextPrecision, view.nextAugment, view.nextPipeline} {
		if err := do(); err == nil || err.Error() != "the run on vm-3 ended before it began to train" {
			t.Error(err)
		}
	}
}

func TestReconnectingShowsOnTheLaneThatIsDue(t *testing.T) {
	root, view := raceOf(screentest.AtWork, screentest.Unreachable)
	queued := bench.Lane{Letter: "C", Repeat: 1, Host: 1, ProbeOf: -1, Phase: bench.Queued}
	probe := bench.Lane{Letter: "D", Repeat: 1, Host: 1, ProbeOf: 1, Phase: bench.Queued}
	view.state.Hosts[1].Phase = bench.Connecting
	for _, lane := range []bench.Lane{queued, probe} {
		view.state.Lanes = append(view.state.Lanes, lane)
		screentest.Expect(t, screentest.Frame(root, 80, 24), lane.Letter+`  vm-1 +connecting`)
	}
}

func TestArrowsReachEveryHost(t *testing.T) {
	const hosts = 30
	root, view := raceOf(slices.Repeat([]screentest.Fate{screentest.AtWork}, hosts)...)
	screentest.Expect(t, screentest.Frame(root, 80, 24), "(?m)↑$")
	screentest.Press(root, "home")
	for rank := range hosts {
		host := hosts - 1 - rank
		letter := view.state.Lanes[host].Letter
		screentest.Expect(t, screentest.Frame(root, 80, 24), fmt.Sprintf(`▸ ?%d ● %s +%s `, rank+1, letter, view.state.Hosts[host].Name), `Throughput ─.* `+letter+` [\d.]+( samples)?/s`)
		if view.host != host {
			t.Errorf("host %d is in view, with the cursor on a lane of host %d", view.host, host)
		}
		screentest.Press(root, "down")
	}
}

func TestTwelveLanesAreRankedAndTheChosenOnesCharted(t *testing.T) {
	state := bench.Snapshot{Busy: true}
	for i := range 3 {
		s := screentest.Training(1, 4)
		s.Name, s.Value = "vm", func(int) float64 { return 1 }
		host, lanes := s.Host(i)
		for n := range lanes {
			run := &lanes[n].Run
			lanes[n].Job.Batch, lanes[n].Job.Augment = 1000+n/2, []string{"none", "full"}[n%2]
			run.Status, run.Error, run.Segments, run.SamplesPerSecond = engine.Finished, nil, run.Segments[:1], new(float64(100*(n+1)+i))
			run.Segments[0].SamplesPerSecond = run.SamplesPerSecond
			run.SetPrice(1200)
			run.SetCurrency("$")
		}
		state.Hosts, state.Lanes = append(state.Hosts, host), append(state.Lanes, lanes...)
	}
	view := &Screen{session: &bench.Session{}, state: state}
	root, order := shell.New(view), "(?s)"
	for rank, letter := range "LHDKGCJFBIEA" {
		order += fmt.Sprintf(` ?%d . %c .*`, rank+1, letter)
	}
	charted := func(want string) {
		t.Helper()
		frame, got := screentest.Frame(root, 80, 24), ""
		for _, match := range regexp.MustCompile(`[●■] ([A-L])`).FindAllStringSubmatch(frame, -1) {
			got += match[1]
		}
		if screentest.Expect(t, frame, order+"Loss.*Throughput", `\$12.00 (so far|in all)`); got != want {
			t.Errorf("%s are marked as charted, want %s:\n%s", got, want, frame)
		}
		for _, letter := range "ABCDEFGHIJKL" {
			if drawn := regexp.MustCompile(`Loss ─.* ` + string(letter) + ` 1.00`).MatchString(screentest.Frame(root, 200, 24)); drawn != strings.ContainsRune(want, letter) {
				t.Errorf("of %s, %c is drawn: %v", want, letter, drawn)
			}
		}
	}
	charted("LHD")
	screentest.Expect(t, screentest.Frame(root, 80, 24), `A +vm +cuda:0 batch 1,000 none `)
	screentest.Press(root, "end", "x", "up")
	charted("EA")

	fastest := &state.Lanes[11]
	whole := *fastest
	fastest.Phase, fastest.Run.Status = engine.Ended, engine.Stopped
	screentest.Expect(t, screentest.Frame(root, 80, 24), `(?s) 1 . H .*11 . A .*    . L `)
	*fastest = whole

	view.state.Busy, view.result = false, results.NewReport(state.Runs())
	charted("LHD")
	screentest.Expect(t, screentest.Frame(root, 80, 24), `^[^\n]*\n Fastest and cheapest: L`, `402 .* \$829`)
	screentest.Press(root, "end", "x", "up")
	charted("EA")
}

func TestTheViewFollowsTheWorkUntilAHostIsChosen(t *testing.T) {
	for name, test := range map[string]struct {
		first  screentest.Fate
		chosen bool
		want   int
	}{
		"at work":    {screentest.AtWork, false, 0},
		"failed":     {screentest.Unreachable, false, 2},
		"connecting": {screentest.Reaching(bench.Connecting), false, 2},
		"copying":    {screentest.Reaching(bench.Copying), false, 0},
		"chosen":     {screentest.Unreachable, true, 0},
	} {
		root, view := raceOf(test.first, screentest.Unreachable, screentest.AtWork)
		if test.chosen {
			root.Update(screentest.Key("up"))
		}
		if view.followWork(); view.host != test.want {
			t.Errorf("%s: host %d is in view", name, view.host)
		}
	}
}

func TestNotesComeAndGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root, view := raceOf(screentest.AtWork, screentest.AtWork)
		state := view.state
		state.Notes = []string{"Copied."}
		view.take(state)
		time.Sleep(5 * time.Second)
		state.Notes = []string{"Copied.", "Hosts differ."}
		view.take(state)
		screentest.Expect(t, screentest.Frame(root, 80, 24), `Hosts differ. +\n Copied.`)
		time.Sleep(5 * time.Second)
		screentest.Expect(t, screentest.Frame(root, 80, 24), `Hosts differ. +\n B on vm-1 is 2.00x as fast as A on vm\.`)
	})
}

func TestTheBaselineIsTheSameJobOnAnotherHost(t *testing.T) {
	// Three hosts run two jobs twice: lanes 0 to 5 are A to F, and 6 to 11 their repeats. 12 is a probe of 0.
	for name, test := range map[string]struct {
		measured   []int
		lane, want int
	}{
		"the first host's":          {[]int{0, 1, 2, 3, 5}, 5, 1},
		"for the first host":        {[]int{0, 1, 2, 3, 5}, 1, 3},
		"past a host that has none": {[]int{2, 4}, 4, 2},
		"the latest repeat":         {[]int{0, 1, 2, 6, 7, 8}, 8, 6},
		"an earlier repeat":         {[]int{0, 1, 3, 9}, 9, 1},
		"else its host's first job": {[]int{0, 2, 3}, 3, 2},
		"never its own repeat":      {[]int{2, 8}, 8, -1},
		"never a probe":             {[]int{2, 12}, 2, -1},
	} {
		view := &Screen{state: bench.Snapshot{Hosts: make([]bench.HostState, 3)}}
		for i := range 12 {
			view.state.Lanes = append(view.state.Lanes, bench.Lane{Letter: "ABCDEF"[i%6:][:1], Host: i % 6 / 2, ProbeOf: -1})
		}
		view.state.Lanes = append(view.state.Lanes, bench.Lane{Letter: "G"})
		for _, i := range test.measured {
			view.state.Lanes[i].Run.Segments = []result.Segment{{Speed: engine.Speed{Seconds: 1}}}
		}
		if got := view.baselineOf(test.lane); got != test.want {
			t.Errorf("%s: got lane %d, want %d", name, got, test.want)
		}
	}
}

func TestLongNamesStayApartAndLeaveTheReading(t *testing.T) {
	root, view := raceOf(screentest.AtWork, screentest.AtWork)
	view.state.Hosts[0].Name, view.state.Hosts[1].Name = "ubuntu@192.168.100.11", "ssh://ubuntu@192.168.100.12"
	screentest.Expect(t, screentest.Frame(root, 80, 24), `A ▸192.168.100.11 `, `B  192.168.100.12 `, `GPU utilization on 192.* 11% ╮`)
}

func TestARaceEndsWithItsWinnersAndCosts(t *testing.T) {
	var runs []result.Run
	for i, speed := range []float64{100, 50, 1000, 800} {
		run := result.Run{Name: []string{"t4", "v100"}[i/2], SamplesPerSecond: &speed, Config: engine.Config{Augment: []string{"none", "full"}[i%2]}}
		run.SetPrice(3.6)
		runs = append(runs, run)
	}
	root, view := raceOf(screentest.AtWork, screentest.AtWork)
	view.state.Busy, view.result = false, results.NewReport(runs)
	screentest.Expect(t, screentest.Frame(root, 80, 24), `(?s)Fastest and cheapest: C .*augment none +augment full.*`+
		`│ t4 +100/s +50.0/s.*│   cost per million +10.00 +20.00.*v100 +1,000/s +800/s.*cost per million +1.00 +1.25`, `c compare on vm `)
}
